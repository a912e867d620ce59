#ifndef TRITONC_CPU_ELEMENTEMITTER_H
#define TRITONC_CPU_ELEMENTEMITTER_H

#include "Tile/Lowering/ScalarEmitter.h"

namespace tritonc::cpu {

/// Elementwise ops on the CPU's vectors. Floats narrower than f32 are held as integers, and
/// compute as wider ones.
class ElementEmitter : private tile::ScalarEmitter {
public:
  ElementEmitter(llvm::IRBuilderBase &builder, const llvm::Module &support, bool fpFusion)
      : ScalarEmitter(builder, {.fpFusion = fpFusion}), support(support) {}

  llvm::Type *registerType(mlir::Type type) const;
  /// The same, but a boolean is a byte.
  llvm::Type *memoryType(mlir::Type type) const;
  llvm::Value *toMemory(llvm::Value *value);
  llvm::Value *fromMemory(llvm::Value *value, mlir::Type type);
  llvm::Constant *constantOf(mlir::Attribute attribute) const;
  /// Repeats a scalar, and leaves a vector as it is.
  llvm::Value *splat(llvm::Value *value, unsigned lanes);

  /// Operands may be scalars and vectors, mixed. Null if there is no code for `op`.
  llvm::Value *apply(mlir::Operation *op, llvm::MutableArrayRef<llvm::Value *> operands);
  /// Between floats, or between signed integers.
  llvm::Value *convert(llvm::Value *value, mlir::Type from, mlir::Type to,
                       tile::Rounding rounding = tile::Rounding::NearestEven);

  llvm::AllocaInst *stackSlot(llvm::Type *type);
  llvm::BasicBlock *newBlock();

private:
  llvm::Value *emitNative(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> operands) override;
  llvm::Value *callLibrary(llvm::StringRef name, llvm::Type *result,
                           llvm::ArrayRef<llvm::Value *> operands) override;
  llvm::FunctionCallee findSupport(const llvm::Twine &name);
  llvm::Value *callVector(llvm::StringRef name, llvm::Value *operand);
  llvm::Value *callPerLane(llvm::StringRef name, llvm::Type *result,
                           llvm::ArrayRef<llvm::Value *> operands);
  llvm::Value *emitOnNarrowFloats(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> operands);
  llvm::Value *toInteger(llvm::Value *value, llvm::Type *element, bool isSigned);
  llvm::Value *divideAsDoubles(mlir::Operation *op, llvm::Value *dividend, llvm::Value *divisor);
  llvm::Value *roundToOdd(llvm::Value *wide);
  llvm::Value *roundToBFloat(llvm::Value *single);

  const llvm::Module &support;
};

/// The size in memory of a scalar, or of a tile's elements.
unsigned elementBytes(mlir::Type type);
/// `element` itself for one lane.
llvm::Type *vectorOf(llvm::Type *element, unsigned lanes);
/// 1 for a scalar.
unsigned lanesOf(llvm::Value *value);

} // namespace tritonc::cpu

#endif

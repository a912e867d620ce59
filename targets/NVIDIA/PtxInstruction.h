#ifndef TRITONC_NVIDIA_PTXINSTRUCTION_H
#define TRITONC_NVIDIA_PTXINSTRUCTION_H

#include "llvm/IR/IRBuilder.h"

namespace tritonc::nvidia {

/// One instruction of inline PTX, for what LLVM cannot say: a predicate, or a rare modifier.
/// Operands are added in the order of the text, results first. Several values make a vector.
///
///     PtxInstruction(builder, "ld.global.v2.b32").results({zero, zero}).address(p).emit(mask)
class PtxInstruction {
public:
  using Values = llvm::SmallVector<llvm::Value *>;

  PtxInstruction(llvm::IRBuilderBase &builder, const llvm::Twine &opcode)
      : builder(builder), text(opcode.str()) {}

  /// The results have the types of `otherwise`, and its values where the predicate is false.
  PtxInstruction &results(llvm::ArrayRef<llvm::Value *> otherwise);
  PtxInstruction &address(llvm::Value *pointer);
  PtxInstruction &operand(llvm::ArrayRef<llvm::Value *> values);
  PtxInstruction &immediate(unsigned value);

  /// For an instruction that touches memory.
  Values emit(llvm::Value *predicate);
  /// For one that only computes, with one result.
  llvm::Value *emitPure();

private:
  void appendOperand(const std::string &operand);
  std::string numbered(unsigned first, unsigned count) const;
  llvm::CallInst *call(llvm::Value *predicate, bool hasSideEffects);

  llvm::IRBuilderBase &builder;
  std::string text;
  unsigned operands = 0;
  Values defaults, inputs;
};

} // namespace tritonc::nvidia

#endif

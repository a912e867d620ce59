#ifndef TRITONC_TILE_LOWERING_SCALAREMITTER_H
#define TRITONC_TILE_LOWERING_SCALAREMITTER_H

#include "Tile/IR/TileDialect.h"

#include "llvm/IR/IRBuilder.h"

namespace tritonc::tile {

/// Emits LLVM IR for what an elementwise op does to one element, or to an LLVM vector of elements.
///
/// fp8 values are `i8`. No input gives poison: integers wrap, a shift by the width or more shifts
/// every bit out, a division by zero gives some value, and a cast to an integer saturates.
/// A target overrides the hooks to use its own instructions and math library.
class ScalarEmitter {
public:
  struct Options {
    /// Lets a multiply and an add become one rounding.
    bool fpFusion = true;
    unsigned globalAddressSpace = 0;
  };

  ScalarEmitter(llvm::IRBuilderBase &builder, Options options)
      : builder(builder), options(options) {}
  virtual ~ScalarEmitter() = default;

  /// The LLVM type of a scalar, or of a tile's elements.
  llvm::Type *typeOf(mlir::Type type) const;
  /// The value of an integer or float attribute.
  llvm::Constant *constant(mlir::Attribute attribute) const;

  /// Whether `op` is elementwise and has one result: all that `emit` takes.
  static bool handles(mlir::Operation *op);
  /// Operands are all scalars, or all vectors of one length. Null if the target cannot do `op`.
  llvm::Value *emit(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> operands);
  /// Converts between the float types `from` and `to`, as `tile.float_cast` does.
  virtual llvm::Value *castFloat(llvm::Value *value, mlir::FloatType from, mlir::FloatType to,
                                 Rounding rounding);
  /// How many neighbouring elements the target would like `emit` to be given at once.
  virtual unsigned packing(mlir::Operation *op) const { return 1; }

  bool fusesMultiplyAdd() const { return options.fpFusion; }
  void setFusesMultiplyAdd(bool fuses) { options.fpFusion = fuses; }

protected:
  /// The target's own code for `op`, or null for the portable code.
  virtual llvm::Value *emitNative(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> operands) {
    return nullptr;
  }
  /// Calls a math function, named as `tile.library_call` names it (`expf`, `exp`, `fast_expf`).
  /// Every `math` op that is not one IEEE operation comes here, on f32 or f64. Null if unknown.
  virtual llvm::Value *callLibrary(llvm::StringRef name, llvm::Type *result,
                                   llvm::ArrayRef<llvm::Value *> operands) = 0;

  /// `element`, or a vector of it if `like` is a vector.
  static llvm::Type *shapedLike(llvm::Value *like, llvm::Type *element);

  llvm::IRBuilderBase &builder;

private:
  llvm::Value *emitInteger(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> operands);
  llvm::Value *emitFloat(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> operands);
  llvm::Value *emitCast(mlir::Operation *op, llvm::Value *source);
  llvm::Value *emitMathFunction(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> operands);

  Options options;
};

llvm::CmpInst::Predicate predicateOf(mlir::arith::CmpIOp op);

} // namespace tritonc::tile

#endif

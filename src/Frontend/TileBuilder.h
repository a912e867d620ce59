#ifndef TRITONC_FRONTEND_TILEBUILDER_H
#define TRITONC_FRONTEND_TILEBUILDER_H

#include "Value.h"

#include "Tile/IR/TileDialect.h"

namespace tritonc::frontend {

/// The type that a Python number takes on its own: i32 or wider, fp32 or wider.
DType getNaturalType(const Value &number);
/// Whether `dtype` can stand for the number with no more than rounding.
bool canRepresent(DType dtype, const Value &number);
/// C's rule: the wider type, or the unsigned one of two that are as wide.
DType promoteIntegers(DType a, DType b);
/// Fails unless every side is a power of two and the tile is within the limit.
void checkShape(ArrayRef<int64_t> shape);

/// How the operands of an operation find their common type.
enum class Promotion : uint8_t {
  Arithmetic,
  /// Narrow floats become fp32, and integers must agree in signedness.
  Division,
  /// A Python integer that does not fit the tensor's type widens it.
  Comparison,
};

/// Emits the tile dialect, by Triton's rules for types and shapes.
class TileBuilder {
public:
  TileBuilder(mlir::MLIRContext &context, std::function<mlir::Location()> getLocation);
  ~TileBuilder();

  mlir::OpBuilder ops;

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(ops, countOperation(), std::forward<Args>(args)...);
  }
  mlir::Location getLocation() const { return locate(); }
  /// A block for code whose owner does not exist yet. It lives as long as the builder, so values
  /// of code that was given up on never dangle.
  mlir::Block *createDraft();

  /// Pointers to bool point to i8, and fp8e4b15, which MLIR lacks, is i8.
  mlir::Type lower(DType dtype, ArrayRef<int64_t> shape = {});
  Tensor constant(const Value &number, DType dtype, ArrayRef<int64_t> shape = {});
  Tensor constantLike(int64_t number, Tensor model);
  /// A tensor as it is, and a number in its natural type.
  Tensor toTensor(const Value &value);

  Tensor reshape(Tensor source, ArrayRef<int64_t> shape);
  Tensor broadcastTo(Tensor source, ArrayRef<int64_t> shape);
  /// Gives all tensors one shape, by NumPy's rule.
  void broadcast(llvm::MutableArrayRef<Tensor> tensors);

  Tensor cast(Tensor source, DType to, tile::Rounding rounding = tile::Rounding::NearestEven);
  Tensor bitcast(Tensor source, DType to);
  /// Gives tensors and numbers one type and one shape.
  SmallVector<Tensor> promote(ArrayRef<Value> operands, Promotion rule = Promotion::Arithmetic);
  /// Runs a float operation on operands of one type; on fp8, which has no arithmetic, via fp32.
  Tensor computeFloat(ArrayRef<Tensor> operands,
                      llvm::function_ref<mlir::Value(ArrayRef<mlir::Value>)> emit);

  Tensor unary(ast::Operator op, Tensor operand);
  Tensor binary(ast::Operator op, const Value &left, const Value &right);
  Tensor compare(ast::Operator op, const Value &left, const Value &right);
  Tensor extremum(bool isMaximum, const Value &left, const Value &right, bool propagatesNaN);
  Tensor select(Tensor condition, const Value &ifTrue, const Value &ifFalse);

private:
  mlir::Location countOperation();
  Tensor castFloat(Tensor source, DType to, tile::Rounding rounding);
  Tensor castBias15(Tensor source, DType to, tile::Rounding rounding);
  Tensor castPointer(Tensor source, DType to);
  Tensor movePointer(ast::Operator op, Tensor pointer, const Value &offset);
  Tensor floatBinary(ast::Operator op, ArrayRef<Tensor> operands);

  std::function<mlir::Location()> locate;
  mlir::Region drafts;
  int64_t operationCount = 0;
};

} // namespace tritonc::frontend

#endif

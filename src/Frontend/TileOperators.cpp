// Operators on run-time values, and the promotion of their operands.

#include "TileBuilder.h"

namespace tritonc::frontend {

namespace arith = mlir::arith;
using ast::Operator;

DType promoteIntegers(DType a, DType b) {
  if (a.getBitWidth() != b.getBitWidth())
    return a.getBitWidth() > b.getBitWidth() ? a : b;
  return a.isSigned() ? b : a;
}

static DType promoteTypes(DType a, DType b, Promotion rule) {
  auto either = [&](DType dtype) { return a == dtype || b == dtype; };
  if (a.isPointer() || b.isPointer()) {
    if (a != b)
      fail("{} and {} have no common type", a.str(), b.str());
    return a;
  }
  if (a.isInteger() && b.isInteger()) {
    if (rule == Promotion::Division && a.isSigned() != b.isSigned())
      fail("cannot divide {} by {}: one is signed and the other is not; convert one with `.to`",
           a.str(), b.str());
    return promoteIntegers(a, b);
  }
  if (either(DType::Fp64))
    return DType::Fp64;
  if (either(DType::Fp32) || rule == Promotion::Division)
    return DType::Fp32;
  if (a == b)
    return a;
  return either(DType::Bf16) && !either(DType::Fp16) ? DType::Fp32 : DType::Fp16;
}

/// Bool, integer, float: a Python number adopts a tensor's type unless its own kind is higher.
static int getKind(DType dtype) { return dtype.isFloat() ? 2 : !dtype.isBool(); }

static DType getCommonType(ArrayRef<Value> operands, Promotion rule) {
  std::optional<DType> ofTensors;
  std::optional<DType> ofNumbers;
  for (const Value &operand : operands) {
    auto *tensor = operand.as<Tensor>();
    std::optional<DType> &common = tensor ? ofTensors : ofNumbers;
    DType dtype = tensor ? tensor->dtype : getNaturalType(operand);
    common = common ? promoteTypes(*common, dtype, rule) : dtype;
  }
  if (!ofTensors || !ofNumbers)
    return ofTensors ? *ofTensors : *ofNumbers;
  bool adopts = getKind(*ofNumbers) <= getKind(*ofTensors) && !ofTensors->isPointer();
  if (rule == Promotion::Comparison)
    for (const Value &operand : operands)
      adopts &= operand.is<Tensor>() || canRepresent(*ofTensors, operand);
  return promoteTypes(*ofTensors, adopts ? *ofTensors : *ofNumbers, rule);
}

SmallVector<Tensor> TileBuilder::promote(ArrayRef<Value> operands, Promotion rule) {
  DType common = getCommonType(operands, rule);
  SmallVector<Tensor> tensors;
  for (const Value &operand : operands) {
    if (auto *tensor = operand.as<Tensor>())
      tensors.push_back(cast(*tensor, common));
    else if (canRepresent(common, operand) || rule == Promotion::Comparison)
      tensors.push_back(constant(operand, common));
    else
      fail("{} is out of range for {}, the type of the other operand", describe(operand),
           common.str());
  }
  broadcast(tensors);
  return tensors;
}

Tensor TileBuilder::computeFloat(ArrayRef<Tensor> operands,
                                 llvm::function_ref<mlir::Value(ArrayRef<mlir::Value>)> emit) {
  DType dtype = operands[0].dtype;
  DType working = dtype.isFp8() ? DType::Fp32 : dtype;
  SmallVector<mlir::Value> handles;
  for (const Tensor &operand : operands)
    handles.push_back(cast(operand, working).handle);
  return cast({emit(handles), working}, dtype);
}

Tensor TileBuilder::unary(Operator op, Tensor operand) {
  if (op == Operator::Not)
    return unary(Operator::Invert, cast(operand, DType::Int1));
  if (operand.dtype.isPointer() || (op == Operator::Invert && operand.dtype.isFloat()))
    fail("`{}` cannot be applied to {}", getSpelling(op), describe(makeTensor(operand)));
  if (op == Operator::Plus)
    return operand;
  if (operand.dtype.isFloat())
    return computeFloat(operand, [&](auto x) { return create<arith::NegFOp>(x[0]); });
  if (op == Operator::Minus)
    return {create<arith::SubIOp>(constantLike(0, operand).handle, operand.handle), operand.dtype};
  return {create<arith::XOrIOp>(operand.handle, constantLike(-1, operand).handle), operand.dtype};
}

Tensor TileBuilder::movePointer(Operator op, Tensor pointer, const Value &offset) {
  Tensor distance = toTensor(offset);
  if (!distance.dtype.isInteger())
    fail("a pointer can only be moved by an integer, but this is {}", describe(offset));
  // tile.addptr extends the sign.
  if (distance.dtype.getBitWidth() < 32)
    distance = cast(distance, DType::Int32);
  else if (distance.dtype == DType::UInt32)
    distance = cast(distance, DType::Int64);
  if (op == Operator::Sub)
    distance = unary(Operator::Minus, distance);
  Tensor both[] = {pointer, distance};
  broadcast(both);
  return {create<tile::AddPtrOp>(both[0].handle.getType(), both[0].handle, both[1].handle),
          pointer.dtype};
}

Tensor TileBuilder::floatBinary(Operator op, ArrayRef<Tensor> operands) {
  return computeFloat(operands, [&](ArrayRef<mlir::Value> x) -> mlir::Value {
    switch (op) {
    case Operator::Add:
      return create<arith::AddFOp>(x[0], x[1]);
    case Operator::Sub:
      return create<arith::SubFOp>(x[0], x[1]);
    case Operator::Mul:
      return create<arith::MulFOp>(x[0], x[1]);
    case Operator::Div:
      return create<arith::DivFOp>(x[0], x[1]);
    case Operator::Mod:
      return create<arith::RemFOp>(x[0], x[1]);
    default:
      fail("`{}` needs integers, but its operands are {}", getSpelling(op),
           operands[0].dtype.str());
    }
  });
}

static mlir::Value emitInteger(TileBuilder &builder, Operator op, mlir::Value a, mlir::Value b,
                               bool isSigned) {
  switch (op) {
  case Operator::Add:
    return builder.create<arith::AddIOp>(a, b);
  case Operator::Sub:
    return builder.create<arith::SubIOp>(a, b);
  case Operator::Mul:
    return builder.create<arith::MulIOp>(a, b);
  case Operator::FloorDiv:
    if (isSigned)
      return builder.create<arith::DivSIOp>(a, b);
    return builder.create<arith::DivUIOp>(a, b);
  case Operator::Mod:
    if (isSigned)
      return builder.create<arith::RemSIOp>(a, b);
    return builder.create<arith::RemUIOp>(a, b);
  case Operator::Shl:
    return builder.create<arith::ShLIOp>(a, b);
  case Operator::Shr:
    if (isSigned)
      return builder.create<arith::ShRSIOp>(a, b);
    return builder.create<arith::ShRUIOp>(a, b);
  case Operator::BitAnd:
    return builder.create<arith::AndIOp>(a, b);
  case Operator::BitOr:
    return builder.create<arith::OrIOp>(a, b);
  default:
    return builder.create<arith::XOrIOp>(a, b);
  }
}

static bool isPointer(const Value &value) {
  return value.is<Tensor>() && value.as<Tensor>()->dtype.isPointer();
}

static void checkOperands(Operator op, const Value &left, const Value &right, bool allowPointers) {
  for (const Value &operand : {left, right})
    if (operand.is<Tensor>() ? isPointer(operand) && !allowPointers : !isNumber(operand))
      fail("`{}` cannot be applied to {} and {}", getSpelling(op), describe(left), describe(right));
}

Tensor TileBuilder::binary(Operator op, const Value &left, const Value &right) {
  if (op == Operator::MatMul)
    fail("kernels cannot use `@`; call `tl.dot`");
  if (op == Operator::Pow)
    fail("`**` needs operands that are known at compile time; multiply, or call `libdevice.pow`");
  checkOperands(op, left, right, op == Operator::Add || (op == Operator::Sub && !isPointer(right)));
  if (isPointer(left))
    return movePointer(op, *left.as<Tensor>(), right);
  if (isPointer(right))
    return movePointer(op, *right.as<Tensor>(), left);

  bool divides = op == Operator::Div || op == Operator::FloorDiv || op == Operator::Mod;
  SmallVector<Tensor> operands =
      promote({left, right}, divides ? Promotion::Division : Promotion::Arithmetic);
  if (op == Operator::Div && operands[0].dtype.isInteger())
    for (Tensor &operand : operands)
      operand = cast(operand, DType::Fp32);
  DType dtype = operands[0].dtype;
  if (dtype.isFloat())
    return floatBinary(op, operands);
  // Whether `>>` copies the sign depends on the shifted tensor, not on the promoted type.
  bool shiftsTensor = op == Operator::Shr && left.is<Tensor>();
  bool isSigned = (shiftsTensor ? left.as<Tensor>()->dtype : dtype).isSigned();
  return {emitInteger(*this, op, operands[0].handle, operands[1].handle, isSigned), dtype};
}

Tensor TileBuilder::compare(Operator op, const Value &left, const Value &right) {
  using Float = arith::CmpFPredicate;
  using Int = arith::CmpIPredicate;
  static constexpr struct {
    Float ofFloats;
    Int ofSigned, ofUnsigned;
  } predicates[] = {{Float::OEQ, Int::eq, Int::eq},   {Float::UNE, Int::ne, Int::ne},
                    {Float::OLT, Int::slt, Int::ult}, {Float::OLE, Int::sle, Int::ule},
                    {Float::OGT, Int::sgt, Int::ugt}, {Float::OGE, Int::sge, Int::uge}};
  const auto &predicate = predicates[static_cast<int>(op) - static_cast<int>(Operator::Eq)];

  checkOperands(op, left, right, /*allowPointers=*/false);
  SmallVector<Tensor> operands = promote({left, right}, Promotion::Comparison);
  DType dtype = operands[0].dtype.isFp8() ? DType::Fp32 : operands[0].dtype;
  mlir::Value a = cast(operands[0], dtype).handle;
  mlir::Value b = cast(operands[1], dtype).handle;
  if (dtype.isFloat())
    return {create<arith::CmpFOp>(predicate.ofFloats, a, b), DType::Int1};
  Int ofIntegers = dtype.isSigned() ? predicate.ofSigned : predicate.ofUnsigned;
  return {create<arith::CmpIOp>(ofIntegers, a, b), DType::Int1};
}

template <typename Min, typename Max>
static mlir::Value emitExtremum(TileBuilder &builder, bool isMaximum, ArrayRef<mlir::Value> x) {
  if (isMaximum)
    return builder.create<Max>(x[0], x[1]);
  return builder.create<Min>(x[0], x[1]);
}

Tensor TileBuilder::extremum(bool isMaximum, const Value &left, const Value &right,
                             bool propagatesNaN) {
  SmallVector<Tensor> operands = promote({left, right}, Promotion::Comparison);
  DType dtype = operands[0].dtype;
  if (dtype.isPointer())
    fail("pointers have no {}", isMaximum ? "maximum" : "minimum");
  if (dtype.isFloat())
    return computeFloat(operands, [&](ArrayRef<mlir::Value> x) {
      return propagatesNaN ? emitExtremum<arith::MinimumFOp, arith::MaximumFOp>(*this, isMaximum, x)
                           : emitExtremum<arith::MinNumFOp, arith::MaxNumFOp>(*this, isMaximum, x);
    });
  mlir::Value x[] = {operands[0].handle, operands[1].handle};
  if (dtype.isSigned())
    return {emitExtremum<arith::MinSIOp, arith::MaxSIOp>(*this, isMaximum, x), dtype};
  return {emitExtremum<arith::MinUIOp, arith::MaxUIOp>(*this, isMaximum, x), dtype};
}

Tensor TileBuilder::select(Tensor condition, const Value &ifTrue, const Value &ifFalse) {
  SmallVector<Tensor> operands = promote({ifTrue, ifFalse});
  operands.push_back(cast(condition, DType::Int1));
  broadcast(operands);
  return {create<arith::SelectOp>(operands[2].handle, operands[0].handle, operands[1].handle),
          operands[0].dtype};
}

} // namespace tritonc::frontend

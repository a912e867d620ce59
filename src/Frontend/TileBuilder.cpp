// Types, constants, shapes and casts.

#include "TileBuilder.h"

namespace tritonc::frontend {

namespace arith = mlir::arith;
using ast::Operator;

DType getNaturalType(const Value &number) {
  if (number.is<bool>())
    return DType::Int1;
  if (auto *real = number.as<double>()) {
    using Limits = std::numeric_limits<float>;
    double size = std::abs(*real);
    bool needsDouble =
        std::isfinite(size) && size != 0 && (size < Limits::min() || size > Limits::max());
    return needsDouble ? DType::Fp64 : DType::Fp32;
  }
  if (!number.is<Integer>())
    fail("expected a tensor or a number, but this is {}", describe(number));
  for (DType dtype : {DType::Int32, DType::UInt32, DType::Int64, DType::UInt64})
    if (canRepresent(dtype, number))
      return dtype;
  fail("{} does not fit in 64 bits", describe(number));
}

bool canRepresent(DType dtype, const Value &number) {
  std::optional<Integer> integer = asInteger(number);
  if (!dtype.isInteger() || !integer)
    return dtype.isFloat() && isNumber(number);
  if (dtype.isSigned())
    return integer->isSignedIntN(dtype.getBitWidth());
  return !integer->isNegative() && integer->isIntN(dtype.getBitWidth());
}

void checkShape(ArrayRef<int64_t> shape) {
  uint64_t count = 1;
  for (int64_t side : shape) {
    if (side <= 0 || !llvm::isPowerOf2_64(side))
      fail("each side of a tile must be a power of two, but the shape is {}", describe(shape));
    count = llvm::SaturatingMultiply<uint64_t>(count, side);
  }
  if (count > maxTileElements)
    fail("a tile of shape {} has more than the limit of 2^20 (1048576) elements", describe(shape));
  constexpr size_t maxRank = 32;
  if (shape.size() > maxRank)
    fail("a tile can have at most {} axes, but this has {}", maxRank, shape.size());
}

TileBuilder::TileBuilder(mlir::MLIRContext &context, std::function<mlir::Location()> getLocation)
    : ops(&context), locate(std::move(getLocation)) {}

TileBuilder::~TileBuilder() {
  for (mlir::Block &draft : drafts)
    draft.dropAllDefinedValueUses();
}

mlir::Location TileBuilder::countOperation() {
  if (++operationCount > maxOperations)
    throwError(Error::Kind::Fatal,
               "the kernel has more than the limit of 1,000,000 operations after unrolling");
  return locate();
}

mlir::Block *TileBuilder::createDraft() { return &drafts.emplaceBlock(); }

static mlir::Type lowerElement(DType dtype, mlir::Builder &builder) {
  if (dtype.isPointer()) {
    DType pointee = dtype.getPointee();
    bool isByte = pointee.isBool() || pointee == DType::Void;
    return tile::PointerType::get(lowerElement(isByte ? DType::Int8 : pointee, builder));
  }
  switch (dtype.scalar) {
  case DType::Fp8E4Nv:
    return builder.getType<mlir::Float8E4M3FNType>();
  case DType::Fp8E5:
    return builder.getType<mlir::Float8E5M2Type>();
  case DType::Fp8E4B8:
    return builder.getType<mlir::Float8E4M3FNUZType>();
  case DType::Fp8E5B16:
    return builder.getType<mlir::Float8E5M2FNUZType>();
  case DType::Fp16:
    return builder.getF16Type();
  case DType::Bf16:
    return builder.getBF16Type();
  case DType::Fp32:
    return builder.getF32Type();
  case DType::Fp64:
    return builder.getF64Type();
  case DType::Void:
    fail("a value cannot have the type `tl.void`");
  default:
    return builder.getIntegerType(dtype.getBitWidth());
  }
}

mlir::Type TileBuilder::lower(DType dtype, ArrayRef<int64_t> shape) {
  checkShape(shape);
  mlir::Type element = lowerElement(dtype, ops);
  return shape.empty() ? element : mlir::RankedTensorType::get(shape, element);
}

/// The bits of a number in an integer type. A float is rounded toward zero, and the rest wraps.
static llvm::APInt getIntegerBits(const Value &number, unsigned width) {
  if (width == 1)
    return {1, isTrue(number)};
  if (std::optional<Integer> integer = asInteger(number))
    return integer->trunc(width);
  if (!std::isfinite(*number.as<double>()))
    fail("{} cannot be converted to an integer", describe(number));
  return llvm::APIntOps::RoundDoubleToAPInt(*number.as<double>(), 64).trunc(width);
}

Tensor TileBuilder::constant(const Value &number, DType dtype, ArrayRef<int64_t> shape) {
  if (dtype.isPointer())
    return broadcastTo(cast(constant(number, DType::Int64), dtype), shape);
  double real = *asDouble(number);
  if (dtype.isFp8() && (real != 0 || std::signbit(real)))
    return broadcastTo(cast(constant(number, DType::Fp32), dtype), shape);

  mlir::Type element = lower(dtype);
  mlir::TypedAttr value;
  if (mlir::isa<mlir::FloatType>(element))
    value = ops.getFloatAttr(element, real);
  else
    value = ops.getIntegerAttr(element, getIntegerBits(number, dtype.getBitWidth()));
  if (!shape.empty())
    value = mlir::DenseElementsAttr::get(mlir::cast<mlir::ShapedType>(lower(dtype, shape)),
                                         ArrayRef<mlir::Attribute>(value));
  return {create<arith::ConstantOp>(value), dtype};
}

Tensor TileBuilder::constantLike(int64_t number, Tensor model) {
  return constant(makeInteger(number), model.dtype, model.getShape());
}

Tensor TileBuilder::toTensor(const Value &value) {
  if (auto *tensor = value.as<Tensor>())
    return *tensor;
  return constant(value, getNaturalType(value));
}

Tensor TileBuilder::reshape(Tensor source, ArrayRef<int64_t> shape) {
  if (source.getShape() == shape)
    return source;
  mlir::Type type = lower(source.dtype, shape);
  if (tile::elementCount(type) != source.getElementCount())
    fail("cannot reshape {} to {}: the number of elements differs", describe(source.getShape()),
         describe(shape));
  if (source.isScalar())
    return {create<tile::SplatOp>(type, source.handle), source.dtype};
  if (shape.empty())
    return {create<tile::ItemOp>(type, source.handle), source.dtype};
  return {create<tile::ReshapeOp>(type, source.handle), source.dtype};
}

Tensor TileBuilder::broadcastTo(Tensor source, ArrayRef<int64_t> shape) {
  if (source.getShape() == shape)
    return source;
  mlir::Type type = lower(source.dtype, shape);
  if (source.isScalar())
    return {create<tile::SplatOp>(type, source.handle), source.dtype};
  Shape padded(source.getShape());
  if (padded.size() < shape.size())
    padded.insert(padded.begin(), shape.size() - padded.size(), 1);
  if (!std::ranges::equal(padded, shape, [](int64_t a, int64_t b) { return a == 1 || a == b; }))
    fail("cannot broadcast the shape {} to {}", describe(source.getShape()), describe(shape));
  source = reshape(source, padded);
  if (source.getShape() == shape)
    return source;
  return {create<tile::BroadcastOp>(type, source.handle), source.dtype};
}

void TileBuilder::broadcast(llvm::MutableArrayRef<Tensor> tensors) {
  Shape common;
  for (const Tensor &tensor : tensors) {
    Shape earlier = common;
    if (common.size() < tensor.getRank())
      common.insert(common.begin(), tensor.getRank() - common.size(), 1);
    for (auto [side, other] : llvm::zip(llvm::reverse(common), llvm::reverse(tensor.getShape()))) {
      if (side != other && side != 1 && other != 1)
        fail("the shapes {} and {} cannot be broadcast together", describe(earlier),
             describe(tensor.getShape()));
      side = std::max(side, other);
    }
  }
  for (Tensor &tensor : tensors)
    tensor = broadcastTo(tensor, common);
}

/// fp8e4b15 is fp8e4nv scaled by 2^-8, and has the exponent bias of fp16.
Tensor TileBuilder::castBias15(Tensor source, DType to, tile::Rounding rounding) {
  if (to == DType::Fp8E4B15) {
    Tensor scaled = binary(Operator::Mul, makeTensor(cast(source, DType::Fp32)), makeFloat(256));
    return bitcast(cast(scaled, DType::Fp8E4Nv, rounding), to);
  }
  // Sign extension puts a copy of the sign where fp16 has it.
  Value wide = makeTensor(cast(bitcast(source, DType::Int8), DType::Int16));
  Value shifted = makeTensor(binary(Operator::Shl, wide, makeInteger(7)));
  Tensor bits = binary(Operator::BitAnd, shifted, makeInteger(~0x4000));
  return cast(bitcast(bits, DType::Fp16), to, rounding);
}

Tensor TileBuilder::castFloat(Tensor source, DType to, tile::Rounding rounding) {
  if (source.dtype == DType::Fp8E4B15 || to == DType::Fp8E4B15)
    return castBias15(source, to, rounding);
  mlir::Type type = lower(to, source.getShape());
  unsigned fromBits = source.dtype.getBitWidth();
  unsigned toBits = to.getBitWidth();
  if (fromBits < toBits && !source.dtype.isFp8())
    return {create<arith::ExtFOp>(type, source.handle), to};
  if (fromBits > toBits && !to.isFp8() && rounding == tile::Rounding::NearestEven)
    return {create<arith::TruncFOp>(type, source.handle), to};
  if (fromBits < toBits)
    rounding = tile::Rounding::NearestEven;
  return {create<tile::FloatCastOp>(type, source.handle, rounding), to};
}

Tensor TileBuilder::castPointer(Tensor source, DType to) {
  if (source.dtype.isFloat() || to.isFloat())
    fail("cannot convert {} to {}", source.dtype.str(), to.str());
  if (to.isInteger() && to.getBitWidth() != 64)
    return cast(cast(source, DType::Int64), to);
  if (source.dtype.isInteger())
    source = cast(source, DType::Int64);
  mlir::Type type = lower(to, source.getShape());
  if (type == source.handle.getType())
    return {source.handle, to};
  return {create<tile::PtrCastOp>(type, source.handle), to};
}

Tensor TileBuilder::cast(Tensor source, DType to, tile::Rounding rounding) {
  DType from = source.dtype;
  if (from == to)
    return source;
  mlir::Type type = lower(to, source.getShape());
  mlir::Value value = source.handle;
  if (from.isPointer() || to.isPointer())
    return castPointer(source, to);
  if (from.isFloat() && to.isFloat())
    return castFloat(source, to, rounding);
  if (to.isBool())
    return compare(Operator::Ne, makeTensor(source), makeInteger(0));
  if (to.isFp8() || (from.isFloat() && from.getBitWidth() < 32))
    return cast(cast(source, DType::Fp32), to, rounding);

  if (from.isFloat() && to.isSigned())
    value = create<arith::FPToSIOp>(type, value);
  else if (from.isFloat())
    value = create<arith::FPToUIOp>(type, value);
  else if (to.isFloat() && from.isSigned())
    value = create<arith::SIToFPOp>(type, value);
  else if (to.isFloat())
    value = create<arith::UIToFPOp>(type, value);
  else if (to.getBitWidth() < from.getBitWidth())
    value = create<arith::TruncIOp>(type, value);
  else if (to.getBitWidth() > from.getBitWidth() && from.isSigned())
    value = create<arith::ExtSIOp>(type, value);
  else if (to.getBitWidth() > from.getBitWidth())
    value = create<arith::ExtUIOp>(type, value);
  return {value, to};
}

Tensor TileBuilder::bitcast(Tensor source, DType to) {
  if (source.dtype.isPointer() || to.isPointer())
    return cast(source, to);
  mlir::Type type = lower(to, source.getShape());
  if (source.dtype.getBitWidth() != to.getBitWidth())
    fail("cannot bitcast {} to {}: they have {} and {} bits", source.dtype.str(), to.str(),
         source.dtype.getBitWidth(), to.getBitWidth());
  if (type == source.handle.getType())
    return {source.handle, to};
  return {create<arith::BitcastOp>(type, source.handle), to};
}

} // namespace tritonc::frontend

#include "Bits.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tritonc::sanitize {

static Type integersLike(Type model, unsigned width) {
  return tile::withElementType(model, IntegerType::get(model.getContext(), width));
}

static Value fillWith(Builder &builder, Type type, TypedAttr element) {
  if (auto shaped = dyn_cast<ShapedType>(type))
    element = DenseElementsAttr::get(shaped, ArrayRef<Attribute>(element));
  return arith::ConstantOp::create(builder, element);
}

Bits fill(Builder &builder, Type model, unsigned width, uint64_t number) {
  APInt bits = APInt(64, number).zextOrTrunc(width);
  return {builder, fillWith(builder, integersLike(model, width),
                            builder.getIntegerAttr(builder.getIntegerType(width), bits))};
}

Value fillFloat(Builder &builder, Type type, double number) {
  return fillWith(builder, type, builder.getFloatAttr(getElementTypeOrSelf(type), number));
}

Value splatLike(Builder &builder, Value scalar, Type model) {
  if (!isa<ShapedType>(model))
    return scalar;
  return tile::SplatOp::create(builder, tile::withElementType(model, scalar.getType()), scalar);
}

std::optional<double> findConstant(Value value) {
  while (isa_and_nonnull<tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp, tile::FloatCastOp,
                         arith::ExtFOp, arith::TruncFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  APFloat number(0.0);
  if (!matchPattern(value, m_ConstantFloat(&number)))
    return std::nullopt;
  return FloatAttr::getValueAsDouble(number);
}

FloatType formatOf(Value value) { return dyn_cast<FloatType>(getElementTypeOrSelf(value)); }

Bits::Bits(Builder &builder, Value value) : builder(&builder), value(value) {
  if (formatOf(value))
    this->value =
        builder.createOrFold<arith::BitcastOp>(integersLike(getType(), getWidth()), value);
}

Bits Bits::like(uint64_t number) const { return fill(*builder, getType(), getWidth(), number); }

Value Bits::resolve(const Operand &operand) const {
  const auto *number = std::get_if<uint64_t>(&operand);
  return number ? like(*number) : std::get<Bits>(operand);
}

template <typename Extension>
static Bits resize(Bits source, unsigned width) {
  Builder &builder = source.getBuilder();
  Type type = integersLike(source.getType(), width);
  if (width < source.getWidth())
    return {builder, builder.createOrFold<arith::TruncIOp>(type, Value(source))};
  if (width > source.getWidth())
    return {builder, builder.createOrFold<Extension>(type, Value(source))};
  return source;
}

Bits Bits::signExtend(unsigned width) const { return resize<arith::ExtSIOp>(*this, width); }
Bits Bits::zeroExtend(unsigned width) const { return resize<arith::ExtUIOp>(*this, width); }

Value Bits::asFloat(Type format) const {
  return arith::BitcastOp::create(*builder, tile::withElementType(getType(), format), value);
}

Bits Bits::operator+(const Operand &other) const { return apply<arith::AddIOp>(other); }
Bits Bits::operator-(const Operand &other) const { return apply<arith::SubIOp>(other); }
Bits Bits::operator*(const Operand &other) const { return apply<arith::MulIOp>(other); }
Bits Bits::operator&(const Operand &other) const { return apply<arith::AndIOp>(other); }
Bits Bits::operator|(const Operand &other) const { return apply<arith::OrIOp>(other); }
Bits Bits::operator^(const Operand &other) const { return apply<arith::XOrIOp>(other); }
Bits Bits::operator<<(const Operand &other) const { return apply<arith::ShLIOp>(other); }
Bits Bits::operator>>(const Operand &other) const { return apply<arith::ShRUIOp>(other); }
Bits Bits::min(const Operand &other) const { return apply<arith::MinSIOp>(other); }
Bits Bits::max(const Operand &other) const { return apply<arith::MaxSIOp>(other); }

Bits Bits::compare(arith::CmpIPredicate predicate, const Operand &other) const {
  return {*builder, builder->createOrFold<arith::CmpIOp>(predicate, value, resolve(other))};
}

Bits Bits::equals(const Operand &other) const { return compare(arith::CmpIPredicate::eq, other); }
Bits Bits::isLess(const Operand &other) const { return compare(arith::CmpIPredicate::slt, other); }
Bits Bits::isNonZero() const { return compare(arith::CmpIPredicate::ne, like(0)); }

Value Bits::selectAny(Value ifTrue, Value ifFalse) const {
  return builder->createOrFold<arith::SelectOp>(value, ifTrue, ifFalse);
}

Bits Bits::select(Bits ifTrue, const Operand &ifFalse) const {
  return {*builder, selectAny(ifTrue, ifTrue.resolve(ifFalse))};
}

Values reduce(Builder &builder, ValueRange inputs, unsigned axis, Combiner combine) {
  SmallVector<int64_t> shape(tile::shapeOf(inputs[0].getType()));
  shape.erase(shape.begin() + axis);
  SmallVector<Type> types;
  for (Value input : inputs) {
    Type element = getElementTypeOrSelf(input);
    types.push_back(shape.empty() ? element : RankedTensorType::get(shape, element));
  }
  auto op = tile::ReduceOp::create(builder, types, inputs, axis);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&op.getCombiner());
  for (int side = 0; side < 2; ++side)
    for (Type type : types)
      body->addArgument(getElementTypeOrSelf(type), builder.getLoc());
  ValueRange sides = body->getArguments();
  Values combined = combine(sides.take_front(types.size()), sides.drop_front(types.size()));
  tile::YieldOp::create(builder, combined);
  return Values(op.getOutputs());
}

Values reduceAll(Builder &builder, ValueRange inputs, Combiner combine) {
  Values rest(inputs);
  for (size_t rank = tile::shapeOf(inputs[0].getType()).size(); rank > 0; --rank)
    rest = reduce(builder, rest, rank - 1, combine);
  return rest;
}

Bits findGreatest(Bits tile) {
  Builder &builder = tile.getBuilder();
  Values greatest = reduceAll(builder, Values{tile}, [&](ValueRange a, ValueRange b) {
    return Values{arith::MaxUIOp::create(builder, a[0], b[0])};
  });
  return {builder, greatest[0]};
}

Bits isAnySet(Bits tile) { return findGreatest(tile.isNonZero().zeroExtend(32)).isNonZero(); }

} // namespace tritonc::sanitize

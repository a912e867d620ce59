// Makes a kernel compute with payloads. Every float type becomes the integer type of its width, so
// loops, reductions and shape ops need no change. Memory keeps the floats' bit patterns:
//
//     store(p, load(p) * 3.0)   becomes   store(p, unembed(embed(load(p)) * embed(3.0)))
//
// Pointers change their type too. A pattern that looks like a NaN then never meets an instruction
// for floats, which might not keep its bits.

#include "Algebra.h"
#include "Passes.h"

#include <numbers>

using namespace mlir;

namespace tritonc::sanitize {
namespace {

Type withoutFloats(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (auto pointer = dyn_cast<tile::PointerType>(element))
    element = tile::PointerType::get(withoutFloats(pointer.getPointee()));
  else if (isa<FloatType>(element))
    element = IntegerType::get(type.getContext(), element.getIntOrFloatBitWidth());
  return tile::withElementType(type, element);
}

uint64_t patternOf(FloatType format, double number) {
  return FloatAttr::get(format, number).getValue().bitcastToAPInt().getZExtValue();
}

/// Replaces the present uses of `value` by what `make` computes from it.
void wrapUses(Value value, function_ref<Value()> make) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  Value replacement = make();
  for (OpOperand *use : uses)
    use->set(replacement);
}

/// Rewrites one op. It is made while the op still has its float types.
class FloatOp {
public:
  explicit FloatOp(Operation *op)
      : op(op), builder(op->getLoc(), op->getContext()),
        inputs(llvm::map_to_vector(op->getOperands(), formatOf)),
        outputs(llvm::map_to_vector(op->getResults(), formatOf)) {}

  void rewrite() {
    builder.setInsertionPoint(op);
    auto update = dyn_cast<tile::AtomicRMWOp>(op);
    if (update && update.getKind() != tile::AtomicKind::Exchange)
      return replace({updateBySwaps(update)});
    if (isa<tile::LoadOp, tile::StoreOp, tile::AtomicLoadOp, tile::AtomicCASOp>(op) || update)
      return runOnPatterns(/*needsFloats=*/false);
    if (needsRealFloats())
      return runOnPatterns(/*needsFloats=*/true);
    if (auto assembly = dyn_cast<tile::InlineAsmOp>(op))
      return replace(llvm::map_to_vector(op->getResults(), [&](OpResult result) -> Value {
        return opaque(fmt::format("{} {}", result.getResultNumber(), assembly.getText().str()),
                      result);
      }));
    if (isa<arith::ArithDialect, math::MathDialect>(op->getDialect())
            ? !isa<arith::SelectOp>(op)
            : isa<tile::DotOp, tile::FloatCastOp, tile::LibraryCallOp>(op))
      replace({compute()});
  }

private:
  Bits operand(unsigned number) { return {builder, op->getOperand(number)}; }
  unsigned getResultWidth() const { return tile::elementBits(op->getResult(0).getType()); }

  void replace(const Values &results) {
    op->replaceAllUsesWith(results);
    op->erase();
  }

  /// Prints, and what takes floats apart or puts them together.
  bool needsRealFloats() const {
    if (auto assembly = dyn_cast<tile::InlineAsmOp>(op))
      return !assembly.getPure() || inputs.empty() || llvm::is_contained(outputs, FloatType());
    if (auto call = dyn_cast<tile::LibraryCallOp>(op))
      return llvm::all_of(inputs, std::logical_not()) || call.getCallee().starts_with("double2");
    return isa<tile::PrintOp>(op);
  }

  /// Keeps the op, and gives it bit patterns in place of payloads.
  void runOnPatterns(bool needsFloats) {
    for (auto [use, format] : llvm::zip(op->getOpOperands(), inputs)) {
      if (!format)
        continue;
      Bits pattern = unembed({builder, use.get()}, format);
      use.set(needsFloats ? pattern.asFloat(format) : pattern);
    }
    builder.setInsertionPointAfter(op);
    for (auto [result, format] : llvm::zip(op->getResults(), outputs)) {
      if (!format)
        continue;
      if (needsFloats)
        result.setType(tile::withElementType(result.getType(), format));
      wrapUses(result, [&]() -> Value { return embed({builder, result}, format); });
    }
  }

  Bits opaque(StringRef name, Value result) {
    SmallVector<Bits> operands;
    for (Value input : op->getOperands()) {
      if (isa<tile::PointerType>(getElementTypeOrSelf(input)))
        input = tile::PtrCastOp::create(
            builder, tile::withElementType(input.getType(), builder.getI64Type()), input);
      operands.push_back(Bits(builder, input).signExtend(tile::elementBits(result.getType())));
    }
    Bits value = opaqueFunction(name, operands);
    // Kernels pad their tiles with a function's root, and count on getting zeros.
    auto isAmong = [&](StringRef names) {
      return llvm::is_contained(llvm::split(names, ' '), name);
    };
    if (isAmong("asin asinh atan atanh cbrt ceil erf erfinv expm1 floor log1p nearbyint rint round "
                "saturate sinh sinpi sqrt tan tanh trunc"))
      return value - opaqueFunction(name, value.like(0));
    if (isAmong("acos acosh log log10 log2"))
      return value - opaqueFunction(name, value.like(1));
    return value;
  }

  /// A number that the integer type holds converts as usual, so loaded indices work. Any other
  /// gives its payload, which says more than a limit or a zero would.
  Bits toInteger(bool isSigned) {
    FloatType format = inputs[0];
    Bits pattern = unembed(operand(0), format);
    Bits size = isSigned ? pattern & (pattern.getSignBit() - 1) : pattern;
    double limit = std::ldexp(1, static_cast<int>(getResultWidth()) - isSigned);
    Bits fits = ~size.isLess(patternOf(format, 1)) & size.isLess(patternOf(format, limit));
    Value number = fits.select(pattern, 0U).asFloat(format);
    OperationState state(op->getLoc(), op->getName(), number, op->getResultTypes());
    Bits converted(builder, builder.OpBuilder::create(state)->getResult(0));
    return fits.select(converted, operand(0).signExtend(getResultWidth()));
  }

  Bits fromInteger() {
    FloatType format = outputs[0].isF64() ? outputs[0] : builder.getF32Type();
    OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                         tile::withElementType(op->getResult(0).getType(), format));
    Bits pattern(builder, builder.OpBuilder::create(state)->getResult(0));
    return embed(pattern, format).signExtend(getResultWidth());
  }

  /// No payload is a NaN, so `olt` and `ult` are both `slt`.
  Bits compare(arith::CmpFPredicate predicate) {
    std::string name = stringifyEnum(predicate).drop_front().str();
    return operand(0).compare(
        *arith::symbolizeCmpIPredicate(name == "eq" || name == "ne" ? name : "s" + name),
        operand(1));
  }

  Bits convert() {
    if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
      return fromInteger();
    if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
      return toInteger(isa<arith::FPToSIOp>(op));
    if (!isa<arith::BitcastOp>(op))
      return operand(0).signExtend(getResultWidth());
    Bits pattern = inputs[0] ? unembed(operand(0), inputs[0]) : operand(0);
    return outputs[0] ? embed(pattern, outputs[0]) : pattern;
  }

  Bits compute() {
    Value result = op->getResult(0);
    auto constant = [&](double number) {
      return embedConstant(builder, result.getType(), outputs[0], number);
    };
    if (auto literal = dyn_cast<arith::ConstantOp>(op)) {
      Attribute value = literal.getValue();
      if (auto tile = dyn_cast<DenseElementsAttr>(value))
        value = tile.getSplatValue<Attribute>();
      return constant(cast<FloatAttr>(value).getValueAsDouble());
    }
    Bits x = operand(0);
    return TypeSwitch<Operation *, Bits>(op)
        .Case([&](arith::AddFOp) { return x + operand(1); })
        .Case([&](arith::SubFOp) { return x - operand(1); })
        .Case([&](arith::MulFOp) { return x * operand(1); })
        .Case([&](arith::DivFOp) { return x * reciprocal(operand(1)); })
        .Case([&](arith::NegFOp) { return -x; })
        .Case([&](math::FmaOp) { return x * operand(1) + operand(2); })
        .Case([&](math::AbsFOp) { return x.max(-x) & (x.getSignBit() - 1); })
        .Case<arith::MinNumFOp, arith::MinimumFOp>([&](auto) { return x.min(operand(1)); })
        .Case<arith::MaxNumFOp, arith::MaximumFOp>([&](auto) { return x.max(operand(1)); })
        .Case([&](arith::CmpFOp comparison) { return compare(comparison.getPredicate()); })
        .Case([&](math::Exp2Op) { return exponential(x); })
        .Case([&](math::ExpOp) { return exponential(x * constant(std::numbers::log2e)); })
        .Case([&](math::SinOp) { return sine(x); })
        .Case([&](math::CosOp) { return cosine(x); })
        .Case([&](math::RsqrtOp) { return reciprocal(opaque("sqrt", result)); })
        .Case([&](tile::DotOp) { return multiplyMatrices(x, operand(1), operand(2)); })
        .Case([&](tile::LibraryCallOp) { return opaque(libraryName, result); })
        .Case<CastOpInterface, tile::FloatCastOp>([&](auto) { return convert(); })
        .Default([&](Operation *) { return opaque(op->getName().stripDialect(), result); });
  }

  /// The pattern that an atomic update leaves in memory. A minimum or a maximum usually starts from
  /// an infinity there.
  Bits combine(tile::AtomicKind kind, Bits old, Bits value) {
    FloatType format = outputs[0];
    if (kind == tile::AtomicKind::FAdd)
      return unembed(embed(old, format) + value, format);
    auto rank = [&](Bits pattern) {
      Bits limit = pattern.isNegative().select(old.like(old.getSignBit()), old.getSignBit() - 1);
      Bits isInfinite = (pattern & (old.getSignBit() - 1)).equals(patternOf(format, INFINITY));
      return isInfinite.select(limit, embed(pattern, format));
    };
    Bits offered = unembed(value, format);
    Bits isGreater = rank(old).isLess(rank(offered));
    return kind == tile::AtomicKind::Max ? isGreater.select(offered, old)
                                         : isGreater.select(old, offered);
  }

  /// No instruction adds payloads, so each lane repeats a compare-and-swap until it succeeds. A
  /// swap has no mask: a lane with nothing to do swaps a value for itself, at a valid address.
  Bits updateBySwaps(tile::AtomicRMWOp update) {
    Type type = update.getType();
    Value pointer = update.getPointer();
    Bits mask = update.getMask() ? Bits(builder, update.getMask()) : fill(builder, type, 1, 1);
    if (update.getMask()) {
      Type addresses = tile::withElementType(type, builder.getI64Type());
      Bits address(builder, tile::PtrCastOp::create(builder, addresses, pointer));
      Value spare = splatLike(builder, findGreatest(mask.select(address, 0U)), type);
      pointer = tile::PtrCastOp::create(builder, pointer.getType(), mask.selectAny(address, spare));
    }
    auto test = [&](OpBuilder &, Location, ValueRange state) {
      scf::ConditionOp::create(builder, Value(isAnySet({builder, state[0]})), state);
    };
    auto attempt = [&](OpBuilder &, Location, ValueRange state) {
      Bits pending(builder, state[0]);
      Bits seen(builder, state[1]);
      Bits wanted = pending.select(combine(update.getKind(), seen, operand(1)), seen);
      Bits found(builder,
                 tile::AtomicCASOp::create(builder, type, pointer, Value(seen), Value(wanted),
                                           update.getOrdering(), update.getScope()));
      scf::YieldOp::create(builder,
                           Values{pending & ~found.equals(seen), pending.select(found, seen)});
    };
    Values state = {mask, operand(1).like(0)};
    auto loop = scf::WhileOp::create(builder, ValueRange(state).getTypes(), state, test, attempt);
    return embed({builder, loop.getResult(1)}, outputs[0]);
  }

  Operation *op;
  Builder builder;
  /// The format of each operand and result, or null.
  SmallVector<FloatType> inputs, outputs;
  StringRef libraryName =
      isa<tile::LibraryCallOp>(op) ? getPlainName(cast<tile::LibraryCallOp>(op)) : "";
};

} // namespace

void computeExactly(func::FuncOp kernel) {
  std::vector<FloatOp> floatOps;
  Values values;
  kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (llvm::any_of(op->getOperands(), formatOf) || llvm::any_of(op->getResults(), formatOf))
      floatOps.emplace_back(op);
    llvm::append_range(values, op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(values, region.getArguments());
  });
  for (Value value : values)
    value.setType(withoutFloats(value.getType()));

  Builder builder = Builder::atBlockBegin(kernel.getLoc(), &kernel.front());
  for (Value argument : kernel.getArguments()) {
    if (FloatType format = formatOf(argument))
      wrapUses(argument, [&]() -> Value { return embed({builder, argument}, format); });
    else
      argument.setType(withoutFloats(argument.getType()));
  }
  kernel.setType(builder.getFunctionType(kernel.front().getArgumentTypes(), {}));

  for (FloatOp &op : floatOps)
    op.rewrite();
}

} // namespace tritonc::sanitize

// A softmax hides lanes behind -inf, and counts on `exp(-inf - x)` being 0. No element of a ring
// absorbs sums, so the values that may be infinite get a shadow: their *side*, which is -1, 1, or
// 0 for a finite element. The ops on them then spell out the rules of limits:
//
//     exp(x)   becomes   side(x) < 0 ? 0.0 : exp(x)
//
// A side never comes from arithmetic on payloads, so no finite value gets one by chance.

#include "Passes.h"
#include "Shadows.h"

using namespace mlir;

namespace tritonc::sanitize {
namespace {

/// Kernels also mask with large numbers: those beyond the first anywhere, and those below the
/// second on the way to an exponential.
constexpr double hugeSize = 1e30;
constexpr double underflowingExponent = -1e4;
constexpr uint64_t minusOne = -1;

bool isCast(Operation *op) { return isa<arith::ExtFOp, arith::TruncFOp, tile::FloatCastOp>(op); }
bool isMinimum(Operation *op) { return isa<arith::MinNumFOp, arith::MinimumFOp>(op); }
bool isMaximum(Operation *op) { return isa<arith::MaxNumFOp, arith::MaximumFOp>(op); }

bool passesInfinity(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (isCast(op))
    return formatOf(op->getResult(0)).getWidth() >= 16;
  if (isa<arith::DivFOp>(op))
    return operand.getOperandNumber() == 0;
  if (isa<tile::DotOp, tile::LoadOp>(op))
    return operand.getOperandNumber() == 2 && formatOf(operand.get());
  return isMinimum(op) || isMaximum(op) ||
         isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp, math::AbsFOp, math::FmaOp,
             math::ExpOp, math::Exp2Op>(op);
}

/// A large factor is a scale, and no mask.
bool isFactor(Value constant) {
  return llvm::any_of(constant.getUsers(), [](Operation *user) {
    if (isCast(user) || isa<tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp>(user))
      return isFactor(user->getResult(0));
    return isa<arith::MulFOp, arith::DivFOp, math::FmaOp>(user);
  });
}

bool isSubtracted(Value constant) {
  return llvm::any_of(constant.getUsers(), [&](Operation *user) {
    if (isCast(user) ||
        isa<tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp, arith::SelectOp>(user))
      return isSubtracted(user->getResult(0));
    return isa<arith::SubFOp, arith::NegFOp>(user) && user->getOperands().back() == constant;
  });
}

class Infinities : Shadows {
public:
  explicit Infinities(func::FuncOp kernel) : Shadows(kernel, 1, 32) {}

  void run(func::FuncOp kernel) {
    DataFlow flow(kernel, passesInfinity);
    Values exponents;
    kernel.walk([&](Operation *op) {
      if (isa<math::ExpOp, math::Exp2Op>(op))
        exponents.push_back(op->getOperand(0));
    });
    ValueSet reachesExponent = flow.findSources(exponents);
    auto consider = [&](Value value) {
      if (formatOf(value) && mayBeInfinite(value, reachesExponent.contains(value)))
        sources.insert(value);
    };
    llvm::for_each(kernel.getArguments(), consider);
    kernel.walk([&](Operation *op) { llvm::for_each(op->getResults(), consider); });
    addShadows(kernel, flow.findUsers(llvm::to_vector(sources)));
  }

private:
  static bool mayBeInfinite(Value value, bool reachesExponent) {
    if (value.getDefiningOp<arith::ConstantOp>()) {
      double number = *findConstant(value);
      bool underflows = number <= underflowingExponent ||
                        (-number <= underflowingExponent && isSubtracted(value));
      bool isMask = std::abs(number) >= hugeSize || (reachesExponent && underflows);
      return std::isinf(number) || (isMask && !isFactor(value));
    }
    // One narrow result in 2^15 that an earlier kernel stored would look infinite.
    bool isInput = value.getDefiningOp<tile::LoadOp>() || isa<BlockArgument>(value);
    return isInput && reachesExponent && formatOf(value).getWidth() >= 32;
  }

  Bits side(Value value) { return {builder, getShadow(value)[0]}; }

  Bits readSide(Value value) {
    auto is = [&](double number) {
      Value other = fillFloat(builder, value.getType(), number);
      return Bits(builder, arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, value, other))
          .zeroExtend(32);
    };
    Bits isAbove = is(INFINITY);
    return isAbove - is(-INFINITY);
  }

  /// A payload does not tell its sign, so a finite factor is positive unless it is a constant.
  Bits signOf(Value value) {
    Bits own = side(value);
    return own.isNonZero().select(own, findConstant(value).value_or(1) < 0 ? minusOne : 1);
  }

  Bits sideOfProduct(Value a, Value b) {
    return (side(a) | side(b)).isNonZero().select(signOf(a) * signOf(b), 0U);
  }

  static Bits sideOfSum(Bits a, Bits b) { return (a + b).min(1U).max(minusOne); }

  Bits sideOfArithmetic(Operation *op) {
    Value x = op->getOperand(0);
    Value last = op->getOperands().back();
    return TypeSwitch<Operation *, Bits>(op)
        .Case([&](arith::AddFOp) { return sideOfSum(side(x), side(last)); })
        .Case([&](arith::SubFOp) { return sideOfSum(side(x), -side(last)); })
        .Case([&](arith::MulFOp) { return sideOfProduct(x, last); })
        .Case([&](arith::DivFOp) { return side(x) * signOf(last); })
        .Case(
            [&](math::FmaOp) { return sideOfSum(sideOfProduct(x, op->getOperand(1)), side(last)); })
        .Case([&](arith::NegFOp) { return -side(x); })
        .Case([&](math::AbsFOp) { return side(x) & 1U; })
        .Case<math::ExpOp, math::Exp2Op>([&](auto) { return side(x).max(0U); })
        .Case([&](tile::DotOp dot) { return side(dot.getAccumulator()); })
        .Default([&](Operation *) { return side(x); });
  }

  /// The result becomes `replacement` where `condition` holds. Neither may be computed from it.
  Value overrule(Value result, Bits condition, Value replacement) {
    auto chosen = arith::SelectOp::create(builder, Value(condition), replacement, result);
    result.replaceAllUsesExcept(chosen, chosen);
    return chosen;
  }

  void visitParameter(Value parameter) override {
    if (sources.contains(parameter))
      setShadow(parameter, {readSide(parameter)});
  }

  void visitSource(Value result) {
    if (std::optional<double> number = findConstant(result))
      return setShadow(result, {fill(builder, result.getType(), 32, *number < 0 ? -1 : 1)});
    auto load = result.getDefiningOp<tile::LoadOp>();
    Bits own = sources.contains(result) ? readSide(result) : side(result);
    if (load.getOther())
      own = Bits(builder, load.getMask()).select(own, side(load.getOther()));
    setShadow(result, {own});
  }

  /// Of two elements on different sides, the sides decide.
  void visitOrder(Operation *op) {
    Value result = op->getResult(0);
    Bits a = side(op->getOperand(0));
    Bits b = side(op->getOperand(1));
    if (auto comparison = dyn_cast<arith::CmpFOp>(op)) {
      Value ofSides =
          arith::CmpFOp::create(builder, comparison.getPredicate(), asOrdered(a), asOrdered(b));
      overrule(result, ~a.equals(b), ofSides);
      return;
    }
    Bits takesFirst = isMinimum(op) ? a.isLess(b) : b.isLess(a);
    Value chosen = takesFirst.selectAny(op->getOperand(0), op->getOperand(1));
    setShadow(overrule(result, ~a.equals(b), chosen), {takesFirst.select(a, b)});
  }

  /// -1.0, 0.0 and 1.0 are the floats whose payloads keep their order.
  Value asOrdered(Bits side) {
    Type type = tile::withElementType(side.getType(), builder.getF32Type());
    auto number = [&](double value) { return fillFloat(builder, type, value); };
    Value upper = side.isZero().selectAny(number(0), number(1));
    return side.isNegative().selectAny(number(-1), upper);
  }

  void visit(Operation *op) override {
    if (op->getNumResults() != 1)
      return;
    Value result = op->getResult(0);
    auto number = [&](double value) { return fillFloat(builder, result.getType(), value); };
    if (isa<arith::ConstantOp, tile::LoadOp>(op) && isWanted(result))
      return visitSource(result);
    if (llvm::none_of(op->getOperands(), [&](Value operand) { return hasShadow(operand); }))
      return;
    if (isa<arith::CmpFOp>(op) || isMinimum(op) || isMaximum(op))
      return visitOrder(op);
    bool mayBeInfinite = isWanted(result);
    if (isa<math::ExpOp, math::Exp2Op>(op))
      result = overrule(result, side(op->getOperand(0)).isNegative(), number(0));
    if (isa<arith::DivFOp>(op) && hasShadow(op->getOperand(1)))
      result = overrule(result, side(op->getOperand(1)).isNonZero(), number(0));
    if (mayBeInfinite) {
      Bits own = sideOfArithmetic(op);
      Value infinity = own.isNegative().selectAny(number(-INFINITY), number(INFINITY));
      setShadow(overrule(result, own.isNonZero(), infinity), {own});
    }
  }

  ValueSet sources;
};

} // namespace

void spellOutInfinities(func::FuncOp kernel) { Infinities(kernel).run(kernel); }

} // namespace tritonc::sanitize

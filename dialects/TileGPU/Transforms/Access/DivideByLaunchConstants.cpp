// A GPU has no integer divider. When the host can work out a divisor d, it passes a reciprocal too:
//
//   s = 31 + ceil(log2 |d|),  m = ceil(2^s / |d|)        |x| / |d| = |x| * m >> s
//
// m has 32 bits, and is too large by less than |d| / 2^s, so this is exact up to |x| = 2^31.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/KernelPass.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tritonc::tilegpu {

using Kind = HostExpr::Kind;

static HostExpr wrappedTo32Bits(const HostExpr &value) {
  constexpr int64_t kHalf = int64_t{1} << 31;
  return HostExpr::make(Kind::BitAnd, {value + kHalf, 2 * kHalf - 1}) - kHalf;
}

/// A short i32 expression of the kernel's arguments.
static std::optional<HostExpr> onHost(Value value, const Kernel &kernel, unsigned depth = 3) {
  if (auto splat = value.getDefiningOp<tile::SplatOp>())
    value = splat.getSource();
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.getSExtValue();
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    if (!isa<func::FuncOp>(argument.getOwner()->getParentOp()) || kernel.isHidden(argument))
      return std::nullopt;
    return wrappedTo32Bits(HostExpr::argument(argument.getArgNumber()));
  }
  Operation *op = value.getDefiningOp();
  if (depth == 0 || !isa<arith::AddIOp, arith::MulIOp, arith::DivSIOp>(op))
    return std::nullopt;
  std::optional<HostExpr> lhs = onHost(op->getOperand(0), kernel, depth - 1);
  std::optional<HostExpr> rhs = onHost(op->getOperand(1), kernel, depth - 1);
  if (!lhs || !rhs)
    return std::nullopt;
  Kind kind = isa<arith::AddIOp>(op) ? Kind::Add : isa<arith::MulIOp>(op) ? Kind::Mul : Kind::Div;
  return wrappedTo32Bits(HostExpr::make(kind, {*lhs, *rhs}));
}

static Value emitQuotient(Kernel &kernel, Operation *op, const HostExpr &divisor) {
  HostExpr size = maximum(divisor, 0 - divisor);
  HostExpr shift = HostExpr::make(Kind::BitLength, {maximum(size - 1, 0)}) + 31;
  HostExpr reciprocal =
      HostExpr::make(Kind::CeilDiv, {HostExpr::make(Kind::ShiftLeft, {1, shift}), size});

  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value dividend = op->getOperand(0);
  Type type = dividend.getType();
  Type wide = tile::withElementType(type, builder.getI64Type());
  auto passed = [&](const HostExpr &number) -> Value {
    Value scalar =
        arith::ExtUIOp::create(builder, builder.getI64Type(), kernel.addParameter(number));
    return isa<RankedTensorType>(type) ? tile::SplatOp::create(builder, wide, scalar) : scalar;
  };
  Value magnitude = arith::ExtUIOp::create(builder, wide, math::AbsIOp::create(builder, dividend));
  Value product = arith::MulIOp::create(builder, magnitude, passed(reciprocal));
  Value quotient = arith::TruncIOp::create(builder, type,
                                           arith::ShRUIOp::create(builder, product, passed(shift)));
  Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(type));
  Value signs = arith::XOrIOp::create(builder, dividend, op->getOperand(1));
  Value isNegative = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, signs, zero);
  return arith::SelectOp::create(builder, isNegative,
                                 arith::SubIOp::create(builder, zero, quotient), quotient);
}

static void divideByLaunchConstants(Kernel &kernel) {
  // From the end, so that a division within a divisor is still there to be read.
  SmallVector<Operation *> ops = collect<Operation *>(kernel.function);
  for (Operation *op : llvm::reverse(ops)) {
    if (!isa<arith::DivSIOp, arith::RemSIOp>(op) || op->hasAttr(kRepeatsAttr))
      continue;
    Type type = op->getResult(0).getType();
    if (!getElementTypeOrSelf(type).isInteger(32) || (type.isInteger() && !loopAround(op)))
      continue;
    std::optional<HostExpr> divisor = onHost(op->getOperand(1), kernel);
    if (!divisor || divisor->asConstant())
      continue;
    Value result = emitQuotient(kernel, op, *divisor);
    if (isa<arith::RemSIOp>(op)) {
      ImplicitLocOpBuilder builder(op->getLoc(), op);
      result = arith::SubIOp::create(builder, op->getOperand(0),
                                     arith::MulIOp::create(builder, result, op->getOperand(1)));
    }
    op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  }
}

#define GEN_PASS_DEF_DIVIDEBYLAUNCHCONSTANTS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct DivideByLaunchConstants
    : KernelPass<impl::DivideByLaunchConstantsBase<DivideByLaunchConstants>,
                 divideByLaunchConstants> {};
} // namespace

} // namespace tritonc::tilegpu

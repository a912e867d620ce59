// Finds 32-bit offsets that wrap. The third part of an i32's shadow is its *excess*: what the same
// sums and products give in 64 bits, less its value. It has an origin while that is not zero, so a
// sum that wraps and comes back is no fault.
//
// Any other op drops the shadow. A hash wraps on purpose, and is then masked, shifted or divided.

#include "Origins.h"
#include "Passes.h"

using namespace mlir;

namespace tritonc::sanitize {
namespace {

/// Null unless the op is a sum or a product.
const char *findOperator(Operation *op) {
  return TypeSwitch<Operation *, const char *>(op)
      .Case([](arith::AddIOp) { return "+"; })
      .Case([](arith::SubIOp) { return "-"; })
      .Case([](arith::MulIOp) { return "*"; })
      .Case([](arith::ShLIOp) { return "<<"; })
      .Default([](Operation *) { return nullptr; });
}

bool mayWrap(Operation *op) {
  return findOperator(op) && tile::elementBits(op->getResult(0).getType()) == 32;
}

bool passesWrap(OpOperand &operand) {
  Operation *op = operand.getOwner();
  return findOperator(op) ||
         isa<arith::ExtSIOp, arith::ExtUIOp, tile::AddPtrOp, tile::PtrCastOp>(op);
}

class Wraps : OriginShadows {
public:
  Wraps(func::FuncOp kernel, Origins &origins) : OriginShadows(kernel, 3, origins) {}

  void run(func::FuncOp kernel) {
    Values made;
    Values addresses;
    kernel.walk([&](Operation *op) {
      if (mayWrap(op))
        made.push_back(op->getResult(0));
      if (isAccess(op))
        addresses.push_back(op->getOperand(0));
    });
    addShadows(kernel, DataFlow(kernel, passesWrap).findBetween(made, addresses));
  }

private:
  Bits exact(Value x) { return Bits(builder, x).signExtend(64) + Bits(builder, getShadow(x)[2]); }

  Values visitArithmetic(Operation *op) {
    Value result = op->getResult(0);
    Bits a = exact(op->getOperand(0));
    Bits b = exact(op->getOperand(1));
    Bits wide = isa<arith::AddIOp>(op)   ? a + b
                : isa<arith::SubIOp>(op) ? a - b
                : isa<arith::MulIOp>(op) ? a * b
                                         : a << (b & 63U);
    Bits excess = wide - Bits(builder, result).signExtend(64);
    Site site{Site::Kind::Wrap, findOperator(op), {Site::Operand::I32, Site::Operand::I32}};
    Values own = {makeOrigin(op, std::move(site), a.like(0)), (a & UINT32_MAX) | (b << 32U),
                  excess};
    Values inherited = inherit(op->getOperands(), result.getType());
    Values shadow = keepIf(excess.isNonZero(), select(hasOrigin(inherited), inherited, own));
    shadow[2] = excess;
    return shadow;
  }

  /// The lane is left out, because a GPU that faults cannot give its record back.
  void visitAccess(Operation *op) {
    builder.setInsertionPoint(op);
    Bits mask = getMask(op);
    Values shadow = keepIf(mask, getShadow(op->getOperand(0)));
    report(op, shadow);
    if (std::optional<MutableOperandRange> operand = findMask(op))
      operand->assign(Value(mask & ~hasOrigin(shadow)));
  }

  void visit(Operation *op) override {
    if (isAccess(op) && hasShadow(op->getOperand(0)))
      return visitAccess(op);
    if (op->getNumResults() != 1 || !isWanted(op->getResult(0)))
      return;
    Value result = op->getResult(0);
    Values shadow =
        mayWrap(op) ? visitArithmetic(op) : inherit(op->getOperands(), result.getType());
    // An unsigned offset has one more bit.
    if (isa<arith::ExtUIOp>(op))
      shadow = keepIf(~exact(op->getOperand(0)).isLess(uint64_t(1) << 32), shadow);
    setShadow(result, shadow);
  }
};

} // namespace

void trackWraps(func::FuncOp kernel, Origins &origins) { Wraps(kernel, origins).run(kernel); }

} // namespace tritonc::sanitize

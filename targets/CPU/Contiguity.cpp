// Finds out at run time whether a line of pointers is contiguous, and where its mask ends.
//
// The index analysis proves what it can at compile time, but a stride is usually an argument, and
// an offset could overflow. A GPU kernel is specialized for that. Here a few scalar instructions
// per line are cheap, so one body serves all arguments: for `p + rows[:, None] * a + cols[None, :]
// * b` they test that `b` is 1 and that the offsets at both ends of the line did not wrap.

#include "CPU/ProgramEmitter.h"

#include "llvm/IR/PatternMatch.h"

using namespace mlir;

namespace tritonc::cpu {
namespace {

/// Works out the difference between neighbours along one line, and the conditions for it to be the
/// same all along. Integer steps wrap as their type does; a pointer's is in bytes.
class StepFinder {
public:
  StepFinder(ProgramEmitter &emitter) : emitter(emitter), builder(emitter.builder) {}

  /// Null if unknown. `line` has as many lanes as the line is long.
  llvm::Value *stepOf(Value value, const Position &line) {
    if (line.lanes == 1 || !isa<RankedTensorType>(value.getType()))
      return constant(value, 0);
    tile::IndexFacts facts = emitter.inputs.indices.factsOf(value);
    if (facts.axes[line.axis].constancy >= line.lanes)
      return constant(value, 0);
    if (facts.axes[line.axis].contiguity >= line.lanes)
      return constant(value, facts.unit);
    if (!emitter.inputs.plan.isFused(value))
      return nullptr;
    auto result = cast<OpResult>(value);
    if (std::optional<Position> source = emitter.sourcePosition(result, line))
      return stepOf(result.getOwner()->getOperand(0), *source);
    return stepOfArithmetic(result.getOwner(), line);
  }

  MaskExtent extentOf(Value mask, const Position &line) {
    if (emitter.inputs.indices.factsOf(mask).axes[line.axis].constancy >= line.lanes) {
      llvm::Value *length = builder.CreateSelect(first(mask, line), builder.getInt64(line.lanes),
                                                 builder.getInt64(0));
      return {length, length};
    }
    if (!emitter.inputs.plan.isFused(mask))
      return unknownExtent(line);
    Operation *op = mask.getDefiningOp();
    if (std::optional<Position> source = emitter.sourcePosition(cast<OpResult>(mask), line);
        source && source->lanes == line.lanes)
      return extentOf(op->getOperand(0), *source);
    if (isa<arith::AndIOp>(op)) {
      MaskExtent left = extentOf(op->getOperand(0), line);
      MaskExtent right = extentOf(op->getOperand(1), line);
      return {builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, left.on, right.on),
              builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, left.off, right.off)};
    }
    auto compare = dyn_cast<arith::CmpIOp>(op);
    return compare ? extentOfComparison(compare, line) : unknownExtent(line);
  }

  MaskExtent unknownExtent(const Position &line) {
    return {builder.getInt64(0), builder.getInt64(line.lanes)};
  }

  llvm::Value *holds = nullptr;

  void require(llvm::Value *condition) {
    holds = holds ? builder.CreateAnd(holds, condition) : condition;
  }

private:
  llvm::Value *constant(Value like, int64_t step) {
    return builder.getIntN(tile::elementBits(like.getType()), step);
  }

  static bool isZero(llvm::Value *step) {
    return llvm::PatternMatch::match(step, llvm::PatternMatch::m_Zero());
  }

  llvm::Value *first(Value value, const Position &line) {
    return emitter.read(value, line.withLanes(1));
  }

  /// The step in 64 bits, which requires that the line does not wrap.
  llvm::Value *widened(Value value, llvm::Value *step, bool isSigned, const Position &line) {
    llvm::Value *wideStep = builder.CreateSExt(step, builder.getInt64Ty());
    if (isZero(step))
      return wideStep;
    llvm::Type *wide = builder.getIntNTy(step->getType() == wideStep->getType() ? 128 : 64);
    llvm::Value *last =
        builder.CreateAdd(builder.CreateIntCast(first(value, line), wide, isSigned),
                          builder.CreateMul(builder.CreateSExt(step, wide),
                                            llvm::ConstantInt::get(wide, line.lanes - 1)));
    llvm::Value *wrapped = builder.CreateTrunc(last, step->getType());
    require(builder.CreateICmpEQ(builder.CreateIntCast(wrapped, wide, isSigned), last));
    return wideStep;
  }

  /// An order that holds at both ends of two straight lines holds in between, and likewise one that
  /// fails. `index < limit` holds exactly up to where they cross.
  MaskExtent extentOfComparison(arith::CmpIOp op, const Position &line) {
    using enum arith::CmpIPredicate;
    bool isGreater = op.getPredicate() == sgt || op.getPredicate() == sge;
    Value low = isGreater ? op.getRhs() : op.getLhs();
    Value high = isGreater ? op.getLhs() : op.getRhs();
    llvm::Value *left = stepOf(low, line);
    llvm::Value *right = stepOf(high, line);
    auto [none, all] = unknownExtent(line);
    if (!left || !right || !llvm::is_contained({slt, sle, sgt, sge}, op.getPredicate()))
      return {none, all};
    left = widened(low, left, true, line);
    right = widened(high, right, true, line);
    llvm::Value *startsOn = first(op, line);
    llvm::Value *endsOn = first(op, line.movedTo(line.axis, builder.getInt64(line.lanes - 1)));
    if (!isZero(right) || left != builder.getInt64(1))
      return {builder.CreateSelect(builder.CreateAnd(startsOn, endsOn), all, none),
              builder.CreateSelect(builder.CreateOr(startsOn, endsOn), all, none)};
    llvm::Value *gap = builder.CreateSub(first(high, line), first(low, line));
    bool meets = op.getPredicate() == sle || op.getPredicate() == sge;
    gap = builder.CreateAdd(builder.CreateZExt(gap, all->getType()), builder.getInt64(meets));
    llvm::Value *length =
        builder.CreateSelect(startsOn, builder.CreateSelect(endsOn, all, gap), none);
    return {length, length};
  }

  /// A remainder or a clamp of consecutive numbers grows by at most 1 at each element, so it grows
  /// by 1 at each if its ends are far enough apart.
  llvm::Value *stepOfBounded(Operation *op, llvm::Value *step, const Position &line) {
    Value result = op->getResult(0);
    if (tile::elementBits(result.getType()) < 32)
      return nullptr;
    Position end = line.movedTo(line.axis, builder.getInt64(line.lanes - 1));
    Value operand = op->getOperand(0);
    require(builder.CreateICmpEQ(step, constant(result, 1)));
    require(builder.CreateICmpSLT(first(operand, line), first(operand, end)));
    require(builder.CreateICmpEQ(builder.CreateSub(first(result, end), first(result, line)),
                                 constant(result, line.lanes - 1)));
    return constant(result, 1);
  }

  llvm::Value *stepOfArithmetic(Operation *op, const Position &line) {
    if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ExtSIOp, arith::ExtUIOp,
             arith::TruncIOp, arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp, tile::AddPtrOp,
             tile::PtrCastOp>(op))
      return nullptr;
    Value lhs = op->getOperands().front();
    Value rhs = op->getOperands().back();
    llvm::Value *left = stepOf(lhs, line);
    llvm::Value *right = op->getNumOperands() == 1 ? left : stepOf(rhs, line);
    if (!left || !right)
      return nullptr;
    Value result = op->getResult(0);
    llvm::Type *type = constant(result, 0)->getType();

    if (isZero(left) && isZero(right))
      return constant(result, 0);
    if (isa<arith::AddIOp>(op))
      return builder.CreateAdd(left, right);
    if (isa<arith::SubIOp>(op))
      return builder.CreateSub(left, right);
    if (isa<arith::TruncIOp, tile::PtrCastOp>(op))
      return builder.CreateTrunc(left, type);
    if (isa<arith::ExtSIOp, arith::ExtUIOp>(op))
      return builder.CreateTrunc(widened(lhs, left, isa<arith::ExtSIOp>(op), line), type);
    if (isa<tile::AddPtrOp>(op)) {
      llvm::Value *bytes = builder.getInt64(tile::pointeeBytes(result.getType()));
      right = right->getType() == type ? right : widened(rhs, right, true, line);
      return builder.CreateAdd(left, builder.CreateMul(right, bytes));
    }
    if (isa<arith::MulIOp>(op) && isZero(left))
      return builder.CreateMul(first(lhs, line), right);
    if (!isZero(right))
      return nullptr;
    if (isa<arith::MulIOp>(op))
      return builder.CreateMul(left, first(rhs, line));
    return stepOfBounded(op, left, line);
  }

  ProgramEmitter &emitter;
  llvm::IRBuilder<> &builder;
};

} // namespace

llvm::Value *isContiguous(ProgramEmitter &emitter, Value pointers, const Position &line) {
  StepFinder finder(emitter);
  llvm::Value *step =
      finder.stepOf(pointers, line.withLanes(sideOf(pointers.getType(), line.axis)));
  if (!step)
    return emitter.builder.getFalse();
  finder.require(emitter.builder.CreateICmpEQ(
      step, emitter.builder.getInt64(tile::pointeeBytes(pointers.getType()))));
  return finder.holds;
}

bool hasUnitStep(ProgramEmitter &emitter, Value pointers, const Position &line) {
  llvm::Value *step =
      StepFinder(emitter).stepOf(pointers, line.withLanes(sideOf(pointers.getType(), line.axis)));
  return step == emitter.builder.getInt64(tile::pointeeBytes(pointers.getType()));
}

MaskExtent extentOf(ProgramEmitter &emitter, Value mask, const Position &line) {
  StepFinder finder(emitter);
  Position whole = line.withLanes(sideOf(mask.getType(), line.axis));
  MaskExtent extent = finder.extentOf(mask, whole);
  MaskExtent unknown = finder.unknownExtent(whole);
  auto ifItHolds = [&](llvm::Value *found, llvm::Value *otherwise) {
    return finder.holds && found != otherwise
               ? emitter.builder.CreateSelect(finder.holds, found, otherwise)
               : found;
  };
  return {ifItHolds(extent.on, unknown.on), ifItHolds(extent.off, unknown.off)};
}

} // namespace tritonc::cpu

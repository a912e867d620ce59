#include "CPU/Interior.h"

using namespace mlir;

namespace tritonc::cpu {

Interior::Interior(ProgramEmitter &emitter, ValueRange tiles, const Position &line)
    : emitter(emitter), edge(emitter.builder.getInt64(sideOf(tiles[0].getType(), line.axis))) {
  if (line.axis != vectorAxis(tiles[0].getType()))
    return;
  for (Value tile : tiles)
    visit(tile, line);
}

void Interior::shorten(llvm::Value *length) {
  edge = emitter.builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, edge, length);
}

void Interior::visit(Value tile, const Position &line) {
  if (!isa<RankedTensorType>(tile.getType()) || !visited.insert(tile).second)
    return;
  if (emitter.inputs.plan.isBorrowed(tile)) {
    loans.push_back(tile);
    return shorten(emitter.valueOf(emitter.loanOf(tile).edge));
  }
  Operation *op = tile.getDefiningOp();
  if (!emitter.inputs.plan.isFused(tile) || !tile::ScalarEmitter::handles(op))
    return;
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && isa<RankedTensorType>(select.getCondition().getType())) {
    llvm::Value *length = extentOf(emitter, select.getCondition(), line).on;
    if (length != emitter.builder.getInt64(0)) {
      conditions.push_back(select.getCondition());
      shorten(length);
    }
  }
  for (Value operand : op->getOperands())
    visit(operand, line);
}

llvm::Value *Interior::read(Value tile, const Position &position) const {
  Known known;
  for (Value condition : conditions)
    known.emplace_back(condition, position, emitter.builder.getTrue());
  for (Value loan : loans)
    known.emplace_back(loan, position, emitter.read(emitter.loanOf(loan).array, position));
  return emitter.readLanes(tile, position, std::move(known));
}

llvm::Value *paddingOf(ProgramEmitter &emitter, Value tile, const Position &line) {
  llvm::IRBuilder<> &builder = emitter.builder;
  if (!isa<RankedTensorType>(tile.getType()) || sideOf(tile.getType(), line.axis) == 1)
    return builder.getInt64(0);
  if (emitter.inputs.plan.isBorrowed(tile))
    return emitter.loanOf(tile).padding;
  llvm::Value *none = builder.getInt64(sideOf(tile.getType(), line.axis));
  if (!emitter.inputs.plan.isFused(tile))
    return none;
  Operation *op = tile.getDefiningOp();
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<SplatElementsAttr>(constant.getValue()) ? builder.getInt64(0) : none;
  if (std::optional<Position> source = emitter.sourcePosition(cast<OpResult>(tile), line))
    return paddingOf(emitter, op->getOperand(0), *source);
  if (!tile::ScalarEmitter::handles(op))
    return none;

  llvm::Value *start = builder.getInt64(0);
  ValueRange operands = op->getOperands();
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && isa<RankedTensorType>(select.getCondition().getType())) {
    start = extentOf(emitter, select.getCondition(), line).off;
    operands = operands.take_back();
  }
  for (Value operand : operands) {
    llvm::Value *later = paddingOf(emitter, operand, line);
    if (start == none || later == none)
      return none;
    start = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, start, later);
  }
  return start;
}

} // namespace tritonc::cpu

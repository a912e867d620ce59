#include "CPU/TilePrefetcher.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace tritonc::cpu {

/// Past this much of a line, the processor has seen the stream.
constexpr int64_t mostBytesOfLine = 512;

static bool dependsOnLoadedTile(const StoragePlan &plan, Value pointers) {
  llvm::SmallSetVector<Value, 16> tiles;
  tiles.insert(pointers);
  for (unsigned next = 0; next < tiles.size(); ++next) {
    Value value = tiles[next];
    if (!isa<RankedTensorType>(value.getType()))
      continue;
    if (value.getDefiningOp<tile::LoadOp>())
      return true;
    if (plan.isFused(value))
      tiles.insert_range(value.getDefiningOp()->getOperands());
  }
  return false;
}

TilePrefetcher::TilePrefetcher(ProgramEmitter &emitter, tile::LoadOp op, unsigned axis)
    : emitter(emitter), op(op), axis(axis),
      lineBytes(sideOf(op.getType(), axis) * elementBytes(op.getType())),
      isLookedUp(dependsOnLoadedTile(emitter.inputs.plan, op.getPointer())) {}

void TilePrefetcher::askFor(llvm::Value *start, int64_t offset, CacheLevel nearest) {
  for (int64_t byte = 0; byte < std::min(lineBytes, mostBytesOfLine); byte += cacheLineBytes)
    emitter.prefetch(start, offset + byte, nearest);
}

void TilePrefetcher::beforeTile() {
  SmallVector<llvm::Value *, 4> corner(tile::shapeOf(op.getType()).size(),
                                       emitter.builder.getInt64(0));
  if (isOneLine(op.getType()) || !isLookedUp ||
      !hasUnitStep(emitter, op.getPointer(), {corner, axis}))
    return;
  emitter.forEachLine(op.getType(), axis, [&](const Position &line) {
    askFor(emitter.read(op.getPointer(), line), 0, CacheLevel::First);
  });
}

void TilePrefetcher::beforeLine(llvm::Value *start) {
  if (!isOneLine(op.getType()) && !isLookedUp && lineBytes >= int64_t{cacheLineBytes} &&
      op->getParentOfType<scf::ForOp>())
    askFor(start, lineBytes, CacheLevel::Second);
}

} // namespace tritonc::cpu

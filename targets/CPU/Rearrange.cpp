// The ops that move elements in ways that cannot be fused into their readers.

#include "CPU/ProgramEmitter.h"

#include "llvm/Analysis/VectorUtils.h"

using namespace mlir;

namespace tritonc::cpu {

static void emitJoin(ProgramEmitter &emitter, tile::JoinOp op) {
  Buffer result = emitter.define(op);
  emitter.forEach(op.getFirst().getType(), emitter.inputs.instructions.lanes, [&](Position at) {
    llvm::Value *first = emitter.readLanes(op.getFirst(), at);
    llvm::Value *second = emitter.readLanes(op.getSecond(), at);
    at.coordinates.push_back(emitter.builder.getInt64(0));
    if (at.lanes > 1)
      return emitter.write(result, at.withLanes(2 * at.lanes),
                           emitter.builder.CreateShuffleVector(
                               first, second, llvm::createInterleaveMask(at.lanes, 2)));
    emitter.write(result, at, first);
    at.coordinates.back() = emitter.builder.getInt64(1);
    emitter.write(result, at, second);
  });
}

static void emitGather(ProgramEmitter &emitter, tile::GatherOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Buffer result = emitter.define(op);
  int64_t side = sideOf(op.getSource().getType(), op.getAxis());
  emitter.forEach(op.getType(), 1, [&](const Position &at) {
    llvm::Value *index = builder.CreateAnd(emitter.read(op.getIndices(), at), side - 1);
    Position source = at.movedTo(op.getAxis(), builder.CreateZExt(index, builder.getInt64Ty()));
    emitter.write(result, at, emitter.read(op.getSource(), source));
  });
}

static void emitHistogram(ProgramEmitter &emitter, tile::HistogramOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Buffer bins = emitter.define(op);
  emitter.forEach(bins.type, emitter.inputs.instructions.lanes,
                  [&](const Position &at) { emitter.write(bins, at, builder.getInt32(0)); });
  emitter.forEach(op.getSource().getType(), 1, [&](const Position &at) {
    llvm::Value *value = builder.CreateZExt(emitter.read(op.getSource(), at), builder.getInt64Ty());
    llvm::Value *counts = builder.CreateICmpULT(value, builder.getInt64(sideOf(bins.type, 0)));
    if (op.getMask())
      counts = builder.CreateAnd(counts, emitter.read(op.getMask(), at));
    emitter.emitIf(counts, [&] {
      Position bin{{value}};
      emitter.write(bins, bin, builder.CreateAdd(emitter.read(bins, bin), builder.getInt32(1)));
    });
  });
}

bool emitRearrangement(ProgramEmitter &emitter, Operation *op) {
  if (auto join = dyn_cast<tile::JoinOp>(op))
    emitJoin(emitter, join);
  else if (auto gather = dyn_cast<tile::GatherOp>(op))
    emitGather(emitter, gather);
  else if (auto histogram = dyn_cast<tile::HistogramOp>(op))
    emitHistogram(emitter, histogram);
  else
    return false;
  return true;
}

} // namespace tritonc::cpu

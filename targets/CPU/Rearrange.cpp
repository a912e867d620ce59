// The ops that move elements in ways that cannot be fused into their readers.

#include "CPU/ProgramEmitter.h"

#include "llvm/Analysis/VectorUtils.h"

using namespace mlir;

namespace tritonc::cpu {

/// Interleaving the first half of the vectors with the second, once for each bit of their number,
/// transposes a square.
static void transposeSquare(llvm::IRBuilder<> &builder, SmallVector<llvm::Value *> &vectors) {
  unsigned side = vectors.size();
  SmallVector<int, 16> both = llvm::createInterleaveMask(side, 2);
  for (unsigned round = 1; round < side; round *= 2) {
    SmallVector<llvm::Value *> next;
    for (unsigned index = 0; index < side; ++index)
      next.push_back(builder.CreateShuffleVector(vectors[index / 2], vectors[(index + side) / 2],
                                                 ArrayRef(both).slice(index % 2 * side, side)));
    vectors = next;
  }
}

/// A larger square takes fewer instructions for each element, as long as a shuffle is one of them.
static int64_t squareSide(const InstructionSet &instructions, Type type) {
  return std::clamp<int64_t>(instructions.shuffleBytes / elementBytes(type), 4, instructions.lanes);
}

void writeTurned(ProgramEmitter &emitter, const Buffer &buffer, unsigned across,
                 llvm::function_ref<llvm::Value *(const Position &)> read) {
  llvm::IRBuilder<> &builder = emitter.builder;
  unsigned along = vectorAxis(buffer.type);
  SmallVector<int64_t> shape(tile::shapeOf(buffer.type));
  auto side = static_cast<unsigned>(std::min(
      {shape[across], shape[along], squareSide(emitter.inputs.instructions, buffer.type)}));
  shape[across] /= side;
  shape[along] /= side;
  Type squares = cast<RankedTensorType>(buffer.type).clone(shape);
  emitter.forEach(squares, 1, [&](const Position &square) {
    auto corner = [&](unsigned axis, unsigned offset) {
      return builder.CreateAdd(builder.CreateMul(square.coordinates[axis], builder.getInt64(side)),
                               builder.getInt64(offset));
    };
    auto line = [&](unsigned axis, unsigned other, unsigned number) {
      Position at = square.movedTo(axis, corner(axis, 0)).movedTo(other, corner(other, number));
      return Position{at.coordinates, axis, side};
    };
    SmallVector<llvm::Value *> vectors;
    for (unsigned number = 0; number < side; ++number)
      vectors.push_back(read(line(across, along, number)));
    transposeSquare(builder, vectors);
    for (auto [number, vector] : llvm::enumerate(vectors))
      emitter.write(buffer, line(along, across, number), vector);
  });
}

static void emitTranspose(ProgramEmitter &emitter, tile::TransposeOp op) {
  const auto *across = llvm::find(op.getOrder(), vectorAxis(op.getSource().getType()));
  writeTurned(emitter, emitter.define(op), across - op.getOrder().begin(), [&](const Position &at) {
    return emitter.readLanes(op.getSource(), *emitter.sourcePosition(op->getResult(0), at));
  });
}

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
  if (auto transpose = dyn_cast<tile::TransposeOp>(op); transpose && turnsLines(transpose))
    emitTranspose(emitter, transpose);
  else if (auto join = dyn_cast<tile::JoinOp>(op))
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

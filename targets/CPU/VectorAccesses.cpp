// Loads and stores of tiles, line by line. A contiguous line moves in plain vectors up to the edge
// of its mask and in masked ones past it; any other line is gathered or scattered.

#include "CPU/ProgramEmitter.h"

using namespace mlir;

namespace tritonc::cpu {
namespace {

/// A launch that writes this much would only push everything else out of the caches.
constexpr uint64_t streamingLaunchBytes = 16 << 20;
constexpr int64_t streamingLineBytes = 256;
constexpr uint64_t cacheLineBytes = 64;

/// One vector of a line.
struct Piece {
  Position position;
  /// The first lane's address if the lanes are contiguous, and otherwise a vector of addresses.
  llvm::Value *address;
  /// Null if every lane is on.
  llvm::Value *mask;

  bool isScattered() const { return address->getType()->isVectorTy(); }
};
using PieceBody = llvm::function_ref<void(const Piece &)>;

/// One line of an access.
class Line {
public:
  Line(ProgramEmitter &emitter, Value pointers, Value mask, const Position &position)
      : start(emitter.read(pointers, position)),
        contiguous(isContiguous(emitter, pointers, position)), emitter(emitter),
        builder(emitter.builder), pointers(pointers), mask(mask), position(position),
        side(sideOf(pointers.getType(), position.axis)),
        lanes(std::min<int64_t>(side, emitter.inputs.instructions.lanes)),
        elementBytes(tile::pointeeBytes(pointers.getType())) {
    llvm::Value *on = mask ? unmaskedLength(emitter, mask, position) : builder.getInt64(side);
    edge = builder.CreateSelect(contiguous, builder.CreateAnd(on, -lanes), builder.getInt64(0));
  }

  /// Visits the vectors before `end`, which is not past the edge.
  void forEachPlain(llvm::Value *end, PieceBody body) const {
    visit(builder.getInt64(0), end,
          [&](const Position &at) { body({at, addressAt(at), nullptr}); });
  }

  /// Visits the vectors from `begin` on.
  void forEachRest(llvm::Value *begin, PieceBody body) const {
    auto rest = [&](bool isScattered) {
      return [=, this] {
        visit(begin, builder.getInt64(side), [&](const Position &at) {
          llvm::Value *address = isScattered ? emitter.readLanes(pointers, at) : addressAt(at);
          body({at, address, mask ? emitter.readLanes(mask, at) : nullptr});
        });
      };
    };
    emitter.emitIf(contiguous, rest(false), rest(true));
  }

  /// Whether writing this line, in order, leaves each element of `source` intact until it is read.
  llvm::Value *spares(const Line &source) const {
    llvm::Value *ahead = builder.CreatePtrDiff(builder.getInt8Ty(), start, source.start);
    llvm::Value *isAfter = builder.CreateICmpSGE(ahead, builder.getInt64(source.bytes()));
    int64_t lead = elementBytes <= source.elementBytes ? 0 : -bytes();
    return builder.CreateOr(isAfter, builder.CreateICmpSLE(ahead, builder.getInt64(lead)));
  }

  int64_t bytes() const { return side * elementBytes; }

  llvm::Value *start;
  llvm::Value *contiguous;
  /// The elements before it are whole vectors, contiguous and not masked.
  llvm::Value *edge = nullptr;

private:
  void visit(llvm::Value *begin, llvm::Value *end, ProgramEmitter::PositionBody body) const {
    emitter.emitLoop(begin, end, lanes, [&](llvm::Value *index) {
      body(position.movedTo(position.axis, index).withLanes(lanes));
    });
  }

  llvm::Value *addressAt(const Position &at) const {
    return builder.CreateGEP(llvm::ArrayType::get(builder.getInt8Ty(), elementBytes), start,
                             at.coordinates[at.axis]);
  }

  ProgramEmitter &emitter;
  llvm::IRBuilder<> &builder;
  Value pointers;
  Value mask;
  Position position;
  int64_t side;
  int64_t lanes;
  int64_t elementBytes;
};

void loadPiece(ProgramEmitter &emitter, tile::LoadOp op, const Buffer &result, const Piece &piece) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Align alignment(elementBytes(result.type));
  llvm::Type *vector = vectorOf(emitter.elements.memoryType(result.type), piece.position.lanes);
  llvm::Value *other = llvm::Constant::getNullValue(vector);
  if (piece.mask && op.getOther())
    other = emitter.elements.toMemory(emitter.readLanes(op.getOther(), piece.position));
  llvm::Value *stored = nullptr;
  if (piece.isScattered())
    stored = builder.CreateMaskedGather(vector, piece.address, alignment, piece.mask, other);
  else if (piece.mask)
    stored = builder.CreateMaskedLoad(vector, piece.address, alignment, piece.mask, other);
  else
    stored = builder.CreateAlignedLoad(vector, piece.address, alignment);
  emitter.write(result, piece.position, emitter.elements.fromMemory(stored, result.type));
}

void emitLoad(ProgramEmitter &emitter, tile::LoadOp op) {
  Buffer result = emitter.define(op);
  auto load = [&](const Piece &piece) { loadPiece(emitter, op, result, piece); };
  emitter.forEachLine(result.type, vectorAxis(result.type), [&](const Position &position) {
    Line line(emitter, op.getPointer(), op.getMask(), position);
    line.forEachPlain(line.edge, load);
    line.forEachRest(line.edge, load);
  });
}

/// An i1 that tells whether a line should bypass the caches.
llvm::Value *shouldStream(ProgramEmitter &emitter, tile::StoreOp op, const Line &line) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Value root = tile::rootPointer(op.getPointer());
  auto readsBack = [&](tile::LoadOp load) {
    return tile::rootPointer(load.getPointer()) == root ? WalkResult::interrupt()
                                                        : WalkResult::advance();
  };
  if (line.bytes() < streamingLineBytes || emitter.inputs.kernel->walk(readsBack).wasInterrupted())
    return builder.getFalse();
  Type type = op.getValue().getType();
  llvm::Value *bytes = builder.getInt64(tile::elementCount(type) * elementBytes(type));
  for (unsigned axis = 0; axis < 3; ++axis)
    bytes = builder.CreateMul(bytes, builder.CreateZExt(emitter.gridSize(axis), bytes->getType()));
  llvm::Value *offset =
      builder.CreateAnd(builder.CreatePtrToInt(line.start, bytes->getType()), cacheLineBytes - 1);
  return builder.CreateAnd(builder.CreateICmpUGE(bytes, builder.getInt64(streamingLaunchBytes)),
                           builder.CreateIsNull(offset));
}

void storePiece(ProgramEmitter &emitter, tile::StoreOp op, const Piece &piece,
                llvm::Value *streams) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Align alignment(elementBytes(op.getValue().getType()));
  llvm::Value *value = emitter.elements.toMemory(emitter.readLanes(op.getValue(), piece.position));
  auto stream = [&] {
    llvm::Align whole(std::min(alignment.value() * piece.position.lanes, cacheLineBytes));
    auto *one = llvm::ConstantAsMetadata::get(builder.getInt32(1));
    builder.CreateAlignedStore(value, piece.address, whole)
        ->setMetadata(llvm::LLVMContext::MD_nontemporal,
                      llvm::MDNode::get(builder.getContext(), one));
  };
  if (piece.isScattered())
    builder.CreateMaskedScatter(value, piece.address, alignment, piece.mask);
  else if (piece.mask)
    builder.CreateMaskedStore(value, piece.address, alignment, piece.mask);
  else
    emitter.emitIf(streams, stream,
                   [&] { builder.CreateAlignedStore(value, piece.address, alignment); });
}

/// Up to the first edge of any of them, the deferred loads are read straight from their arrays.
void storeLine(ProgramEmitter &emitter, tile::StoreOp op, const Position &position) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Line line(emitter, op.getPointer(), op.getMask(), position);
  SmallVector<tile::LoadOp> loads = emitter.inputs.plan.loadsDeferredTo(op);
  std::vector<Line> sources;
  llvm::Value *edge = line.edge;
  for (tile::LoadOp load : loads) {
    const Line &source = sources.emplace_back(emitter, load.getPointer(), load.getMask(), position);
    edge = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, edge, source.edge);
    edge = builder.CreateSelect(line.spares(source), edge, builder.getInt64(0));
  }
  SmallVector<Buffer> rests;
  for (auto [load, source] : llvm::zip_equal(loads, sources)) {
    const Buffer &rest = rests.emplace_back(emitter.allocate(load.getType()));
    source.forEachRest(edge, [&](const Piece &piece) { loadPiece(emitter, load, rest, piece); });
    emitter.bind(load, {source.start, load.getType()});
  }

  llvm::Value *streams = shouldStream(emitter, op, line);
  line.forEachPlain(edge, [&](const Piece &piece) { storePiece(emitter, op, piece, streams); });
  for (auto [load, rest] : llvm::zip_equal(loads, rests))
    emitter.bind(load, rest);
  line.forEachRest(edge,
                   [&](const Piece &piece) { storePiece(emitter, op, piece, builder.getFalse()); });
}

} // namespace

bool emitVectorAccess(ProgramEmitter &emitter, Operation *op) {
  if (!isa<tile::LoadOp, tile::StoreOp>(op))
    return false;
  Type type = op->getOperand(0).getType();
  auto load = dyn_cast<tile::LoadOp>(op);
  if (tile::elementCount(type) == 1 || (load && load.getIsVolatile()))
    return false;
  if (!load)
    emitter.forEachLine(type, vectorAxis(type), [&](const Position &position) {
      storeLine(emitter, cast<tile::StoreOp>(op), position);
    });
  else if (!emitter.inputs.plan.isDeferred(load))
    emitLoad(emitter, load);
  return true;
}

} // namespace tritonc::cpu

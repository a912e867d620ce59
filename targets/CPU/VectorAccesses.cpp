// Loads and stores of tiles, line by line. A contiguous line moves in plain vectors up to the edge
// of its mask and in masked ones past it. A tile whose columns are contiguous instead is loaded
// along those and then transposed; any other is gathered or scattered.

#include "CPU/Interior.h"
#include "CPU/TilePrefetcher.h"
#include "Tile/IR/Atomics.h"

using namespace mlir;

namespace tritonc::cpu {
namespace {

/// A launch that writes this much would only push everything else out of the caches.
constexpr uint64_t streamingLaunchBytes = 16 << 20;
constexpr int64_t streamingLineBytes = 256;
/// A line this long may share its first and last cache line with others.
constexpr int64_t unalignedStreamingLineBytes = 2048;
constexpr uint64_t streamingAlignment = 16;

/// One vector of a line.
struct Piece {
  Position position;
  /// The first lane's address if the lanes are contiguous, and otherwise a vector of addresses.
  /// Null if every lane is off.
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
    auto [on, off] = mask ? extentOf(emitter, mask, position)
                          : MaskExtent{builder.getInt64(side), builder.getInt64(side)};
    edge = builder.CreateSelect(contiguous, builder.CreateAnd(on, -lanes), builder.getInt64(0));
    end = builder.CreateAnd(builder.CreateAdd(off, builder.getInt64(lanes - 1)), -lanes);
  }

  /// Visits the vectors from `begin` up to the edge.
  void forEachPlain(llvm::Value *begin, PieceBody body) const {
    visit(begin, edge, [&](const Position &at) { body({at, addressAt(at), nullptr}); });
  }

  /// Visits as many whole groups of vectors as lie before both the edge and `limit`, and gives
  /// where they end.
  llvm::Value *forEachGroup(llvm::Value *limit, int64_t count,
                            llvm::function_ref<void(const Piece &, int64_t)> body) const {
    llvm::Value *done = builder.CreateAnd(
        builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, edge, limit), -count * lanes);
    emitter.emitLoop(builder.getInt64(0), done, count * lanes, [&](llvm::Value *index) {
      for (int64_t number = 0; number < count; ++number) {
        Position at = vectorAt(builder.CreateAdd(index, builder.getInt64(number * lanes)));
        body({at, addressAt(at), nullptr}, number * lanes);
      }
    });
    return done;
  }

  /// Visits the vectors from the edge to the end.
  void forEachRest(PieceBody body) const {
    auto rest = [&](bool isScattered) {
      return [=, this] {
        visit(edge, end, [&](const Position &at) {
          llvm::Value *address = isScattered ? emitter.readLanes(pointers, at) : addressAt(at);
          body({at, address, mask ? emitter.readLanes(mask, at) : nullptr});
        });
      };
    };
    emitter.emitIf(contiguous, rest(false), rest(true));
  }

  /// Visits the vectors past the end, or only the first of them.
  void forEachOff(bool onlyFirst, PieceBody body) const {
    auto off = [&](const Position &at) { body({at, nullptr, nullptr}); };
    if (onlyFirst)
      emitter.emitIf(builder.CreateICmpULT(end, builder.getInt64(side)),
                     [&] { off(vectorAt(end)); });
    else
      visit(end, builder.getInt64(side), off);
  }

  /// An i1 that tells whether the line starts at a multiple of `bytes`.
  llvm::Value *isAligned(uint64_t bytes) const {
    return builder.CreateIsNull(
        builder.CreateAnd(builder.CreatePtrToInt(start, builder.getInt64Ty()), bytes - 1));
  }

  const Position &origin() const { return position; }
  int64_t bytes() const { return side * elementBytes; }
  int64_t vectors() const { return side / lanes; }

  llvm::Value *start;
  llvm::Value *contiguous;
  /// The elements before it are whole vectors, contiguous and not masked.
  llvm::Value *edge = nullptr;
  /// The vectors from here on are wholly masked.
  llvm::Value *end = nullptr;

private:
  void visit(llvm::Value *from, llvm::Value *to, ProgramEmitter::PositionBody body) const {
    if (lanes < side)
      emitter.emitLoop(from, to, lanes, [&](llvm::Value *index) { body(vectorAt(index)); });
    else
      emitter.emitIf(builder.CreateICmpULT(from, to), [&] { body(vectorAt(builder.getInt64(0))); });
  }

  Position vectorAt(llvm::Value *index) const {
    return position.movedTo(position.axis, index).withLanes(lanes);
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

llvm::Value *loadPiece(ProgramEmitter &emitter, tile::LoadOp op, const Piece &piece) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Align alignment(elementBytes(op.getType()));
  llvm::Type *vector = vectorOf(emitter.elements.memoryType(op.getType()), piece.position.lanes);
  llvm::Value *other = llvm::Constant::getNullValue(vector);
  if ((piece.mask || !piece.address) && op.getOther())
    other = emitter.elements.toMemory(emitter.readLanes(op.getOther(), piece.position));
  llvm::Value *stored = nullptr;
  if (!piece.address)
    stored = other;
  else if (piece.isScattered())
    stored = builder.CreateMaskedGather(vector, piece.address, alignment, piece.mask, other);
  else if (piece.mask)
    stored = builder.CreateMaskedLoad(vector, piece.address, alignment, piece.mask, other);
  else
    stored = builder.CreateAlignedLoad(vector, piece.address, alignment);
  return emitter.elements.fromMemory(stored, op.getType());
}

/// Gives `write` each vector of each line along `axis`.
void loadLines(ProgramEmitter &emitter, tile::LoadOp op, unsigned axis,
               llvm::function_ref<void(const Position &, llvm::Value *)> write) {
  auto load = [&](const Piece &piece) { write(piece.position, loadPiece(emitter, op, piece)); };
  TilePrefetcher prefetcher(emitter, op, axis);
  prefetcher.beforeTile();
  emitter.forEachLine(op.getType(), axis, [&](const Position &position) {
    Line line(emitter, op.getPointer(), op.getMask(), position);
    prefetcher.beforeLine(line.start);
    line.forEachPlain(emitter.builder.getInt64(0), load);
    line.forEachRest(load);
    line.forEachOff(/*onlyFirst=*/false, load);
  });
}

void loadRows(ProgramEmitter &emitter, tile::LoadOp op, const Buffer &result) {
  loadLines(emitter, op, vectorAxis(result.type),
            [&](const Position &at, llvm::Value *vector) { emitter.write(result, at, vector); });
}

void loadColumns(ProgramEmitter &emitter, tile::LoadOp op, const Buffer &result, unsigned down) {
  unsigned along = vectorAxis(result.type);
  SmallVector<int64_t> shape(tile::shapeOf(result.type));
  std::swap(shape[down], shape[along]);
  Buffer columns = emitter.allocate(cast<RankedTensorType>(result.type).clone(shape));
  auto turn = [&](Position at) {
    std::swap(at.coordinates[down], at.coordinates[along]);
    return Position{at.coordinates, along, at.lanes};
  };
  loadLines(emitter, op, down, [&](const Position &at, llvm::Value *vector) {
    emitter.write(columns, turn(at), vector);
  });
  writeTurned(emitter, result, down,
              [&](const Position &at) { return emitter.read(columns, turn(at)); });
}

void emitLoad(ProgramEmitter &emitter, tile::LoadOp op) {
  constexpr int64_t shortestTurn = 16;
  llvm::IRBuilder<> &builder = emitter.builder;
  Buffer result = emitter.define(op);
  unsigned along = vectorAxis(result.type);
  unsigned down = along ? along - 1 : 0;
  SmallVector<llvm::Value *, 4> corner(tile::shapeOf(result.type).size(), builder.getInt64(0));
  // The first row and column only pick the quicker way. Both are right for any addresses.
  llvm::Value *byColumns = builder.getFalse();
  if (along > 0 &&
      std::min(sideOf(result.type, along), sideOf(result.type, down)) >= shortestTurn &&
      !hasUnitStep(emitter, op.getPointer(), {corner, along})) {
    byColumns = isContiguous(emitter, op.getPointer(), {corner, down});
    if (byColumns != builder.getFalse())
      byColumns =
          builder.CreateICmpUGT(byColumns, isContiguous(emitter, op.getPointer(), {corner, along}));
  }
  emitter.emitIf(
      byColumns, [&] { loadColumns(emitter, op, result, down); },
      [&] { loadRows(emitter, op, result); });
}

void emitLoan(ProgramEmitter &emitter, tile::LoadOp op) {
  Buffer rest = emitter.allocate(op.getType(), op);
  emitter.forEachLine(rest.type, vectorAxis(rest.type), [&](const Position &position) {
    Line line(emitter, op.getPointer(), op.getMask(), position);
    auto load = [&](const Piece &piece) {
      emitter.write(rest, piece.position, loadPiece(emitter, op, piece));
    };
    bool isPadded = !op.getOther() ||
                    paddingOf(emitter, op.getOther(), position) == emitter.builder.getInt64(0);
    line.forEachRest(load);
    line.forEachOff(/*onlyFirst=*/isPadded, load);
    llvm::Value *padding =
        isPadded ? line.end : emitter.builder.getInt64(tile::elementCount(rest.type));
    emitter.borrow(op, {{line.start, rest.type}, rest, emitter.variable(line.edge), padding});
  });
}

/// Detaches the borrowed lines that a store would change before they are read.
void protectLoans(ProgramEmitter &emitter, tile::StoreOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Type type = op.getValue().getType();
  Position first{SmallVector<llvm::Value *, 4>(tile::shapeOf(type).size(), builder.getInt64(0)),
                 vectorAxis(type)};
  for (Value load : emitter.inputs.plan.borrowedAt(op)) {
    const Loan &loan = emitter.loanOf(load);
    unsigned loadedBytes = elementBytes(load.getType());
    llvm::Value *ahead = builder.CreatePtrDiff(
        builder.getInt8Ty(), emitter.read(op.getPointer(), first), loan.array.base);
    llvm::Value *length =
        builder.CreateMul(emitter.valueOf(loan.edge), builder.getInt64(loadedBytes));
    // A store that never overtakes its reads may start where they do.
    bool follows = elementBytes(type) <= loadedBytes && emitter.inputs.plan.onlyFeeds(load, op);
    int64_t lead = follows ? 0 : -tile::elementCount(type) * elementBytes(type);
    llvm::Value *spares = builder.CreateOr(builder.CreateICmpSGE(ahead, length),
                                           builder.CreateICmpSLE(ahead, builder.getInt64(lead)));
    if (tile::elementCount(type) > 1)
      spares = builder.CreateAnd(spares, isContiguous(emitter, op.getPointer(), first));
    emitter.emitIf(builder.CreateNot(spares), [&] { emitter.detach(load); });
  }
}

uint64_t alignmentToStream(const Line &line) {
  return line.bytes() >= unalignedStreamingLineBytes ? streamingAlignment : cacheLineBytes;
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
  // A masked store goes through the cache, and sharing a cache line with one is very slow.
  return builder.CreateAnd({builder.CreateICmpUGE(bytes, builder.getInt64(streamingLaunchBytes)),
                            line.isAligned(alignmentToStream(line)),
                            builder.CreateICmpEQ(line.edge, line.end)});
}

llvm::StoreInst *storePlain(ProgramEmitter &emitter, const Piece &piece, llvm::Value *value) {
  value = emitter.elements.toMemory(value);
  return emitter.builder.CreateAlignedStore(
      value, piece.address, llvm::Align(value->getType()->getScalarSizeInBits() / 8));
}

/// Gives `store` the unrolled interior of a long line of cheap elements, if `isWanted` holds: each
/// vector with its offset in its group. Returns where the interior ends.
llvm::Value *storeInterior(ProgramEmitter &emitter, Value tile, const Line &line,
                           llvm::Value *isWanted,
                           llvm::function_ref<void(const Piece &, llvm::Value *, int64_t)> store) {
  constexpr unsigned cheap = 16;
  constexpr int64_t group = 4;
  llvm::Value *zero = emitter.builder.getInt64(0);
  if (line.vectors() < 2 * group || emitter.inputs.plan.costOf(tile) > cheap)
    return zero;
  Interior interior(emitter, tile, line.origin());
  llvm::Value *limit = emitter.builder.CreateSelect(isWanted, interior.length(), zero);
  return line.forEachGroup(limit, group, [&](const Piece &piece, int64_t offset) {
    store(piece, interior.read(tile, piece.position), offset);
  });
}

void streamLine(ProgramEmitter &emitter, tile::StoreOp op, const Line &line) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Value tile = op.getValue();
  auto stream = [&](const Piece &piece, llvm::Value *value, uint64_t alignment) {
    llvm::StoreInst *store = storePlain(emitter, piece, value);
    uint64_t bytes = uint64_t(elementBytes(tile.getType())) * piece.position.lanes;
    store->setAlignment(llvm::Align(std::min(bytes, alignment)));
    auto *one = llvm::ConstantAsMetadata::get(builder.getInt32(1));
    store->setMetadata(llvm::LLVMContext::MD_nontemporal,
                       llvm::MDNode::get(builder.getContext(), one));
    emitter.prefetchLoans(tile.getType(), piece.position, /*isStreaming=*/true);
  };
  // A vector that is not aligned to its size is streamed in parts.
  llvm::Value *done = storeInterior(emitter, tile, line, line.isAligned(cacheLineBytes),
                                    [&](const Piece &piece, llvm::Value *value, int64_t) {
                                      stream(piece, value, cacheLineBytes);
                                    });
  line.forEachPlain(done, [&](const Piece &piece) {
    stream(piece, emitter.readLanes(tile, piece.position), alignmentToStream(line));
  });
}

void storeThroughCache(ProgramEmitter &emitter, tile::StoreOp op, const Line &line) {
  Value tile = op.getValue();
  auto store = [&](const Piece &piece, llvm::Value *value, int64_t offset) {
    storePlain(emitter, piece, value);
    if (offset * elementBytes(tile.getType()) % cacheLineBytes)
      return;
    emitter.prefetchLoans(tile.getType(), piece.position);
    // A store that misses holds up all later ones. The next program most often writes on from here.
    if (isOneLine(tile.getType()))
      emitter.prefetch(piece.address, prefetchDistance);
  };
  llvm::Value *done = storeInterior(emitter, tile, line, emitter.builder.getTrue(), store);
  line.forEachPlain(
      done, [&](const Piece &piece) { store(piece, emitter.readLanes(tile, piece.position), 0); });
}

/// Masked stores are slow on some processors even if no lane is on.
void storePastEdge(ProgramEmitter &emitter, tile::StoreOp op, const Piece &piece) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Align alignment(elementBytes(op.getValue().getType()));
  llvm::Value *isAnyOn = builder.getTrue();
  if (piece.mask)
    isAnyOn = builder.CreateOrReduce(piece.mask);
  emitter.emitIf(isAnyOn, [&] {
    llvm::Value *value =
        emitter.elements.toMemory(emitter.readLanes(op.getValue(), piece.position));
    if (piece.isScattered())
      builder.CreateMaskedScatter(value, piece.address, alignment, piece.mask);
    else if (piece.mask)
      builder.CreateMaskedStore(value, piece.address, alignment, piece.mask);
  });
}

void emitStore(ProgramEmitter &emitter, tile::StoreOp op) {
  Type type = op.getValue().getType();
  emitter.forEachLine(type, vectorAxis(type), [&](const Position &position) {
    Line line(emitter, op.getPointer(), op.getMask(), position);
    emitter.emitIf(
        shouldStream(emitter, op, line), [&] { streamLine(emitter, op, line); },
        [&] { storeThroughCache(emitter, op, line); });
    line.forEachRest([&](const Piece &piece) { storePastEdge(emitter, op, piece); });
  });
}

} // namespace

bool emitVectorAccess(ProgramEmitter &emitter, Operation *op) {
  if (!isa<tile::LoadOp, tile::StoreOp>(op))
    return false;
  auto load = dyn_cast<tile::LoadOp>(op);
  if (!load)
    protectLoans(emitter, cast<tile::StoreOp>(op));
  // Outside of a loop that may poll, `.cv` is only a hint.
  bool polls =
      tile::isFreshLoad(op) && (load.getIsVolatile() || op->getParentOfType<scf::WhileOp>());
  if (tile::elementCount(op->getOperand(0).getType()) == 1 || polls)
    return false;
  if (!load)
    emitStore(emitter, cast<tile::StoreOp>(op));
  else if (emitter.inputs.plan.isBorrowed(load))
    emitLoan(emitter, load);
  else
    emitLoad(emitter, load);
  return true;
}

} // namespace tritonc::cpu

#include "TileGPU/Lowering/SharedTransfer.h"

#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/TransferPlan.h"

using namespace mlir;

namespace tritonc::tilegpu {

SharedAddresses::SharedAddresses(ThreadEmitter &emitter, llvm::Value *base, const BitMatrix &lanes,
                                 const BitMatrix &warps, PlacementAttr placement,
                                 unsigned elementBytes)
    : emitter(emitter), base(base), threadOffset(emitter.applyToThread(lanes, warps)),
      threadBits(lanes.reachedBits() | warps.reachedBits()) {
  if (!placement)
    return;
  origin = placement.getOrigin() * elementBytes;
  if (DenseI32ArrayAttr pairs = placement.getPadding())
    for (int64_t first = 0; first < pairs.size(); first += 2)
      padding.emplace_back(pairs[first] * elementBytes, pairs[first + 1] * elementBytes);
}

// Intervals are powers of two, so the two parts of an offset can each get their own padding.
llvm::Value *SharedAddresses::at(uint32_t bytes) {
  llvm::IRBuilder<> &builder = emitter.builder;
  bytes ^= origin;
  uint32_t flipped = bytes & threadBits, fixed = bytes ^ flipped;
  llvm::Value *&pointer = pointers[flipped];
  if (!pointer) {
    llvm::Value *offset = builder.CreateXor(threadOffset, flipped);
    pointer = emitter.offsetBy(base, offset);
    for (auto [interval, added] : padding)
      pointer = emitter.offsetBy(
          pointer, builder.CreateMul(builder.CreateLShr(offset, llvm::Log2_32(interval)),
                                     builder.getInt32(added)));
  }
  uint32_t padded = fixed;
  for (auto [interval, added] : padding)
    padded += fixed / interval * added;
  return emitter.offsetBy(pointer, padded);
}

/// The tile's offsets, with a gap where its origin or its padding would break or misalign a vector.
static BitMatrix offsetsToPlanFor(const SharedTile &tile) {
  if (!tile.placement)
    return tile.offsets;
  uint32_t breaks = tile.placement.getOrigin();
  if (DenseI32ArrayAttr pairs = tile.placement.getPadding())
    for (int32_t number : pairs.asArrayRef())
      breaks |= number;
  constexpr uint32_t kLongestVector = 16;
  if (breaks % kLongestVector == 0)
    return tile.offsets;
  uint32_t within = (breaks & -breaks) - 1;
  BitMatrix apart;
  for (uint32_t offset : tile.offsets.columns())
    apart.append((offset & within) | (offset & ~within) << 1);
  return apart;
}

namespace {
/// A plan, applied to one tile. An instruction is named by its first position in `order`.
struct PlannedTransfer {
  PlannedTransfer(ThreadEmitter &emitter, const SharedTile &tile, const Transfer &transfer)
      : plan(planTransfer(transfer, offsetsToPlanFor(tile))), order(transfer.layout, plan.covered),
        width(1U << plan.covered.size()), bytes(width * transfer.elementBytes),
        byteOffsets(scaled(tile.offsets, transfer.elementBytes)),
        addresses(emitter, tile.base, byteOffsets.after(plan.lanes),
                  byteOffsets.after(transfer.layout.warps), tile.placement, transfer.elementBytes) {
  }

  static BitMatrix scaled(const BitMatrix &offsets, unsigned factor) {
    BitMatrix result;
    for (uint32_t column : offsets.columns())
      result.append(column * factor);
    return result;
  }
  uint32_t offsetAt(unsigned position) const { return byteOffsets(order.indexAt(position)); }
  bool isVector() const { return plan.kind == TransferPlan::Kind::Vector; }
  bool isTransposed() const { return plan.kind == TransferPlan::Kind::TransposedMatrices; }

  TransferPlan plan;
  RegisterOrder order;
  unsigned width, bytes;
  BitMatrix byteOffsets;
  SharedAddresses addresses;
};
} // namespace

void writeShared(ThreadEmitter &emitter, const SharedTile &tile, const Layout &layout,
                 ArrayRef<llvm::Value *> registers) {
  llvm::IRBuilder<> &builder = emitter.builder;
  // A matrix store takes a whole warp.
  bool allowsMatrices = emitter.primitives.hasMatrixStore() && !layout.lanes.ignoredBits();
  PlannedTransfer transfer(emitter, tile,
                           {layout, storageBytes(registers[0]->getType()), allowsMatrices});
  Registers elements = transfer.order.arrange(registers);
  emitter.ifThen(emitter.isFirstReplica(layout), [&] {
    for (unsigned first = 0; first < elements.size(); first += transfer.width) {
      if (transfer.order.indexAt(first) & tile.offsets.ignoredBits())
        continue;
      llvm::Value *pointer = transfer.addresses.at(transfer.offsetAt(first));
      Registers words = packWords(builder, ArrayRef(elements).slice(first, transfer.width));
      if (transfer.isVector())
        builder.CreateAlignedStore(packVector(builder, words), pointer,
                                   llvm::Align(transfer.bytes));
      else
        emitter.primitives.storeMatrices(pointer, words, transfer.isTransposed());
    }
  });
}

static Registers loadWords(llvm::IRBuilder<> &builder, llvm::Value *pointer, unsigned bytes) {
  llvm::Type *type = builder.getIntNTy(8 * std::min(bytes, 4U));
  if (bytes > 4)
    type = llvm::FixedVectorType::get(type, bytes / 4);
  return unpackVector(builder, builder.CreateAlignedLoad(type, pointer, llvm::Align(bytes)));
}

Registers readShared(ThreadEmitter &emitter, const SharedTile &tile, const Layout &layout,
                     llvm::Type *element, ArrayRef<uint32_t> neighbours) {
  PlannedTransfer transfer(emitter, tile,
                           {layout, storageBytes(element), emitter.primitives.hasMatrixLoad(),
                            neighbours, emitter.chip.hasColumnLoad, emitter.chip.readBanks,
                            emitter.chip.columnLoadRows});
  llvm::SmallDenseMap<uint32_t, Registers> readAt;
  Registers elements;
  for (unsigned first = 0; first < transfer.order.size(); first += transfer.width) {
    Registers &group = readAt[transfer.offsetAt(first)];
    if (group.empty()) {
      llvm::Value *pointer = transfer.addresses.at(transfer.offsetAt(first));
      Registers words;
      if (transfer.isVector())
        words = loadWords(emitter.builder, pointer, transfer.bytes);
      else if (transfer.plan.kind == TransferPlan::Kind::Columns)
        words = emitter.primitives.loadColumn(pointer);
      else
        words =
            emitter.primitives.loadMatrices(pointer, transfer.bytes / 4, transfer.isTransposed());
      group = unpackWords(emitter.builder, words, element);
    }
    elements.append(group);
  }
  return transfer.order.restore(elements);
}

/// A buffer's type gives the pattern that TMA and matrix loads need. With neither, the
/// offsets can suit just its writer and its first reader.
static BitMatrix offsetsOf(ThreadEmitter &emitter, TypedValue<MemDescType> buffer) {
  auto share = buffer.getDefiningOp<AllocOp>();
  if (!share || !share.getSource() || emitter.primitives.hasMatrixLoad() || buffer.use_empty() ||
      !llvm::all_of(buffer.getUsers(), llvm::IsaPred<LocalLoadOp>))
    return buffer.getType().getOffsets();
  unsigned bytes = buffer.getType().getElementBytes();
  Value reader = buffer.user_begin()->getResult(0);
  Layout written = emitter.layoutOf(share.getSource()), read = emitter.layoutOf(reader);
  RegisterOrder packed = RegisterOrder::wantedFor(share.getSource(), written);
  RegisterOrder wanted = RegisterOrder::wantedFor(reader, read);
  return chooseOffsets({written, bytes, false, packed.bits()},
                       {read, bytes, false, wanted.bits(), emitter.chip.hasColumnLoad,
                        emitter.chip.readBanks, emitter.chip.columnLoadRows},
                       (1U << written.indexBits) - 1);
}

static void lowerAlloc(ThreadEmitter &emitter, AllocOp op) {
  if (!op.getOffset())
    emitter.fail(op, "internal error: an `alloc` has no offset");
  llvm::Value *base = emitter.offsetBy(emitter.sharedBase(), op.getOffset().value_or(0));
  emitter.setScalar(op, base);
  if (Value source = op.getSource())
    writeShared(emitter, {base, offsetsOf(emitter, op.getResult())}, emitter.layoutOf(source),
                emitter.get(source));
}

static void lowerView(ThreadEmitter &emitter, ViewOp op) {
  llvm::Value *bytes = emitter.builder.CreateMul(emitter.getScalar(op.getSlot()),
                                                 emitter.builder.getInt32(op.getType().getBytes()));
  emitter.setScalar(op, emitter.offsetBy(emitter.getScalar(op.getSource()), bytes));
}

static void lowerLocalLoad(ThreadEmitter &emitter, LocalLoadOp op) {
  SharedTile tile{emitter.getScalar(op.getSource()), offsetsOf(emitter, op.getSource()),
                  op.getSource().getType().getPlacement()};
  Layout layout = emitter.layoutOf(op);
  RegisterOrder wanted = RegisterOrder::wantedFor(op, layout);
  emitter.set(op,
              readShared(emitter, tile, layout, emitter.registerType(op.getType()), wanted.bits()));
}

static void lowerLocalStore(ThreadEmitter &emitter, LocalStoreOp op) {
  MemDescType type = op.getTarget().getType();
  writeShared(emitter, {emitter.getScalar(op.getTarget()), type.getOffsets(), type.getPlacement()},
              emitter.layoutOf(op.getValue()), emitter.get(op.getValue()));
}

void addSharedMemoryLowerings(ThreadEmitter &emitter) {
  emitter.on<AllocOp>(lowerAlloc);
  emitter.on<ViewOp>(lowerView);
  emitter.on<ReinterpretOp>([](ThreadEmitter &self, ReinterpretOp op) {
    self.setScalar(op, self.offsetBy(self.getScalar(op.getSource()), op.getOffset()));
  });
  emitter.on<SubviewOp>([](ThreadEmitter &self, SubviewOp op) {
    self.setScalar(op,
                   self.offsetBy(self.getScalar(op.getSource()), self.getScalar(op.getOffset())));
  });
  emitter.on<KeepAliveOp>([](ThreadEmitter &, KeepAliveOp) {});
  emitter.on<LocalLoadOp>(lowerLocalLoad);
  emitter.on<LocalStoreOp>(lowerLocalStore);
}

} // namespace tritonc::tilegpu

#include "TileGPU/Lowering/SharedTransfer.h"

#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/TransferPlan.h"

using namespace mlir;

namespace tritonc::tilegpu {

SharedAddresses::SharedAddresses(ThreadEmitter &emitter, llvm::Value *base, const BitMatrix &lanes,
                                 const BitMatrix &warps)
    : emitter(emitter), base(base), threadOffset(emitter.applyToThread(lanes, warps)),
      threadBits(lanes.reachedBits() | warps.reachedBits()) {}

llvm::Value *SharedAddresses::at(uint32_t bytes) {
  uint32_t flipped = bytes & threadBits;
  llvm::Value *&pointer = pointers[flipped];
  if (!pointer)
    pointer = emitter.offsetBy(base, emitter.builder.CreateXor(threadOffset, flipped));
  return emitter.offsetBy(pointer, bytes ^ flipped);
}

namespace {
/// A plan, applied to one tile. An instruction is named by its first position in `order`.
struct PlannedTransfer {
  PlannedTransfer(ThreadEmitter &emitter, const SharedTile &tile, const Transfer &transfer)
      : plan(planTransfer(transfer, tile.offsets)), order(transfer.layout, plan.covered),
        width(1U << plan.covered.size()), bytes(width * transfer.elementBytes),
        byteOffsets(scaled(tile.offsets, transfer.elementBytes)),
        addresses(emitter, tile.base, byteOffsets.after(plan.lanes),
                  byteOffsets.after(transfer.layout.warps)) {}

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
                            neighbours, emitter.chip.hasColumnLoad, emitter.chip.readBanks});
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

/// A buffer's type gives the pattern that copy engines and matrix loads need. With neither, the
/// offsets can suit just its writer and its first reader.
static BitMatrix offsetsOf(ThreadEmitter &emitter, TypedValue<BufferType> buffer) {
  auto share = buffer.getDefiningOp<ShareOp>();
  if (!share || emitter.primitives.hasMatrixLoad() || buffer.use_empty() ||
      !llvm::all_of(buffer.getUsers(), llvm::IsaPred<ReadOp>))
    return buffer.getType().getOffsets();
  unsigned bytes = buffer.getType().getElementBytes();
  Value reader = buffer.user_begin()->getResult(0);
  Layout written = emitter.layoutOf(share.getSource()), read = emitter.layoutOf(reader);
  RegisterOrder packed = RegisterOrder::wantedFor(share.getSource(), written);
  RegisterOrder wanted = RegisterOrder::wantedFor(reader, read);
  return chooseOffsets(
      {written, bytes, false, packed.bits()},
      {read, bytes, false, wanted.bits(), emitter.chip.hasColumnLoad, emitter.chip.readBanks},
      (1U << written.indexBits) - 1);
}

static void lowerShare(ThreadEmitter &emitter, ShareOp op) {
  SharedTile tile{emitter.scratchOf(op), offsetsOf(emitter, op.getResult())};
  writeShared(emitter, tile, emitter.layoutOf(op.getSource()), emitter.get(op.getSource()));
  emitter.setScalar(op, tile.base);
}

static void lowerRead(ThreadEmitter &emitter, ReadOp op) {
  SharedTile tile{emitter.getScalar(op.getSource()), offsetsOf(emitter, op.getSource())};
  Layout layout = emitter.layoutOf(op);
  RegisterOrder wanted = RegisterOrder::wantedFor(op, layout);
  emitter.set(op,
              readShared(emitter, tile, layout, emitter.registerType(op.getType()), wanted.bits()));
}

static SharedTile slotOf(ThreadEmitter &emitter, TypedValue<BufferType> shelf, Value slot) {
  llvm::Value *bytes = emitter.builder.CreateMul(
      emitter.getScalar(slot), emitter.builder.getInt32(shelf.getType().getBytes()));
  return {emitter.offsetBy(emitter.getScalar(shelf), bytes), shelf.getType().getOffsets()};
}

static void lowerKeep(ThreadEmitter &emitter, KeepOp op) {
  writeShared(emitter, slotOf(emitter, op.getShelf(), op.getSlot()),
              emitter.layoutOf(op.getValue()), emitter.get(op.getValue()));
}

static void lowerRecall(ThreadEmitter &emitter, RecallOp op) {
  emitter.set(op, readShared(emitter, slotOf(emitter, op.getShelf(), op.getSlot()),
                             emitter.layoutOf(op), emitter.registerType(op.getType())));
}

void addBufferLowerings(ThreadEmitter &emitter) {
  emitter.on<ShelfOp>(
      [](ThreadEmitter &self, ShelfOp op) { self.setScalar(op, self.scratchOf(op)); });
  emitter.on<KeepOp>(lowerKeep);
  emitter.on<RecallOp>(lowerRecall);
  emitter.on<ShareOp>(lowerShare);
  emitter.on<ReadOp>(lowerRead);
}

} // namespace tritonc::tilegpu

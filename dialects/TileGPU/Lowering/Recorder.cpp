#include "TileGPU/Lowering/Recorder.h"

#include "Plan/Marks.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Lowering/ThreadEmitter.h"

#include "tritonc/Launcher/Recording.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The last release of a slot before the next record or branch, if any. The assembler sinks a store
/// below arithmetic, and a release that follows it too, so `op`'s records are stored after that.
static Operation *findRelease(Operation *op) {
  Operation *release = nullptr;
  for (Operation *next = op; next && !isControlFlow(next); next = next->getNextNode()) {
    if (next != op && next->hasAttr(kRecordsBeforeAttr))
      break;
    if (isa<MbarrierArriveOp>(next))
      release = next;
  }
  return release;
}

Recorder::Recorder(ThreadEmitter &emitter, func::FuncOp kernel)
    : emitter(emitter), pinsArithmetic(kernel->getAttrOfType<BoolAttr>(kRecordsAttr).getValue()) {
  llvm::IRBuilder<> &builder = emitter.builder;
  auto parameters = kernel.getArguments().take_back(3);
  memory = builder.CreateIntToPtr(emitter.getScalar(parameters[0]),
                                  builder.getPtrTy(kGlobalAddressSpace));
  llvm::Value *stride = emitter.getScalar(parameters[1]);
  capacity = emitter.getScalar(parameters[2]);

  llvm::Value *block = blockNumber(), *sample = builder.CreateUDiv(block, stride);
  llvm::Value *isTraced = builder.CreateICmpEQ(builder.CreateMul(sample, stride), block);
  warpRoom = builder.CreateSelect(isTraced, capacity, builder.getInt32(0));
  room =
      builder.CreateSelect(builder.CreateIsNull(emitter.laneId()), warpRoom, builder.getInt32(0));

  auto widen = [&](llvm::Value *word) { return builder.CreateZExt(word, builder.getInt64Ty()); };
  llvm::Value *number = builder.CreateAdd(
      builder.CreateMul(sample, builder.getInt32(emitter.partition().warps)), emitter.warpId());
  llvm::Value *trackBytes =
      builder.CreateAdd(builder.CreateMul(capacity, builder.getInt32(sizeof(trc_record))),
                        builder.getInt32(trc_track_bytes(TRC_RECORD_GROUP)));
  track = builder.CreatePtrAdd(emitter.offsetBy(memory, TRC_END_SLOTS * TRC_END_SLOT_BYTES),
                               builder.CreateMul(widen(number), widen(trackBytes)));
  count = emitter.createVariable(builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), count);
  stamp(offsetof(trc_track, start_nanoseconds), builder.getInt32(0));
}

llvm::Value *Recorder::blockNumber() {
  llvm::Value *number = emitter.primitives.blockId(2);
  for (unsigned axis : {1, 0}) {
    llvm::Value *first = emitter.builder.CreateMul(number, emitter.primitives.blockCount(axis));
    number = emitter.builder.CreateAdd(first, emitter.primitives.blockId(axis));
  }
  return number;
}

llvm::Value *Recorder::readCount() {
  return emitter.builder.CreateLoad(count->getAllocatedType(), count);
}

void Recorder::store(llvm::Value *pointer, llvm::Value *predicate, ArrayRef<llvm::Value *> words) {
  emitter.primitives.storeGlobal({.pointer = pointer, .predicate = predicate}, words);
}

void Recorder::store(const Record &made) {
  store(made.pointer, made.hasRoom, {made.word, made.cycle});
}

/// Writes both clocks, and then `last`.
void Recorder::stamp(unsigned offset, llvm::Value *last) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *isWriter = builder.CreateIsNotNull(room);
  Registers nanoseconds = packWords(builder, emitter.primitives.readNanoseconds());
  llvm::Value *cycle = emitter.primitives.readCycles(/*pinsArithmetic=*/false);
  store(emitter.offsetBy(track, offset), isWriter, nanoseconds);
  store(emitter.offsetBy(track, offset + sizeof(uint64_t)), isWriter, {cycle, last});
}

void Recorder::record(Operation *op, StringRef attribute) {
  llvm::IRBuilder<> &builder = emitter.builder;
  auto words = op->getAttrOfType<DenseI32ArrayAttr>(attribute);
  for (int32_t word : words ? words.asArrayRef() : ArrayRef<int32_t>()) {
    if (Move move = Move::decode(word); move.kept == Move::kAwaitsOperand) {
      // A store waits for its data even if it is switched off, as this one always is.
      Registers operand = emitter.get(op->getOperand(move.mark));
      for (llvm::Value *element : {operand.front(), operand.back()})
        store(track, builder.CreateIsNeg(capacity), packWords(builder, element));
      continue;
    }
    llvm::Value *used = readCount();
    if (group.block != op->getBlock() || group.size == TRC_RECORD_GROUP) {
      llvm::Value *offset = builder.CreateMul(builder.CreateZExt(used, builder.getInt64Ty()),
                                              builder.getInt64(sizeof(trc_record)));
      group = {op->getBlock(), builder.CreatePtrAdd(track, offset),
               builder.CreateICmpULT(used, room)};
    }
    Operation *release = attribute == kRecordsBeforeAttr ? findRelease(op) : nullptr;
    Record made{emitter.offsetBy(group.start, trc_track_bytes(group.size++)), group.hasRoom,
                builder.getInt32(word), emitter.primitives.readCycles(pinsArithmetic)};
    if (release)
      deferred[release].push_back(made);
    else
      store(made);
    builder.CreateStore(builder.CreateAdd(used, builder.getInt32(1)), count);
  }
  if (attribute == kRecordsAfterAttr)
    for (const Record &made : std::exchange(deferred[op], {}))
      store(made);
}

void Recorder::onOneLane(llvm::Value *isChosen, llvm::function_ref<void()> body) {
  emitter.ifThen(isChosen, [&] {
    llvm::SaveAndRestore writer(room, warpRoom);
    body();
  });
  // The other lanes catch up with its count.
  llvm::Value *most = readCount();
  for (unsigned mask = 1; mask < emitter.chip.warpSize; mask *= 2)
    most = emitter.builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, most,
                                                 emitter.primitives.shuffleXor(most, mask));
  emitter.builder.CreateStore(most, count);
}

void Recorder::finish() {
  llvm::IRBuilder<> &builder = emitter.builder;
  stamp(offsetof(trc_track, end_nanoseconds), readCount());
  llvm::Value *slot = builder.CreateMul(builder.CreateAnd(blockNumber(), TRC_END_SLOTS - 1),
                                        builder.getInt32(TRC_END_SLOT_BYTES));
  llvm::Value *isFirst = builder.CreateIsNull(emitter.laneId());
  llvm::Value *reports = builder.CreateAnd(isFirst, builder.CreateIsNotNull(capacity));
  emitter.primitives.atomicUpdate({emitter.offsetBy(memory, slot), reports}, tile::AtomicKind::UMax,
                                  emitter.primitives.readNanoseconds(), /*needsOld=*/false);
}

} // namespace tritonc::tilegpu

// Across roles, each slot has two mbarriers. `full` completes when the slot's copies have landed:
// the copy engine counts off its bytes there, and each thread that copies arrives when its copies
// are done. `empty` completes when every consuming warp has arrived. A wait names the parity of the
// lap that it waits for, and the lap before the first counts as complete, so the producer starts
// with the opposite parity and finds every slot free.

#include "NVIDIA/Async/AsyncState.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/Lowering/Annotations.h"
#include "TileGPU/Lowering/GlobalAccesses.h"
#include "TileGPU/Lowering/SharedTransfer.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

llvm::Value *memberAddress(ThreadEmitter &emitter, const RingState &ring, llvm::Value *slot,
                           unsigned member) {
  llvm::Value *bytes = emitter.builder.CreateMul(slot, emitter.builder.getInt32(ring.layout.bytes));
  return emitter.offsetBy(emitter.offsetBy(emitter.scratchOf(ring.op), bytes),
                          ring.layout.offsets[member]);
}

llvm::Value *fullBarrier(ThreadEmitter &emitter, const RingState &ring, llvm::Value *slot) {
  return emitter.offsetBy(emitter.offsetBy(emitter.sharedBase(), numberOn(ring.op, kBarriersAttr)),
                          emitter.builder.CreateMul(slot, emitter.builder.getInt32(kBarrierBytes)));
}

static llvm::Value *emptyBarrier(ThreadEmitter &emitter, RingState &ring, llvm::Value *slot) {
  return emitter.offsetBy(fullBarrier(emitter, ring, slot), ring.op.getSlots() * kBarrierBytes);
}

void initializeBarriers(ThreadEmitter &emitter, RingState &ring, RolesOp roles) {
  unsigned copiers =
      ring.traffic.hasThreadCopies ? roles.getProducerWarps() * emitter.chip.warpSize : 0;
  unsigned fillers = copiers + (ring.traffic.boxBytes ? 1 : 0);
  unsigned drainers =
      numberOn(roles->getParentOp(), kWarpsAttr) * (ring.traffic.spansCluster ? 2 : 1);
  auto initialize = [&](llvm::Value *barrier, unsigned count) {
    InlinePtx ptx(emitter.builder);
    ptx.emit(fmt::format("mbarrier.init.shared::cta.b64 [{}], {};", ptx.input(barrier), count));
  };
  for (unsigned slot = 0; slot < ring.op.getSlots(); ++slot) {
    initialize(fullBarrier(emitter, ring, emitter.builder.getInt32(slot)), fillers);
    initialize(emptyBarrier(emitter, ring, emitter.builder.getInt32(slot)), drainers);
  }
}

/// Gives the cursor's slot and phase, and moves it on.
static std::pair<llvm::Value *, llvm::Value *> advance(llvm::IRBuilder<> &builder, Cursor cursor,
                                                       unsigned slots) {
  llvm::Value *slot = builder.CreateLoad(builder.getInt32Ty(), cursor.slot);
  llvm::Value *phase = builder.CreateLoad(builder.getInt32Ty(), cursor.phase);
  if (slots == 1)
    slot = builder.getInt32(0);
  llvm::Value *next = builder.CreateAdd(slot, builder.getInt32(1));
  llvm::Value *wraps = builder.CreateICmpEQ(next, builder.getInt32(slots));
  builder.CreateStore(builder.CreateSelect(wraps, builder.getInt32(0), next), cursor.slot);
  builder.CreateStore(builder.CreateXor(phase, builder.CreateZExt(wraps, builder.getInt32Ty())),
                      cursor.phase);
  return {slot, phase};
}

static void awaitBarrier(ThreadEmitter &emitter, llvm::Value *barrier, llvm::Value *phase) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::BasicBlock *again = emitter.createBlock("await");
  llvm::BasicBlock *done = emitter.createBlock("arrived");
  builder.CreateBr(again);
  builder.SetInsertPoint(again);
  InlinePtx ptx(builder);
  std::string result = ptx.output(builder.getInt1Ty());
  std::string address = ptx.input(barrier);
  llvm::Value *isComplete =
      ptx.emit(fmt::format("mbarrier.try_wait.parity.shared::cta.b64 {}, [{}], {};", result,
                           address, ptx.input(phase)))
          .front();
  builder.CreateCondBr(isComplete, done, again);
  builder.SetInsertPoint(done);
}

static void lowerRing(ThreadEmitter &emitter, RingOp op, AsyncState &state) {
  RingState &ring = state.rings.try_emplace(op, op).first->second;
  for (Cursor *cursor : {&ring.filling, &ring.getting, &ring.releasing}) {
    cursor->slot = emitter.createVariable(emitter.builder.getInt32Ty());
    cursor->phase = emitter.createVariable(emitter.builder.getInt32Ty());
    emitter.builder.CreateStore(emitter.builder.getInt32(0), cursor->slot);
    emitter.builder.CreateStore(emitter.builder.getInt32(cursor == &ring.filling), cursor->phase);
  }
}

static void lowerAcquire(ThreadEmitter &emitter, RingState &ring, llvm::Value *isLeader) {
  llvm::Value *phase = nullptr;
  std::tie(ring.acquired, phase) = advance(emitter.builder, ring.filling, ring.op.getSlots());
  if (!ring.op.getAcrossRoles())
    return;
  // A thread that has no part in filling a slot could fall two laps behind, so it must not wait.
  emitter.ifThen(ring.traffic.hasThreadCopies ? emitter.builder.getTrue() : isLeader,
                 [&] { awaitBarrier(emitter, emptyBarrier(emitter, ring, ring.acquired), phase); });
  if (!ring.traffic.boxBytes)
    return;
  InlinePtx ptx(emitter.builder);
  std::string guard = ptx.guard(isLeader);
  ptx.emit(fmt::format("{}mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};", guard,
                       ptx.input(fullBarrier(emitter, ring, ring.acquired)),
                       ring.traffic.boxBytes));
}

/// A copy whose source size is 0 reads nothing and writes zeros. LLVM would make a select of each
/// term of the mask, where ptxas chains the comparisons into one predicate.
static llvm::Value *sourceSize(llvm::IRBuilder<> &builder, ArrayRef<llvm::Value *> masks,
                               unsigned bytes) {
  llvm::Value *size = nullptr;
  for (auto [number, mask] : llvm::enumerate(masks)) {
    InlinePtx ptx(builder);
    std::string longer = ptx.output(builder.getInt32Ty());
    std::string shorter = size ? ptx.input(size) : "0";
    size = ptx.emit(fmt::format("selp.u32 {}, {}, {}, {};", longer,
                                (number + 1) * bytes / masks.size(), shorter, ptx.input(mask)),
                    InlinePtx::Effects::None)
               .front();
  }
  return size;
}

static void lowerPut(ThreadEmitter &emitter, PutOp op, RingState &ring) {
  llvm::IRBuilder<> &builder = emitter.builder;
  BufferType member = op.getRing().getType().getMembers()[op.getMember()];
  Layout layout = emitter.layoutOf(op.getPointer());
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask());
  unsigned bytes = vectors.width() * member.getElementBytes();
  BitMatrix elementOffsets = member.getOffsets();
  BitMatrix offsets;
  for (uint32_t column : elementOffsets.columns())
    offsets.append(column * member.getElementBytes());

  SharedAddresses addresses(emitter, memberAddress(emitter, ring, ring.acquired, op.getMember()),
                            offsets.after(layout.lanes), offsets.after(layout.warps));
  llvm::Value *isFirst = emitter.isFirstReplica(layout);
  Registers ragged;
  if (op->hasAttr(kRaggedAttr))
    ragged = vectors.order().arrange(emitter.get(op.getMask()));
  for (unsigned first = 0; first < vectors.order().size(); first += vectors.width()) {
    InlinePtx ptx(builder);
    std::string guard = ptx.guard(isFirst);
    std::string target = ptx.input(addresses.at(offsets(vectors.order().indexAt(first))));
    std::string source = ptx.input(vectors.pointerAt(first));
    std::string size;
    if (!ragged.empty())
      size = ", " +
             ptx.input(sourceSize(builder, ArrayRef(ragged).slice(first, vectors.width()), bytes));
    else if (op.getMask())
      size = ", " + ptx.input(sourceSize(builder, vectors.maskAt(first), bytes));
    ptx.emit(fmt::format("{}cp.async.{}.shared.global [{}], [{}], {}{};", guard,
                         bytes == 16 ? "cg" : "ca", target, source, bytes, size));
  }
}

static void lowerPublish(ThreadEmitter &emitter, RingState &ring) {
  InlinePtx ptx(emitter.builder);
  if (!ring.op.getAcrossRoles())
    ptx.emit("cp.async.commit_group;");
  else if (ring.traffic.hasThreadCopies)
    ptx.emit(fmt::format("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [{}];",
                         ptx.input(fullBarrier(emitter, ring, ring.acquired))));
}

static void lowerGet(ThreadEmitter &emitter, GetOp op, RingState &ring) {
  auto [slot, phase] = advance(emitter.builder, ring.getting, ring.op.getSlots());
  if (ring.op.getAcrossRoles())
    awaitBarrier(emitter, fullBarrier(emitter, ring, slot), phase);
  for (auto [number, member] : llvm::enumerate(op.getMembers()))
    emitter.setScalar(member, memberAddress(emitter, ring, slot, number));
}

/// One lane arrives for its warp; in a cluster, one lane for each block.
static void lowerRelease(ThreadEmitter &emitter, RingState &ring) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *slot = advance(builder, ring.releasing, ring.op.getSlots()).first;
  llvm::Value *barrier = emptyBarrier(emitter, ring, slot);
  emitter.primitives.warpBarrier();
  InlinePtx ptx(builder);
  bool isShared = ring.traffic.spansCluster;
  std::string guard =
      ptx.guard(builder.CreateICmpULT(emitter.laneId(), builder.getInt32(isShared ? 2 : 1)));
  if (isShared) {
    InlinePtx map(builder);
    std::string remote = map.output(builder.getInt32Ty());
    std::string local = map.input(barrier);
    barrier = map.emit(fmt::format("mapa.shared::cluster.u32 {}, {}, {};", remote, local,
                                   map.input(builder.CreateAnd(emitter.laneId(), 1))),
                       InlinePtx::Effects::None)
                  .front();
  }
  ptx.emit(fmt::format("{}mbarrier.arrive.shared::{}.b64 _, [{}];", guard,
                       isShared ? "cluster" : "cta", ptx.input(barrier)));
}

void addRingLowerings(ThreadEmitter &emitter, const std::shared_ptr<AsyncState> &state) {
  emitter.on<RingOp>([state](ThreadEmitter &self, RingOp op) { lowerRing(self, op, *state); });
  emitter.on<AcquireOp>([state](ThreadEmitter &self, AcquireOp op) {
    lowerAcquire(self, state->ringOf(op.getRing()), state->isLeader);
  });
  emitter.on<PutOp>(
      [state](ThreadEmitter &self, PutOp op) { lowerPut(self, op, state->ringOf(op.getRing())); });
  emitter.on<PutBoxOp>(
      [state](ThreadEmitter &self, PutBoxOp op) { lowerPutBox(self, op, *state); });
  emitter.on<PublishOp>([state](ThreadEmitter &self, PublishOp op) {
    lowerPublish(self, state->ringOf(op.getRing()));
  });
  emitter.on<GetOp>(
      [state](ThreadEmitter &self, GetOp op) { lowerGet(self, op, state->ringOf(op.getRing())); });
  emitter.on<ReleaseOp>([state](ThreadEmitter &self, ReleaseOp op) {
    lowerRelease(self, state->ringOf(op.getRing()));
  });
  emitter.on<AwaitCopiesOp>([](ThreadEmitter &self, AwaitCopiesOp op) {
    InlinePtx(self.builder).emit(fmt::format("cp.async.wait_group {};", op.getPending()));
  });
}

} // namespace tritonc::nvidia

// The blocks of a cluster run at the same time, and see each other's shared memory through one
// window: `mapa` gives the address there of the same byte in any block. A running cluster can also
// cancel one that has not started, and do its work.

#include "NVIDIA/Async/Lowerings.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/Cluster.h"
#include "TileGPU/Lowering/Lowerings.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

static constexpr unsigned kClusterAddressSpace = 7;

static llvm::Value *addressInBlock(llvm::IRBuilder<> &builder, llvm::Value *own,
                                   llvm::Value *rank) {
  InlinePtx ptx(builder);
  std::string remote = ptx.output(builder.getInt32Ty()), local = ptx.input(own);
  return ptx
      .emit(fmt::format("mapa.shared::cluster.u32 {}, {}, {};", remote, local, ptx.input(rank)),
            InlinePtx::Effects::None)
      .front();
}

/// How many of a thread's first registers lie side by side, in a vector of at most 16 bytes.
static unsigned vectorWidth(MemDescType memory, const Layout &layout) {
  if (PlacementAttr placement = memory.getPlacement();
      placement && (placement.getOrigin() || placement.getPadding()))
    return 1;
  BitMatrix offsets = memory.getOffsets();
  unsigned width = 1;
  while (width * memory.getElementBytes() < 16 && layout.registerMask() & width &&
         offsets(width) == width &&
         llvm::count_if(offsets.columns(), [&](uint32_t offset) { return offset & width; }) == 1)
    width *= 2;
  return width;
}

static void lowerLoad(ThreadEmitter &emitter, ClusterLoadOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Layout layout = emitter.layoutOf(op);
  BitMatrix blocks = blocksOf(op.getBlocks()), owners;
  for (uint32_t bit = 1; bit >> layout.indexBits == 0; bit *= 2) {
    const auto *found = llvm::find(blocks.columns(), bit);
    owners.append(found == blocks.columns().end() ? 0 : 1U << (found - blocks.columns().begin()));
  }
  uint32_t ownBits = op.getFromFirst() ? 0 : (programBlocksOf(op) - 1) & ~owners.reachedBits();
  llvm::Value *near = builder.CreateAnd(emitter.primitives.blockId(0), ownBits);

  MemDescType memory = op.getSource().getType();
  // A vector ends where the next block's part begins.
  uint32_t spread = blocks.reachedBits() | 1U << layout.indexBits;
  unsigned width = std::min(vectorWidth(memory, layout), spread & -spread);
  unsigned bytes = width * memory.getElementBytes();
  llvm::Type *words = builder.getIntNTy(8 * std::min(bytes, 4U));
  if (bytes > 4)
    words = llvm::FixedVectorType::get(words, bytes / 4);
  BitMatrix toPart = dropBits(layout.indexBits, blocks.reachedBits()), indices = layout.registers();
  llvm::Value *first = emitter.firstIndex(layout);
  Registers elements;
  for (unsigned number = 0; number < layout.registerCount(); number += width) {
    llvm::Value *index = builder.CreateOr(first, indices(number));
    llvm::Value *address = addressInBlock(
        builder, addressOfElement(emitter, op.getSource(), emitter.apply(toPart, index)),
        builder.CreateOr(near, emitter.apply(owners, index)));
    llvm::Value *loaded = builder.CreateAlignedLoad(
        words, builder.CreateIntToPtr(address, builder.getPtrTy(kClusterAddressSpace)),
        llvm::Align(bytes));
    elements.append(
        unpackWords(builder, unpackVector(builder, loaded), emitter.registerType(op.getType())));
  }
  emitter.set(op, elements);
}

void emitClusterBarrier(llvm::IRBuilderBase &builder) {
  InlinePtx(builder).emit("barrier.cluster.arrive;");
  InlinePtx(builder).emit("barrier.cluster.wait;");
}

/// Each block arrives at the mbarriers of all. An arrival for the next phase may count towards this
/// one, but only from a block that has passed it, and so knows that all have come.
static void meetAtMbarrier(ThreadEmitter &emitter, ClusterBarrierOp op, llvm::AllocaInst *&phase) {
  llvm::IRBuilder<> &builder = emitter.builder;
  if (!phase) {
    phase = emitter.createVariable(builder.getInt32Ty());
    llvm::IRBuilder<>(phase->getNextNode()).CreateStore(builder.getInt32(0), phase);
  }
  llvm::Value *barrier = emitter.getScalar(op.getBarrier());
  emitter.barrier();
  emitter.ifThen(
      builder.CreateICmpULT(emitter.threadId(), builder.getInt32(launchOf(op).clusterBlocks)), [&] {
        InlinePtx ptx(builder);
        ptx.emit(fmt::format("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [{}];",
                             ptx.input(addressInBlock(builder, barrier, emitter.threadId()))));
      });
  llvm::Value *parity = builder.CreateLoad(builder.getInt32Ty(), phase);
  emitMbarrierWait(emitter, barrier, parity, ".acquire.cluster");
  builder.CreateStore(builder.CreateXor(parity, 1), phase);
}

static void lowerCancel(ThreadEmitter &emitter, CancelProgramOp op) {
  InlinePtx ptx(emitter.builder);
  std::string answer = ptx.input(emitter.getScalar(op.getAnswer()));
  ptx.emit(fmt::format("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::"
                       "bytes{}.b128 [{}], [{}];",
                       launchOf(op).clusterBlocks > 1 ? ".multicast::cluster::all" : "", answer,
                       ptx.input(emitter.getScalar(op.getBarrier()))));
}

/// The position in an answer that names no program is undefined, and so is not asked for.
static void lowerCanceled(ThreadEmitter &emitter, CanceledProgramOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *answer = builder.CreateAlignedLoad(
      builder.getInt128Ty(), emitter.getScalar(op.getAnswer()), llvm::Align(16));
  auto query = [&](const std::string &what, llvm::Type *type) {
    InlinePtx ptx(builder);
    std::string result = ptx.output(type);
    return ptx.emit(fmt::format("clusterlaunchcontrol.query_cancel.{}.b128 {}, {};", what, result,
                                ptx.input(answer)),
                    InlinePtx::Effects::Access)[0];
  };
  auto position = [&] {
    std::string what = fmt::format("get_first_ctaid::{}.b32", "xyz"[op.getAxis()]);
    return Registers{inPrograms(emitter, op, op.getAxis(), query(what, builder.getInt32Ty()))};
  };
  emitter.set(op, emitter.ifThenElse(query("is_canceled.pred", builder.getInt1Ty()), position,
                                     [&] { return Registers{builder.getInt32(~0U)}; }));
}

void addClusterLowerings(ThreadEmitter &emitter) {
  emitter.on<ClusterLoadOp>(lowerLoad);
  emitter.on<CancelProgramOp>(lowerCancel);
  emitter.on<CanceledProgramOp>(lowerCanceled);
  emitter.on<PeerViewOp>([](ThreadEmitter &self, PeerViewOp op) {
    self.setScalar(op, addressInBlock(self.builder, self.getScalar(op.getSource()),
                                      self.getScalar(op.getRank())));
  });
  auto phases = std::make_shared<DenseMap<Value, llvm::AllocaInst *>>();
  emitter.on<ClusterBarrierOp>([phases](ThreadEmitter &self, ClusterBarrierOp op) {
    if (op.getBarrier())
      meetAtMbarrier(self, op, (*phases)[op.getBarrier()]);
    else
      emitClusterBarrier(self.builder);
  });
}

} // namespace tritonc::nvidia

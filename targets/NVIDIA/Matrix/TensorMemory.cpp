// Taking tensor memory, and moving tiles between it and the registers. Barriers and mbarriers order
// these accesses only with a `tcgen05.fence` on each side, so every access brings its own.

#include "TileGPU/IR/TensorMemory.h"

#include "NVIDIA/Matrix/Fragments.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/Cluster.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

void emitFenceAfterSync(llvm::IRBuilderBase &builder) {
  InlinePtx(builder).emit("tcgen05.fence::after_thread_sync;");
}

static void emitFenceBeforeSync(llvm::IRBuilderBase &builder) {
  InlinePtx(builder).emit("tcgen05.fence::before_thread_sync;");
}

static void meet(ThreadEmitter &emitter) {
  emitFenceBeforeSync(emitter.builder);
  emitter.barrier();
  emitFenceAfterSync(emitter.builder);
}

static void onFirstWarp(ThreadEmitter &emitter, function_ref<void()> body) {
  emitter.ifThen(emitter.builder.CreateIsNull(emitter.uniformWarpId()), body);
}

static void lowerReserve(ThreadEmitter &emitter, TmemReserveOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *mailbox = emitter.getScalar(op.getMailbox());
  onFirstWarp(emitter, [&] {
    InlinePtx ptx(builder);
    ptx.emit(fmt::format("tcgen05.alloc.cta_group::{}.sync.aligned.shared::cta.b32 [{}], {};",
                         tmemBlocksOf(op), ptx.input(mailbox), op.getColumns()));
    InlinePtx(builder).emit(fmt::format(
        "tcgen05.relinquish_alloc_permit.cta_group::{}.sync.aligned;", tmemBlocksOf(op)));
  });
  meet(emitter);
  // After a shuffle, the assembler keeps it in a uniform register.
  llvm::Value *base = builder.CreateLoad(builder.getInt32Ty(), mailbox);
  emitter.setScalar(op, emitter.primitives.shuffle(base, builder.getInt32(0)));
}

static void lowerFree(ThreadEmitter &emitter, TmemFreeOp op) {
  meet(emitter);
  onFirstWarp(emitter, [&] {
    InlinePtx ptx(emitter.builder);
    ptx.emit(fmt::format("tcgen05.dealloc.cta_group::{}.sync.aligned.b32 {}, {};", tmemBlocksOf(op),
                         ptx.input(emitter.getScalar(op.getBase())),
                         op.getBase().getDefiningOp<TmemReserveOp>().getColumns()));
  });
}

static void lowerAlloc(ThreadEmitter &emitter, TmemAllocOp op) {
  if (!op.getBase() || !op.getOffset())
    return emitter.fail(op, "internal error: a `tmem_alloc` has no offset");
  emitter.setScalar(op, emitter.builder.CreateAdd(emitter.getScalar(op.getBase()),
                                                  emitter.builder.getInt32(*op.getOffset())));
}

namespace {

/// The instructions that move one tile.
struct Transfer {
  Transfer(ThreadEmitter &emitter, Operation *op, Value tile);

  /// As in `32x32b.x64.b32`.
  std::string name() const;
  /// The operands that give an instruction's place.
  std::string place(InlinePtx &ptx, unsigned instruction) const;
  /// The register of one element of a word, unless that is a gap.
  std::optional<unsigned> registerOf(unsigned instruction, unsigned word, unsigned element) const;

  TmemType type;
  Layout layout;
  TmemAccess access;
  llvm::Value *address;
  unsigned instructions, words, elements;
};

} // namespace

/// The assembler wants one instruction's words, and 18 registers more, within those that the kernel
/// starts with, whatever a partition gets later.
static unsigned mostWordsAt(Operation *op) {
  constexpr unsigned kMostWords = 32, kSpare = 18;
  return std::min(kMostWords, std::max(registersAtLaunch(op), kSpare) - kSpare);
}

Transfer::Transfer(ThreadEmitter &emitter, Operation *op, Value tile)
    : type(tmemOf(op).getType()), layout(emitter.layoutOf(tile)),
      access(*planTmemAccess(type, layout, mostWordsAt(op))),
      instructions(1U << access.instructions.size()), words(1U << access.words.size()),
      elements(1U << access.elements.size()) {
  BitMatrix warps({32U << kTmemLaneShift, 64U << kTmemLaneShift});
  for (uint32_t index : layout.warps.columns().drop_front(warps.size()))
    warps.append(type.getAddressOf(index));
  address = emitter.builder.CreateAdd(emitter.getScalar(tmemOf(op)),
                                      emitter.apply(warps, emitter.uniformWarpId()));
}

std::string Transfer::name() const {
  constexpr std::array kShapes = {"32x32b", "16x32bx2", "16x64b", "16x128b", "16x256b"};
  return fmt::format("{}.x{}.b32", kShapes[llvm::to_underlying(access.shape)], access.repeats);
}

std::string Transfer::place(InlinePtx &ptx, unsigned instruction) const {
  std::string text = fmt::format("[{} + {}]", ptx.input(address),
                                 type.getAddressOf(access.instructions(instruction)));
  if (access.shape == TmemShape::S16x32Twice)
    text += fmt::format(", {}", type.getAddressOf(layout.lanes.columns().back()));
  return text;
}

std::optional<unsigned> Transfer::registerOf(unsigned instruction, unsigned word,
                                             unsigned element) const {
  if (element & access.elements.ignoredBits())
    return std::nullopt;
  return layout.registerOf(access.instructions(instruction) | access.words(word) |
                           access.elements(element));
}

static void lowerLoad(ThreadEmitter &emitter, TmemLoadOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Transfer transfer(emitter, op, op);
  emitFenceAfterSync(builder);
  Registers loaded;
  for (unsigned instruction = 0; instruction < transfer.instructions; ++instruction) {
    InlinePtx ptx(builder);
    std::string words = ptx.outputs(builder.getInt32Ty(), transfer.words);
    loaded.append(ptx.emit(fmt::format("tcgen05.ld.sync.aligned.{} {}, {};", transfer.name(), words,
                                       transfer.place(ptx, instruction))));
  }
  // The words pass through the wait, so that no use can move above it.
  InlinePtx wait(builder);
  wait.updates(loaded);
  loaded = wait.emit("tcgen05.wait::ld.sync.aligned;");
  emitFenceBeforeSync(builder);

  Registers registers(transfer.layout.registerCount());
  for (auto [number, word] : llvm::enumerate(loaded))
    for (auto [element, value] :
         llvm::enumerate(unpackWords(builder, word, emitter.registerType(op.getType()))))
      if (auto to = transfer.registerOf(number / transfer.words, number % transfer.words, element))
        registers[*to] = value;
  emitter.set(op, registers);
}

static void lowerStore(ThreadEmitter &emitter, TmemStoreOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Transfer transfer(emitter, op, op.getValue());
  Registers registers = emitter.get(op.getValue());
  llvm::Value *gap = llvm::Constant::getNullValue(registers.front()->getType());
  auto store = [&] {
    emitFenceAfterSync(builder);
    for (unsigned instruction = 0; instruction < transfer.instructions; ++instruction) {
      Registers elements;
      for (unsigned word = 0; word < transfer.words; ++word)
        for (unsigned element = 0; element < transfer.elements; ++element) {
          std::optional<unsigned> from = transfer.registerOf(instruction, word, element);
          elements.push_back(from ? registers[*from] : gap);
        }
      Registers words = packWords(builder, elements);
      InlinePtx ptx(builder);
      std::string place = transfer.place(ptx, instruction);
      ptx.emit(fmt::format("tcgen05.st.sync.aligned.{} {}, {};", transfer.name(), place,
                           ptx.inputs(words)));
    }
    InlinePtx(builder).emit("tcgen05.wait::st.sync.aligned;");
    emitFenceBeforeSync(builder);
  };
  // Each of the first four warps has lanes of its own, even for a copy.
  if (uint32_t copies = transfer.layout.warps.ignoredBits() & ~3U)
    emitter.ifThen(builder.CreateIsNull(builder.CreateAnd(emitter.uniformWarpId(), copies)), store);
  else
    store();
}

void onFirstOfPair(ThreadEmitter &emitter, Operation *op, function_ref<void()> body) {
  if (tmemBlocksOf(op) == 1)
    return body();
  llvm::IRBuilder<> &builder = emitter.builder;
  emitter.ifThen(builder.CreateIsNull(builder.CreateAnd(emitter.primitives.blockId(0), 1)), body);
}

/// A bit for each block that a commit arrives in; null if that is only its own.
static llvm::Value *receiversOf(ThreadEmitter &emitter, TmemCommitOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  SmallVector<int32_t> masks(op.getPeers());
  masks.resize(std::max<size_t>(masks.size(), 1));
  llvm::Value *all = nullptr;
  for (uint32_t mask : masks) {
    mask |= tmemBlocksOf(op) - 1;
    if (!mask)
      continue;
    uint32_t group = 0;
    for (uint32_t rank = 0; rank <= mask; ++rank)
      group |= rank & ~mask ? 0 : 1U << rank;
    llvm::Value *first =
        builder.CreateAnd(emitter.primitives.blockId(0), (programBlocksOf(op) - 1) & ~mask);
    llvm::Value *bits = builder.CreateShl(builder.getInt32(group), first);
    all = all ? builder.CreateOr(all, bits) : bits;
  }
  return all ? builder.CreateTrunc(all, builder.getInt16Ty()) : nullptr;
}

static void lowerCommit(ThreadEmitter &emitter, TmemCommitOp op) {
  onFirstOfPair(emitter, op, [&] {
    llvm::Value *receivers = receiversOf(emitter, op);
    InlinePtx ptx(emitter.builder);
    std::string barrier = ptx.input(emitter.getScalar(op.getBarrier()));
    ptx.emit(fmt::format(
        "tcgen05.commit.cta_group::{}.mbarrier::arrive::one.shared::cluster{}.b64 [{}]{};",
        tmemBlocksOf(op), receivers ? ".multicast::cluster" : "", barrier,
        receivers ? ", " + ptx.input(receivers) : ""));
  });
}

void addTensorMemoryLowerings(ThreadEmitter &emitter) {
  emitter.on<TmemReserveOp>(lowerReserve);
  emitter.on<TmemFreeOp>(lowerFree);
  emitter.on<TmemAllocOp>(lowerAlloc);
  emitter.on<TmemViewOp>([](ThreadEmitter &self, TmemViewOp op) {
    self.setScalar(
        op, self.builder.CreateAdd(self.getScalar(op.getSource()), self.getScalar(op.getOffset())));
  });
  emitter.on<TmemLoadOp>(lowerLoad);
  emitter.on<TmemStoreOp>(lowerStore);
  emitter.on<TmemCommitOp>(lowerCommit);
}

} // namespace tritonc::nvidia

// Loads from global memory straight into LDS, of 4 to 16 bytes a lane.
//
// On gfx1250 each lane names its own target. On gfx950 the wave names one, and its lanes write one
// after another from there. A swizzle must then be applied to the sources: if lane 2's vector
// belongs in the fourth place, lane 3 loads it.
//
// No load is under a branch, so that every wave counts the same instructions. A lane whose mask is
// clear reads zeros, from past the end of its buffer or from a constant.

#include "AMD/Async.h"
#include "AMD/GroupCounter.h"
#include "AMD/LateFunctions.h"
#include "AMD/Primitives.h"
#include "TileGPU/Analysis/VectorWidth.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Lowering/GlobalAccesses.h"
#include "TileGPU/Lowering/SharedTransfer.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/MDBuilder.h"

using namespace mlir;
using namespace llvm::Intrinsic;
using namespace tritonc::tilegpu;

namespace tritonc::amd {

llvm::Value *withPadding(llvm::IRBuilderBase &builder, llvm::Value *bytes, MemDescType memory) {
  llvm::Value *padded = bytes;
  DenseI32ArrayAttr pairs = memory.getPlacement() ? memory.getPlacement().getPadding() : nullptr;
  for (int64_t first = 0; pairs && first < pairs.size(); first += 2)
    padded = builder.CreateAdd(
        padded,
        builder.CreateMul(
            builder.CreateLShr(bytes, llvm::Log2_32(pairs[first] * memory.getElementBytes())),
            builder.getInt32(pairs[first + 1] * memory.getElementBytes())));
  return padded;
}

static BitMatrix transformed(const BitMatrix &map, function_ref<uint32_t(uint32_t)> change) {
  return BitMatrix(llvm::map_to_vector(map.columns(), change));
}

namespace {

/// A thread's part of one copy.
class DirectLoad {
public:
  DirectLoad(ThreadEmitter &emitter, AsyncCopyOp op)
      : emitter(emitter), builder(emitter.builder), op(op), memory(op.getTarget().getType()),
        layout(emitter.layoutOf(op.getPointer())),
        vectors(emitter, op, op.getPointer(), op.getMask()),
        bytes(vectors.width() * vectors.elementBytes()),
        offsets(transformed(memory.getOffsets(),
                            [&](uint32_t offset) { return offset * vectors.elementBytes(); })) {}

  void startByLane();
  void startInLaneOrder();

private:
  llvm::Value *pointerAt(unsigned first) const {
    llvm::Value *pointer = vectors.pointerAt(first);
    return op.getMask()
               ? builder.CreateSelect(vectors.maskAt(first), pointer, addressOfZeros(builder))
               : pointer;
  }
  llvm::Value *pointerOfLane(unsigned first, llvm::Value *lane) const;
  llvm::Value *offsetOfLane(unsigned first, llvm::Value *lane, uint32_t flippedLanes) const;

  ThreadEmitter &emitter;
  llvm::IRBuilder<> &builder;
  mutable AsyncCopyOp op;
  MemDescType memory;
  Layout layout;
  GlobalVectors vectors;
  unsigned bytes;
  /// In bytes.
  BitMatrix offsets;
};

} // namespace

void DirectLoad::startByLane() {
  SharedAddresses addresses(emitter, emitter.getScalar(op.getTarget()), offsets.after(layout.lanes),
                            offsets.after(layout.warps), memory.getPlacement(),
                            vectors.elementBytes());
  ID id = bytes == 16  ? amdgcn_global_load_async_to_lds_b128
          : bytes == 8 ? amdgcn_global_load_async_to_lds_b64
                       : amdgcn_global_load_async_to_lds_b32;
  for (unsigned first = 0; first < vectors.order().size(); first += vectors.width())
    builder.CreateIntrinsic(id, {pointerAt(first),
                                 addresses.at(offsets(vectors.order().indexAt(first))),
                                 builder.getInt32(0), builder.getInt32(0)});
}

llvm::Value *DirectLoad::pointerOfLane(unsigned first, llvm::Value *lane) const {
  llvm::Value *own = pointerAt(first);
  auto *pair = llvm::FixedVectorType::get(builder.getInt32Ty(), 2);
  Registers words = unpackVector(
      builder, builder.CreateBitCast(builder.CreatePtrToInt(own, builder.getInt64Ty()), pair));
  for (llvm::Value *&word : words)
    word = emitter.primitives.shuffle(word, lane);
  return builder.CreateIntToPtr(
      builder.CreateBitCast(packVector(builder, words), builder.getInt64Ty()), own->getType());
}

/// The other lane's number differs from this one's only in the bits `flippedLanes`.
llvm::Value *DirectLoad::offsetOfLane(unsigned first, llvm::Value *lane,
                                      uint32_t flippedLanes) const {
  BufferAddress address = *vectors.bufferAddressAt(first);
  AccessAttr access = op.getAccess();
  AxisBits axis(tile::shapeOf(op.getPointer().getType()), access.getAxis());
  uint32_t alike = op.getMask() ? axis.index(access.getMaskRun() - 1) : axis.mask();
  // An author's offsets may jump between runs.
  if (isExplicit(op))
    alike &= axis.index(access.getContiguous() - 1);
  if (layout.lanes(flippedLanes) & ~(access.getAligned() > 1 ? alike : 0))
    return emitter.primitives.shuffle(bufferOffset(builder, address, vectors.maskAt(first)), lane);
  // A buffer's offsets are evenly spaced, so this is arithmetic that a loop need not repeat.
  BitMatrix along = transformed(layout.lanes, [&](uint32_t index) {
    return axis.coordinate(index) * vectors.elementBytes();
  });
  address.offset =
      builder.CreateAdd(address.offset, builder.CreateSub(emitter.apply(along, lane),
                                                          emitter.apply(along, emitter.laneId())));
  return bufferOffset(builder, address, vectors.maskAt(first));
}

void DirectLoad::startInLaneOrder() {
  uint32_t span = bytes * emitter.chip.warpSize;
  std::optional<BitMatrix> owners = transformed(offsets.after(layout.lanes), [&](uint32_t offset) {
                                      return offset / bytes;
                                    }).inverse();
  if (!owners)
    return emitter.fail(op, "internal error: the lanes of a direct load leave gaps");
  auto ownerOf = [&](uint32_t offset) { return (*owners)(offset % span / bytes); };
  BitMatrix warps = offsets.after(layout.warps), byWarp = transformed(warps, ownerOf);
  llvm::Value *owner = emitter.applyToThread(*owners, byWarp);
  uint32_t flipped = byWarp.reachedBits();
  for (auto [bit, lanes] : llvm::enumerate(owners->columns()))
    flipped |= lanes ^ 1U << bit;
  llvm::Value *warpStart = emitter.apply(
      transformed(warps, [&](uint32_t offset) { return offset & -span; }), emitter.uniformWarpId());
  uint32_t origin =
      memory.getPlacement() ? memory.getPlacement().getOrigin() * vectors.elementBytes() : 0;

  llvm::Value *size = builder.getInt32(bytes), *zero = builder.getInt32(0);
  for (unsigned first = 0; first < vectors.order().size(); first += vectors.width()) {
    uint32_t offset = offsets(vectors.order().indexAt(first)) ^ origin;
    uint32_t flippedLanes = flipped | ownerOf(offset);
    llvm::Value *lane = builder.CreateXor(owner, ownerOf(offset));
    llvm::Value *target = emitter.offsetBy(
        emitter.getScalar(op.getTarget()),
        withPadding(builder, builder.CreateXor(warpStart, offset & -span), memory));
    if (std::optional<BufferAddress> address = vectors.bufferAddressAt(first))
      builder.CreateIntrinsic(amdgcn_raw_ptr_buffer_load_lds,
                              {bufferResource(builder, emitter.chip, address->base), target, size,
                               offsetOfLane(first, lane, flippedLanes), zero, zero, zero});
    else
      builder.CreateIntrinsic(
          amdgcn_global_load_lds,
          {flippedLanes ? pointerOfLane(first, lane) : pointerAt(first), target, size, zero, zero});
  }
}

static GroupCounter::Step stepOf(Operation *op) {
  if (auto copy = dyn_cast<AsyncCopyOp>(op))
    return {.instructions = layoutOf(copy.getPointer().getType()).registerCount() /
                            vectorWidthOf(op, copy.getPointer(), copy.getMask())};
  if (auto wait = dyn_cast<AsyncWaitOp>(op))
    return {.pending = wait.getPending()};
  return {.endsGroup = isa<AsyncCommitOp>(op)};
}

void addDirectLoadLowerings(ThreadEmitter &emitter, func::FuncOp kernel) {
  auto counter = std::make_shared<GroupCounter>(kernel, stepOf);
  emitter.on<AsyncCopyOp>([counter](ThreadEmitter &self, AsyncCopyOp op) {
    DirectLoad load(self, op);
    self.chip.loadsInLaneOrder ? load.startInLaneOrder() : load.startByLane();
    counter->count(self, op);
  });
  emitter.on<AsyncCommitOp>(
      [counter](ThreadEmitter &self, AsyncCommitOp op) { counter->count(self, op); });
  // gfx950 counts these loads with all other global accesses, which only makes a wait longer.
  emitter.on<AsyncWaitOp>([counter](ThreadEmitter &self, AsyncWaitOp op) {
    counter->wait(self, op, [&](unsigned left) {
      if (self.chip.loadsInLaneOrder)
        waitForCounters(self.builder, {.global = left});
      else
        self.builder.CreateIntrinsic(amdgcn_s_wait_asynccnt, {self.builder.getInt16(left)});
    });
  });
}

void separateDirectLoads(llvm::Function &function) {
  SmallVector<llvm::Instruction *> loads, others;
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    auto *call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    ID id = call ? call->getIntrinsicID() : not_intrinsic;
    if (id == amdgcn_raw_ptr_buffer_load_lds || id == amdgcn_global_load_lds)
      loads.push_back(call);
    else if (id == amdgcn_ds_read_tr16_b64 ||
             (isa<llvm::LoadInst, llvm::StoreInst>(instruction) &&
              llvm::getLoadStoreAddressSpace(&instruction) == kSharedAddressSpace))
      others.push_back(&instruction);
  }
  if (loads.empty())
    return;
  llvm::MDBuilder metadata(function.getContext());
  llvm::MDNode *domain = metadata.createAliasScopeDomain("LDS");
  auto scope = [&](StringRef name) {
    return llvm::MDNode::get(function.getContext(), metadata.createAliasScope(name, domain));
  };
  for (llvm::Instruction *load : loads)
    load->setMetadata(llvm::LLVMContext::MD_alias_scope, scope("direct loads"));
  for (llvm::Instruction *other : others) {
    other->setMetadata(llvm::LLVMContext::MD_alias_scope, scope("other accesses"));
    other->setMetadata(llvm::LLVMContext::MD_noalias, scope("direct loads"));
  }
}

} // namespace tritonc::amd

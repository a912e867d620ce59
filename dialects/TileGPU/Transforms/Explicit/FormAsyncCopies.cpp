// An author's asynchronous copy starts as a load and a store, so that the variants and the index
// analysis see an ordinary access. A variant that knows too little about its addresses keeps the
// two, which only lands the data sooner than it was promised.
//
//   %v = tile.load %p if %m                     ->     tilegpu.async_copy %buffer, %p, %m
//   tilegpu.local_store %v, %buffer {may_land_late}

#include "TileGPU/Analysis/Accesses.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Transforms/Access/DirectLoads.h"
#include "TileGPU/Transforms/KernelPass.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// How many neighbours along `axis` lie side by side in shared memory.
static unsigned runIn(MemDescType memory, AxisBits axis) {
  BitMatrix offsets = memory.getOffsets();
  unsigned run = 1;
  while (offsets(axis.index(run)) == run &&
         llvm::count_if(offsets.columns(), [&](uint32_t offset) { return offset & run; }) == 1)
    run *= 2;
  return run;
}

/// Gives the reason if it cannot.
static const char *formCopy(LocalStoreOp store, const Chip &chip) {
  auto load = store.getValue().getDefiningOp<tile::LoadOp>();
  if (!load || !load->hasOneUse() || load->getBlock() != store->getBlock() ||
      (load.getOther() && !tile::isZero(load.getOther())) || isSynchronizing(load))
    return "its load is no plain one";
  MemDescType target = store.getTarget().getType();
  if (PlacementAttr placement = target.getPlacement();
      placement && !chip.hasDirectLoads && (placement.getOrigin() || placement.getPadding()))
    return "its target is padded, or a slice within a swizzle";
  AccessAttr access = accessOf(load);
  AxisBits axis(target.getTile().getShape(), access.getAxis());
  unsigned bytes = target.getElementBytes();
  unsigned width =
      std::min({access.getAligned(), load.getMask() ? access.getMaskRun() : ~0U, 16 / bytes,
                layoutOf(load.getType()).runLength(axis), runIn(target, axis)});
  if (width * bytes < 4)
    return "a thread has no aligned runs of 4 bytes on both sides";
  if (chip.hasDirectLoads)
    width = directLoadWidth(layoutOf(load.getType()), target, width, chip);
  if (!width)
    return "its lanes do not fill the target in order, or padding cuts their vectors";
  OpBuilder builder(store);
  auto copy = AsyncCopyOp::create(
      builder, store.getLoc(), store.getTarget(), load.getPointer(), load.getMask(),
      AccessAttr::get(builder.getContext(), access.getAxis(), access.getContiguous(), width,
                      access.getMaskRun(),
                      /*ragged=*/false, /*rotated=*/0));
  if (Attribute mark = load->getAttr(kBufferAddressingAttr))
    copy->setAttr(kBufferAddressingAttr, mark);
  store.erase();
  load.erase();
  return nullptr;
}

static void formAsyncCopies(Kernel &kernel) {
  for (LocalStoreOp store : collect<LocalStoreOp>(kernel.function)) {
    if (!store->removeAttr(kMayLandLateAttr))
      continue;
    if (const char *obstacle = kernel.chip.hasAsyncCopy || kernel.chip.hasDirectLoads
                                   ? formCopy(store, kernel.chip)
                                   : "the chip has no other way")
      kernel.remark(store, Twine("this copy goes through registers: ") + obstacle);
  }
}

#define GEN_PASS_DEF_FORMASYNCCOPIES
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct FormAsyncCopies : KernelPass<impl::FormAsyncCopiesBase<FormAsyncCopies>, formAsyncCopies> {};
} // namespace

} // namespace tritonc::tilegpu

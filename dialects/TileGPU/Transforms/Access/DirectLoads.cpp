#include "TileGPU/Transforms/Access/DirectLoads.h"

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"

using namespace mlir;

namespace tritonc::tilegpu {

constexpr unsigned kVectorBytes = 16, kWordBytes = 4;

static bool hasSize(unsigned bytes, const Chip &chip) {
  return bytes == kVectorBytes || bytes == kWordBytes || (bytes == 8 && !chip.loadsInLaneOrder);
}

unsigned directLoadWidth(tile::LoadOp load, const Chip &chip) {
  AccessAttr access = accessOf(load);
  unsigned width = std::min(access.getAligned(), load.getMask() ? access.getMaskRun() : ~0U);
  if (chip.loadsInLaneOrder)
    width = std::min<int64_t>(width, tile::elementCount(load.getType()) / chip.warpSize);
  while (width && !hasSize(width * tile::elementBits(load.getType()) / 8, chip))
    width /= 2;
  return width;
}

unsigned directLoadWidth(const Layout &layout, MemDescType target, unsigned most,
                         const Chip &chip) {
  // No vector may cross a multiple of `breaks`, and no warp in lane order one of `intervals`.
  uint32_t breaks = 0, intervals = 0;
  if (PlacementAttr placement = target.getPlacement()) {
    breaks = placement.getOrigin();
    DenseI32ArrayAttr pairs = placement.getPadding();
    for (int64_t first = 0; pairs && first < pairs.size(); first += 2) {
      intervals |= pairs[first];
      breaks |= pairs[first] | pairs[first + 1];
    }
  }
  BitMatrix lanes = target.getOffsets().after(layout.lanes);
  for (unsigned width = most; width; width /= 2) {
    uint32_t span = width * chip.warpSize;
    bool isInOrder =
        !lanes.ignoredBits() && lanes.reachedBits() == span - width && intervals % span == 0;
    if (hasSize(width * target.getElementBytes(), chip) && breaks % width == 0 &&
        (isInOrder || !chip.loadsInLaneOrder))
      return width;
  }
  return 0;
}

bool suitsDirectLoads(Operation *loop, const Chip &chip, const DenseSet<Operation *> &wide) {
  auto isLoadedHere = [&](Value source) {
    return source.getDefiningOp<tile::LoadOp>() && loop->isAncestor(source.getDefiningOp());
  };
  return llvm::all_of(collect<tile::DotOp>(loop), [&](tile::DotOp dot) {
    if (dot.isScaled() || !instructionFor(dot, chip))
      return false;
    return llvm::all_of(llvm::seq(2U), [&](unsigned side) {
      Value factor = dot->getOperand(side);
      if (llvm::any_of(pointwiseSources(factor),
                       [](Value source) { return isDot(source.getDefiningOp()); }) ||
          llvm::none_of(pointwiseSources(factor), isLoadedHere))
        return true;
      unsigned depthAxis = dot.getSummedAxis(side);
      if (auto transpose = factor.getDefiningOp<tile::TransposeOp>()) {
        factor = transpose.getSource();
        depthAxis = transpose.getOrder()[depthAxis];
      }
      return wide.contains(factor.getDefiningOp()) &&
             (accessOf(factor.getDefiningOp()).getAxis() == depthAxis ||
              (chip.hasColumnLoad && tile::elementBits(factor.getType()) == 16));
    });
  });
}

// A round of the banks is 16 chunks of 16 bytes, or two lines of 128 bytes. Lines 2, 4 and 8 flip
// these bits of a chunk's number. Then the lanes that are served together meet no conflict, whether
// they read a chunk of each of 16 lines, or transpose 4 or 8 lines.
MemDescType swizzledForDirectLoads(MemDescType buffer) {
  constexpr std::array<unsigned, 4> kFlipped = {0, 4, 2, 3};
  if (!buffer.getLayout().isSwizzled())
    return buffer;
  unsigned bytes = buffer.getElementBytes(), line = buffer.getPanelBytes();
  BitMatrix plain = buffer.getLayout().plainOffsets(buffer.getTile().getShape(), bytes);
  SmallVector<int32_t> offsets;
  for (uint32_t offset : plain.columns()) {
    unsigned lines = offset * bytes / line;
    unsigned flipped = lines && lines <= 8 ? kFlipped[llvm::Log2_32(lines)] : 0;
    offsets.push_back(offset ^ flipped * kVectorBytes % line / bytes);
  }
  MLIRContext *context = buffer.getContext();
  return MemDescType::get(context, buffer.getTile(), buffer.getInnerAxis(), line, buffer.getSlots(),
                          PlacementAttr::get(context, DenseI32ArrayAttr::get(context, offsets),
                                             /*origin=*/0, /*swizzleBytes=*/0,
                                             /*padding=*/nullptr));
}

Layout laneOrderLayout(MemDescType buffer, unsigned run, Threads threads) {
  Shape shape = buffer.getTile().getShape();
  // Past the end of the buffer this gives 0, so that further warps hold copies.
  BitMatrix indexAt = *buffer.getLayout().plainOffsets(shape, buffer.getElementBytes()).inverse();
  Layout layout{indexBitsOf(shape), {}, {}};
  for (unsigned thread = 1; thread < threads.warpSize * threads.warps; thread *= 2)
    (thread < threads.warpSize ? layout.lanes : layout.warps).append(indexAt(thread * run));
  return layout;
}

} // namespace tritonc::tilegpu

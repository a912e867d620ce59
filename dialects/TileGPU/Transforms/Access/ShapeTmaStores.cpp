// Each warp stores its own part of a tile, piece by piece, so that no barrier is needed.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/Access/TmaTiles.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The largest box at the tile's corner that one warp holds, within one panel and as many lines as
/// it has of a product's sums.
static SmallVector<int64_t> pieceOf(RankedTensorType type, unsigned innerAxis, const Chip &chip) {
  constexpr int64_t kPanelBytes = 128;
  int64_t pieceBytes = kPanelBytes * (chip.tensorMemoryColumns ? 32 : 16);
  Layout layout = layoutOf(type);
  int64_t bytes = tile::elementBits(type) / 8;
  auto sideWithout = [&](unsigned axis, uint32_t bits) {
    AxisBits along(type.getShape(), axis);
    return int64_t{1} << std::countr_zero(along.coordinate(bits) | 1U << along.count);
  };
  // A piece has all of a warp's lanes, so that each lane writes the same registers.
  auto leastSide = [&](unsigned axis) {
    AxisBits along(type.getShape(), axis);
    return int64_t{1} << std::bit_width(along.coordinate(layout.lanes.reachedBits()));
  };
  SmallVector<int64_t> sides(type.getRank(), 1);
  sides[innerAxis] =
      std::min(sideWithout(innerAxis, layout.warps.reachedBits()), kPanelBytes / bytes);
  int64_t room = pieceBytes / bytes / sides[innerAxis];
  for (unsigned axis = type.getRank(); axis-- > 0;)
    if (axis != innerAxis) {
      sides[axis] = std::min(sideWithout(axis, layout.warps.reachedBits()), room);
      room /= sides[axis];
    }
  for (unsigned axis = 0; axis < sides.size(); ++axis)
    if (sides[axis] < leastSide(axis))
      return {};
  if (sides[innerAxis] * bytes < kChunkBytes)
    return {};
  return sides;
}

/// A layout that always has a piece: lanes share one panel of whole chunks, and warps take the
/// rest.
static Layout layoutWithPieces(RankedTensorType type, unsigned innerAxis, Threads threads) {
  AxisBits inner(type.getShape(), innerAxis);
  unsigned chunkBits = llvm::Log2_32(kChunkBytes * 8 / tile::elementBits(type));
  SmallVector<uint32_t> bits;
  for (unsigned bit = chunkBits; bit < std::min(inner.count, chunkBits + 3); ++bit)
    bits.push_back(inner.index(1U << bit));
  Layout layout{indexBitsOf(type.getShape()), {}, {}};
  for (unsigned bit = 0; bit < layout.indexBits; ++bit)
    if (!(inner.mask() >> bit & 1))
      bits.push_back(1U << bit);
  bits.resize(llvm::Log2_32(threads.warpSize * threads.warps));
  for (auto [number, bit] : llvm::enumerate(bits))
    (number < llvm::Log2_32(threads.warpSize) ? layout.lanes : layout.warps).append(bit);
  return layout;
}

static void shapeTmaStores(Kernel &kernel) {
  for (TmaStoreOp store : collect<TmaStoreOp>(kernel.function)) {
    unsigned inner = store.getAxes().front();
    RankedTensorType type = store.getValue().getType();
    if (pieceOf(type, inner, kernel.chip).empty()) {
      type = withLayout(type, layoutWithPieces(type, inner, kernel.threadsOf(store)));
      OpBuilder builder(store);
      store.getValueMutable().assign(
          ConvertLayoutOp::create(builder, store.getLoc(), type, store.getValue()));
    }
    store.setPiece(bufferFor(
        RankedTensorType::get(pieceOf(type, inner, kernel.chip), type.getElementType()), inner));
  }
  reserveStaging(kernel.function, /*depth=*/1);
}

#define GEN_PASS_DEF_SHAPETMASTORES
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct ShapeTmaStores : KernelPass<impl::ShapeTmaStoresBase<ShapeTmaStores>, shapeTmaStores> {};
} // namespace

} // namespace tritonc::tilegpu

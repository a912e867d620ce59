#include "TileGPU/IR/Explicit.h"

using namespace mlir;

namespace tritonc::tilegpu {

bool isExplicit(Operation *op) {
  Operation *kernel = isa<func::FuncOp>(op) ? op : op->getParentOfType<func::FuncOp>();
  return kernel && kernel->hasAttr(kExplicitAttr);
}

std::optional<Layout> givenLayout(Operation *op, Shape shape, StringRef name) {
  auto given = op->getAttrOfType<DenseI32ArrayAttr>(name);
  if (!given)
    return std::nullopt;
  unsigned laneBits = llvm::Log2_32(chipOf(op)->warpSize);
  unsigned threadBits = laneBits + llvm::Log2_32(warpsOf(op));
  Layout layout{indexBitsOf(shape), {}, {}};
  for (auto [bit, column] : llvm::enumerate(given.asArrayRef()))
    (bit < laneBits     ? layout.lanes
     : bit < threadBits ? layout.warps
                        : layout.blocks)
        .append(column);
  bool fits = layout.lanes.size() == laneBits && 1U << layout.warps.size() == warpsOf(op) &&
              layout.isValid();
  // A product is one block's work, so each block does all of one that was not divided.
  fits &= !layout.blocks.size() ||
          (1U << layout.blocks.size() == launchOf(op).clusterBlocks && !isDot(op));
  return fits ? std::optional(layout) : std::nullopt;
}

arith::SelectOp resetOf(WarpGroupMmaOp product) {
  Value sums = product.getAccumulator();
  auto select = sums ? sums.getDefiningOp<arith::SelectOp>() : nullptr;
  bool resets = select && select.getCondition().getDefiningOp<tile::SplatOp>() &&
                tile::isZero(select.getFalseValue()) && isExplicit(product);
  return resets ? select : nullptr;
}

} // namespace tritonc::tilegpu

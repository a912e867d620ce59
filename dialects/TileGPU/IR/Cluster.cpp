#include "TileGPU/IR/Cluster.h"

#include "TileGPU/IR/Explicit.h"

namespace tritonc::tilegpu {

unsigned programBlocksOf(mlir::Operation *op) {
  return isExplicit(op) ? launchOf(op).clusterBlocks : 1;
}

unsigned tmemBlocksOf(mlir::Operation *op) {
  return op->getParentOfType<mlir::func::FuncOp>()->hasAttr(kPairsAttr) ? 2 : 1;
}

BitMatrix blocksOf(llvm::ArrayRef<int32_t> columns) {
  return BitMatrix(llvm::to_vector_of<uint32_t>(columns));
}

llvm::SmallVector<int64_t> partShape(Shape whole, const BitMatrix &blocks) {
  llvm::SmallVector<int64_t> part(whole);
  for (unsigned axis = 0; axis < whole.size(); ++axis)
    part[axis] >>= std::popcount(AxisBits(whole, axis).mask() & blocks.reachedBits());
  return part;
}

Layout partLayout(const Layout &whole, const BitMatrix &blocks) {
  uint32_t bits = blocks.reachedBits();
  return Layout{whole.indexBits, whole.lanes, whole.warps}.mapped(
      dropBits(whole.indexBits, bits), whole.indexBits - std::popcount(bits));
}

Layout wholeLayout(const Layout &part, const BitMatrix &blocks) {
  uint32_t bits = blocks.reachedBits();
  unsigned indexBits = part.indexBits + std::popcount(bits);
  BitMatrix spread;
  for (uint32_t bit = 1; bit >> indexBits == 0; bit *= 2)
    if (!(bit & bits))
      spread.append(bit);
  Layout whole = part.mapped(spread, indexBits);
  whole.blocks = bits ? blocks : BitMatrix();
  return whole;
}

} // namespace tritonc::tilegpu

#ifndef TRITONC_TILEGPU_IR_CLUSTER_H
#define TRITONC_TILEGPU_IR_CLUSTER_H

// A tile that a cluster holds together, and each block's part of it. A part lacks the index bits
// that the rank sets. Those are no register's, so both number a thread's registers alike.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// The blocks that run each program of the kernel that `op` is or lies in.
unsigned programBlocksOf(mlir::Operation *op);

/// On a kernel whose products in tensor memory are `paired`, which all else there must then be too.
inline constexpr llvm::StringLiteral kPairsAttr = "tilegpu.pairs";
/// The blocks that act together on tensor memory: 1 or 2.
unsigned tmemBlocksOf(mlir::Operation *op);

/// From a block's rank to the flat index, as the `blocks` of an op give it.
BitMatrix blocksOf(llvm::ArrayRef<int32_t> columns);
llvm::SmallVector<int64_t> partShape(Shape whole, const BitMatrix &blocks);
/// The layout of a part, if `blocks` divide a tile. Threads that they take an index bit from hold
/// copies.
Layout partLayout(const Layout &whole, const BitMatrix &blocks);
Layout wholeLayout(const Layout &part, const BitMatrix &blocks);

} // namespace tritonc::tilegpu

#endif

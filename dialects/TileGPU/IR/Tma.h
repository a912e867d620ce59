#ifndef TRITONC_TILEGPU_IR_TMA_H
#define TRITONC_TILEGPU_IR_TMA_H

// What the passes, the lowering and the tensor maps must agree on about the boxes that TMA moves.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// The sides of each copy that fills or drains `memory`.
llvm::SmallVector<int64_t> boxOf(MemDescType memory);
/// The sides of each copy of a load. One that two blocks may share has at least two parts where the
/// tile allows, so that each can fetch half.
llvm::SmallVector<int64_t> boxOf(TmaLoadOp load);

/// TMA gathers and scatters this many rows at a time.
inline constexpr int64_t kGatheredRows = 4;
/// The sides of each copy of a read or a scatter.
llvm::SmallVector<int64_t> boxOf(TmaReadOp read);
llvm::SmallVector<int64_t> boxOf(TmaScatterOp scatter);
/// The box of the map that an op copies with, innermost dimension first. Empty for any other op.
llvm::SmallVector<int64_t> mapBoxOf(mlir::Operation *op);

/// The index bits that tell a tile's boxes apart.
uint32_t bitsOutside(Shape shape, Shape box);

/// How many pieces each warp stores.
unsigned pieceCount(TmaStoreOp store);
/// The staging memory of one piece.
unsigned pieceBytes(TmaStoreOp store);

} // namespace tritonc::tilegpu

#endif

#ifndef TRITONC_TILEGPU_IR_RINGS_H
#define TRITONC_TILEGPU_IR_RINGS_H

// What the passes and the lowerings must agree on about rings and boxes.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// On a ring across roles: where its barriers start. Each slot has one for full and one for empty.
inline constexpr llvm::StringLiteral kBarriersAttr = "tilegpu.barriers";
inline constexpr unsigned kBarrierBytes = 8;

/// Where the members lie in one slot.
struct SlotLayout {
  explicit SlotLayout(RingType ring);

  llvm::SmallVector<unsigned> offsets;
  unsigned bytes = 0;
  unsigned alignment = 1;
};

/// How a ring's slots are filled.
struct RingTraffic {
  explicit RingTraffic(RingOp ring);

  /// What the copy engine brings to each slot.
  unsigned boxBytes = 0;
  /// Whether threads copy some member themselves.
  bool hasThreadCopies = false;
  /// Whether the blocks of a cluster share copies, and so free a slot together.
  bool spansCluster = false;
};

/// The `share` or `ring` whose memory a buffer lies in.
mlir::Operation *storageOf(mlir::Value buffer);

/// The sides of each copy of a `put_box`. A copy that two blocks may share has at least two parts
/// where the tile allows, so that each can fetch half.
llvm::SmallVector<int64_t> boxOf(PutBoxOp put);

/// The index bits that tell a tile's boxes apart.
uint32_t bitsOutside(Shape shape, Shape box);

/// How many pieces each warp stores.
unsigned pieceCount(StoreBoxOp store);
/// On a `store_box` that stores a single piece: which. A warp's pieces must go out in order.
inline constexpr llvm::StringLiteral kOnlyPieceAttr = "tilegpu.only_piece";
/// The staging memory of one warp.
unsigned stagingBytes(StoreBoxOp store);
/// On a `store_box`: the distance between the warps' staging memories, which all stores share.
inline constexpr llvm::StringLiteral kStagingStrideAttr = "tilegpu.staging_stride";

} // namespace tritonc::tilegpu

#endif

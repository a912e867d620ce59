#ifndef TRITONC_TILEGPU_IR_TENSORMEMORY_H
#define TRITONC_TILEGPU_IR_TENSORMEMORY_H

// How tiles lie in tensor memory, and which layouts threads can move them in.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

inline constexpr unsigned kTmemLaneShift = 16;

/// Where a product's instruction wants its sums or its left operand. With 128 rows or more, a row
/// is a lane. With 64, each warp's quarter of the lanes has 16 of them.
TmemType tmemForMatrix(mlir::RankedTensorType tile, bool transposed);

/// Where it wants the block scales of 128 rows or more, 4 or more to a row. Of a smaller `tile`,
/// the positions that are missing are gaps.
TmemType tmemForScales(mlir::RankedTensorType tile);

/// Whether `op` starts a product in tensor memory.
inline bool isTmemProduct(mlir::Operation *op) { return mlir::isa<TmemMmaOp, TmemScaledMmaOp>(op); }

/// What one instruction moves for a warp, by PTX's names: lanes by bits.
enum class TmemShape : uint8_t { S32x32, S16x32Twice, S16x64, S16x128, S16x256 };

/// How threads move a tile. Besides its lanes' positions, everything counts flat indices.
struct TmemAccess {
  TmemShape shape = TmemShape::S32x32;
  /// The most often that an instruction can repeat its shape along the columns.
  unsigned repeats = 1;
  /// From the number of one of its words to the index of that word's first element.
  BitMatrix words;
  /// From the number of an element within a word. An entry of 0 is a gap.
  BitMatrix elements;
  /// From the number of an instruction.
  BitMatrix instructions;
};

/// Nothing if no instruction gives each thread what `layout` has it hold.
std::optional<TmemAccess> planTmemAccess(TmemType type, const Layout &layout,
                                         unsigned mostWords = 128);
/// The layout that gives a thread as much of one lane as it can. It needs four warps or more.
Layout layoutByLanes(TmemType type, unsigned warps);

/// The tensor memory that a load or a store moves a tile through; null for any other op.
mlir::TypedValue<TmemType> tmemOf(mlir::Operation *op);
/// The tile that a value is, or that its memory holds.
mlir::RankedTensorType tileIn(mlir::Value value);

} // namespace tritonc::tilegpu

#endif

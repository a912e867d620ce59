#ifndef TRITONC_TILEGPU_TRANSFORMS_ACCESS_TMATILES_H
#define TRITONC_TILEGPU_TRANSFORMS_ACCESS_TMATILES_H

#include "Tile/Analysis/BoxAccess.h"
#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

/// TMA moves lines in units of this many bytes.
inline constexpr unsigned kChunkBytes = 16;

/// A load or store as a box that TMA can move, with its dimensions in the order of a buffer's. The
/// error is a reason for the report. With `lines`, it is their box.
llvm::Expected<tile::BoxAccess> findTmaTile(const Kernel &kernel, mlir::Operation *access,
                                            const tile::IndexAnalysis &indices,
                                            const tile::IndexedLines *lines = nullptr);

/// The operands that all TMA ops have.
struct TmaOperands {
  mlir::Value map;
  llvm::SmallVector<mlir::Value> starts;
  /// Null if the access is always a box.
  mlir::Value isBox;
  llvm::SmallVector<int32_t> axes;
};

/// Adds the box's tensor map and guard to the kernel, and builds its starts before `access`.
TmaOperands adoptTmaTile(Kernel &kernel, mlir::Operation *access, const tile::BoxAccess &box);

} // namespace tritonc::tilegpu

#endif

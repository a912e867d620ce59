#ifndef TRITONC_TILEGPU_TRANSFORMS_ACCESS_TMAROWS_H
#define TRITONC_TILEGPU_TRANSFORMS_ACCESS_TMAROWS_H

#include "TileGPU/Transforms/Access/TmaTiles.h"

namespace tritonc::tilegpu {

/// An access whose lines TMA can gather or scatter.
struct TmaRows {
  tile::IndexedLines lines;
  tile::BoxAccess box;
};

/// Nothing if it is none, or if the kernel's choices leave it to threads.
std::optional<TmaRows> findTmaRows(const Kernel &kernel, mlir::Operation *access,
                                   const tile::IndexAnalysis &indices);

/// The pointers for the load's fetch, as a `tma_rows`.
mlir::Value gatherRows(Kernel &kernel, tile::LoadOp load, const TmaRows &rows);
void scatterRows(Kernel &kernel, tile::StoreOp store, const TmaRows &rows);

/// A buffer of a matrix, as one whose lines are its rows.
mlir::Value viewAsRows(mlir::ImplicitLocOpBuilder &builder, mlir::Value buffer);

} // namespace tritonc::tilegpu

#endif

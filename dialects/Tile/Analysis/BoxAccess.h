#ifndef TRITONC_TILE_ANALYSIS_BOXACCESS_H
#define TRITONC_TILE_ANALYSIS_BOXACCESS_H

#include "Plan/HostExpr.h"
#include "Tile/Analysis/IndexAnalysis.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace tritonc::tile {

/// One dimension of the array that a box is cut from.
struct BoxDim {
  /// The tile's axis that runs along it, or -1 if the box has size 1 here.
  int axis = -1;
  HostExpr extent;
  /// The element's size for the innermost dimension.
  HostExpr strideBytes;
  /// Builds the box's first coordinate, an i32, from scalars that dominate the access.
  std::function<mlir::Value(mlir::OpBuilder &, mlir::Location)> buildStart;
};

/// A load or store seen as a box in a strided array that the host can describe. Where `guard`
/// holds, the mask is set for exactly the elements whose coordinates lie in [0, extent), and those
/// have the address base + sum(coordinate * strideBytes). A load may differ from that in elements
/// that the kernel never observes. Along a dimension with no mask, the extent may exceed the array.
struct BoxAccess {
  HostExpr base;
  /// Innermost first, at most 5. An axis of size 1 may have none.
  llvm::SmallVector<BoxDim, 5> dims;
  /// Also ensures what TMA needs: the base, the outer strides and the innermost start are
  /// multiples of 16 bytes; strides are in (0, 2^40) and extents in [1, 2^31); and for a store, the
  /// innermost extent is a multiple of 16 bytes.
  HostExpr guard = 1;
  /// If set, builds an i1 that is false for the rare tiles that are no box, since an index wraps.
  std::function<mlir::Value(mlir::OpBuilder &, mlir::Location)> buildIsBox = {};

  /// Each dimension's start, built at the builder's insertion point.
  llvm::SmallVector<mlir::Value> materializeStarts(mlir::OpBuilder &builder,
                                                   mlir::Location location) const;
};

/// Describes `access`, which goes through `pointer` under `mask` (which may be null), as a box. The
/// error is a short reason for a report. The kernel should be simplified, so that no loop carries
/// a pointer. A load's `other` and the limits on a box's sides are the caller's concern.
llvm::Expected<BoxAccess> matchBox(mlir::Value pointer, mlir::Value mask, mlir::Operation *access,
                                   const IndexAnalysis &indices);

/// The same for an access whose place and bounds only the running program knows. The array is then
/// all of memory, and what no guard can rule out is left to `buildIsBox`.
llvm::Expected<BoxAccess> matchFloatingBox(mlir::Value pointer, mlir::Value mask,
                                           mlir::Operation *access, const IndexAnalysis &indices);

/// The lines of a matrix, each of which lies where an index says.
struct IndexedLines {
  /// The axis that counts the lines.
  unsigned axis = 0;
  /// With one integer for each line. Nothing else in the address varies from line to line.
  mlir::Value index;
  /// The parts of the mask that vary from line to line. They are constant within each.
  llvm::SmallVector<mlir::Value> masks = {};
};

/// A box of two dimensions, whose second coordinate is each line's index. It is right for the lines
/// whose `masks` are set and whose index lies within the extent.
llvm::Expected<BoxAccess> matchLines(mlir::Value pointer, mlir::Value mask, mlir::Operation *access,
                                     const IndexAnalysis &indices, const IndexedLines &lines);

} // namespace tritonc::tile

#endif

#ifndef TRITONC_TILEGPU_ANALYSIS_FOOTPRINTS_H
#define TRITONC_TILEGPU_ANALYSIS_FOOTPRINTS_H

// Whether global accesses touch the same bytes. Pointer arguments promise nothing about that, so
// most answers are guards.

#include "Plan/HostExpr.h"
#include "Tile/Analysis/IndexAnalysis.h"
#include "TileGPU/Analysis/Accesses.h"
#include "TileGPU/Analysis/Dataflow.h"

namespace tritonc::tilegpu {

inline HostExpr programCount() {
  return HostExpr::gridSize(0) * HostExpr::gridSize(1) * HostExpr::gridSize(2);
}

/// The size of the tile that a load gives.
int64_t bytesOf(tile::LoadOp load);
/// Whether a load's addresses depend on the program's ids. What all programs read stays in the
/// cache.
bool differsBetweenPrograms(tile::LoadOp load);

/// Whether `a` in each iteration of `one` equals `b` in the same iteration of `other`. Two null
/// values are alike.
bool areAlike(mlir::Value a, mlir::scf::ForOp one, mlir::Value b, mlir::scf::ForOp other);

class Footprints {
public:
  explicit Footprints(const tile::IndexAnalysis &indices) : indices(indices) {}

  /// A guard under which no program touches a byte with `access` that any touches with `others`.
  std::optional<HostExpr> guardDisjoint(mlir::Operation *access,
                                        llvm::ArrayRef<mlir::Operation *> others);
  /// A guard under which two tiles differ in the address of each element, as interleaved views do.
  std::optional<HostExpr> guardShifted(mlir::Operation *a, mlir::Operation *b) const;
  /// A guard under which `write` only touches the tile that `load` has read in the same iteration,
  /// and no later iteration reads any of that.
  std::optional<HostExpr> guardUpdatesInPlace(tile::LoadOp load, mlir::Operation *write) const;

private:
  /// The addresses from `first` up to `end` hold all that a launch touches, where `guard` holds.
  struct Span {
    HostExpr first, end, guard;
  };
  /// With `skipsWrapped`, of the elements whose indices neither wrap nor are clamped.
  std::optional<Span> findSpan(mlir::Operation *access, bool skipsWrapped) const;
  /// For a box: of the elements that the kernel observes, or else of their whole array.
  std::optional<Span> findArray(mlir::Operation *access) const;
  std::optional<Span> spanOf(mlir::Operation *access);

  const tile::IndexAnalysis &indices;
  llvm::DenseMap<mlir::Operation *, std::optional<Span>> spans;
};

} // namespace tritonc::tilegpu

#endif

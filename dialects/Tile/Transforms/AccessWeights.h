#ifndef TRITONC_TILE_TRANSFORMS_ACCESSWEIGHTS_H
#define TRITONC_TILE_TRANSFORMS_ACCESSWEIGHTS_H

#include "Tile/Analysis/Access.h"
#include "Tile/Analysis/IndexAnalysis.h"

#include "llvm/ADT/SetVector.h"

namespace tritonc::tile {

/// How much of a kernel's time an access is likely to take.
enum class Weight : uint8_t {
  /// Too small to be worth a condition that may well fail.
  Minor,
  Major,
  /// A factor of a product, or a large access in the deepest loop that has one.
  Core,
};

struct WeighedAccess : Access {
  Weight weight = Weight::Minor;
  /// Whether it loads the bulk of a left factor, and of a right one.
  std::array<bool, 2> isFactor = {};

  bool loadsFactor() const { return isFactor[0] || isFactor[1]; }
};

llvm::SmallVector<WeighedAccess> weighAccesses(mlir::func::FuncOp kernel,
                                               const IndexAnalysis &indices);

/// The values that `root` is computed from, through the ops that `follows` accepts.
llvm::SetVector<mlir::Value> backwardSlice(mlir::Value root,
                                           llvm::function_ref<bool(mlir::Operation *)> follows);

/// The loads that a factor is computed from, and the products, without looking through those.
llvm::SmallVector<mlir::Operation *> sourcesOfFactor(mlir::Value factor);

} // namespace tritonc::tile

#endif

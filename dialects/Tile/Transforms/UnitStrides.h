#ifndef TRITONC_TILE_TRANSFORMS_UNITSTRIDES_H
#define TRITONC_TILE_TRANSFORMS_UNITSTRIDES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <set>

namespace tritonc::tile {

class IndexAnalysis;

/// Integer arguments that callers are likely to pass as 1.
struct StrideGuess {
  /// Nothing if the guess is too unlikely for a variant of the whole kernel.
  std::optional<std::set<unsigned>> ofAll;
  std::set<unsigned> ofCore;

  bool operator==(const StrideGuess &) const = default;
};

/// Likeliest first. There is at least one, which may be empty. The kernel must be simplified.
std::vector<StrideGuess> guessUnitStrides(mlir::func::FuncOp kernel);

/// For a tile of pointers with no runs: the axis along which they are likely to be closest.
std::optional<unsigned> guessClosestAxis(mlir::Value pointer, const IndexAnalysis &indices);

} // namespace tritonc::tile

#endif

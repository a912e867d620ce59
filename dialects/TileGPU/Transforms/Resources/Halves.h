#ifndef TRITONC_TILEGPU_TRANSFORMS_RESOURCES_HALVES_H
#define TRITONC_TILEGPU_TRANSFORMS_RESOURCES_HALVES_H

#include "Tile/IR/TileDialect.h"

namespace tritonc::tilegpu {

/// Cuts tiles that have no layout yet. Each half is made where its tile is, and only once.
class Halves {
public:
  using Pair = std::array<mlir::Value, 2>;

  /// The lower and the upper half along an axis.
  Pair of(mlir::Value tile, unsigned axis);

private:
  std::optional<Pair> recompute(mlir::Operation *op, unsigned axis);

  llvm::DenseMap<std::pair<mlir::Value, unsigned>, Pair> known;
};

/// The type of a tile's halves.
mlir::RankedTensorType halved(mlir::Type tile, unsigned axis);
/// The axis that cuts an op's operands as `axis` cuts its result, if there is one.
std::optional<unsigned> operandAxis(mlir::Operation *op, unsigned axis);
/// Gives a copy of an op the attributes of one half, which starts at `start`.
void adjustAttributes(mlir::Operation *copy, int64_t start, int64_t side);
/// Puts two halves together again.
mlir::Value concatenate(mlir::OpBuilder &builder, Halves::Pair halves, unsigned axis);

} // namespace tritonc::tilegpu

#endif

#ifndef TRITONC_CPU_STORAGEPLAN_H
#define TRITONC_CPU_STORAGEPLAN_H

#include "Tile/IR/TileDialect.h"

namespace tritonc::cpu {

/// Decides which tiles get a buffer. The others are fused: each loop that reads one computes the
/// elements that it needs. In a softmax,
///
///     x = tl.load(...)              a buffer, as for every load, dot, reduction and scan
///     d = x - tl.max(x)             fused, being cheap
///     e = tl.exp(d)                 a buffer, being costly and read twice
///     tl.store(..., e / tl.sum(e))  the division, the pointers and the mask are fused
class StoragePlan {
public:
  explicit StoragePlan(mlir::func::FuncOp kernel);

  bool isFused(mlir::Value value) const { return costs.contains(value); }
  /// Whether the value is a load that a store carries out, as in a sum of vectors. It then needs
  /// its buffer only at the edge of its mask, or if the store overwrites it.
  bool isDeferred(mlir::Value value) const { return deferred.contains(value); }
  llvm::SmallVector<tile::LoadOp> loadsDeferredTo(tile::StoreOp store) const;
  /// Roughly the instructions that it takes to read one vector of a tile.
  unsigned costOf(mlir::Value value) const { return costs.lookup_or(value, 1); }
  /// The op of the value's own block after which nothing reads it, even through a fused tile.
  mlir::Operation *lastUse(mlir::Value value) const { return lastUses.lookup(value); }

private:
  void decide(mlir::Operation *op);
  bool onlyFeeds(mlir::Value value, tile::StoreOp store) const;
  void deferLoads(tile::StoreOp store);
  void findLastUse(mlir::Value value);

  llvm::DenseMap<mlir::Value, unsigned> costs;
  llvm::MapVector<mlir::Value, tile::StoreOp> deferred;
  llvm::DenseMap<mlir::Value, mlir::Operation *> lastUses;
};

/// Whether a reshape only adds and drops axes of size 1.
bool keepsAxes(tile::ReshapeOp op);

} // namespace tritonc::cpu

#endif

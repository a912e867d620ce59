#ifndef TRITONC_TILE_ANALYSIS_ACCESS_H
#define TRITONC_TILE_ANALYSIS_ACCESS_H

#include "Tile/IR/TileDialect.h"

#include "llvm/ADT/TypeSwitch.h"

namespace tritonc::tile {

/// A load, a store or an atomic.
struct Access {
  mlir::Operation *op = nullptr;
  mlir::Value pointer;
  /// Null if there is none.
  mlir::Value mask;
};

/// The accesses under `root`, in order.
inline llvm::SmallVector<Access> collectAccesses(mlir::Operation *root) {
  llvm::SmallVector<Access> accesses;
  root->walk([&](mlir::Operation *any) {
    llvm::TypeSwitch<mlir::Operation *>(any)
        .Case<LoadOp, StoreOp, AtomicRMWOp, AtomicLoadOp>(
            [&](auto op) { accesses.push_back({op, op.getPointer(), op.getMask()}); })
        .Case([&](AtomicCASOp op) { accesses.push_back({op, op.getPointer(), {}}); });
  });
  return accesses;
}

} // namespace tritonc::tile

#endif

#ifndef TRITONC_TILE_IR_ATOMICS_H
#define TRITONC_TILE_IR_ATOMICS_H

#include "Tile/IR/TileDialect.h"

#include "llvm/ADT/TypeSwitch.h"

namespace tritonc::tile {

/// On an atomic update: the source gave no `sem`, so an acquire that nothing can observe may go.
inline constexpr llvm::StringLiteral kImpliedOrderingAttr = "tile.implied_ordering";

/// `Relaxed` for an op that is no atomic.
inline Ordering orderingOf(mlir::Operation *op) {
  return llvm::TypeSwitch<mlir::Operation *, Ordering>(op)
      .Case<AtomicRMWOp, AtomicCASOp, AtomicLoadOp>(
          [](auto atomic) { return atomic.getOrdering(); })
      .Default(Ordering::Relaxed);
}

/// Whether the program's later accesses must stay after `op`.
inline bool acquires(mlir::Operation *op) {
  return llvm::is_contained({Ordering::Acquire, Ordering::AcqRel}, orderingOf(op));
}

/// Whether the program's earlier accesses must be complete before `op`.
inline bool releases(mlir::Operation *op) {
  return llvm::is_contained({Ordering::Release, Ordering::AcqRel}, orderingOf(op));
}

/// Whether `op` is a load that asks for what other programs have written since its last run.
inline bool isFreshLoad(mlir::Operation *op) {
  auto load = mlir::dyn_cast<LoadOp>(op);
  return load && (load.getIsVolatile() || load.getCache() == Cache::CV);
}

} // namespace tritonc::tile

#endif

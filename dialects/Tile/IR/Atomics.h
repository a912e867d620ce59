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

} // namespace tritonc::tile

#endif

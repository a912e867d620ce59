#ifndef TRITONC_CPU_STORAGEPLAN_H
#define TRITONC_CPU_STORAGEPLAN_H

#include "Tile/Analysis/IndexAnalysis.h"
#include "Tile/IR/TileDialect.h"

namespace tritonc::cpu {

/// Decides which tiles get a buffer. The others are fused: each loop that reads one computes the
/// elements that it needs. In a softmax,
///
///     x = tl.load(...)              borrowed from its array, or else a buffer as for a dot or scan
///     d = x - tl.max(x)             fused, being cheap
///     e = tl.exp(d)                 a buffer, being costly and read twice
///     tl.store(..., e / tl.sum(e))  the division, the pointers and the mask are fused
class StoragePlan {
public:
  StoragePlan(mlir::func::FuncOp kernel, const tile::IndexAnalysis &indices, int64_t registerLine);

  /// Whether the kernel is short, and all its tiles are lines of at most `registerLine` elements.
  /// Loops and edges would cost more than the work, so each tile is one wide vector in a variable.
  bool isInRegisters() const { return inRegisters; }
  bool isFused(mlir::Value value) const { return costs.contains(value); }
  /// Whether the value is a load of one line that its readers take straight from the array.
  bool isBorrowed(mlir::Value value) const { return borrowed.contains(value); }
  /// The borrowed loads that are still to be read when a store starts.
  llvm::SmallVector<mlir::Value> borrowedAt(tile::StoreOp store) const {
    return openLoans.lookup(store);
  }
  /// Whether, from `store` on, each element goes to the same place in the stored tile and nowhere
  /// else.
  bool onlyFeeds(mlir::Value value, tile::StoreOp store) const;
  /// Roughly the instructions that it takes to read one vector of a tile.
  unsigned costOf(mlir::Value value) const { return costs.lookup_or(value, 1); }
  /// The op of the value's own block after which nothing reads it, even through a fused tile.
  mlir::Operation *lastUse(mlir::Value value) const { return lastUses.lookup(value); }

private:
  void decide(mlir::Operation *op);
  void tryToBorrow(tile::LoadOp load);
  void findLastUse(mlir::Value value);

  bool inRegisters;
  llvm::DenseMap<mlir::Value, unsigned> costs;
  llvm::DenseSet<mlir::Value> borrowed;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<mlir::Value>> openLoans;
  llvm::DenseMap<mlir::Value, mlir::Operation *> lastUses;
};

/// The axis that vectors run along: the last one longer than 1.
unsigned vectorAxis(mlir::Type type);
/// 1 for a scalar.
int64_t sideOf(mlir::Type type, unsigned axis);
/// Whether a tile has one line, or is a scalar.
bool isOneLine(mlir::Type type);
/// Whether a transposition turns lines of data into columns, which is best done square by square.
bool turnsLines(tile::TransposeOp op);
/// Whether a reshape only adds and drops axes of size 1.
bool keepsAxes(tile::ReshapeOp op);

} // namespace tritonc::cpu

#endif

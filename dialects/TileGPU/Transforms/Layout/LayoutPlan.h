#ifndef TRITONC_TILEGPU_TRANSFORMS_LAYOUT_LAYOUTPLAN_H
#define TRITONC_TILEGPU_TRANSFORMS_LAYOUT_LAYOUTPLAN_H

#include "TileGPU/Transforms/Mma/DotPlans.h"

#include <deque>

namespace tritonc::tilegpu {

/// The ops that touch tiles. A tile that is a pointwise function of scalars, ranges and buffers is
/// *free*: it has no layout of its own, and is computed anew in each layout that a user wants. That
/// covers addresses and masks.
struct TileOps {
  explicit TileOps(mlir::func::FuncOp function);

  llvm::DenseSet<mlir::Operation *> free;
  /// The others, in program order, with the terminators and loops.
  llvm::SmallVector<mlir::Operation *> fixed;
};

/// Where a plan departs from what each op would prefer by itself.
struct LayoutDecisions {
  llvm::DenseMap<mlir::Operation *, Layout> seeds;
  /// Broadcasts whose source is computed once and then handed round, not by every thread.
  llvm::DenseSet<mlir::Operation *> compactBroadcasts;
};

/// A layout for every tile that is not free. Making one changes nothing in the kernel.
class LayoutPlan {
public:
  LayoutPlan(Kernel &kernel, const TileOps &ops, const LayoutDecisions &decisions);

  /// Nothing if the op takes any layout.
  std::optional<Layout> wantedBy(mlir::OpOperand &operand) const;

  llvm::DenseMap<mlir::Value, Layout> layouts;
  llvm::DenseMap<mlir::Operation *, Layout> own;
  /// The ops, apart from dots, that a layout spread from.
  llvm::SmallVector<mlir::Operation *> seeds;
  /// The broadcasts that gave their source its layout.
  llvm::SmallVector<mlir::Operation *> copyingBroadcasts;

private:
  void seedDots();
  void seedRest();
  void spread();
  void spreadForward(mlir::Value value);
  void spreadBackward(mlir::OpOperand &operand);
  void offer(mlir::Operation *op, const Layout &layout);
  void assignOp(mlir::Operation *op, const Layout &wanted);
  void assignMerge(mlir::Value merge, const Layout &layout);
  bool isOpen(mlir::Operation *op) const { return !ops.free.contains(op) && !own.contains(op); }

  Kernel &kernel;
  const TileOps &ops;
  const LayoutDecisions &decisions;
  llvm::DenseMap<mlir::Operation *, DotLayouts> dots;
  std::deque<mlir::Value> forward;
  std::deque<mlir::OpOperand *> backward;
};

/// An estimate of the instructions that one warp runs under `plan`.
uint64_t costOf(const LayoutPlan &plan, const TileOps &ops);

inline bool isTile(mlir::Type type) { return llvm::isa<mlir::RankedTensorType>(type); }

} // namespace tritonc::tilegpu

#endif

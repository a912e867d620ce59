#ifndef TRITONC_TILEGPU_ANALYSIS_DATAFLOW_H
#define TRITONC_TILEGPU_ANALYSIS_DATAFLOW_H

// How values flow through structured control flow. A *merge* is a place where several values meet:
// a branch's result, or a value that a loop carries, seen from inside or after the loop.

#include "TileGPU/IR/TileGPUDialect.h"

#include "llvm/ADT/SetVector.h"

namespace tritonc::tilegpu {

bool isControlFlow(mlir::Operation *op);
bool isLoop(mlir::Operation *op);
/// The innermost loop around `op`, or null.
mlir::Operation *loopAround(mlir::Operation *op);

/// Whether `first` may run before `second`, within one run of `scope`.
bool mayPrecede(mlir::Operation *first, mlir::Operation *second, mlir::Operation *scope);

/// Whether a loop's iterations are different programs.
inline bool isOverPrograms(mlir::Operation *loop) {
  return mlir::isa<NextProgramOp>(loop->getRegion(0).front().front());
}

/// Whether all that a partition at the explicit level does for others happens on its elected
/// thread. No other thread runs it then.
bool runsOnOneThread(mlir::Region &partition);

/// On a loop: a proven bound on the number of its iterations. On a ring: on a program's fills.
inline constexpr llvm::StringLiteral kMostTripsAttr = "tilegpu.most_trips";
/// That bound, or `limit` if that is less or there is none.
inline unsigned tripsUpTo(mlir::Operation *loop, unsigned limit) {
  return std::min(numberOn(loop, kMostTripsAttr, limit), limit);
}

/// Builds `index < bound`, as `loop` compares its own.
mlir::Value buildIsBefore(mlir::OpBuilder &builder, mlir::Location location, mlir::scf::ForOp loop,
                          mlir::Value index, mlir::Value bound);

/// The one value that stands for the merge which `value` is a name of; null if it is none.
mlir::Value mergeOf(mlir::Value value);
/// The merge that an operand flows into; null if it is an ordinary use.
mlir::Value mergeFedBy(mlir::OpOperand &operand);
llvm::SmallVector<mlir::OpOperand *, 2> inputsOf(mlir::Value merge);
llvm::SmallVector<mlir::Value, 2> namesOf(mlir::Value merge);

/// Whether each element of the result is a function of one element of each operand.
bool isPointwise(mlir::Operation *op);
/// The tiles that `value` is computed from by pointwise ops alone.
llvm::SmallVector<mlir::Value> pointwiseSources(mlir::Value value);

template <typename Op>
llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> found;
  root->walk<mlir::WalkOrder::PreOrder>([&](Op op) { found.push_back(op); });
  return found;
}

template <typename... Ops>
bool contains(mlir::Operation *root) {
  return root
      ->walk([](mlir::Operation *op) {
        return mlir::isa<Ops...>(op) ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

template <typename... Ops>
bool contains(mlir::Region &region) {
  return llvm::any_of(region.getOps(), [](mlir::Operation &op) { return contains<Ops...>(&op); });
}

/// All that some values need, within an op: their definitions, the merges on the way, and whatever
/// decides how often those run.
class Slice {
public:
  explicit Slice(mlir::Operation *scope) : scope(scope) {}

  void add(mlir::Value value);
  void add(mlir::ValueRange values);
  void add(mlir::Operation *op);
  /// Adds every op with an effect other than reading.
  void addEffects();
  /// Adds all that is inside its loops and branches, so that those can be copied whole.
  void addNestedOps();

  bool contains(mlir::Operation *op) const { return members.contains(op); }
  bool containsMerge(mlir::Value merge) const { return merges.contains(merge); }
  llvm::ArrayRef<mlir::Operation *> ops() const { return members.getArrayRef(); }

  /// Erases the rest of `region`, unused merges included. The slice is spent afterwards.
  void eraseRest(mlir::Region &region);

private:
  void include(mlir::Operation *op);
  void drain();

  mlir::Operation *scope;
  llvm::SetVector<mlir::Operation *> members;
  llvm::DenseSet<mlir::Value> merges;
  llvm::SmallVector<mlir::Value> pending;
};

void eraseDeadCode(mlir::func::FuncOp function);
/// Puts each value's uses in the order that parsing gives them. Whatever follows the first of
/// several uses then does the same, however the IR came about.
void sortUses(mlir::func::FuncOp function);

} // namespace tritonc::tilegpu

#endif

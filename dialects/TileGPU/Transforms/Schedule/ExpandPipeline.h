#ifndef TRITONC_TILEGPU_TRANSFORMS_SCHEDULE_EXPANDPIPELINE_H
#define TRITONC_TILEGPU_TRANSFORMS_SCHEDULE_EXPANDPIPELINE_H

// Software pipelining: running some of a loop's ops in another iteration than the rest. A policy
// says which ops and where; this is the only code that computes another iteration's counter.
// Upstream's `scf::pipelineForLoop` is not used, because its bounds overflow near the type's limit.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// Ops that run early, each with its own copy of all that it needs from the loop.
struct EarlySchedule {
  /// How they are kept from running for iterations past the end.
  enum class End : uint8_t {
    /// They are loads or prefetches, and their masks are cleared.
    Mask,
    /// They are loads, and repeat the last iteration, which is safe for any address.
    Clamp,
    /// A branch skips them. Only then may they depend on values that the loop carries.
    Branch,
  };
  /// Ops of the loop, and the op before which their early copies go.
  struct Group {
    llvm::SmallVector<mlir::Operation *> ops;
    mlir::Operation *before;
  };

  llvm::SmallVector<Group> groups;
  End end = End::Mask;
  /// In iterations. Results wait in registers, so ops that have any go only one ahead.
  unsigned distance = 1;
  /// With `End::Branch`: an op right after the group, which runs once more for each iteration that
  /// is started before the loop.
  mlir::Operation *afterEach = nullptr;
};

/// Gives the loop that takes the place of `loop`. The first iterations' ops run before it, unless
/// they are prefetches.
mlir::scf::ForOp expand(mlir::scf::ForOp loop, const EarlySchedule &schedule);

/// Ops at the end of the loop's body that run in the next iteration. The first iteration and the
/// last one's late ops are peeled.
struct LateSchedule {
  llvm::SmallVector<mlir::Operation *> ops;
  /// The op of the next iteration that they follow.
  mlir::Operation *after;
  /// Which of the carried values they give. They have no other result that is used.
  unsigned carried;
};

void expand(mlir::scf::ForOp loop, const LateSchedule &schedule);

} // namespace tritonc::tilegpu

#endif

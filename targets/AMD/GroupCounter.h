#ifndef TRITONC_AMD_GROUPCOUNTER_H
#define TRITONC_AMD_GROUPCOUNTER_H

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::amd {

/// Turns a wait for groups of copies into one for the instructions of a hardware counter.
class GroupCounter {
public:
  /// What an op does to the counter.
  struct Step {
    /// The instructions that every wave issues for it.
    unsigned instructions = 0;
    bool endsGroup = false;
    /// For a wait: the groups that may run on.
    std::optional<unsigned> pending = {};
  };

  GroupCounter(mlir::func::FuncOp kernel, llvm::function_ref<Step(mlir::Operation *)> describe);

  /// Call this where `op` has been emitted.
  void count(tilegpu::ThreadEmitter &emitter, mlir::Operation *op);
  /// `emitWait` gets the number of instructions that may run on.
  void wait(tilegpu::ThreadEmitter &emitter, mlir::Operation *op,
            llvm::function_ref<void(unsigned)> emitWait);

private:
  void createVariables(tilegpu::ThreadEmitter &emitter);
  unsigned expectedAt(mlir::Operation *wait) const;

  /// In the order of the source.
  llvm::MapVector<mlir::Operation *, Step> steps;
  /// The instructions of the open group, and then of the last ones, newest first.
  llvm::SmallVector<llvm::AllocaInst *> sizes;
};

} // namespace tritonc::amd

#endif

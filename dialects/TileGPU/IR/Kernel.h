#ifndef TRITONC_TILEGPU_IR_KERNEL_H
#define TRITONC_TILEGPU_IR_KERNEL_H

#include "Plan/EntryPoint.h"
#include "TileGPU/IR/Choices.h"
#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// Reads and writes what a kernel's function says about its chip, choices, guards and launch. It
/// has no state of its own.
class Kernel {
public:
  /// `function` must name a known chip.
  explicit Kernel(mlir::func::FuncOp function);
  /// Gives a kernel in the tile dialect its chip, its choices and its warps.
  static Kernel configure(mlir::func::FuncOp function, const Chip &chip, const Choices &choices);

  mlir::func::FuncOp function;
  const Chip &chip;
  const Choices choices;

  /// Adds to the guard, on account of a choice.
  void require(llvm::StringRef choice, const HostExpr &guard);
  bool hasGuardFor(llvm::StringRef choice) const;

  /// Adds a hidden i32 parameter, or finds an equal one.
  mlir::Value addParameter(const HostExpr &value);
  mlir::Value addParameter(const TensorMap &map);
  bool isHidden(mlir::BlockArgument parameter) const;

  /// Gives a reason, for `--report`.
  void remark(const llvm::Twine &text) const;
  void remark(mlir::Operation *op, const llvm::Twine &text) const;

  /// The most shared memory that a block may use.
  unsigned sharedLimit() const { return choices.sharedLimit.value_or(chip.sharedBytes); }
  unsigned stagesOf(mlir::Operation *loop) const;
  /// The kernel's first, or null.
  WarpSpecializeOp warpSpecialization() const;
  /// The threads that run `op` together.
  Threads threadsOf(mlir::Operation *op) const { return {chip.warpSize, warpsOf(op)}; }
  OccupancyAttr occupancy() const;
};

/// How to launch a kernel at the placed level. The label is left empty.
EntryPoint extractEntryPoint(mlir::func::FuncOp kernel);

} // namespace tritonc::tilegpu

#endif

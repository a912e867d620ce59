#ifndef TRITONC_TILEGPU_TRANSFORMS_PLACEMARKS_H
#define TRITONC_TILEGPU_TRANSFORMS_PLACEMARKS_H

#include "Plan/Marks.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tritonc::tilegpu {

/// What is timed besides the source's scopes and events.
enum class Marking : uint8_t {
  /// Nothing if the source has any; else `Waits` in a kernel with products, and else `Lines`.
  Auto,
  /// Loops, products and waits.
  Waits,
  /// Those, each source line, and the wait for each load.
  Lines,
};

/// On a module that is to be profiled: its `Marking`.
inline constexpr llvm::StringLiteral kMarkingAttr = "profile.marking";
/// The stage of a compiled kernel that has an entry point's marks, after its symbol.
inline constexpr llvm::StringLiteral kMarksStage = ".marks";

/// Makes a finished kernel record its progress: see Lowering/Recorder.h. No op moves.
KernelMarks placeMarks(mlir::func::FuncOp kernel, Marking marking);

} // namespace tritonc::tilegpu

#endif

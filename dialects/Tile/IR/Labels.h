#ifndef TRITONC_TILE_IR_LABELS_H
#define TRITONC_TILE_IR_LABELS_H

// The scopes and events of `triton.profiler.language` are part of an op's location. So no pass can
// tell that they are there, a profiled kernel has the schedule of the shipped one, and a scope
// follows its ops to whichever partition or iteration they move.

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

namespace tritonc::tile {

struct Label {
  enum class Kind : uint8_t { EntersScope, ExitsScope, StartsEvent, EndsEvent };

  /// On an op, `EntersScope` says that it lies in the scope.
  Kind kind;
  llvm::StringRef name;
  /// Tells apart the times that the source's call was evaluated.
  unsigned number = 0;
  /// Of an event: it happens after the op, and not before it.
  bool isAfter = false;
  /// Of that call.
  llvm::StringRef file = {};
  unsigned line = 0;
};

/// For the front end: a placeholder at the insertion point.
void createMarker(mlir::OpBuilder &builder, mlir::Location location, Label::Kind kind,
                  llvm::StringRef name);
/// Turns the placeholders into labels. An event starts before the next op that takes time, and ends
/// after the previous one.
void moveMarkersToLabels(mlir::ModuleOp module);

/// Outermost scope first, then the events in order.
llvm::SmallVector<Label> labelsOf(mlir::Operation *op);

/// Whether an op has an effect, or computes a tile of floats, a product or a reduction.
bool takesTime(mlir::Operation *op);

} // namespace tritonc::tile

#endif

#ifndef TRITONC_TILEGPU_TRANSFORMS_SCHEDULE_FETCHGROUPS_H
#define TRITONC_TILEGPU_TRANSFORMS_SCHEDULE_FETCHGROUPS_H

#include "TileGPU/IR/TileGPUDialect.h"

#include "mlir/IR/IRMapping.h"

namespace tritonc::tilegpu {

bool isFetch(mlir::Operation *op);

/// Fetches of one block, in their order, that share the slots of a ring.
struct FetchGroup {
  llvm::SmallVector<mlir::Operation *> fetches;

  RingType ringType() const;
  /// Acquires a slot and starts the fetches, on the operands that `operands` maps theirs to.
  void emitPuts(mlir::OpBuilder &builder, mlir::Value ring, const mlir::IRMapping &operands) const;
  /// Gets a slot, and replaces the fetches by its members.
  void replaceByGet(mlir::OpBuilder &builder, mlir::Value ring);
};

} // namespace tritonc::tilegpu

#endif

#ifndef TRITONC_TILEGPU_LOWERING_SCRATCH_H
#define TRITONC_TILEGPU_LOWERING_SCRATCH_H

namespace mlir {
class Operation;
} // namespace mlir

namespace tritonc::tilegpu {

/// The shared memory that the lowering of `op` uses while it runs, to be aligned to 128 bytes; 0
/// for most ops. The op writes it first and reads it last, with barriers in between but not around.
unsigned scratchBytes(mlir::Operation *op);

} // namespace tritonc::tilegpu

#endif

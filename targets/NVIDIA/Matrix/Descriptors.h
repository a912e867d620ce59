#ifndef TRITONC_NVIDIA_MATRIX_DESCRIPTORS_H
#define TRITONC_NVIDIA_MATRIX_DESCRIPTORS_H

#include "NVIDIA/Matrix/Fragments.h"

namespace tritonc::nvidia {

inline constexpr unsigned kGroupWarpBits = 2;

/// A factor in shared memory.
class Descriptors {
public:
  /// `groups` gives the position at which each group of warps starts.
  Descriptors(tilegpu::ThreadEmitter &emitter, mlir::Value buffer, bool transposed, bool isLhs,
              llvm::ArrayRef<Position> groups = {});
  llvm::Value *at(Position corner) const;

  bool linesCrossDepth;

private:
  llvm::IRBuilder<> &builder;
  tilegpu::MemDescType type;
  MatrixAxes axes;
  BitMatrix offsets;
  llvm::Value *low;
  uint64_t high;
};

} // namespace tritonc::nvidia

#endif

#ifndef TRITONC_EMULATOR_BOUNDTENSORMAP_H
#define TRITONC_EMULATOR_BOUNDTENSORMAP_H

#include <cstdint>
#include <string>
#include <vector>

namespace tritonc::emulator {

/// A `TensorMap` with the values of one launch. The kernel's parameter is its address. Dimensions
/// run from the innermost out.
struct BoundTensorMap {
  /// How an im2col map's window moves along one dimension between the channels and the images.
  struct Traversal {
    /// It runs from `lower` to `upper` beyond the tensor's last index.
    int lower = 0;
    int upper = 0;
    unsigned step = 1;
  };

  bool isIm2col() const { return !traversals.empty(); }
  bool isPaddedFp4() const { return elementType == "e2m1"; }

  /// In shared memory.
  unsigned elementBytes = 0;
  /// As PTX spells it; empty for unsigned integers. Sixteen of `e2m1` take 8 bytes in global
  /// memory, and are padded to 16 in shared memory.
  std::string elementType;
  uint64_t base = 0;
  std::vector<int64_t> extents;
  /// For every dimension, the innermost too.
  std::vector<int64_t> strideBytes;
  /// For im2col, the channels and the pixels.
  std::vector<unsigned> box;
  unsigned swizzleBytes = 0;
  /// Else elements outside the extents read as zero.
  bool fillsWithNan = false;
  std::vector<Traversal> traversals;
};

} // namespace tritonc::emulator

#endif

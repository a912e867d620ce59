#ifndef TRITONC_PLAN_ENTRYPOINT_H
#define TRITONC_PLAN_ENTRYPOINT_H

#include "Plan/HostExpr.h"

#include <bit>
#include <variant>

namespace tritonc {

/// The kernel's run-time parameter number `index`, passed on as it is.
struct ForwardedArgument {
  unsigned index = 0;
};

/// An integer that the host works out, truncated to `bits` (32 or 64).
struct ComputedArgument {
  HostExpr value;
  unsigned bits = 32;
};

/// A description of a strided array for TMA, which the host encodes at each
/// launch and passes by value. Dimensions run from the innermost out; elements outside the extents
/// read as zero and are not written.
struct TensorMap {
  /// What the elements are, where TMA does more than move their bits. With `PaddedFp4`, extents and
  /// boxes count values of 4 bits, and each 16 of them take 16 bytes of shared memory, of which
  /// they fill the first 8. `elementBytes` is then 1.
  enum class Format : uint8_t { Unsigned, Signed, Float, BFloat, PaddedFp4 };

  unsigned elementBytes = 0;
  HostExpr base;
  std::vector<HostExpr> extents;
  /// For every dimension but the innermost, which is contiguous.
  std::vector<HostExpr> strideBytes;
  std::vector<unsigned> box;
  /// 32, 64 or 128; 0 for none.
  unsigned swizzleBytes = 0;
  Format format = Format::Unsigned;
  /// Elements outside the extents read as NaN.
  bool padsWithNaN = false;
  /// Only in im2col mode, where `box` has the channels and the pixels of one copy. The corners have
  /// an entry for each dimension but the first and the last, and the strides one for each.
  std::vector<HostExpr> lowerCorner = {}, upperCorner = {}, elementStrides = {};

  bool isIm2col() const { return !elementStrides.empty(); }
  /// The extents, the box, the strides, and what im2col adds, in a row.
  std::vector<HostExpr> listShape() const {
    std::vector<HostExpr> all = extents;
    all.insert(all.end(), box.begin(), box.end());
    for (const std::vector<HostExpr> *more :
         {&strideBytes, &lowerCorner, &upperCorner, &elementStrides})
      all.insert(all.end(), more->begin(), more->end());
    return all;
  }
  /// The driver's `CUtensorMapDataType`.
  int dataType() const {
    constexpr int types[][4] = {{0, 1, 2, 4}, {0, 1, 3, 5}, {0, 6, 7, 8}, {0, 9}, {14}};
    return types[static_cast<unsigned>(format)][std::countr_zero(elementBytes)];
  }
};

using DeviceParameter = std::variant<ForwardedArgument, ComputedArgument, TensorMap>;

/// One compiled variant of a kernel, and how to launch it. A launch takes the first entry point of
/// its kernel whose guard holds; the last one's guard is always true.
struct EntryPoint {
  std::string symbol;
  /// A few words on what sets this variant apart, for reports and `--variant`.
  std::string label;
  HostExpr guard = 1;
  std::vector<DeviceParameter> parameters;
  /// The physical grid, in blocks.
  std::array<HostExpr, 3> grid = {HostExpr::gridSize(0), HostExpr::gridSize(1),
                                  HostExpr::gridSize(2)};
  unsigned blockThreads = 0;
  /// Blocks per cluster, along x. The code declares it, so a plain launch is enough.
  unsigned clusterBlocks = 1;
  /// Dynamic shared memory per block.
  unsigned sharedBytes = 0;
};

} // namespace tritonc

#endif

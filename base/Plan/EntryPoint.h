#ifndef TRITONC_PLAN_ENTRYPOINT_H
#define TRITONC_PLAN_ENTRYPOINT_H

#include "Plan/HostExpr.h"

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
  unsigned elementBytes = 0;
  HostExpr base;
  std::vector<HostExpr> extents;
  /// For every dimension but the innermost, which is contiguous.
  std::vector<HostExpr> strideBytes;
  std::vector<unsigned> box;
  /// 32, 64 or 128; 0 for none.
  unsigned swizzleBytes = 0;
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

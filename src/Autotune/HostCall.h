#ifndef TRITONC_AUTOTUNE_HOSTCALL_H
#define TRITONC_AUTOTUNE_HOSTCALL_H

#include "Workbench.h"

#include "Autotune/HostRunner.h"

namespace tritonc::autotune {

/// A compiled call of a host function as plain data, which travels from a compiler's process to the
/// device's.
struct HostCall {
  struct Kernel {
    EntryPoint entry;
    std::string image;
    LaunchFlags flags;
    /// The arguments that it may write through, and what they point to.
    std::map<unsigned, DType> written;
  };
  struct Step {
    size_t kernel = 0;
    std::array<int64_t, 3> grid = {};
    /// Over the slots.
    std::vector<HostExpr> arguments;
    /// It belongs to the site that is being tuned.
    bool isTuned = false;
  };

  /// The addresses among them are stand-ins.
  HostValues slots;
  /// The size of each result and region, by the slot of its address.
  std::map<unsigned, size_t> memory;
  std::vector<Buffer> results;
  std::vector<Kernel> kernels;
  std::vector<Step> steps;

  /// `site` is empty if the whole call is to be timed.
  static Launchable pack(const PreparedCall &call, llvm::StringRef site);
  static HostCall unpack(const Launchable &launchable);
};

/// For the calls of a host function. Each number stands for a problem, which outlives the result.
WorkbenchOpener makeHostWorkbench(std::vector<const Problem *> problems);

} // namespace tritonc::autotune

#endif

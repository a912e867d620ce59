#ifndef TRITONC_AUTOTUNE_WORKBENCH_H
#define TRITONC_AUTOTUNE_WORKBENCH_H

#include "CompilePool.h"

namespace tritonc::autotune {

/// Runs candidates on a device, in the process of a `DeviceWorker`. Problems and candidates go by
/// their numbers.
class Workbench {
public:
  Workbench(const Workload &workload, Device &device)
      : workload(workload), device(device), stations(workload.problems.size()) {}

  /// Puts a problem's buffers on the device, at the cost of the others' if memory is short.
  llvm::Error prepare(size_t problem);
  /// Loads a candidate, runs it from restored inputs, and says which group of agreeing outputs it
  /// is in.
  llvm::Expected<size_t> check(size_t problem, size_t candidate, Launchable launchable);
  /// The seconds of one launch of a checked candidate, from restored inputs and a cold cache.
  llvm::Expected<double> time(size_t problem, size_t candidate);
  void unload(size_t problem, size_t candidate) { stations[problem].loaded.erase(candidate); }

private:
  /// The buffers that a launch may have changed, by slot.
  using Outputs = std::map<unsigned, std::string>;

  struct Loaded {
    Launchable launchable;
    std::unique_ptr<DeviceKernel> kernel;
  };
  /// What is kept for one problem.
  struct Station {
    /// For each buffer: the one that kernels get, and a copy that they never see.
    std::vector<uint64_t> working, pristine;
    std::map<size_t, Loaded> loaded;
    /// The first outputs of each group.
    std::vector<Outputs> groups;
    size_t groupCount = 0;
  };

  llvm::Error upload(size_t problem);
  void release(Station &station);
  llvm::Expected<HostValues> restore(size_t problem, const Launchable &launchable, bool inputsToo);
  llvm::Error fill(size_t problem, const Launchable &launchable, const HostValues &values,
                   bool onlyZeros);
  size_t findGroup(size_t problem, const Outputs &outputs);

  const Workload &workload;
  Device &device;
  std::vector<Station> stations;
  /// The address and the size of each pointer in the workspace, by slot.
  std::map<unsigned, std::pair<uint64_t, int64_t>> scratch;
  /// Those of the last check. They are kept so that their memory is mapped only once.
  Outputs latest;
  uint64_t flushAddress = 0;
};

} // namespace tritonc::autotune

#endif

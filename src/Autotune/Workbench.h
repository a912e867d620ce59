#ifndef TRITONC_AUTOTUNE_WORKBENCH_H
#define TRITONC_AUTOTUNE_WORKBENCH_H

#include "CompilePool.h"

namespace tritonc::autotune {

/// Runs candidates on a device, in the process of a `DeviceWorker`. Problems and candidates go by
/// their numbers.
class Workbench {
public:
  explicit Workbench(Device &device) : device(device) {}
  virtual ~Workbench() = default;

  /// Puts a problem's buffers on the device, at the cost of the others' if memory is short.
  llvm::Error prepare(size_t problem);
  /// Loads a candidate, runs it from restored inputs, and says which group of agreeing outputs it
  /// is in.
  virtual llvm::Expected<size_t> check(size_t problem, size_t candidate, Launchable launchable) = 0;
  /// The seconds of one launch of a checked candidate, from restored inputs and a cold cache.
  virtual llvm::Expected<double> time(size_t problem, size_t candidate) = 0;
  virtual void unload(size_t problem, size_t candidate) = 0;

protected:
  /// Outputs that agree with none of this many groups are kept no longer.
  static constexpr size_t maxGroups = 8;

  /// For each buffer of a problem: the one that kernels get, and a copy that they never see.
  struct Inputs {
    std::vector<uint64_t> working, pristine;
  };

  /// Several numbers may stand for one problem, and then share its memory.
  virtual const Problem &getProblem(size_t problem) const = 0;
  const Inputs &getInputs(size_t problem) const { return inputs.at(&getProblem(problem)); }
  /// The address of memory that candidates share for one slot. It starts as zeros.
  llvm::Expected<uint64_t> clearScratch(unsigned slot, int64_t bytes);
  llvm::Error flushCache();

  Device &device;
  /// The address and the size for each slot.
  std::map<unsigned, std::pair<uint64_t, int64_t>> scratch;

private:
  llvm::Error upload(const Problem &problem);

  std::map<const Problem *, Inputs> inputs;
  uint64_t flushAddress = 0;
};

using WorkbenchOpener = std::function<std::unique_ptr<Workbench>(Device &)>;

/// For the candidates of a kernel. The workload must outlive the result.
WorkbenchOpener makeKernelWorkbench(const Workload &workload);

} // namespace tritonc::autotune

#endif

#ifndef TRITONC_AUTOTUNE_DEVICEWORKER_H
#define TRITONC_AUTOTUNE_DEVICEWORKER_H

#include "Workbench.h"

#include "llvm/ADT/ScopeExit.h"

namespace tritonc::autotune {

/// A `Workbench` in a process of its own. When a candidate faults or hangs, the process is ended,
/// since a GPU's context does not recover, and `prepare` starts another.
class DeviceWorker {
public:
  /// `idle` is called now and then while a request waits.
  DeviceWorker(
      const Session &session, const TuneOptions &options, const DeviceInfo &device,
      WorkbenchOpener openWorkbench, std::function<void()> idle = [] {});

  /// Waits until no other tuner uses the device, and keeps it until the result is destroyed.
  [[nodiscard]] auto takeTurn() {
    lock.acquire(idle);
    return llvm::scope_exit([this] { lock.release(); });
  }

  /// Comes before the other requests about a problem, and again after one fails. An error here is
  /// no candidate's fault.
  llvm::Error prepare(size_t problem);
  /// The result names a group of agreeing outputs. No two processes use the same name.
  llvm::Expected<std::string> check(size_t problem, size_t candidate, const Launchable &launchable);
  llvm::Expected<double> time(size_t problem, size_t candidate);
  void unload(size_t problem, size_t candidate);
  /// Takes a turn and does all of the above, until the median of the seconds is stable.
  llvm::Expected<double> measure(size_t problem, const Launchable &launchable);

  /// Whether the present process named this group, and so can compare with it.
  bool knowsGroup(llvm::StringRef group) const { return process && group.starts_with(groupPrefix); }

private:
  llvm::Expected<Message> call(const Message &request, std::optional<double> timeoutSeconds);

  const Session &session;
  const TuneOptions &options;
  WorkbenchOpener openWorkbench;
  std::function<void()> idle;
  FileLock lock;
  std::unique_ptr<ChildProcess> process;
  std::string groupPrefix;
};

/// The middle of some timings.
double median(std::vector<double> samples);

/// Whether timings that have taken this long are enough for a stable median.
bool isEnough(size_t samples, double seconds);

} // namespace tritonc::autotune

#endif

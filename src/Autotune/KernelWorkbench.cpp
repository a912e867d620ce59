// Running and comparing the candidates of a kernel.

#include "Workbench.h"

#include "Elements.h"

#include "Runtime/Fill.h"

namespace tritonc::autotune {
namespace {

using llvm::Error;

class KernelWorkbench : public Workbench {
public:
  KernelWorkbench(const Workload &workload, Device &device)
      : Workbench(device), workload(workload), stations(workload.problems.size()) {}

  llvm::Expected<size_t> check(size_t problem, size_t candidate, Launchable launchable) override;
  llvm::Expected<double> time(size_t problem, size_t candidate) override;
  void unload(size_t problem, size_t candidate) override {
    stations[problem].loaded.erase(candidate);
  }

protected:
  const Problem &getProblem(size_t problem) const override { return workload.problems[problem]; }

private:
  /// The buffers that a launch may have changed, by slot.
  using Outputs = std::map<unsigned, std::string>;

  struct Loaded {
    Launchable launchable;
    std::unique_ptr<DeviceKernel> kernel;
  };
  /// What is kept for one problem.
  struct Station {
    std::map<size_t, Loaded> loaded;
    /// The first outputs of each group.
    std::vector<Outputs> groups;
    size_t groupCount = 0;
  };

  llvm::Expected<HostValues> restore(size_t problem, const Launchable &launchable, bool inputsToo);
  llvm::Error fill(size_t problem, const Launchable &launchable, const HostValues &values,
                   bool onlyZeros);
  size_t findGroup(size_t problem, const Outputs &outputs);

  const Workload &workload;
  std::vector<Station> stations;
  /// Those of the last check. They are kept so that their memory is mapped only once.
  Outputs latest;
};

llvm::Expected<HostValues> KernelWorkbench::restore(size_t problem, const Launchable &launchable,
                                                    bool inputsToo) {
  const Inputs &held = getInputs(problem);
  HostValues values{workload.problems[problem].values.arguments, launchable.grid,
                    device.info.multiprocessors};
  for (auto [buffer, working, pristine] :
       llvm::zip(workload.problems[problem].buffers, held.working, held.pristine)) {
    values.arguments[buffer.slot] = static_cast<int64_t>(working);
    if (inputsToo || llvm::is_contained(launchable.written, buffer.slot))
      if (Error error = device.copy(working, pristine, buffer.bytes()))
        return error;
  }
  for (auto [slot, bytes] : launchable.scratchBytes) {
    llvm::Expected<uint64_t> address = clearScratch(slot, bytes);
    if (!address)
      return address.takeError();
    values.arguments[slot] = static_cast<int64_t>(*address);
  }
  if (!launchable.entry.guard.evaluate(values))
    return llvm::createStringError("its guard does not hold for the problem's buffers");
  if (Error error = fill(problem, launchable, values, /*onlyZeros=*/false))
    return error;
  return values;
}

Error KernelWorkbench::fill(size_t problem, const Launchable &launchable, const HostValues &values,
                            bool onlyZeros) {
  for (const FillStep &step : launchable.fills) {
    uint64_t room = scratch.contains(step.slot) ? scratch[step.slot].second : 0;
    for (const Buffer &buffer : workload.problems[problem].buffers)
      if (buffer.slot == step.slot)
        room = buffer.bytes();
    if (!onlyZeros || step.pattern == 0)
      if (Error error =
              runFill(device, step, values, getSlotNames(workload.function.stub)[step.slot], room))
        return error;
  }
  return Error::success();
}

size_t KernelWorkbench::findGroup(size_t problem, const Outputs &outputs) {
  Station &station = stations[problem];
  auto agreesWith = [&](const Outputs &group) {
    return llvm::all_of(workload.problems[problem].buffers, [&](const Buffer &buffer) {
      // One of the two may have no code that writes to the buffer.
      std::string untouched;
      if (group.contains(buffer.slot) != outputs.contains(buffer.slot))
        untouched = makeContents(buffer);
      auto contents = [&](const Outputs &of) -> llvm::StringRef {
        return of.contains(buffer.slot) ? of.at(buffer.slot) : untouched;
      };
      return agree(buffer, contents(group), contents(outputs));
    });
  };
  if (auto found = llvm::find_if(station.groups, agreesWith); found != station.groups.end())
    return found - station.groups.begin();
  if (station.groups.size() < maxGroups)
    station.groups.push_back(outputs);
  return station.groupCount++;
}

llvm::Expected<size_t> KernelWorkbench::check(size_t problem, size_t candidate,
                                              Launchable launchable) {
  Station &station = stations[problem];
  Loaded &loaded = station.loaded[candidate];
  loaded.launchable = std::move(launchable);
  if (Error error =
          device.load(loaded.launchable.image, loaded.launchable.entry, workload.function.launch)
              .moveInto(loaded.kernel))
    return error;
  // An earlier candidate may have written out of bounds.
  llvm::Expected<HostValues> values = restore(problem, loaded.launchable, /*inputsToo=*/true);
  if (!values)
    return values.takeError();
  if (Error error = loaded.kernel->launch(*values))
    return error;
  if (Error error = device.synchronize())
    return error;

  Outputs spare = std::exchange(latest, {});
  for (auto [buffer, address] :
       llvm::zip(workload.problems[problem].buffers, getInputs(problem).working)) {
    if (!buffer.isCompared || !llvm::is_contained(loaded.launchable.written, buffer.slot))
      continue;
    std::string &bytes = latest[buffer.slot] = std::move(spare[buffer.slot]);
    bytes.resize(buffer.bytes());
    if (Error error = device.download(bytes.data(), address, bytes.size()))
      return error;
  }
  return findGroup(problem, latest);
}

llvm::Expected<double> KernelWorkbench::time(size_t problem, size_t candidate) {
  Loaded &loaded = stations[problem].loaded.at(candidate);
  llvm::Expected<HostValues> values = restore(problem, loaded.launchable, /*inputsToo=*/false);
  if (!values)
    return values.takeError();
  if (Error error = flushCache())
    return error;
  // Zeroing is part of a config's cost. Any other fill is a copy from the host here, and is not.
  return device.time([&]() -> Error {
    if (Error error = fill(problem, loaded.launchable, *values, /*onlyZeros=*/true))
      return error;
    return loaded.kernel->launch(*values);
  });
}

} // namespace

WorkbenchOpener makeKernelWorkbench(const Workload &workload) {
  return
      [&workload](Device &device) { return std::make_unique<KernelWorkbench>(workload, device); };
}

} // namespace tritonc::autotune

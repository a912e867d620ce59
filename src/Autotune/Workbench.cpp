#include "Workbench.h"

#include "Elements.h"

#include "Runtime/Fill.h"

namespace tritonc::autotune {

using llvm::Error;

/// Outputs that agree with none of this many groups are kept no longer.
static constexpr size_t maxGroups = 8;
/// Clearing this many times the cache's size empties it. It also keeps the device busy while the
/// host launches, so that the launch itself is not timed.
static constexpr uint64_t flushFactor = 5;

Error Workbench::upload(size_t problem) {
  Station &station = stations[problem];
  for (const Buffer &buffer : workload.problems[problem].buffers) {
    for (std::vector<uint64_t> *copies : {&station.working, &station.pristine}) {
      llvm::Expected<uint64_t> address = device.allocate(buffer.name, buffer.bytes());
      if (!address)
        return address.takeError();
      copies->push_back(*address);
    }
    std::string contents = makeContents(buffer);
    if (Error error = device.upload(station.pristine.back(), contents.data(), contents.size()))
      return error;
    if (Error error = device.copy(station.working.back(), station.pristine.back(), buffer.bytes()))
      return error;
  }
  return Error::success();
}

void Workbench::release(Station &station) {
  for (std::vector<uint64_t> *copies : {&station.working, &station.pristine})
    for (uint64_t address : std::exchange(*copies, {}))
      device.release(address);
}

Error Workbench::prepare(size_t problem) {
  if (!flushAddress && device.info.cacheBytes)
    if (Error error = device.allocate("the cache flush", flushFactor * device.info.cacheBytes)
                          .moveInto(flushAddress))
      return error;
  if (!stations[problem].pristine.empty() || !llvm::errorToBool(upload(problem)))
    return Error::success();
  for (Station &station : stations)
    release(station);
  return upload(problem);
}

llvm::Expected<HostValues> Workbench::restore(size_t problem, const Launchable &launchable,
                                              bool inputsToo) {
  const Station &station = stations[problem];
  HostValues values{workload.problems[problem].values.arguments, launchable.grid,
                    device.info.multiprocessors};
  for (auto [buffer, working, pristine] :
       llvm::zip(workload.problems[problem].buffers, station.working, station.pristine)) {
    values.arguments[buffer.slot] = static_cast<int64_t>(working);
    if (inputsToo || llvm::is_contained(launchable.written, buffer.slot))
      if (Error error = device.copy(working, pristine, buffer.bytes()))
        return error;
  }
  for (auto [slot, bytes] : launchable.scratchBytes) {
    auto &[address, size] = scratch[slot];
    if (address && size < bytes)
      device.release(std::exchange(address, 0));
    if (!address)
      if (Error error = device.allocate("the workspace", size = bytes).moveInto(address))
        return error;
    if (Error error = device.clear(address, bytes))
      return error;
    values.arguments[slot] = static_cast<int64_t>(address);
  }
  if (!launchable.entry.guard.evaluate(values))
    return llvm::createStringError("its guard does not hold for the problem's buffers");
  if (Error error = fill(problem, launchable, values, /*onlyZeros=*/false))
    return error;
  return values;
}

Error Workbench::fill(size_t problem, const Launchable &launchable, const HostValues &values,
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

size_t Workbench::findGroup(size_t problem, const Outputs &outputs) {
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

llvm::Expected<size_t> Workbench::check(size_t problem, size_t candidate, Launchable launchable) {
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
  for (auto [buffer, address] : llvm::zip(workload.problems[problem].buffers, station.working)) {
    if (!buffer.isCompared || !llvm::is_contained(loaded.launchable.written, buffer.slot))
      continue;
    std::string &bytes = latest[buffer.slot] = std::move(spare[buffer.slot]);
    bytes.resize(buffer.bytes());
    if (Error error = device.download(bytes.data(), address, bytes.size()))
      return error;
  }
  return findGroup(problem, latest);
}

llvm::Expected<double> Workbench::time(size_t problem, size_t candidate) {
  Loaded &loaded = stations[problem].loaded.at(candidate);
  llvm::Expected<HostValues> values = restore(problem, loaded.launchable, /*inputsToo=*/false);
  if (!values)
    return values.takeError();
  if (flushAddress)
    if (Error error = device.clear(flushAddress, flushFactor * device.info.cacheBytes))
      return error;
  // Zeroing is part of a config's cost. Any other fill is a copy from the host here, and is not.
  return device.time([&]() -> Error {
    if (Error error = fill(problem, loaded.launchable, *values, /*onlyZeros=*/true))
      return error;
    return loaded.kernel->launch(*values);
  });
}

} // namespace tritonc::autotune

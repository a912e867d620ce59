#include "Workbench.h"

#include "Elements.h"

namespace tritonc::autotune {

using llvm::Error;

/// Clearing this many times the cache's size empties it. It also keeps the device busy while the
/// host launches, so that the launch itself is not timed.
static constexpr uint64_t flushFactor = 5;

Error Workbench::upload(const Problem &problem) {
  auto &[working, pristine] = inputs[&problem];
  for (const Buffer &buffer : problem.buffers) {
    for (std::vector<uint64_t> *copies : {&working, &pristine}) {
      llvm::Expected<uint64_t> address = device.allocate(buffer.name, buffer.bytes());
      if (!address)
        return address.takeError();
      copies->push_back(*address);
    }
    std::string contents = makeContents(buffer);
    if (Error error = device.upload(pristine.back(), contents.data(), contents.size()))
      return error;
    if (Error error = device.copy(working.back(), pristine.back(), buffer.bytes()))
      return error;
  }
  return Error::success();
}

Error Workbench::prepare(size_t problem) {
  if (!flushAddress && device.info.cacheBytes)
    if (Error error = device.allocate("the cache flush", flushFactor * device.info.cacheBytes)
                          .moveInto(flushAddress))
      return error;
  if (inputs.contains(&getProblem(problem)) || !llvm::errorToBool(upload(getProblem(problem))))
    return Error::success();
  for (Inputs &held : llvm::make_second_range(inputs))
    for (uint64_t address : llvm::concat<uint64_t>(held.working, held.pristine))
      device.release(address);
  inputs.clear();
  return upload(getProblem(problem));
}

llvm::Expected<uint64_t> Workbench::clearScratch(unsigned slot, int64_t bytes) {
  auto &[address, size] = scratch[slot];
  if (address && size < bytes)
    device.release(std::exchange(address, 0));
  if (!address)
    if (Error error = device.allocate("the workspace", size = bytes).moveInto(address))
      return error;
  if (Error error = device.clear(address, bytes))
    return error;
  return address;
}

Error Workbench::flushCache() {
  return flushAddress ? device.clear(flushAddress, flushFactor * device.info.cacheBytes)
                      : Error::success();
}

} // namespace tritonc::autotune

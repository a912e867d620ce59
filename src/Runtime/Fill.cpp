#include "Runtime/Fill.h"

#include <fmt/format.h>

namespace tritonc {

llvm::Error runFill(Device &device, const FillStep &fill, const HostValues &values,
                    llvm::StringRef name, uint64_t room) {
  int64_t bytes = (fill.count * fill.patternBytes).evaluate(values);
  if (bytes <= 0)
    return llvm::Error::success();
  if (static_cast<uint64_t>(bytes) > room)
    return llvm::createStringError(fmt::format(
        "the `pre_hook` fills {} bytes of `{}`, but its array has {}", bytes, name.str(), room));
  uint64_t address = values.arguments[fill.slot];
  if (fill.pattern == 0)
    return device.clear(address, bytes);
  std::string contents(bytes, 0);
  for (auto [index, byte] : llvm::enumerate(contents))
    byte = static_cast<char>(fill.pattern >> (8 * (index % fill.patternBytes)));
  return device.upload(address, contents.data(), contents.size());
}

} // namespace tritonc

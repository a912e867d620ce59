#include "HostCall.h"

#include "Plan/PlanJson.h"

#include <fmt/format.h>

namespace tritonc::autotune {

static Message packKernel(const PreparedCall::Launch &launch) {
  const LaunchedKernel &launched = launch.kernel->launched;
  std::vector<RuntimeParameter> parameters = launched.listParameters();
  std::map<unsigned, std::string> written;
  for (unsigned argument : launch.written)
    if (DType type = parameters[argument].type.type; type.isPointer())
      written[argument] = type.getPointee().str();
  std::optional<bool> dependent = launched.flags.dependent;
  return Message::array({toJson(launch.entry->entry), launch.image.str(),
                         launched.flags.cooperative, dependent ? Message(*dependent) : Message(),
                         written});
}

static HostCall::Kernel unpackKernel(const Message &message) {
  HostCall::Kernel kernel{entryPointFromJson(message[0]), message[1], {}, {}};
  kernel.flags.cooperative = message[2];
  if (!message[3].is_null())
    kernel.flags.dependent = message[3].get<bool>();
  for (const Message &written : message[4])
    kernel.written[written[0]] = *DType::parse(written[1].get<std::string>());
  return kernel;
}

Launchable HostCall::pack(const PreparedCall &call, llvm::StringRef site) {
  Message results = Message::array(), kernels = Message::array(), steps = Message::array();
  for (auto [number, result] : llvm::enumerate(call.results))
    if (result.kind == HostResult::Kind::Tensor && call.memory.contains(result.slot))
      results.push_back(Message::array({number, result.slot, result.type.str()}));
  std::map<const HostKernel *, size_t> numbers;
  for (const PreparedCall::Launch &launch : call.launches) {
    auto [number, isNew] = numbers.try_emplace(launch.kernel, numbers.size());
    if (isNew)
      kernels.push_back(packKernel(launch));
    Message arguments = Message::array();
    for (const HostExpr &argument : launch.arguments)
      arguments.push_back(toJson(argument));
    steps.push_back(Message::array(
        {number->second, launch.values.grid, arguments, !site.empty() && launch.site == site}));
  }
  Launchable launchable;
  Message::to_cbor(Message::array({call.values.arguments, call.memory, results, kernels, steps}),
                   launchable.image);
  return launchable;
}

HostCall HostCall::unpack(const Launchable &launchable) {
  Message message = Message::from_cbor(launchable.image);
  HostCall call;
  message[0].get_to(call.slots.arguments);
  call.slots.multiprocessors = call.slots.arguments[multiprocessorsSlot];
  message[1].get_to(call.memory);
  for (const Message &result : message[2]) {
    DType type = *DType::parse(result[2].get<std::string>());
    call.results.push_back({fmt::format("result{}", result[0].get<size_t>()), result[1], type,
                            static_cast<int64_t>(call.memory.at(result[1]) / type.getByteWidth())});
  }
  for (const Message &kernel : message[3])
    call.kernels.push_back(unpackKernel(kernel));
  for (const Message &step : message[4]) {
    call.steps.push_back({step[0], step[1], {}, step[3]});
    for (const Message &argument : step[2])
      call.steps.back().arguments.push_back(hostExprFromJson(argument));
  }
  return call;
}

} // namespace tritonc::autotune

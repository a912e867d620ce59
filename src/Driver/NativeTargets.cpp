#include "NativeTargets.h"

#include "Autotune/ChildProcess.h"
#include "Build/Targets.h"
#include "Runtime/AttachedGpus.h"

namespace tritonc::driver {

/// A child asks the driver, since a process that has done so can no longer fork for tuning.
static std::vector<const CodeGenerator *> findAttachedTargets(llvm::StringRef device) {
  auto child = llvm::expectedToOptional(autotune::ChildProcess::start(
      [&](autotune::Channel &parent) { parent.send(listAttachedGpus(device)); }));
  std::optional<autotune::Message> names = child ? (*child)->channel.receive() : std::nullopt;
  std::vector<const CodeGenerator *> targets;
  for (const autotune::Message &name : names.value_or(autotune::Message::array()))
    if (const CodeGenerator *target = findGenerator(name.get<std::string>()))
      targets.push_back(target);
  return targets;
}

void expandNative(Options &options) {
  std::vector<const CodeGenerator *> &targets = options.compile.targets;
  if (findGenerator(options.tune.device) ||
      !(targets.empty() || llvm::is_contained(targets, nullptr)))
    return;
  std::vector<const CodeGenerator *> attached = findAttachedTargets(options.tune.device);
  if (attached.empty())
    return;
  targets.insert(llvm::find(targets, nullptr), attached.begin(), attached.end());
  llvm::erase(targets, nullptr);
}

} // namespace tritonc::driver

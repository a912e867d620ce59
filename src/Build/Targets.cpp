// Every target that tritonc has.

#include "Build/Targets.h"

#include "AMD/AmdTarget.h"
#include "AMD/OffloadBundle.h"
#include "NVIDIA/NvidiaTarget.h"

#include "llvm/ADT/StringExtras.h"

namespace tritonc {
namespace {

using Generators = std::vector<std::unique_ptr<CodeGenerator>>;

void addGpus(Generators &generators, llvm::ArrayRef<const Target *> targets, Backend backend) {
  for (const Target *target : targets)
    for (GpuImage kind : {GpuImage::MachineCode, GpuImage::Bitcode, GpuImage::Fatbin})
      if (kind != GpuImage::Fatbin || backend == Backend::Cuda)
        generators.push_back(createGpuGenerator(*target, backend, kind));
}

const Generators &getGenerators() {
  static const Generators all = [] {
    Generators generators;
    addGpus(generators, nvidia::targets(), Backend::Cuda);
    addGpus(generators, amd::targets(), Backend::Hip);
    llvm::move(createCpuGenerators(), std::back_inserter(generators));
    generators.push_back(createTileGenerator());
    return generators;
  }();
  return all;
}

} // namespace

const CodeGenerator *findGenerator(llvm::StringRef name) {
  for (const auto &generator : getGenerators())
    if (generator->name == name)
      return generator.get();
  return nullptr;
}

std::vector<llvm::StringRef> listTargets() {
  std::vector<llvm::StringRef> names;
  for (const auto &generator : getGenerators())
    if (!generator->isSimulated)
      names.emplace_back(generator->name);
  return names;
}

llvm::Expected<const CodeGenerator *> parseTarget(llvm::StringRef name) {
  for (const auto &generator : getGenerators()) {
    std::string triple = llvm::join_items(":", getName(generator->backend), generator->arch,
                                          std::to_string(generator->warpSize));
    bool isSpecific = generator->backend == Backend::Cuda &&
                      (name == generator->name + "a" || name == generator->name + "f");
    if (!generator->isSimulated && (name == generator->name || name == triple || isSpecific))
      return generator.get();
  }
  return llvm::createStringError("unknown target `" + name + "`; the targets are " +
                                 llvm::join(listTargets(), ", ") + " and native");
}

DeviceImage asDeviceImage(const CodeGenerator &target, const Image &image) {
  return {target.chip, image.assembly, image.binary, {}};
}

llvm::Expected<std::string> packForHeader(const CodeGenerator &target, const Image &image,
                                          const CodegenOptions &options, bool mayCompress,
                                          bool servesLaterChips) {
  // Below this, a few pages are not worth another process in each build.
  constexpr size_t leastCompressedBytes = 32 << 10;
  bool compress = mayCompress && image.binary.size() >= leastCompressedBytes;
  if (target.backend == Backend::Hip)
    return compress ? amd::makeCompressedBundle(target.name, image.binary) : image.binary;
  // Each target has its own entry points, so the stub and not the driver must pick among them.
  if (!compress && !servesLaterChips)
    return image.binary;
  return nvidia::makeFatbin(asDeviceImage(target, image), options,
                            {.compresses = compress, .hasPtx = servesLaterChips});
}

} // namespace tritonc

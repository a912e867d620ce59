#include "AMD/DeviceLibraries.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace llvm;

namespace tritonc::amd {

/// The folders that may hold the libraries, best first.
static std::vector<std::string> libraryFolders(const CodegenOptions &options) {
  if (!options.deviceLibraryFolder.empty())
    return {options.deviceLibraryFolder};
  std::string program = sys::fs::getMainExecutable(nullptr, nullptr);
  std::vector<std::string> folders = {
      (sys::path::parent_path(sys::path::parent_path(program)) + "/libexec/tritonc/rocm").str()};
  if (std::optional<std::string> root = sys::Process::GetEnv("ROCM_PATH"))
    folders.push_back(*root);
  folders.emplace_back("/opt/rocm");
  // Where Debian's rocm-device-libs has them.
  folders.emplace_back("/usr/lib/x86_64-linux-gnu");
  for (std::string &folder : folders)
    folder += "/amdgcn/bitcode";
  return folders;
}

Expected<std::string> findDeviceLibrary(StringRef name, const CodegenOptions &options) {
  for (const std::string &folder : libraryFolders(options))
    if (std::string path = folder + "/" + name.str(); sys::fs::is_regular_file(path))
      return path;
  return createStringError("cannot find " + name +
                           ": install ROCm's device libraries, or name their folder with "
                           "--rocm-device-libs");
}

Error linkDeviceLibrary(BitcodeLibrary &library, Module &module, const AmdChip &chip) {
  if (Error error = library.link())
    return error;
  AMDGPU::IsaVersion isa = AMDGPU::getIsaVersion(chip.name);
  const std::pair<StringRef, unsigned> switches[] = {
      {"ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping},
      {"ABI_version", kCodeObjectVersion},
      {"wavefrontsize64", chip.warpSize == 64},
      {"wavefrontsize_log2", Log2_32(chip.warpSize)},
      {"correctly_rounded_sqrt32", 1},
      {"daz_opt", 0},
      {"finite_only_opt", 0},
      {"unsafe_math_opt", 0}};
  for (auto [name, value] : switches) {
    GlobalVariable *variable = module.getNamedGlobal(("__oclc_" + name).str());
    if (!variable)
      continue;
    variable->setInitializer(ConstantInt::get(variable->getValueType(), value));
    variable->setConstant(true);
    variable->setVisibility(GlobalValue::DefaultVisibility);
    variable->setLinkage(GlobalValue::PrivateLinkage);
  }
  // The libraries are built for no chip in particular.
  for (Function &function : module)
    function.removeFnAttr("target-features");
  return Error::success();
}

} // namespace tritonc::amd

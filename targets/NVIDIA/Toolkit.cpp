#include "NVIDIA/Toolkit.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace tritonc::nvidia {

/// The folder above the `bin` that really holds `program`.
static std::string rootOf(StringRef program) {
  SmallString<128> real;
  if (sys::fs::real_path(program, real))
    real = program;
  return sys::path::parent_path(sys::path::parent_path(real)).str();
}

/// The folders that may hold a toolkit, best first.
static std::vector<std::string> toolkitRoots(const CodegenOptions &options) {
  std::vector<std::string> roots;
  if (!options.assemblerPath.empty())
    roots.push_back(rootOf(options.assemblerPath));
  std::string prefix = rootOf(sys::fs::getMainExecutable(nullptr, nullptr));
  roots.push_back(prefix + "/libexec/tritonc/cuda");
  roots.push_back(prefix + "/cuda");
  // Where pip puts NVIDIA's wheels, if it installed tritonc too.
  std::error_code error;
  for (sys::fs::directory_iterator folder(prefix + "/lib", error), end; !error && folder != end;
       folder.increment(error))
    if (sys::path::filename(folder->path()).starts_with("python3"))
      for (const char *packages : {"/site-packages", "/dist-packages"})
        roots.push_back(folder->path() + packages + "/nvidia/cu13");
  for (StringRef variable : {"CUDA_HOME", "CUDA_PATH"})
    if (std::optional<std::string> root = sys::Process::GetEnv(variable))
      roots.push_back(*root);
  if (ErrorOr<std::string> ptxas = sys::findProgramByName("ptxas"))
    roots.push_back(rootOf(*ptxas));
  roots.emplace_back("/usr/local/cuda");
  // Where Debian's toolkit keeps libdevice.
  roots.emplace_back("/usr/lib/cuda");
  return roots;
}

static Expected<std::string> findInToolkit(const std::string &chosen, const Twine &relativePath,
                                           const CodegenOptions &options) {
  std::string relative = relativePath.str();
  StringRef name = sys::path::filename(relative);
  if (!chosen.empty()) {
    if (sys::fs::is_regular_file(chosen))
      return chosen;
    return createStringError("cannot find " + name + " at '" + chosen + "'");
  }
  for (const std::string &root : toolkitRoots(options))
    if (std::string path = root + "/" + relative; sys::fs::is_regular_file(path))
      return path;
  return createStringError("cannot find " + name +
                           ": install a CUDA toolkit, 12.8 or later, and set CUDA_HOME to it");
}

Expected<std::string> findTool(StringRef name, const CodegenOptions &options) {
  return findInToolkit(name == "ptxas" ? options.assemblerPath : "", "bin/" + name, options);
}

Expected<std::string> findLibdevice(const CodegenOptions &options) {
  return findInToolkit(options.mathLibraryPath, "nvvm/libdevice/libdevice.10.bc", options);
}

} // namespace tritonc::nvidia

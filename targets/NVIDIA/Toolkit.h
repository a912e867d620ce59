#ifndef TRITONC_NVIDIA_TOOLKIT_H
#define TRITONC_NVIDIA_TOOLKIT_H

// Finds and runs the parts of a CUDA toolkit that tritonc needs.

#include "Target.h"

#include "llvm/ADT/SmallString.h"

namespace tritonc::nvidia {

/// The path of `ptxas` or `fatbinary`.
llvm::Expected<std::string> findTool(llvm::StringRef name, const CodegenOptions &options);
llvm::Expected<std::string> findLibdevice(const CodegenOptions &options);

/// A temporary folder for a tool's files, removed with this object.
class Workspace {
public:
  static llvm::Expected<Workspace> create();
  Workspace(Workspace &&other) noexcept : folder(std::exchange(other.folder, {})) {}
  ~Workspace();

  std::string pathOf(llvm::StringRef name) const;
  llvm::Error write(llvm::StringRef name, llvm::StringRef contents) const;
  llvm::Expected<std::string> read(llvm::StringRef name) const;
  /// Gives what the tool printed. If the tool fails, that is the error's message.
  llvm::Expected<std::string> run(llvm::StringRef tool,
                                  llvm::ArrayRef<std::string> arguments) const;

private:
  Workspace() = default;

  llvm::SmallString<128> folder;
};

} // namespace tritonc::nvidia

#endif

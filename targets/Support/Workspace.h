#ifndef TRITONC_SUPPORT_WORKSPACE_H
#define TRITONC_SUPPORT_WORKSPACE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Error.h"

namespace tritonc {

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

} // namespace tritonc

#endif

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

  /// From now on, SIGHUP, SIGINT and SIGTERM end the process only after every workspace has ended
  /// its tool and is removed. A signal that is ignored stays so.
  static void cleanUpOnSignals();
  /// How long `run` waits for a tool.
  static void setTimeLimit(double seconds);

  std::string pathOf(llvm::StringRef name) const;
  llvm::Error write(llvm::StringRef name, llvm::StringRef contents) const;
  llvm::Error checkRoom(size_t bytes) const;
  llvm::Expected<std::string> read(llvm::StringRef name) const;
  /// Gives what the tool printed. If the tool fails, that is the error's message. While it
  /// takes long, notes on standard error say that it is at work on `subject`.
  llvm::Expected<std::string> run(llvm::StringRef tool, llvm::ArrayRef<std::string> arguments,
                                  llvm::StringRef subject) const;
  /// For a tool that left `name` incomplete, as NVIDIA's do in silence when the disk is full.
  llvm::Error reportCutShort(llvm::StringRef name) const;

private:
  Workspace() = default;
  llvm::Error cannotWrite(llvm::StringRef name, const llvm::Twine &reason) const;

  llvm::SmallString<128> folder;
};

} // namespace tritonc

#endif

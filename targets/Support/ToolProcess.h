#ifndef TRITONC_SUPPORT_TOOLPROCESS_H
#define TRITONC_SUPPORT_TOOLPROCESS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <chrono>
#include <optional>
#include <sys/types.h>

namespace tritonc {

/// Another program at work. Unlike one from `llvm::sys::ExecuteNoWait`, it ends with this object,
/// along with whatever it has started, and it does not outlive a tritonc that is killed.
class ToolProcess {
public:
  ToolProcess() = default;
  ToolProcess(const ToolProcess &) = delete;
  ~ToolProcess();

  /// The tool keeps its own temporary files in `temporaryFolder`.
  std::error_code start(llvm::StringRef tool, llvm::ArrayRef<std::string> arguments,
                        llvm::StringRef temporaryFolder);
  /// Waits a fraction of a second at most, and returns whether the tool has ended.
  bool waitBriefly();
  double getSeconds() const;
  /// How it ended, unless that was well.
  std::optional<std::string> getFailure() const;

  /// What it has printed, on either stream.
  std::string output;

private:
  pid_t id = 0;
  int outputPipe = -1;
  int status = 0;
  std::chrono::steady_clock::time_point startTime = std::chrono::steady_clock::now();
};

} // namespace tritonc

#endif

#include "Support/ToolProcess.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/Error.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace tritonc {
namespace {

/// Returns the child's id, or -1 with `errno` set. A child that cannot execute the tool sets
/// `error`.
[[gnu::noinline]] pid_t spawn(const char *const *words, const char *const *variables, int output,
                              volatile int &error) {
  pid_t parent = getpid(), child = vfork();
  if (child != 0)
    return child;
  // A group of its own, so that a script's children can be ended with it.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
    execve(words[0], const_cast<char **>(words), const_cast<char **>(variables));
  error = errno;
  _exit(127);
}

} // namespace

ToolProcess::~ToolProcess() {
  if (id > 0) {
    kill(-id, SIGKILL);
    sys::RetryAfterSignal(-1, waitpid, id, nullptr, 0);
  }
  if (outputPipe >= 0)
    close(outputPipe);
}

std::error_code ToolProcess::start(StringRef tool, ArrayRef<std::string> arguments,
                                   StringRef temporaryFolder) {
  std::string program = tool.str(), folderVariable = "TMPDIR=" + temporaryFolder.str();
  std::vector<const char *> words = {program.c_str()}, variables = {folderVariable.c_str()};
  for (const std::string &argument : arguments)
    words.push_back(argument.c_str());
  for (char **variable = environ; *variable; ++variable)
    if (!StringRef(*variable).starts_with("TMPDIR="))
      variables.push_back(*variable);
  words.push_back(nullptr);
  variables.push_back(nullptr);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return errnoAsErrorCode();
  outputPipe = ends[0];
  volatile int error = 0;
  id = spawn(words.data(), variables.data(), ends[1], error);
  std::error_code result(id < 0 ? errno : error, std::generic_category());
  close(ends[1]);
  return result;
}

bool ToolProcess::waitBriefly() {
  // Once its output has ended, the tool is about to.
  pollfd request{outputPipe, POLLIN, 0};
  if (poll(&request, 1, outputPipe < 0 ? 1 : 50) > 0) {
    char buffer[4096];
    ssize_t count = sys::RetryAfterSignal(-1, read, outputPipe, &buffer, sizeof buffer);
    if (count > 0) {
      output.append(buffer, count);
      return false;
    }
    close(std::exchange(outputPipe, -1));
  }
  if (outputPipe >= 0 || waitpid(id, &status, WNOHANG) == 0)
    return false;
  id = 0;
  return true;
}

double ToolProcess::getSeconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - startTime).count();
}

std::optional<std::string> ToolProcess::getFailure() const {
  if (status == 0)
    return std::nullopt;
  return WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                             : "exit status " + std::to_string(WEXITSTATUS(status));
}

} // namespace tritonc

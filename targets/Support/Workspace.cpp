// A signal handler cannot remove a folder, so it only notes the signal while a workspace exists.
// The threads then end their tools and remove their folders, and the last one raises the signal
// again.

#include "Support/Workspace.h"

#include "Support/ToolProcess.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <unistd.h>

using namespace llvm;

namespace tritonc {
namespace {

std::atomic<int> pendingSignal = 0;
std::atomic<int> liveWorkspaces = 0;
std::atomic<double> timeLimitSeconds = HUGE_VAL;

void raisePendingSignal() {
  std::signal(pendingSignal, SIG_DFL);
  std::raise(pendingSignal);
}

void onSignal(int number) {
  pendingSignal = number;
  if (liveWorkspaces == 0)
    raisePendingSignal();
}

/// After a signal this does not return, so that no thread reports its tool's end as an error.
void leaveWorkspace() {
  if (--liveWorkspaces == 0 && pendingSignal)
    raisePendingSignal();
  while (pendingSignal)
    pause();
}

} // namespace

void Workspace::cleanUpOnSignals() {
  for (int number : {SIGHUP, SIGINT, SIGTERM})
    if (std::signal(number, onSignal) == SIG_IGN)
      std::signal(number, SIG_IGN);
}

void Workspace::setTimeLimit(double seconds) { timeLimitSeconds = seconds; }

Expected<Workspace> Workspace::create() {
  ++liveWorkspaces;
  if (pendingSignal)
    leaveWorkspace();
  SmallString<128> root;
  sys::path::system_temp_directory(/*ErasedOnReboot=*/true, root);
  // LLVM's own function would also fill in each `%` of the root's name.
  std::string folder = (root + "/tritonc-XXXXXX").str();
  if (!mkdtemp(folder.data())) {
    std::string reason = errnoAsErrorCode().message();
    leaveWorkspace();
    return createStringError("cannot make a temporary folder in " + root + ": " + reason +
                             "; TMPDIR names another place");
  }
  Workspace workspace;
  workspace.folder = folder;
  return workspace;
}

Workspace::~Workspace() {
  if (folder.empty())
    return;
  sys::fs::remove_directories(folder);
  leaveWorkspace();
}

std::string Workspace::pathOf(StringRef name) const { return (folder + "/" + name).str(); }

Error Workspace::cannotWrite(StringRef name, const Twine &reason) const {
  return createStringError("cannot write the temporary file " + pathOf(name) + ": " + reason +
                           "; TMPDIR names another place");
}

Error Workspace::reportCutShort(StringRef name) const {
  return cannotWrite(name, "it was cut short, as on a full disk");
}

Error Workspace::write(StringRef name, StringRef contents) const {
  std::error_code error;
  raw_fd_ostream file(pathOf(name), error);
  if (!error) {
    file << contents;
    file.close();
    error = file.error();
    file.clear_error();
  }
  return error ? cannotWrite(name, error.message()) : Error::success();
}

Error Workspace::checkRoom(size_t bytes) const {
  // Only a write also meets quotas and limits.
  Error error = write("room", std::string(bytes, '\0'));
  sys::fs::remove(pathOf("room"));
  return error;
}

Expected<std::string> Workspace::read(StringRef name) const {
  auto buffer = MemoryBuffer::getFile(pathOf(name));
  if (!buffer)
    return createFileError(pathOf(name), buffer.getError());
  return (*buffer)->getBuffer().str();
}

Expected<std::string> Workspace::run(StringRef tool, ArrayRef<std::string> arguments,
                                     StringRef subject) const {
  constexpr double firstNoteSeconds = 10, secondsBetweenNotes = 30;
  ToolProcess process;
  if (std::error_code error = process.start(tool, arguments, folder))
    return createStringError("cannot run '" + tool + "': " + error.message());

  std::string name = sys::path::filename(tool).str();
  double limit = timeLimitSeconds, nextNote = std::min(firstNoteSeconds, limit / 2);
  while (!process.waitBriefly()) {
    if (pendingSignal)
      return createStringError("interrupted");
    double seconds = process.getSeconds();
    if (seconds >= limit)
      return createStringError(
          fmt::format("{} took more than the limit of {} s for {}; use smaller tiles, or raise "
                      "--ptxas-timeout",
                      name, limit, subject.str()));
    if (seconds >= nextNote) {
      errs() << fmt::format("tritonc: note: {} is still at work on {} after {:.0f} s; the limit is "
                            "{} s\n",
                            name, subject.str(), seconds, limit);
      nextNote = seconds + secondsBetweenNotes;
    }
  }
  if (std::optional<std::string> failure = process.getFailure())
    return createStringError(
        StringRef(fmt::format("{} failed ({}):\n{}", name, *failure, process.output)).rtrim(":\n"));
  return std::move(process.output);
}

} // namespace tritonc

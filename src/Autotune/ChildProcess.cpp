#include "ChildProcess.h"

#include "Build/Parallel.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace tritonc::autotune {
namespace {

using llvm::sys::RetryAfterSignal;

/// Repeats a partial transfer until all of `size` bytes have gone, or none can.
template <typename Transfer, typename Byte>
bool transferAll(Transfer transfer, int socket, Byte *data, size_t size) {
  while (size > 0) {
    ssize_t count = RetryAfterSignal(-1, transfer, socket, data, size, MSG_NOSIGNAL);
    if (count <= 0)
      return false;
    data += count;
    size -= count;
  }
  return true;
}

/// A child's crash is a result that its parent records, so it dies quietly.
void becomeChild(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent)
    _exit(1);
  for (int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGTRAP})
    std::signal(number, SIG_DFL);
  rlimit noCore{0, 0};
  setrlimit(RLIMIT_CORE, &noCore);
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  setJobLimit(1);
}

llvm::Error cannotStart() {
  return llvm::createStringError("cannot start a process: " + llvm::sys::StrError());
}

} // namespace

Channel::~Channel() { close(socket); }

void Channel::send(const Message &message) {
  std::vector<uint8_t> bytes = Message::to_cbor(message);
  size_t size = bytes.size();
  if (transferAll(::send, socket, reinterpret_cast<const char *>(&size), sizeof size))
    transferAll(::send, socket, bytes.data(), size);
}

std::optional<Message> Channel::receive() {
  size_t size = 0;
  if (!transferAll(::recv, socket, reinterpret_cast<char *>(&size), sizeof size))
    return std::nullopt;
  std::vector<uint8_t> bytes(size);
  if (!transferAll(::recv, socket, bytes.data(), size))
    return std::nullopt;
  return Message::from_cbor(bytes);
}

bool Channel::waitUntilReady(int milliseconds) {
  pollfd request{socket, POLLIN, 0};
  return poll(&request, 1, milliseconds) > 0;
}

llvm::Expected<std::unique_ptr<ChildProcess>>
ChildProcess::start(llvm::function_ref<void(Channel &)> body) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
    return cannotStart();
  // A child that is stopped at once must not run its parent's handler.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pid_t parent = getpid(), id = fork();
  if (id == 0)
    becomeChild(parent);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (id == 0) {
    close(sockets[0]);
    Channel channel(sockets[1]);
    // The child must never return into its parent's callers, not even by an exception.
    [&]() noexcept { body(channel); }();
    _exit(0);
  }
  llvm::Error failure = id < 0 ? cannotStart() : llvm::Error::success();
  close(sockets[1]);
  std::unique_ptr<ChildProcess> child(new ChildProcess(id, sockets[0]));
  if (failure)
    return failure;
  return child;
}

std::string ChildProcess::stop() {
  int status = 0;
  if (id > 0) {
    // A child that compiles catches this, to end its assembler and remove its temporary files.
    kill(id, SIGTERM);
    RetryAfterSignal(-1, waitpid, std::exchange(id, 0), &status, 0);
  }
  return WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                             : "exit status " + std::to_string(WEXITSTATUS(status));
}

FileLock::FileLock(const std::string &path)
    : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor < 0)
    descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_CREAT | O_NOFOLLOW, 0644);
}

FileLock::~FileLock() {
  release();
  close(descriptor);
}

void FileLock::acquire(llvm::function_ref<void()> idle) {
  while (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (idle)
      idle();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void FileLock::release() { flock(descriptor, LOCK_UN); }

} // namespace tritonc::autotune

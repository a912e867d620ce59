#ifndef TRITONC_AUTOTUNE_CHILDPROCESS_H
#define TRITONC_AUTOTUNE_CHILDPROCESS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <nlohmann/json.hpp>

#include <chrono>
#include <optional>

namespace tritonc::autotune {

using Message = nlohmann::ordered_json;

class Stopwatch {
public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

private:
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

/// One end of a connection between two processes. Strings in a message may hold any bytes.
class Channel {
public:
  explicit Channel(int socket) : socket(socket) {}
  Channel(const Channel &) = delete;
  ~Channel();

  /// If the other end is gone, the next `receive` says so.
  void send(const Message &message);
  /// Nothing once the other end is gone.
  std::optional<Message> receive();
  /// Whether `receive` has something to say, within this many milliseconds.
  bool waitUntilReady(int milliseconds);

private:
  int socket;
};

/// A fork of this process, which must have only one thread. It is killed when this object or this
/// process ends.
class ChildProcess {
public:
  /// The child runs `body` and exits.
  static llvm::Expected<std::unique_ptr<ChildProcess>>
  start(llvm::function_ref<void(Channel &)> body);
  ~ChildProcess() { stop(); }

  /// Ends the child, and says what ended it, as in "Segmentation fault".
  std::string stop();

  Channel channel;

private:
  ChildProcess(int id, int socket) : channel(socket), id(id) {}

  int id;
};

/// Lets processes take turns, by an advisory lock on a file or a folder. Where the system refuses a
/// lock, every turn is granted.
class FileLock {
public:
  explicit FileLock(const std::string &path);
  FileLock(const FileLock &) = delete;
  ~FileLock();

  /// Calls `idle` until the lock is free.
  void acquire(llvm::function_ref<void()> idle = {});
  void release();

private:
  int descriptor;
};

} // namespace tritonc::autotune

#endif

#ifndef TRITONC_BUILD_CACHE_H
#define TRITONC_BUILD_CACHE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/BLAKE3.h"

#include <optional>
#include <string>

namespace tritonc {

/// A digest of a sequence of strings, in which the boundaries count too.
class ContentHash {
public:
  ContentHash &add(llvm::StringRef bytes);
  /// Adds a file's size and time of change, which is enough to notice an upgrade of a tool.
  ContentHash &addFileStamp(llvm::StringRef path);
  /// Adds the identity of the running executable.
  ContentHash &addCompiler();
  /// 32 hexadecimal digits.
  std::string str() const;

private:
  mutable llvm::BLAKE3 hasher;
};

/// A folder of results, each named by a hash of its inputs. Any number of processes may share it.
/// It is only an accelerator: every failure reads as a miss.
///
/// An entry appears by a rename and carries a checksum, so a kill or a full disk cannot leave one
/// that is believed. The entries fall into 16 folders, and a store trims its own folder to a
/// sixteenth of the limit, least recently used first.
class Cache {
public:
  /// With no folder, nothing is cached.
  Cache(std::string folder, uint64_t maxBytes) : folder(std::move(folder)), maxBytes(maxBytes) {}

  /// `tritonc` in the user's cache directory; empty if there is none.
  static std::string getDefaultFolder();

  bool isEnabled() const { return !folder.empty(); }
  std::optional<std::string> load(llvm::StringRef key) const;
  void store(llvm::StringRef key, llvm::StringRef contents) const;

private:
  std::string getPath(llvm::StringRef key) const;

  std::string folder;
  uint64_t maxBytes;
};

} // namespace tritonc

#endif

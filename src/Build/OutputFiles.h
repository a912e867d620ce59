#ifndef TRITONC_BUILD_OUTPUTFILES_H
#define TRITONC_BUILD_OUTPUTFILES_H

#include "llvm/Support/Error.h"

#include <functional>
#include <map>

namespace tritonc {

/// Files that appear whole or not at all. Each is written beside its destination, and none is
/// renamed into place until all have been written.
class OutputFiles {
public:
  /// Tells from a file's contents whether it is an earlier version of an output.
  using Recognizer = std::function<bool(llvm::StringRef)>;
  /// For a path whose file the caller knows to be tritonc's.
  static bool anything(llvm::StringRef) { return true; }

  void add(std::string path, std::string contents, Recognizer isOwn) {
    files.emplace(std::move(path), Output{std::move(contents), std::move(isOwn)});
  }
  /// Removes an output that is no longer made, if it is there and is tritonc's.
  void retire(std::string path, Recognizer isOwn) { retired[std::move(path)] = std::move(isOwn); }
  /// Refuses to replace any of `inputs`, or a file that tritonc did not write. Makes the folders
  /// that are missing.
  llvm::Error commit(llvm::ArrayRef<std::string> inputs = {}) const;

private:
  struct Output {
    std::string contents;
    Recognizer isOwn;
  };

  std::multimap<std::string, Output> files;
  std::map<std::string, Recognizer> retired;
};

/// Nothing unless `path` is a regular file that can be read.
std::optional<std::string> readRegularFile(llvm::StringRef path);

} // namespace tritonc

#endif

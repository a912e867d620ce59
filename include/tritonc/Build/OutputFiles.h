#ifndef TRITONC_BUILD_OUTPUTFILES_H
#define TRITONC_BUILD_OUTPUTFILES_H

#include "llvm/Support/Error.h"

#include <map>

namespace tritonc {

/// Files that appear whole or not at all. Each is written beside its destination, and none is
/// renamed into place until all have been written.
class OutputFiles {
public:
  void add(std::string path, std::string contents) { files[std::move(path)] = std::move(contents); }
  std::vector<std::string> getPaths() const;
  /// Refuses to replace any of `inputs`. Makes the folders that are missing.
  llvm::Error commit(llvm::ArrayRef<std::string> inputs = {}) const;

private:
  std::map<std::string, std::string> files;
};

} // namespace tritonc

#endif

#ifndef TRITONC_HEADERGEN_BINDINGS_H
#define TRITONC_HEADERGEN_BINDINGS_H

// A header's functions, for callers in other languages.

#include "HostStub.h"

namespace tritonc::headergen {

/// What a header declares.
struct Interface {
  const LaunchPlan &plan;
  /// The header's name, without `.h`.
  std::string stem;
  /// What the symbols of a split header end in.
  std::string id;
  /// What a program must link, for people to read.
  std::string links;
  std::vector<const Stub *> kernels;
  const std::deque<HostStub> &hostFunctions;
};

/// A file of the launcher, without the includes of its siblings.
std::string paste(llvm::StringRef file);

/// A module of wrappers around the symbols of a split header.
std::string generateRust(const Interface &interface);

/// C that includes the header, and exports its functions by TVM-FFI's convention.
std::string generateTvmFfi(const Interface &interface);

} // namespace tritonc::headergen

#endif

#ifndef TRITONC_AUTOTUNE_ELEMENTS_H
#define TRITONC_AUTOTUNE_ELEMENTS_H

#include "Problem.h"

namespace tritonc::autotune {

/// The bytes that a buffer starts with: the same on every machine and in every run.
std::string makeContents(const Buffer &buffer);

/// Whether two results in `buffer` differ by no more than a change of config can explain.
bool agree(const Buffer &buffer, llvm::StringRef first, llvm::StringRef second);

} // namespace tritonc::autotune

#endif

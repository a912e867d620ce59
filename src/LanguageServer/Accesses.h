#ifndef TRITONC_LANGUAGESERVER_ACCESSES_H
#define TRITONC_LANGUAGESERVER_ACCESSES_H

#include "Build/CodeGenerator.h"

namespace tritonc::lsp {

/// How the best variant of a kernel does the loads and stores of the call at `call`: a heading,
/// and a sentence for each fact. Empty if the call accesses no memory.
std::vector<std::string> explainAccesses(mlir::ModuleOp kernel, SourceRange call, const Chip &chip,
                                         const TuningConfig &config);

} // namespace tritonc::lsp

#endif

#ifndef TRITONC_LANGUAGESERVER_SERVER_H
#define TRITONC_LANGUAGESERVER_SERVER_H

#include "Build/Session.h"

namespace tritonc::lsp {

/// Speaks the Language Server Protocol on standard input and output, until the editor says `exit`.
/// Kernels are evaluated for `target`.
llvm::Error serve(const SessionOptions &options, const CodeGenerator &target);

} // namespace tritonc::lsp

#endif

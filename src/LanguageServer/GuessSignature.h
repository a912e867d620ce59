#ifndef TRITONC_LANGUAGESERVER_GUESSSIGNATURE_H
#define TRITONC_LANGUAGESERVER_GUESSSIGNATURE_H

#include "Frontend/Frontend.h"
#include "Syntax/AST.h"

namespace tritonc::lsp {

/// A signature for a kernel of `module` that has none. What neither `known`, an annotation nor a
/// default gives comes from the kernel's use of the parameter: `*fp32` for what it loads from or
/// stores to, `True` for a constant that it tests, and else `i32` or `64`.
std::vector<Binding> guessSignature(const Kernel &kernel, ast::Block module,
                                    const NamedConstants &known);

} // namespace tritonc::lsp

#endif

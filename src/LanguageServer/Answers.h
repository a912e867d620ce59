#ifndef TRITONC_LANGUAGESERVER_ANSWERS_H
#define TRITONC_LANGUAGESERVER_ANSWERS_H

// What the server says about the place at `offset` in a file.

#include "Analysis.h"

#include "llvm/Support/LSP/Protocol.h"

namespace tritonc::lsp {

std::optional<llvm::lsp::Hover> hover(Analysis &analysis, uint32_t offset);
/// Nowhere if it has none.
SourceRange findDefinition(Analysis &analysis, uint32_t offset);
llvm::lsp::CompletionList complete(Analysis &analysis, uint32_t offset);
std::optional<llvm::lsp::SignatureHelp> helpWithCall(Analysis &analysis, uint32_t offset);

/// JSON holds only UTF-8, and a file on disk may not.
std::string toUtf8(llvm::StringRef text);

} // namespace tritonc::lsp

#endif

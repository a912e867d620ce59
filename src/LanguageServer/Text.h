#ifndef TRITONC_LANGUAGESERVER_TEXT_H
#define TRITONC_LANGUAGESERVER_TEXT_H

// Reading a text that is being typed, and so may not parse.

#include "Diagnostics/Diagnostics.h"

#include "llvm/Support/LSP/Protocol.h"

namespace tritonc::lsp {

/// The protocol counts from zero, and its columns are UTF-16 code units.
llvm::lsp::Position toPosition(const SourceFile &file, uint32_t offset);
/// A position past the end of its line stands for that end.
uint32_t toOffset(const SourceFile &file, llvm::lsp::Position position);

/// A dotted name, up to the word at the cursor.
struct Word {
  /// Never empty. The last may be "", as after `tl.`; the first is "" in `f(x).to`.
  llvm::SmallVector<llvm::StringRef> path;
  /// Of the last.
  SourceRange range;
};
Word findWord(const SourceFile &file, uint32_t offset);

bool isInCommentOrString(const SourceFile &file, uint32_t offset);

/// A call whose arguments hold the cursor.
struct OpenCall {
  /// Where its bracket is.
  uint32_t bracket = 0;
  /// Of the argument at the cursor.
  unsigned position = 0;
  llvm::StringRef keyword = {};
};
std::optional<OpenCall> findOpenCall(const SourceFile &file, uint32_t offset);

/// The text with the statements that do not parse blanked out, so that the rest can be evaluated.
/// Every offset stays as it is. Nothing if there are too many.
std::optional<std::string> repair(const SourceFile &file, std::vector<Diagnostic> errors);

} // namespace tritonc::lsp

#endif

#ifndef TRITONC_SYNTAX_LEXER_H
#define TRITONC_SYNTAX_LEXER_H

#include "Diagnostics/Diagnostics.h"

namespace tritonc::ast {

struct Token {
  enum class Kind : uint8_t {
    Name,
    Keyword,
    Number,
    String,
    Symbol,
    Newline,
    Indent,
    Dedent,
    /// The lines of a function's body, in LineMode::Outline.
    Body,
    End,
  };
  Kind kind;
  /// Its first character, which settles most comparisons.
  char initial;
  uint32_t begin;
  uint32_t end;
};

enum class LineMode : uint8_t {
  /// Line ends and indentation are tokens.
  Statements,
  /// The same, but a function's body is one token.
  Outline,
  /// They are white space, as between brackets.
  Expression,
};

/// Splits `text` into tokens, the last of which is End. Returns nothing after a lexical error,
/// since what follows one (an unclosed string or bracket) cannot be trusted.
std::optional<std::vector<Token>> tokenize(SourceRange text, LineMode mode,
                                           DiagnosticEngine &diagnostics);

/// The offset just past the string literal whose opening quote is at `quote`, or npos.
size_t skipString(llvm::StringRef text, size_t quote, bool isFormat, unsigned depth = 0);

/// The offset of the `}`, `!` or `:` that ends the f-string expression at `begin`, or npos.
size_t skipFormatExpression(llvm::StringRef text, size_t begin, unsigned depth = 0);

} // namespace tritonc::ast

#endif

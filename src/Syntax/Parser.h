#ifndef TRITONC_SYNTAX_PARSER_H
#define TRITONC_SYNTAX_PARSER_H

#include "Diagnostics/Diagnostics.h"
#include "Syntax/AST.h"

namespace tritonc {

/// The deepest nesting of brackets, operators or blocks that a source may have.
constexpr unsigned maxNesting = 200;

/// Parses a Python module. After a syntax error it goes on at the next statement, and returns the
/// statements that were whole. With `defersBodies`, the bodies of functions are left to
/// `ast::expand`, but for those that say `global`.
ast::Block parseModule(const SourceFile &file, ast::Arena &arena, DiagnosticEngine &diagnostics,
                       bool defersBodies = false);

/// Parses text that is one expression; `a, b` is a Tuple. Returns null after reporting an error.
const ast::Expr *parseExpression(SourceRange text, ast::Arena &arena,
                                 DiagnosticEngine &diagnostics);
const ast::Expr *parseExpression(const SourceFile &file, ast::Arena &arena,
                                 DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif

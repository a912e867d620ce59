#ifndef TRITONC_CONFIG_HOSTEXPRPARSER_H
#define TRITONC_CONFIG_HOSTEXPRPARSER_H

#include "tritonc/Frontend/Frontend.h"
#include "tritonc/Plan/LaunchPlan.h"

namespace tritonc {

/// The names that a grid or a size may use. Whatever else it mentions, the program evaluates.
struct HostScope {
  Program &program;
  llvm::ArrayRef<StubParameter> parameters;
  const NamedConstants &constants;
  /// The name of a dictionary of the arguments, for a heuristic's `args["n"]`.
  llvm::StringRef dictionary = {};
};

/// Translates comma-separated Python expressions over integer arguments, such as
/// `cdiv(M, BLOCK_M), N / 16`. Here `/` and `%` truncate, as in C.
std::optional<std::vector<HostExpr>> parseHostExprs(SourceRange text, const HostScope &scope,
                                                    DiagnosticEngine &diagnostics);
std::optional<HostExpr> parseHostExpr(SourceRange text, const HostScope &scope,
                                      DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif

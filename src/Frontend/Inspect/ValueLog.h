#ifndef TRITONC_FRONTEND_INSPECT_VALUELOG_H
#define TRITONC_FRONTEND_INSPECT_VALUELOG_H

#include "Diagnostics/SourceManager.h"

#include <map>

namespace tritonc {

namespace ast {
struct Expr;
} // namespace ast
namespace frontend {
class Value;
} // namespace frontend

/// What the expressions of one file were while a kernel was instantiated.
struct ValueLog {
  struct Entry {
    SourceRange range;
    /// Of a call: where the callee's name ends. Else 0.
    uint32_t calleeEnd = 0;
    /// The first few that differ: "fp32[64, 32]" for a tensor, and a constant as Python writes it.
    std::vector<std::string> values = {};
  };

  /// While it lives, the evaluator writes to a log. A process has one at a time, and must then
  /// evaluate nothing else.
  class Recording {
  public:
    Recording(ValueLog &log, const SourceFile &file);
    Recording(const Recording &) = delete;
    ~Recording();
  };

  /// By begin and end.
  std::map<std::pair<uint32_t, uint32_t>, Entry> entries;
};

namespace frontend {
/// Notes what a parameter or a variable is bound to, if a log is being recorded.
void logValue(SourceRange name, const Value &value);
/// The same for an expression. Gives `value`.
Value logValue(const ast::Expr &expr, Value value);
} // namespace frontend

} // namespace tritonc

#endif

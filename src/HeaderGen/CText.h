#ifndef TRITONC_HEADERGEN_CTEXT_H
#define TRITONC_HEADERGEN_CTEXT_H

// Text that is safe to put into C and C++, whatever the user wrote.

#include "Plan/HostExpr.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <fmt/format.h>

namespace tritonc::headergen {

/// Lines of C, indented by their braces.
class CodeWriter {
public:
  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
    addLine(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  void blank() { text += '\n'; }
  /// `head` ends in an opening bracket; the items follow it, wrapped, and then `tail`.
  void list(const std::string &head, llvm::ArrayRef<std::string> items, llvm::StringRef tail,
            llvm::StringRef separator = ",");
  /// A block comment of any text.
  void comment(llvm::StringRef contents);

  std::string text;

private:
  void addLine(llvm::StringRef contents);

  unsigned depth = 0;
};

std::string quote(llvm::StringRef text);

/// The parameter's name if C and C++ allow it and the stubs do not use it, else one close to it.
std::string toParameterName(llvm::StringRef name);

/// An expression of type `int64_t`, or a truth value, in which `arguments` stand for the slots.
std::string printAsC(const HostExpr &expr, const std::vector<std::string> &arguments);

} // namespace tritonc::headergen

#endif

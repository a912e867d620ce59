#ifndef TRITONC_FRONTEND_ERROR_H
#define TRITONC_FRONTEND_ERROR_H

// Inside the front end, a mistake in the source is a C++ exception, since compile-time Python can
// catch some of them with `try`. None leaves the library, or passes through MLIR's code.

#include "Diagnostics/Diagnostics.h"

#include <fmt/format.h>

template <>
struct fmt::formatter<llvm::StringRef> : fmt::formatter<std::string_view> {
  auto format(llvm::StringRef text, fmt::format_context &context) const {
    return fmt::formatter<std::string_view>::format(text, context);
  }
};

namespace tritonc::frontend {

class Value;

constexpr unsigned maxCallDepth = 128;
constexpr unsigned maxIntegerBits = 4096;
constexpr int64_t maxTileElements = int64_t{1} << 20;
constexpr int64_t maxOperations = 1'000'000;

/// Thrown, or kept as the value of a name until something reads that name.
struct Error {
  enum class Kind : uint8_t {
    Invalid,
    /// Only running the host program would tell.
    NeedsHost,
    /// Nothing after it is worth reporting: a limit, or a failed assertion.
    Fatal,
    /// Follows from an error that the user has already seen.
    Reported,
  };

  Kind kind = Kind::Invalid;
  Diagnostic diagnostic = {};
  /// Set where Python itself would raise this, so that `except` may catch it.
  std::string exceptionName = {};
  /// Whether the evaluator has filled in the position and the calls on the way.
  bool isLocated = false;
  /// The name stands for an import that failed, rather than for a value computed from one.
  bool isOfImport = false;
  /// The exception itself, if the program made it.
  std::shared_ptr<const Value> exception = {};
  /// The name may stand for one of these objects, so what changes through it may change them.
  std::shared_ptr<const std::vector<Value>> aliases = {};
  /// The name stands for one of these functions, and host code decides which.
  std::shared_ptr<const std::vector<Value>> rivals = {};
};

Error makeError(Error::Kind kind, std::string message, SourceRange range = {});
[[noreturn]] void throwError(Error::Kind kind, std::string message, SourceRange range = {});
[[noreturn]] void raise(llvm::StringRef exceptionName, std::string message);

/// Fails at the expression that is being evaluated.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throwError(Error::Kind::Invalid, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void failAt(SourceRange range, fmt::format_string<Args...> format, Args &&...args) {
  throwError(Error::Kind::Invalid, fmt::format(format, std::forward<Args>(args)...), range);
}

} // namespace tritonc::frontend

#endif

#ifndef TRITONC_DIAGNOSTICS_DIAGNOSTICS_H
#define TRITONC_DIAGNOSTICS_DIAGNOSTICS_H

#include "Diagnostics/SourceManager.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/Twine.h"

#include <optional>

namespace tritonc {

enum class Severity : uint8_t { Note, Warning, Error };

/// A message for the user, as data.
struct Diagnostic {
  struct Note {
    SourceRange range;
    std::string message;
  };

  Severity severity = Severity::Error;
  SourceRange range;
  std::string message;
  std::vector<Note> notes = {};

  Diagnostic &addNote(SourceRange where, const llvm::Twine &text) {
    notes.push_back({where, text.str()});
    return *this;
  }
};

/// Formats `file:line:column: error: message`, the source line and a caret, then each note
/// likewise. A diagnostic with no range reads `tritonc: error: message`.
std::string render(const Diagnostic &diagnostic);

/// The candidate that `name` is most likely a misspelling of, if any is close.
std::optional<std::string> findNearest(llvm::StringRef name,
                                       llvm::ArrayRef<llvm::StringRef> candidates);

/// "; did you mean `x`?" for the nearest candidate, or nothing.
std::string didYouMean(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates);

/// Collects diagnostics, and drops exact repeats: the configs of a kernel share their mistakes.
/// Safe to use from several threads. For output that does not depend on scheduling, give each job
/// an engine with no stream and `append` them in order.
class DiagnosticEngine {
public:
  /// With a stream, each diagnostic is also printed as it arrives.
  explicit DiagnosticEngine(llvm::raw_ostream *stream = nullptr) : stream(stream) {}

  void report(Diagnostic diagnostic);
  void error(SourceRange range, const llvm::Twine &message);
  void warning(SourceRange range, const llvm::Twine &message);
  void error(const llvm::Twine &message) { error({}, message); }
  void warning(const llvm::Twine &message) { warning({}, message); }
  /// Reports everything that `other` has collected.
  void append(const DiagnosticEngine &other);

  /// Counts repeats too, so that it tells whether a step failed.
  unsigned getErrorCount() const;
  bool hasErrors() const { return getErrorCount() != 0; }
  std::vector<Diagnostic> getDiagnostics() const;
  /// Everything collected so far, rendered.
  std::string str() const;

private:
  mutable std::mutex mutex;
  llvm::raw_ostream *stream;
  std::vector<Diagnostic> diagnostics;
  llvm::StringSet<> seen;
  unsigned errorCount = 0;
};

} // namespace tritonc

#endif

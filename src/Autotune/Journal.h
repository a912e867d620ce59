#ifndef TRITONC_AUTOTUNE_JOURNAL_H
#define TRITONC_AUTOTUNE_JOURNAL_H

#include "llvm/ADT/StringRef.h"

#include <fstream>
#include <map>

namespace tritonc::autotune {

/// What one candidate did on one problem.
struct Trial {
  enum class Status : uint8_t {
    Timed,
    NotCompiled,
    /// It faulted, crashed or hung.
    Failed,
    /// Its output differs from most others'.
    Wrong,
    /// Its code is that of another candidate.
    Duplicate,
  };

  Status status = Status::Timed;
  double seconds = 0;
  /// If it was timed, its group of agreeing outputs; else the reason.
  std::string detail = {};
};

/// A sweep's trials, one to a line as they end, from which an interrupted sweep resumes. It only
/// saves time: a line that cannot be read or written is a trial to repeat.
class Journal {
public:
  /// Starts afresh unless the file was written with the same `identity`.
  Journal(const std::string &path, const std::string &identity);

  const Trial *find(const std::string &key) const;
  void append(const std::string &key, const Trial &trial);

private:
  std::map<std::string, Trial> earlier;
  std::ofstream file;
};

} // namespace tritonc::autotune

#endif

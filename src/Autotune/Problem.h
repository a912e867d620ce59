#ifndef TRITONC_AUTOTUNE_PROBLEM_H
#define TRITONC_AUTOTUNE_PROBLEM_H

#include "Build/Session.h"

namespace tritonc::autotune {

/// What a pointer of a problem points to.
struct Buffer {
  enum class Fill : uint8_t { Random, Constant, Range, File };

  std::string name;
  unsigned slot = 0;
  DType element;
  int64_t size = 0;
  Fill fill = Fill::Random;
  double constant = 0;
  /// A range holds `low` but not `high`.
  int64_t low = 0;
  int64_t high = 0;
  /// A path from the config file's folder, and once `loadFiles` has run, its elements.
  SourceRange file = {};
  std::string contents = {};
  /// Whether candidates must agree on what they leave in it, and how closely.
  bool isCompared = true;
  std::optional<double> tolerance = {};

  size_t bytes() const { return static_cast<size_t>(size) * element.getByteWidth(); }
};

/// One launch to tune or to time.
struct Problem {
  /// The scalars, the listed constants and the helper names.
  NamedConstants arguments;
  /// By slot. Pointers are aligned and far apart, but point nowhere.
  HostValues values;
  std::vector<Buffer> buffers;
  /// The results of a host function for which it says how to compare them.
  std::vector<Buffer> results;
  /// Replaces the function's, unless it is empty.
  std::vector<SourceRange> grid;
  std::optional<double> flops;
  std::optional<double> bytes;
  /// The arguments in which it differs from the function's other problems, as in `M=16 N=4096`.
  std::string label;
  /// Changes with anything that could change the winner.
  std::string hash;
};

/// The function's problems, with their lists multiplied out. It may have none.
std::optional<std::vector<Problem>> readProblems(Session &session, const FunctionSpec &function,
                                                 DiagnosticEngine &diagnostics);

/// Reads the `.npy` files that the problems name. A build from stored results does not need them.
bool loadFiles(const Session &session, llvm::MutableArrayRef<Problem> problems,
               DiagnosticEngine &diagnostics);

/// An expression as it is hashed.
std::string withoutSpaces(llvm::StringRef expression);

/// The function's `@triton.autotune`, if it has one that can be evaluated.
std::optional<AutotuneDecorator> findDecorator(Session &session, const FunctionSpec &function);

/// Assumes of the arguments what holds for this problem, under a condition that tests it: pointers
/// are aligned to 16 bytes, and integers are 1 or have the same divisibility up to 16.
Specialization specializeFor(const Problem &problem, const FunctionSpec &function,
                             Specialization general);

} // namespace tritonc::autotune

#endif

#ifndef TRITONC_FRONTEND_PATHS_H
#define TRITONC_FRONTEND_PATHS_H

#include "Plan/HostFacts.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/BitVector.h"

namespace tritonc::frontend {

/// The ways through code that branches on a launch's arguments. The code is run once for each:
/// a run repeats the answers of the one before, up to its last "yes", which becomes a "no".
///
///   8 if n > 4 else 2   takes two paths, (4 < n) -> 8 and (n <= 4) -> 2
class Paths {
public:
  explicit Paths(HostFacts given) : given(std::move(given)) {}

  /// Begins the next path, if there is one. Fails if there are too many.
  bool start();
  /// Whether a condition holds on the current path.
  bool decide(const HostExpr &condition);
  const HostFacts &getFacts() const { return paths.back().facts; }

  size_t size() const { return paths.size(); }
  /// One expression that has each path's value on that path.
  HostExpr merge(llvm::ArrayRef<HostExpr> values) const;
  /// The condition that a launch takes one of some paths.
  HostExpr describe(const llvm::BitVector &taken);

private:
  struct Answer {
    HostExpr test;
    bool holds = true;
  };
  struct Path {
    std::vector<Answer> answers;
    HostFacts facts;
  };
  /// A test or its opposite, with the paths on which it is sure to hold and to fail.
  struct Literal {
    HostExpr condition;
    llvm::BitVector holds, fails;
  };

  void listLiterals();
  std::optional<HostExpr> findConjunction(const llvm::BitVector &taken) const;
  HostExpr fold(llvm::ArrayRef<Path> some, llvm::ArrayRef<HostExpr> values, size_t depth,
                bool isCondition) const;

  HostFacts given;
  std::vector<Path> paths;
  /// How many of its answers the current path has used.
  size_t used = 0;
  std::vector<Literal> literals;
};

} // namespace tritonc::frontend

#endif

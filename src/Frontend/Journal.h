#ifndef TRITONC_FRONTEND_JOURNAL_H
#define TRITONC_FRONTEND_JOURNAL_H

// Some code is run on trial: a branch that the host may not take, or a task that must leave the
// modules as it found them. The journal notes what such code does to things that are older than it.

#include "Namespace.h"

#include "llvm/ADT/DenseSet.h"

namespace tritonc::frontend {

class Journal {
public:
  using Name = std::pair<Namespace *, StringRef>;

  struct Trial {
    /// What each name was bound to before.
    llvm::MapVector<Name, Namespace::Binding> names = {};
    /// The objects that changed, each with the way back.
    llvm::MapVector<const void *, std::pair<Value, std::function<void()>>> objects = {};
    /// The variables of closures that changed, each with its earlier value.
    llvm::MapVector<std::pair<Scope *, StringRef>, std::pair<std::shared_ptr<Scope>, Value>>
        variables = {};
    /// Only what was born earlier is noted.
    uint64_t start = tick();
  };

  explicit Journal(Evaluator &evaluator) : evaluator(evaluator) {}

  /// Trials nest, and only the innermost takes notes.
  void begin() { trials.emplace_back(); }
  /// Runs `body` for good, whatever is on trial. What it makes counts as old afterwards.
  void runForGood(llvm::function_ref<void()> body);
  Trial end();
  void undo(const Trial &trial);
  /// Counts the changes that a trial made to objects as those of the one around it.
  void adopt(const Trial &trial);
  /// Takes back what a trial did to names, and gives what it had bound them to.
  llvm::MapVector<Name, Namespace::Binding> undoNames(const Trial &trial);

  void willBind(Namespace &space, StringRef name, const Namespace::Binding &earlier);
  void willBind(const std::shared_ptr<Scope> &scope, StringRef name);
  void willChange(const Value &object);

private:
  Evaluator &evaluator;
  std::vector<Trial> trials;
};

} // namespace tritonc::frontend

#endif

#ifndef TRITONC_INLINEASM_PROGRAM_H
#define TRITONC_INLINEASM_PROGRAM_H

#include "InlineAsm/Statement.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <vector>

namespace tritonc::ptx {

/// Executes one instruction on a program's slots.
using Action = std::function<void(uint64_t *slots)>;

/// Returns the action for a statement, or an empty one if it does not know the instruction.
using Decoder = llvm::function_ref<Action(Statement &)>;

/// The decoder for instructions that touch nothing but registers.
Action decodeScalar(Statement &statement);

/// A piece of inline PTX, parsed and decoded once and then run many times.
class Program {
public:
  /// `text` may use `$0` up to `$(operands - 1)`, which become the first slots.
  static llvm::Expected<Program> compile(llvm::StringRef text, unsigned operands, Decoder decode);

  unsigned slotCount() const { return slots; }
  bool empty() const { return steps.empty(); }
  void run(uint64_t *values) const;

private:
  struct Step {
    std::optional<Slot> guard;
    bool guardNegated = false;
    std::optional<unsigned> target;
    Action action;
  };

  std::vector<Step> steps;
  std::vector<std::pair<Slot, uint64_t>> literals;
  unsigned slots = 0;
};

} // namespace tritonc::ptx

#endif

#include "Interpreter/Interpreter.h"

#include "Diagnostics/Diagnostics.h"
#include "Translator.h"

#include <deque>

using namespace mlir;

namespace tritonc::interpreter {

/// Gives the programs that were set aside turns until all have ended.
static LogicalResult finishWaiting(const Steps &steps, std::deque<Program> &waiting) {
  size_t idleTurns = 0;
  while (!waiting.empty()) {
    Program program = std::move(waiting.front());
    waiting.pop_front();
    uint64_t changes = program.device.changes;
    Outcome outcome = execute(steps, program);
    if (outcome == Outcome::Fault)
      return failure();
    bool isIdle = outcome == Outcome::Blocked && changes == program.device.changes;
    idleTurns = isIdle ? idleTurns + 1 : 0;
    if (idleTurns > waiting.size()) {
      program.fault(program.waitsIn, "deadlock: this loop waits for a write that never comes");
      return failure();
    }
    if (outcome != Outcome::Continue)
      waiting.push_back(std::move(program));
  }
  return success();
}

LogicalResult run(ModuleOp module, const Launch &launch, const SourceManager &sources,
                  DiagnosticEngine &diagnostics) {
  Block &body = tile::kernelOf(module).front();
  const auto &[values, grid, multiprocessors] = launch.values;
  if (values.size() != body.getNumArguments()) {
    diagnostics.error(fmt::format("the kernel takes {} arguments, but the launch has {}",
                                  body.getNumArguments(), values.size()));
    return failure();
  }

  Device device{launch, sources, diagnostics};
  Translator translator(device);
  Slots arguments = translator.defineArguments(body);
  Steps steps = translator.translateApart(body, {});
  if (translator.hasFailed())
    return failure();

  Program program{device};
  program.storage.resize(translator.storageSize());
  for (auto [slot, type, value] : llvm::zip_equal(arguments, body.getArgumentTypes(), values))
    program.scalar(slot) = ElementType(type).truncate(value);

  std::deque<Program> waiting;
  for (int64_t z = 0; z < grid[2]; ++z)
    for (int64_t y = 0; y < grid[1]; ++y)
      for (int64_t x = 0; x < grid[0]; ++x) {
        program.id = {x, y, z};
        program.position = 0;
        Outcome outcome = execute(steps, program);
        if (outcome == Outcome::Fault)
          return failure();
        if (outcome != Outcome::Continue)
          waiting.push_back(program);
      }
  return finishWaiting(steps, waiting);
}

} // namespace tritonc::interpreter

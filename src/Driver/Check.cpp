#include "Options.h"

namespace tritonc::driver {

bool check(Invocation &invocation) {
  CheckSummary total;
  for (const std::string &path : invocation.options.files) {
    std::unique_ptr<Program> program = Program::open(path, invocation.options.session.program,
                                                     invocation.sources, invocation.diagnostics);
    if (!program)
      continue;
    CheckSummary summary = program->check(invocation.diagnostics);
    total.kernels += summary.kernels;
    total.withErrors += summary.withErrors;
  }
  llvm::outs() << total.kernels << " kernels, " << total.withErrors << " with errors\n";
  return !invocation.diagnostics.hasErrors();
}

} // namespace tritonc::driver

#include "Options.h"

#include "Build/HostBuild.h"

namespace tritonc::driver {

/// Evaluates each host function for one target, and goes on after one that fails.
static bool checkHostFunctions(Invocation &invocation, const CodeGenerator &target) {
  std::unique_ptr<Session> session = invocation.openSession();
  if (!session)
    return false;
  bool succeeded = true;
  for (const HostEntry &entry : session->hostEntries) {
    DiagnosticEngine diagnostics(&llvm::errs());
    std::optional<HostSignature> signature = readSignature(entry, diagnostics);
    std::optional<HostTrace> trace;
    if (signature)
      trace = HostTracer(*session->program)
                  .trace(entry.function, *signature, getTraceOptions(target), diagnostics);
    llvm::outs() << entry.name << ": ";
    if (trace)
      llvm::outs() << llvm::count_if(trace->program.cases, [](auto &each) { return !each.refusal; })
                   << " cases, " << trace->kernels.size() << " kernels\n";
    else
      llvm::outs() << "fails\n";
    llvm::outs().flush();
    succeeded &= trace.has_value();
  }
  return succeeded;
}

bool check(Invocation &invocation) {
  Options &options = invocation.options;
  if (!options.compile.targets.empty()) {
    bool succeeded = true;
    for (const std::string &path : options.files) {
      options.session.source = path;
      for (const CodeGenerator *target : options.compile.targets)
        succeeded &=
            (target || invocation.succeeded(invocation.findDeviceTarget().moveInto(target))) &&
            checkHostFunctions(invocation, *target);
    }
    return succeeded;
  }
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

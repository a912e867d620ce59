#include "Options.h"

#include "Build/HostBuild.h"

#include <nlohmann/json.hpp>

namespace tritonc::driver {

using Report = nlohmann::ordered_json;

/// Evaluates each host function for one target, and goes on after one that fails.
static bool checkHostFunctions(Invocation &invocation, const CodeGenerator &target,
                               Report &functions) {
  std::unique_ptr<Session> session = invocation.openSession();
  if (!session)
    return false;
  bool succeeded = true;
  for (const HostEntry &entry : session->hostEntries) {
    DiagnosticEngine diagnostics;
    std::optional<HostSignature> signature = readSignature(entry, diagnostics);
    std::optional<HostTrace> trace;
    if (signature)
      trace = HostTracer(*session->program)
                  .trace(entry.function, *signature, getTraceOptions(target), diagnostics);
    Report function = {{"name", entry.name}, {"target", target.name}, {"fails", !trace}};
    std::string outcome = "fails";
    if (trace) {
      auto cases = llvm::count_if(trace->program.cases, [](auto &each) { return !each.refusal; });
      function.update({{"cases", cases}, {"kernels", trace->kernels.size()}});
      outcome = fmt::format("{} cases, {} kernels", cases, trace->kernels.size());
    }
    functions.push_back(std::move(function));
    // Functions that fail alike each get their message, above their own line.
    if (invocation.options.printsJson) {
      invocation.diagnostics.append(diagnostics);
    } else {
      llvm::errs() << diagnostics.str();
      llvm::outs() << entry.name << ": " << outcome << "\n";
      llvm::outs().flush();
    }
    succeeded &= trace.has_value();
  }
  return succeeded;
}

static bool checkHostFunctions(Invocation &invocation, Report &report) {
  Options &options = invocation.options;
  Report &functions = report["host_functions"] = Report::array();
  bool succeeded = true;
  for (const std::string &path : options.files) {
    options.session.source = path;
    for (const CodeGenerator *target : options.compile.targets)
      succeeded &=
          (target || invocation.succeeded(invocation.findDeviceTarget().moveInto(target))) &&
          checkHostFunctions(invocation, *target, functions);
  }
  return succeeded;
}

static bool checkKernels(Invocation &invocation, Report &report) {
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
  report = {{"kernels", total.kernels}, {"kernels_with_errors", total.withErrors}};
  if (!invocation.options.printsJson)
    llvm::outs() << total.kernels << " kernels, " << total.withErrors << " with errors\n";
  return !invocation.diagnostics.hasErrors();
}

static Report toJson(SourceRange range, const std::string &message) {
  Report json = {{"message", message}};
  if (!range.file)
    return json;
  LineColumn begin = range.file->getLineColumn(range.begin);
  LineColumn end = range.file->getLineColumn(range.end);
  json.update({{"file", range.file->getPath().str()},
               {"line", begin.line},
               {"column", begin.column},
               {"end_line", end.line},
               {"end_column", end.column}});
  return json;
}

bool check(Invocation &invocation) {
  Report report;
  bool succeeded = invocation.options.compile.targets.empty()
                       ? checkKernels(invocation, report)
                       : checkHostFunctions(invocation, report);
  if (!invocation.options.printsJson)
    return succeeded;
  static constexpr const char *severities[] = {"note", "warning", "error"};
  Report &list = report["diagnostics"] = Report::array();
  for (const Diagnostic &diagnostic : invocation.diagnostics.getDiagnostics()) {
    Report json = {{"severity", severities[llvm::to_underlying(diagnostic.severity)]}};
    json.update(toJson(diagnostic.range, diagnostic.message));
    Report &notes = json["notes"] = Report::array();
    for (const Diagnostic::Note &note : diagnostic.notes)
      notes.push_back(toJson(note.range, note.message));
    list.push_back(std::move(json));
  }
  llvm::outs() << report.dump(2, ' ', false, Report::error_handler_t::replace) << "\n";
  return succeeded;
}

} // namespace tritonc::driver

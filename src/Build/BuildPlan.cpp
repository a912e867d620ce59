#include "Build/BuildPlan.h"

#include "SharedCode.h"

#include "Build/Parallel.h"

#include "llvm/Support/Path.h"

#include <fmt/format.h>

#include <deque>
#include <set>

namespace tritonc {
namespace {

/// One case of one function, for one target.
struct Task {
  size_t function = 0;
  size_t target = 0;
  Specialization specialization;
  HostExpr preference;
  std::string symbol;
  DiagnosticEngine diagnostics;
  std::optional<CompiledKernel> kernel;
};

FunctionPlan describe(const FunctionSpec &function, size_t targetCount) {
  FunctionPlan plan;
  plan.name = function.name;
  plan.kernel = function.kernel->name;
  plan.docstring = function.kernel->docstring;
  plan.parameters = function.stub;
  for (StubParameter &parameter : plan.parameters)
    parameter.isReadOnly = parameter.type.type.isPointer();
  plan.hasWorkspace = function.entry && function.entry->workspace;
  plan.gridText = llvm::join(
      llvm::map_range(function.grid, [](SourceRange side) { return side.getText(); }), ", ");
  plan.flags = function.launch;
  plan.isTunable =
      function.configs.size() > 1 || (function.entry && function.entry->json.find("problems"));
  plan.cases.resize(targetCount);
  return plan;
}

class PlanBuilder {
public:
  PlanBuilder(const Session &session, llvm::ArrayRef<const CodeGenerator *> targets,
              llvm::ArrayRef<PrebuiltKernel> prebuilt, DiagnosticEngine &diagnostics)
      : session(session), targets(targets), prebuilt(prebuilt), diagnostics(diagnostics) {
    llvm::append_range(functions, llvm::make_pointer_range(session.functions));
    for (const PrebuiltKernel &kernel : prebuilt)
      functions.push_back(&kernel.function);
    build.plan.source = llvm::sys::path::filename(session.options.source);
    for (const CodeGenerator *target : targets) {
      build.plan.targets.push_back({target->name, target->backend, false, "", ""});
      build.targets.emplace_back().kernels.resize(functions.size());
    }
    for (const FunctionSpec *function : functions)
      build.plan.functions.push_back(describe(*function, targets.size()));
  }

  std::optional<Build> run(CasePlanner planCases, llvm::ArrayRef<std::string> stages) {
    for (const CodeGenerator *target : targets)
      if (llvm::Error error = target->findTools(session.options.codegen).takeError())
        diagnostics.error(llvm::toString(std::move(error)));
    for (size_t function = 0; function < session.functions.size(); ++function)
      for (size_t target = 0; target < targets.size() && !diagnostics.hasErrors(); ++target)
        if (auto cases = planCases(session.functions[function], *targets[target]))
          addTasks(function, target, *cases);
    if (diagnostics.hasErrors())
      return std::nullopt;

    parallelFor(tasks.size(), [&](size_t index) {
      Task &task = tasks[index];
      task.kernel = session.compile({*functions[task.function], task.specialization,
                                     *targets[task.target], task.symbol, stages},
                                    task.diagnostics);
    });
    for (auto [number, kernel] : llvm::enumerate(prebuilt)) {
      addTasks(session.functions.size() + number, kernel.target,
               PlannedCase{kernel.specialization});
      tasks.back().kernel = kernel.compiled;
    }
    for (Task &task : tasks)
      collect(task);
    if (!diagnostics.hasErrors())
      link();
    return diagnostics.hasErrors() ? std::nullopt : std::optional(std::move(build));
  }

private:
  unsigned numberConfig(size_t function, const std::string &name) {
    std::vector<std::string> &configs = build.plan.functions[function].configs;
    if (!llvm::is_contained(configs, name))
      configs.push_back(name);
    return llvm::find(configs, name) - configs.begin();
  }

  void addTasks(size_t function, size_t target, llvm::ArrayRef<PlannedCase> cases) {
    const std::string &name = functions[function]->name;
    for (auto [number, planned] : llvm::enumerate(cases)) {
      const Specialization &specialization = planned.specialization;
      Task &task = tasks.emplace_back();
      task.function = function;
      task.target = target;
      task.specialization = specialization;
      task.symbol = cases.size() == 1 ? name : fmt::format("{}_case{}", name, number);
      task.preference = planned.preference;
    }
  }

  /// Triton would meet the failure only at a launch that takes the case, and there may be none.
  void reportFailure(const Task &task) {
    using OnFailure = Specialization::OnFailure;
    const Specialization &specialization = task.specialization;
    auto isRival = [&](const Task &other) {
      return other.function == task.function && other.target == task.target &&
             (other.kernel || other.specialization.onFailure == OnFailure::Stop);
    };
    if (specialization.onFailure == OnFailure::Stop || llvm::none_of(tasks, isRival))
      return diagnostics.append(task.diagnostics);
    if (specialization.onFailure == OnFailure::Skip)
      return;
    const FunctionSpec &function = *functions[task.function];
    Diagnostic warning{Severity::Warning, function.range,
                       fmt::format("`{}` with {} does not compile where {}, and is left out there",
                                   function.name, specialization.configName,
                                   specialization.condition.str(getSlotNames(function.stub)))};
    for (const Diagnostic &cause : task.diagnostics.getDiagnostics())
      if (cause.severity == Severity::Error && warning.notes.empty())
        warning.addNote(cause.range, cause.message);
    diagnostics.report(std::move(warning));
  }

  void collect(Task &task) {
    const Specialization &specialization = task.specialization;
    if (!task.kernel)
      return reportFailure(task);
    diagnostics.append(task.diagnostics);
    FunctionPlan &function = build.plan.functions[task.function];
    for (StubParameter &parameter : function.parameters) {
      if (llvm::is_contained(task.kernel->writtenArguments, parameter.slot) ||
          llvm::any_of(specialization.fills,
                       [&](const FillStep &fill) { return fill.slot == parameter.slot; }))
        parameter.isReadOnly = false;
      // The size query does not know which case a launch will take.
      const auto &sizes = specialization.scratchBytes;
      if (auto size = sizes.find(parameter.slot); size != sizes.end())
        parameter.scratchBytes =
            maximum(parameter.scratchBytes.value_or(size->second), size->second);
    }
    LaunchStep launch{.constants = specialization.constants,
                      .numWarps = specialization.config.numWarps,
                      .numStages = specialization.config.numStages,
                      .grid = specialization.grid,
                      .entries = {}};
    for (CompiledEntry &compiled : task.kernel->entries) {
      if (!symbols.emplace(task.target, compiled.entry.symbol).second)
        diagnostics.error(functions[task.function]->range, "two entry points would be named `" +
                                                               compiled.entry.symbol +
                                                               "`; rename this function");
      if (const CodeGenerator &target = *targets[task.target]; target.chip && !target.isSimulated)
        sharedCode.share(target.name, function.kernel, compiled);
      launch.entries.push_back(compiled.entry);
    }
    std::vector<CaseStep> steps(specialization.fills.begin(), specialization.fills.end());
    steps.emplace_back(std::move(launch));
    function.cases[task.target].push_back(
        {.condition = specialization.condition,
         .preference = task.preference,
         .config = numberConfig(task.function, specialization.configName),
         .steps = std::move(steps)});
    build.targets[task.target].kernels[task.function].push_back(std::move(*task.kernel));
  }

  void link() {
    std::vector<std::string> failures(targets.size());
    parallelFor(targets.size(), [&](size_t index) {
      TargetBuild &target = build.targets[index];
      std::vector<std::string> code;
      for (std::vector<CompiledKernel> &cases : target.kernels)
        for (CompiledKernel &kernel : cases)
          for (CompiledEntry &entry : kernel.entries)
            if (!entry.code.empty())
              code.push_back(std::move(entry.code));
      if (llvm::Error error = session.link(*targets[index], code).moveInto(target.image))
        failures[index] = llvm::toString(std::move(error));
    });
    for (const std::string &failure : failures)
      if (!failure.empty())
        diagnostics.error(failure);
  }

  const Session &session;
  llvm::ArrayRef<const CodeGenerator *> targets;
  llvm::ArrayRef<PrebuiltKernel> prebuilt;
  DiagnosticEngine &diagnostics;
  std::vector<const FunctionSpec *> functions;
  Build build;
  std::deque<Task> tasks;
  std::set<std::pair<size_t, std::string>> symbols;
  SharedCode sharedCode;
};

} // namespace

std::optional<Build> buildPlan(const Session &session,
                               llvm::ArrayRef<const CodeGenerator *> targets, CasePlanner planCases,
                               llvm::ArrayRef<std::string> stages, DiagnosticEngine &diagnostics,
                               llvm::ArrayRef<PrebuiltKernel> prebuilt) {
  return PlanBuilder(session, targets, prebuilt, diagnostics).run(planCases, stages);
}

} // namespace tritonc

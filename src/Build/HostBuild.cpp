#include "Build/HostBuild.h"

#include "Build/Parallel.h"
#include "Frontend/SourceLibrary.h"
#include "Tile/Analysis/Allocations.h"
#include "UnitArguments.h"

#include <fmt/format.h>

#include <deque>

namespace tritonc {

HostTraceOptions getTraceOptions(const CodeGenerator &target) {
  // The CPU has no such limit, and poses as a chip with a generous one.
  constexpr unsigned plenty = 227 * 1024;
  return {.target = {.backend = getName(target.backend),
                     .arch = target.arch,
                     .warpSize = target.warpSize,
                     .sharedBytes = target.chip ? target.chip->sharedBytes : plenty}};
}

HostKernel::HostKernel(const Session &session, const HostEntry &entry, LaunchedKernel source,
                       size_t number)
    : session(&session), launched(std::move(source)) {
  std::string name = fmt::format("{}_{}_{}", entry.name, number, launched.kernel->name);
  llvm::erase_if(name, [](char c) { return !llvm::isAlnum(c) && c != '_'; });
  function.name = name;
  function.range = launched.range;
  function.kernel = launched.kernel;
  function.launch = launched.flags;
  TuningConfig &config = specialization.config;
  config.numWarps = launched.numWarps;
  config.numStages = launched.numStages;
  config.choices = launched.choices;
  for (const auto &[choice, value] : session.options.kernel.choices)
    config.choices[choice] = value;
  function.configs = {config};
  specialization.configName = config.str();
  specialization.bindings = launched.bindings;
  for (auto [parameter, binding] : llvm::zip(launched.kernel->parameters, launched.bindings))
    if (const auto *constant = std::get_if<Constant>(&binding))
      specialization.constants[parameter.name] = *constant;
  for (const auto &[part, type] : launched.listParameters())
    function.stub.push_back({part, static_cast<unsigned>(function.stub.size()), type});
}

KernelJob HostKernel::makeJob(const CodeGenerator &target) {
  KernelJob job{.function = function,
                .specialization = specialization,
                .generator = target,
                .symbol = function.name,
                .mayFuse = launched.mayFuse};
  job.prepare = [this, job](mlir::ModuleOp module) {
    tile::numberAllocations(module, launched.allocations);
    if (!frontend::isPrelude(launched.kernel->range.file))
      whereOneMatters = findArgumentsWhereOneMatters(*session, job, *module.getContext());
  };
  return job;
}

bool HostKernel::teach(HostTraceOptions &options, bool hasFailed) const {
  bool isNew = hasFailed && options.failedConfigs.insert(launched.getIdentity()).second;
  unsigned index = 0;
  for (auto [parameter, binding] : llvm::zip(launched.kernel->parameters, launched.bindings))
    if (const auto *type = std::get_if<ArgumentType>(&binding))
      for (size_t parts = expandParameter({parameter.name, *type}).size(); parts > 0; --parts)
        if (whereOneMatters.contains(index++))
          isNew |= options.whereOneMatters.emplace(launched.kernel, parameter.name).second;
  return isNew;
}

namespace {

/// One host function on one target.
class ProgramBuilder {
public:
  /// The kernels are numbered from `firstNumber`.
  ProgramBuilder(const Session &session, const HostEntry &entry, const CodeGenerator &target,
                 size_t firstNumber, DiagnosticEngine &diagnostics)
      : session(session), entry(entry), target(target), firstNumber(firstNumber),
        diagnostics(diagnostics) {}

  struct Attempt {
    HostKernel kernel;
    std::optional<CompiledKernel> compiled = {};
    DiagnosticEngine diagnostics;
  };

  /// As Triton's autotuner does, it passes over the configs that do not compile.
  std::optional<HostProgram> run(const HostSignature &signature, const HostTuning &tuning,
                                 llvm::ArrayRef<std::string> stages) {
    HostTraceOptions options = getTraceOptions(target);
    options.tuned = tuning.calls;
    while (true) {
      std::optional<HostTrace> trace = session.times.measure("host functions", [&] {
        return HostTracer(*session.program).trace(entry.function, signature, options, diagnostics);
      });
      if (!trace)
        return std::nullopt;
      compile(trace->kernels, stages);
      bool isStale = false;
      for (auto [launched, attempt] : llvm::zip(trace->kernels, used))
        isStale |= attempt->kernel.teach(options, !attempt->compiled && !launched.site.empty());
      if (isStale)
        continue;
      if (tuning.review)
        tuning.review(trace->sites);
      return refuseFailures(trace->program) ? std::optional(std::move(trace->program))
                                            : std::nullopt;
    }
  }

  /// For each kernel of the last trace.
  std::vector<Attempt *> used;
  std::deque<Attempt> attempts;

private:
  void compile(llvm::ArrayRef<LaunchedKernel> kernels, llvm::ArrayRef<std::string> stages) {
    size_t done = attempts.size();
    used.clear();
    for (const LaunchedKernel &launched : kernels) {
      auto known = llvm::find_if(
          attempts, [&](const Attempt &each) { return each.kernel.launched.isSame(launched); });
      used.push_back(known != attempts.end()
                         ? &*known
                         : &attempts.emplace_back(HostKernel(session, entry, launched,
                                                             firstNumber + attempts.size())));
    }
    parallelFor(attempts.size() - done, [&](size_t index) {
      Attempt &attempt = attempts[done + index];
      KernelJob job = attempt.kernel.makeJob(target);
      job.stages = stages;
      attempt.compiled = session.compile(job, attempt.diagnostics);
    });
  }

  const Attempt *findFailure(const HostCase &each) const {
    auto step = llvm::find_if(each.steps, [&](auto &s) { return !used[s.kernel]->compiled; });
    return step == each.steps.end() ? nullptr : used[step->kernel];
  }

  /// A range of sizes often starts below what a kernel allows, and Python would raise there too.
  bool refuseFailures(HostProgram &program) {
    bool hasWorkingCase = llvm::any_of(program.cases, [&](const HostCase &each) {
      return !each.steps.empty() && !findFailure(each);
    });
    unsigned errorsBefore = diagnostics.getErrorCount();
    for (HostCase &each : program.cases) {
      const Attempt *failure = findFailure(each);
      if (!failure)
        continue;
      const HostKernel &kernel = failure->kernel;
      std::string constants = TuningConfig{kernel.specialization.constants,
                                           kernel.launched.numWarps, kernel.launched.numStages}
                                  .str();
      std::vector<Diagnostic> causes = failure->diagnostics.getDiagnostics();
      auto cause = llvm::find_if(causes, [](auto &d) { return d.severity == Severity::Error; });
      if (!each.isOfRange || !hasWorkingCase) {
        diagnostics.report(
            cause->addNote(kernel.launched.range, "in this launch, with " + constants));
        return false;
      }
      std::string message =
          fmt::format("`{}` does not compile with {}", kernel.function.kernel->name, constants);
      if (!each.isOfEmptySize)
        diagnostics.report(Diagnostic{Severity::Warning, kernel.launched.range,
                                      message + ", so a call that needs that gets a status"}
                               .addNote(cause->range, cause->message));
      each = {each.conditions, Refusal{Refusal::Kind::NotBuilt, message + ": " + cause->message,
                                       kernel.launched.range}};
    }
    return diagnostics.getErrorCount() == errorsBefore;
  }

  const Session &session;
  const HostEntry &entry;
  const CodeGenerator &target;
  size_t firstNumber;
  DiagnosticEngine &diagnostics;
};

/// Gives every case the same results, as the prototype has only one list.
bool unifyResults(HostPlan &plan, SourceRange range, DiagnosticEngine &diagnostics) {
  using Kind = HostResult::Kind;
  auto forEachCase = [&](auto visit) {
    for (HostProgram &program : plan.programs)
      for (HostCase &each : program.cases)
        if (!each.refusal)
          visit(each.results);
  };
  forEachCase([&](const std::vector<HostResult> &results) {
    plan.results.resize(std::max(plan.results.size(), results.size()));
    for (auto [kind, result] : llvm::zip(plan.results, results))
      kind = kind == Kind::None ? result.kind : kind;
  });
  std::optional<size_t> mixed;
  forEachCase([&](std::vector<HostResult> &results) {
    results.resize(plan.results.size());
    for (auto [number, kind, result] : llvm::enumerate(plan.results, results))
      if (result.kind != kind && (kind != Kind::Tensor || result.kind != Kind::None))
        mixed = number;
  });
  if (mixed)
    diagnostics.error(range,
                      fmt::format("result {} of `{}` is not of one type on every path; only a "
                                  "tensor may be None on some",
                                  *mixed, plan.function));
  return !mixed;
}

} // namespace

std::optional<HostBuild> buildHostFunctions(const Session &session,
                                            llvm::ArrayRef<const CodeGenerator *> targets,
                                            HostTuner tune, llvm::ArrayRef<std::string> stages,
                                            DiagnosticEngine &diagnostics) {
  HostBuild build;
  for (const HostEntry &entry : session.hostEntries) {
    std::optional<HostSignature> signature = readSignature(entry, diagnostics);
    if (!signature)
      return std::nullopt;
    HostPlan plan{entry.name, entry.function.name, entry.function.docstring, *signature};
    size_t attempted = 0;
    for (auto [number, target] : llvm::enumerate(targets)) {
      if (llvm::Error error = target->findTools(session.options.codegen).takeError()) {
        diagnostics.error(llvm::toString(std::move(error)));
        return std::nullopt;
      }
      std::optional<HostTuning> tuning = tune(entry, *signature, *target);
      ProgramBuilder builder(session, entry, *target, attempted, diagnostics);
      auto program = tuning ? builder.run(*signature, *tuning, stages) : std::nullopt;
      if (!program)
        return std::nullopt;
      attempted += builder.attempts.size();
      std::map<const ProgramBuilder::Attempt *, unsigned> places;
      for (HostCase &each : program->cases) {
        for (HostStep &step : each.steps) {
          ProgramBuilder::Attempt *attempt = builder.used[step.kernel];
          auto [place, isNew] =
              places.try_emplace(attempt, session.functions.size() + build.kernels.size());
          step.kernel = place->second;
          if (!isNew)
            continue;
          diagnostics.append(attempt->diagnostics);
          build.kernels.push_back({attempt->kernel.function, attempt->kernel.specialization, number,
                                   std::move(*attempt->compiled)});
        }
      }
      plan.programs.push_back(std::move(*program));
    }
    if (!unifyResults(plan, entry.function.range, diagnostics))
      return std::nullopt;
    build.functions.push_back(std::move(plan));
  }
  return build;
}

} // namespace tritonc

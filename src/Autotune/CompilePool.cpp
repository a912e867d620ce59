#include "CompilePool.h"

#include "Config/LaunchScopes.h"
#include "Plan/PlanJson.h"
#include "Support/Workspace.h"

#include "llvm/Support/Threading.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sys/resource.h>
#include <thread>

namespace tritonc::autotune {
namespace {

/// Compiles for one problem after another. Those that take the same entry point share its code.
class ProblemCompiler {
public:
  ProblemCompiler(const Workload &workload, const CaseFinder &findCase)
      : workload(workload), session(workload.session), findCase(findCase) {}

  Launchable compile(const Problem &problem) {
    DiagnosticEngine diagnostics;
    std::optional<Launchable> launchable = build(problem, diagnostics);
    return launchable ? *launchable : Launchable::fromFailure(diagnostics);
  }

private:
  struct Built {
    std::vector<Binding> bindings;
    std::string config;
    std::vector<CompiledEntry> entries;
    size_t picked = 0;
    Launchable launchable;
  };

  /// If none fits the device, this is the last, which then fails to load.
  size_t pick(llvm::ArrayRef<CompiledEntry> entries, const HostValues &values) const {
    auto canRun = [&](const CompiledEntry &compiled) {
      return compiled.entry.guard.evaluate(values) &&
             compiled.entry.sharedBytes <= workload.device.sharedBytes;
    };
    return llvm::find_if(entries.drop_back(), canRun) - entries.begin();
  }

  bool setGrid(const Problem &problem, const Specialization &chosen, HostValues &values,
               DiagnosticEngine &diagnostics) {
    std::vector<HostExpr> sides;
    NamedConstants constants = chosen.constants;
    for (const auto &[name, value] : problem.arguments)
      if (!findStubParameter(workload.function, name))
        constants.emplace(name, value);
    for (SourceRange text : problem.grid) {
      auto parsed =
          LaunchTracer(*session.program, diagnostics)
              .traceSizes(text, makeScope(*session.program, workload.function, constants));
      if (!parsed)
        return false;
      for (const LaunchSize &side : *parsed)
        sides.push_back(choose(side.isDefined, side.value, -1));
    }
    if (sides.empty() && chosen.grid)
      llvm::append_range(sides, *chosen.grid);
    for (auto [side, expr] : llvm::zip(values.grid, sides))
      side = expr.evaluate(values);
    if (sides.empty() || sides.size() > 3)
      diagnostics.error(workload.function.range, "a problem needs a `grid` of one to three sides");
    else if (!llvm::all_of(values.grid,
                           [](int64_t side) { return side > 0 && llvm::isInt<32>(side); }))
      diagnostics.error(fmt::format("the grid is ({}), but each side must be from 1 to 2^31 - 1",
                                    fmt::join(values.grid, ", ")));
    return !diagnostics.hasErrors();
  }

  /// Problems that take one entry point may differ in why they take no earlier one.
  Launchable explain(const Built &code, const HostValues &values) const {
    Launchable launchable = code.launchable;
    launchable.skipped =
        listSkipped(llvm::ArrayRef(code.entries).take_front(code.picked), values,
                    getSlotNames(workload.function.stub), workload.device.sharedBytes);
    return launchable;
  }

  std::optional<Launchable> findCode(const Specialization &chosen, const HostValues &values,
                                     DiagnosticEngine &diagnostics) {
    for (const Built &earlier : built)
      if (earlier.bindings == chosen.bindings && earlier.config == chosen.config.str() &&
          earlier.picked == pick(earlier.entries, values))
        return explain(earlier, values);
    auto pickHere = [&](llvm::ArrayRef<CompiledEntry> entries) { return pick(entries, values); };
    std::optional<CompiledKernel> kernel = session.compile(
        {workload.function, chosen, workload.generator, "candidate", {}, pickHere}, diagnostics);
    if (!kernel)
      return std::nullopt;
    size_t picked = pickHere(kernel->entries);
    llvm::Expected<Image> image = session.link(workload.generator, kernel->entries[picked].code);
    if (!image) {
      diagnostics.error(llvm::toString(image.takeError()));
      return std::nullopt;
    }
    ResourceUse use = image->resources.empty() ? ResourceUse() : image->resources.front();
    Launchable launchable{.error = "",
                          .entry = kernel->entries[picked].entry,
                          .image = std::move(image->binary),
                          .written = kernel->writtenArguments,
                          .registers = use.registers,
                          .spillBytes = use.spillBytes};
    built.push_back(
        {chosen.bindings, chosen.config.str(), std::move(kernel->entries), picked, launchable});
    return explain(built.back(), values);
  }

  std::optional<Launchable> build(const Problem &problem, DiagnosticEngine &diagnostics) {
    std::optional<Specialization> chosen = findCase(problem, diagnostics);
    HostValues values = problem.values;
    values.multiprocessors = workload.device.multiprocessors;
    if (!chosen || !setGrid(problem, *chosen, values, diagnostics))
      return std::nullopt;
    std::optional<Launchable> launchable = findCode(*chosen, values, diagnostics);
    if (!launchable)
      return std::nullopt;
    launchable->grid = values.grid;
    for (const auto &[slot, bytes] : chosen->scratchBytes)
      launchable->scratchBytes[slot] = std::max<int64_t>(bytes.evaluate(values), 0);
    for (const FillStep &fill : chosen->fills) {
      launchable->fills.emplace_back(fill).count = fill.count.evaluate(values);
      launchable->written.push_back(fill.slot);
    }
    return launchable;
  }

  const Workload &workload;
  Session &session;
  const CaseFinder &findCase;
  std::vector<Built> built;
};

} // namespace

Message Launchable::toMessage() const {
  Message steps = Message::array();
  for (const FillStep &fill : fills)
    steps.push_back({fill.slot, fill.count.value(), fill.patternBytes, fill.pattern});
  Message reasons = Message::array();
  for (const auto &[label, needs] : skipped)
    reasons.push_back(Message::array({label, needs}));
  return Message::array({error, toJson(entry), image, grid, written, scratchBytes, registers,
                         spillBytes, steps, reasons});
}

Launchable Launchable::fromMessage(const Message &message) {
  Launchable launchable{message[0], entryPointFromJson(message[1]),
                        message[2], message[3],
                        message[4], message[5],
                        message[6], message[7]};
  for (const Message &fill : message[8])
    launchable.fills.push_back({fill[0], fill[1].get<int64_t>(), fill[2], fill[3]});
  for (const Message &reason : message[9])
    launchable.skipped.push_back({reason[0], reason[1]});
  return launchable;
}

Launchable Launchable::fromFailure(const DiagnosticEngine &diagnostics) {
  for (const Diagnostic &diagnostic : diagnostics.getDiagnostics())
    if (diagnostic.severity == Severity::Error)
      return {render(diagnostic)};
  return {"it cannot be compiled"};
}

CaseFinder caseOfConfig(const Workload &workload, const TuningConfig &config) {
  return [&workload, config](const Problem &problem,
                             DiagnosticEngine &diagnostics) -> std::optional<Specialization> {
    const FunctionSpec &function = workload.function;
    auto cases = specialize(*workload.session.program, function, config, diagnostics);
    if (!cases)
      return std::nullopt;
    for (const Specialization &general : *cases)
      if (both(general.condition, general.isAllowed).evaluate(problem.values))
        return specializeFor(problem, function, general);
    diagnostics.error(function.range, describeNoCase(function));
    return std::nullopt;
  };
}

std::vector<Launchable> compileProblems(const Workload &workload, const CaseFinder &findCase,
                                        llvm::ArrayRef<size_t> problems) {
  ProblemCompiler compiler(workload, findCase);
  std::vector<Launchable> launchables;
  for (size_t problem : problems)
    launchables.push_back(compiler.compile(workload.problems[problem]));
  return launchables;
}

CompilePool::CompilePool(const TuneOptions &options)
    : options(options), limit(llvm::hardware_concurrency(options.jobs).compute_thread_count()) {}

void CompilePool::start(size_t tag, llvm::ArrayRef<size_t> problems,
                        llvm::function_ref<std::vector<Launchable>()> compile) {
  Job job{tag, problems};
  auto compileAll = [&](Channel &parent) {
    // The process that times kernels must not wait for a core.
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 5);
    Workspace::cleanUpOnSignals();
    Message results = Message::array();
    for (const Launchable &launchable : compile())
      results.push_back(launchable.toMessage());
    parent.send(results);
  };
  if (llvm::Error error = ChildProcess::start(compileAll).moveInto(job.process))
    fail(job, llvm::toString(std::move(error)));
  else
    running.push_back(std::move(job));
}

void CompilePool::fail(const Job &job, const std::string &error) {
  finished.push_back({job.tag, {}});
  for (size_t problem : job.problems)
    finished.back().launchables[problem].error = error;
}

void CompilePool::poll() {
  running.remove_if([&](Job &job) {
    if (!job.process->channel.waitUntilReady(0)) {
      // Short timeouts are for kernels; a busy machine may take longer than that to compile one.
      double limitSeconds = std::max(options.timeoutSeconds, TuneOptions().timeoutSeconds);
      bool isLate = job.age.seconds() > limitSeconds * static_cast<double>(job.problems.size());
      if (isLate)
        fail(job, fmt::format("the compiler took more than {} s", limitSeconds));
      return isLate;
    }
    std::optional<Message> results = job.process->channel.receive();
    if (!results) {
      fail(job, "the compiler crashed: " + job.process->stop());
      return true;
    }
    finished.push_back({job.tag, {}});
    for (auto [index, problem] : llvm::enumerate(job.problems))
      finished.back().launchables[problem] = Launchable::fromMessage((*results)[index]);
    return true;
  });
}

std::optional<CompilePool::Result> CompilePool::take() {
  poll();
  if (finished.empty()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return std::nullopt;
  }
  Result result = std::move(finished.front());
  finished.pop_front();
  return result;
}

void CompilePool::clear() {
  running.clear();
  finished.clear();
}

} // namespace tritonc::autotune

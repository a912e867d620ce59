// Tuning and timing host functions.
//
// One sweep covers all of a function's sites: each site in each problem is a problem of that sweep.
// A site is tuned among the first configs of the others, so shards need nothing from each other.
// Each is stored as a function of its own, named FUNCTION/KERNEL.

#include "HostTune.h"

#include "DeviceWorker.h"
#include "HostCall.h"
#include "HostProblem.h"
#include "Terminal.h"
#include "Tune.h"

#include "Build/Targets.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace tritonc::autotune {
namespace {

struct HostWorkload {
  Session &session;
  const HostEntry &entry;
  const HostSignature &signature;
  const CodeGenerator &generator;
  const TuneOptions &options;
};

std::string hashOf(const TuningSite &site) {
  return ContentHash().add(site.source).str().substr(0, 16);
}

/// With stand-ins for the addresses of its tensors.
HostValues getArguments(const Problem &problem) {
  HostValues values = problem.values;
  for (const Buffer &buffer : problem.buffers)
    values.arguments[buffer.slot] = getStandInAddress(buffer.slot);
  return values;
}

void reportFailure(const HostWorkload &work, const Problem &problem, llvm::StringRef why,
                   DiagnosticEngine &diagnostics) {
  diagnostics.error(work.entry.range,
                    "`" + work.entry.name + "` fails on " + problem.label + ":\n" + why.rtrim());
}

std::optional<PreparedCall> compileCall(const HostWorkload &work, HostRunner &runner,
                                        const Problem &problem, std::vector<TunedCall> tuned,
                                        DiagnosticEngine &diagnostics) {
  DiagnosticEngine causes;
  std::optional<PreparedCall> call =
      runner.prepare(getArguments(problem), std::move(tuned), causes);
  if (!call)
    reportFailure(work, problem, causes.str(), diagnostics);
  return call;
}

/// The axes of a config's text, which is all that the search needs of it.
TuningConfig parseAxes(llvm::StringRef text) {
  TuningConfig config;
  for (llvm::StringRef item : llvm::split(text, ' ')) {
    auto [name, value] = item.split('=');
    int64_t number = 0;
    config.constants[name.str()] =
        value.getAsInteger(10, number) ? Constant{value.str()} : Constant{number};
  }
  return config;
}

class HostSweep {
public:
  HostSweep(const HostWorkload &work, const DeviceInfo &device)
      : work(work), runner(work.session, work.entry, work.signature, work.generator, device),
        job{work.session,    work.options,     work.generator,      device,
            work.entry.name, work.entry.range, "early_config_prune"},
        whole{work.entry.getTunedName(), device.target, device.name, ""} {}

  bool run(llvm::ArrayRef<Problem> problems, std::optional<double> budgetSeconds,
           DiagnosticEngine &diagnostics) {
    // The compilers' processes inherit these kernels, and so each compiles only its own.
    for (const Problem &problem : problems) {
      std::optional<PreparedCall> call = compileCall(work, runner, problem, {}, diagnostics);
      if (!call)
        return false;
      for (const TuningSite &site : call->sites)
        addSite(problem, *call, site);
    }
    whole.hash = identity.str();
    if (job.problems.empty())
      return *work.options.output << work.entry.name << " has nothing to tune\n", true;
    job.compile = [this](size_t config, const auto &choices, llvm::ArrayRef<size_t> numbers) {
      std::vector<Launchable> launchables;
      for (size_t number : numbers)
        launchables.push_back(compile({job.configTexts[config], choices}, number));
      return launchables;
    };
    job.openWorkbench = makeHostWorkbench(inputs);
    if (budgetSeconds)
      *budgetSeconds -= age.seconds();
    return sweepIntoFile(
        job, whole, problems, budgetSeconds, [this](auto results) { return collect(results); },
        diagnostics);
  }

private:
  size_t findConfig(const std::string &text) {
    size_t number = llvm::find(job.configTexts, text) - job.configTexts.begin();
    if (number == job.configTexts.size()) {
      job.configTexts.push_back(text);
      job.configs.emplace_back(parseAxes(text)).choices = work.session.options.kernel.choices;
    }
    return number;
  }

  void addSite(const Problem &problem, const PreparedCall &call, const TuningSite &site) {
    auto launch = llvm::find_if(call.launches, [&](auto &each) { return each.site == site.name; });
    if (launch == call.launches.end())
      return;
    llvm::SetVector<size_t> allowed;
    allowed.insert(findConfig(launch->config));
    for (const std::string &config : site.configs)
      allowed.insert(findConfig(config));
    job.problems.push_back(
        {site.name, problem.label, problem.hash, {allowed.begin(), allowed.end()}});
    inputs.push_back(&problem);
    hashes[site.name] = hashOf(site);
    identity.add(HostCall::pack(call, site.name).image);
  }

  Launchable compile(const TunedConfig &config, size_t number) {
    const std::string &site = job.problems[number].kernel;
    HostValues arguments = getArguments(*inputs[number]);
    DiagnosticEngine diagnostics;
    std::optional<PreparedCall> call =
        runner.prepare(arguments, {{arguments.arguments, {{site, config}}}}, diagnostics);
    const DiagnosticEngine *failure = runner.findFailure(site);
    return call && !failure ? HostCall::pack(*call, site)
                            : Launchable::fromFailure(failure ? *failure : diagnostics);
  }

  /// Prints the results, and sorts them into one entry for each site.
  std::vector<TunedEntry> collect(llvm::ArrayRef<TunedProblem> results) const {
    std::vector<TunedEntry> entries;
    for (const auto &[site, hash] : hashes)
      entries.push_back({whole.function + "/" + site, whole.target, whole.device, hash});
    std::vector<std::vector<std::string>> rows = {
        {"problem", "time (us)", "tried", "failed", "kernel", "winner"}};
    for (auto [problem, result] : llvm::zip(job.problems, results)) {
      entries[std::distance(hashes.begin(), hashes.find(problem.kernel))].problems.push_back(
          result);
      Verdict winner = result.timings.empty() ? Verdict{"none"} : result.timings.front();
      rows.push_back({problem.label, fmt::format("{:.2f}", winner.microseconds),
                      std::to_string(result.tried), std::to_string(result.failed), problem.kernel,
                      winner.str()});
    }
    *work.options.output << fmt::format("{} on {} ({}), tuned in {:.1f} s\n", job.name,
                                        whole.device, whole.target, age.seconds());
    printTable(*work.options.output, "lrrrll", rows);
    return entries;
  }

  const HostWorkload &work;
  HostRunner runner;
  SweepJob job;
  TunedEntry whole;
  /// The function's problem for each of the job's.
  std::vector<const Problem *> inputs;
  /// By site.
  std::map<std::string, std::string> hashes;
  /// Of all the code, so that a sweep resumes only if none of it has changed.
  ContentHash identity;
  Stopwatch age;
};

bool sweepAndStore(const HostWorkload &work, const DeviceInfo &device,
                   std::vector<Problem> problems, std::optional<double> budgetSeconds,
                   DiagnosticEngine &diagnostics) {
  return loadFiles(work.session, problems, diagnostics) &&
         HostSweep(work, device).run(problems, budgetSeconds, diagnostics);
}

/// Times a whole call of each problem, with the configs that a build would take.
std::optional<FunctionMeasurements> measure(const HostWorkload &work, const DeviceInfo &device,
                                            llvm::ArrayRef<Problem> problems,
                                            const HostTuning &tuning,
                                            DiagnosticEngine &diagnostics) {
  HostRunner runner(work.session, work.entry, work.signature, work.generator, device);
  FunctionMeasurements results{work.entry.name, {}};
  for (const Problem &problem : problems) {
    auto call = compileCall(work, runner, problem, tuning.calls, diagnostics);
    if (!call)
      return std::nullopt;
    DeviceWorker worker(work.session, work.options, device, makeHostWorkbench({&problem}));
    llvm::Expected<double> measured = worker.measure(0, HostCall::pack(*call, ""));
    if (!measured) {
      reportFailure(work, problem, llvm::toString(measured.takeError()), diagnostics);
      return std::nullopt;
    }
    double seconds = std::max(*measured, 1e-9), bytes = 0;
    for (const Buffer &buffer : problem.buffers)
      bytes += static_cast<double>(buffer.bytes());
    for (const HostResult &result : call->results)
      bytes += result.viewOf ? 0 : static_cast<double>(result.getBytes().evaluate(call->values));
    size_t launches = call->launches.size();
    Measurement &row = results.problems.emplace_back();
    row.problem = problem.label;
    row.config = fmt::format("{} launch{}", launches, launches == 1 ? "" : "es");
    row.microseconds = seconds * 1e6;
    row.gigabytes = {problem.bytes.value_or(bytes) / seconds / 1e9,
                     device.memoryBytesPerSecond / 1e9};
    if (problem.flops)
      row.teraflops = {*problem.flops / seconds / 1e12, 0};
  }
  return results;
}

/// Calls `visit` for each host function that has problems, on the device that the options name.
bool forEachWorkload(
    Session &session, const TuneOptions &options, DiagnosticEngine &diagnostics,
    llvm::function_ref<bool(const HostWorkload &, const DeviceInfo &, std::vector<Problem> &)>
        visit) {
  for (const HostEntry &entry : session.hostEntries) {
    std::optional<HostSignature> signature = readSignature(entry, diagnostics);
    auto problems = signature ? readProblems(entry, *signature, diagnostics) : std::nullopt;
    if (!problems)
      return false;
    if (problems->empty())
      continue;
    auto device = findDevice(options, diagnostics);
    if (!device ||
        !visit({session, entry, *signature, *device->second, options}, device->first, *problems))
      return false;
  }
  return true;
}

std::optional<HostTuning> readStored(const HostWorkload &work, llvm::ArrayRef<Problem> problems,
                                     DiagnosticEngine &diagnostics) {
  std::optional<TunedFile> file = readTunedFile(work.session, work.options, diagnostics);
  if (!file)
    return std::nullopt;
  llvm::StringRef target = work.generator.name;
  target.consume_front("emulate:");
  HostTuning tuning;
  std::map<std::string, std::string> hashes;
  for (const Problem &problem : problems) {
    TunedCall call{problem.values.arguments};
    for (const TunedEntry &entry : file->entries) {
      llvm::StringRef site = entry.function;
      const TunedProblem *found = entry.findProblem(problem.hash);
      if (found && !found->timings.empty() && site.consume_front(work.entry.getTunedName() + "/") &&
          (entry.target == work.generator.name || entry.target == target) &&
          llvm::StringRef(entry.device).contains_insensitive(work.options.tunedFor)) {
        call.configs.try_emplace(site.str(), found->timings.front().config,
                                 found->timings.front().choices);
        hashes.try_emplace(site.str(), entry.hash);
      }
    }
    if (!call.configs.empty())
      tuning.calls.push_back(std::move(call));
  }
  tuning.review = [&entry = work.entry, &diagnostics, hashes,
                   name = work.generator.name](auto sites) {
    bool isStale = llvm::any_of(sites, [&](const TuningSite &site) {
      return hashes.contains(site.name) && hashes.at(site.name) != hashOf(site);
    });
    bool hasChoice =
        llvm::any_of(sites, [](const TuningSite &site) { return site.configs.size() > 1; });
    if (isStale || (hasChoice && hashes.empty()))
      diagnostics.warning(entry.range,
                          fmt::format("`{}` {} for {}; give it `problems` in the config file and "
                                      "run `tritonc tune` on that device",
                                      entry.name,
                                      isStale ? "has changed since it was tuned"
                                              : "uses first configs, as it is not tuned",
                                      name));
  };
  return tuning;
}

/// Whether the function has any config to choose.
bool hasChoices(const HostWorkload &work) {
  DiagnosticEngine ignored;
  auto trace =
      HostTracer(*work.session.program)
          .trace(work.entry.function, work.signature, getTraceOptions(work.generator), ignored);
  return trace && llvm::any_of(trace->sites, [](auto &site) { return site.configs.size() > 1; });
}

} // namespace

std::optional<HostTuning> readHostTuning(Session &session, const HostEntry &entry,
                                         const HostSignature &signature,
                                         const CodeGenerator &target, TuneMode mode,
                                         const TuneOptions &given, DiagnosticEngine &diagnostics) {
  TuneOptions options = given;
  options.device = target.isSimulated ? target.name : getName(target.backend);
  HostWorkload work{session, entry, signature, target, options};
  std::optional<std::vector<Problem>> problems = readProblems(entry, signature, diagnostics);
  std::optional<HostTuning> tuning =
      problems ? readStored(work, *problems, diagnostics) : std::nullopt;
  if (!tuning || problems->empty() || mode == TuneMode::Never ||
      (mode == TuneMode::Auto && (tuning->calls.size() == problems->size() || !hasChoices(work))))
    return tuning;
  std::optional<DeviceInfo> device = findAttached(target, mode, options, diagnostics);
  if (!device)
    return mode == TuneMode::Always ? std::nullopt : tuning;
  return sweepAndStore(work, *device, *problems, options.budgetSeconds, diagnostics)
             ? readStored(work, *problems, diagnostics)
             : std::nullopt;
}

bool hasHostProblems(const Session &session) {
  return llvm::any_of(session.hostEntries, [](const HostEntry &entry) {
    return entry.json.find("problems") && !entry.json.find("problems")->children.empty();
  });
}

bool tuneHostFunctions(Session &session, const TuneOptions &options,
                       DiagnosticEngine &diagnostics) {
  std::optional<double> share = options.budgetSeconds;
  if (share && !session.hostEntries.empty())
    *share /= static_cast<double>(session.hostEntries.size());
  return forEachWorkload(session, options, diagnostics,
                         [&](auto &work, auto &device, auto &problems) {
                           return sweepAndStore(work, device, problems, share, diagnostics);
                         });
}

std::optional<std::vector<FunctionMeasurements>>
benchHostFunctions(Session &session, const TuneOptions &options, DiagnosticEngine &diagnostics) {
  std::vector<FunctionMeasurements> functions;
  auto add = [&](const HostWorkload &work, const DeviceInfo &device,
                 std::vector<Problem> &problems) {
    std::optional<HostTuning> tuning = readStored(work, problems, diagnostics);
    if (!tuning || !loadFiles(session, problems, diagnostics))
      return false;
    auto results = measure(work, device, problems, *tuning, diagnostics);
    if (results)
      functions.push_back(std::move(*results));
    return results.has_value();
  };
  return forEachWorkload(session, options, diagnostics, add) ? std::optional(std::move(functions))
                                                             : std::nullopt;
}

} // namespace tritonc::autotune

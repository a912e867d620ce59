// `tritonc tune` and `tritonc merge`.

#include "Tune.h"

#include "HostTune.h"
#include "Terminal.h"

#include "Build/Targets.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tritonc::autotune {
namespace {

void printResults(llvm::raw_ostream &os, const TunedEntry &entry, double seconds) {
  os << fmt::format("{} on {} ({}), tuned in {:.1f} s\n", entry.function, entry.device,
                    entry.target, seconds);
  std::vector<std::vector<std::string>> rows = {
      {"problem", "time (us)", "tried", "failed", "winner"}};
  for (const TunedProblem &problem : entry.problems) {
    Verdict winner = problem.timings.empty() ? Verdict{"none"} : problem.timings.front();
    rows.push_back({problem.label, fmt::format("{:.2f}", winner.microseconds),
                    std::to_string(problem.tried), std::to_string(problem.failed), winner.str()});
  }
  printTable(os, "lrrrl", rows);
}

/// A journal is good for the same function, problems, compiler and device.
std::string journalIdentity(llvm::ArrayRef<Problem> problems, const TunedEntry &entry) {
  ContentHash hash;
  hash.addCompiler().add(entry.hash).add(entry.device).add(entry.target);
  for (const Problem &problem : problems)
    for (const Buffer &buffer : llvm::concat<const Buffer>(problem.buffers, problem.results))
      hash.add(fmt::format("{} {}", buffer.isCompared, buffer.tolerance.value_or(-1)))
          .add(buffer.contents);
  return "tritonc tuning journal " + hash.str();
}

SweepJob makeJob(const Workload &workload) {
  const FunctionSpec &function = workload.function;
  SweepJob job{workload.session, workload.options, workload.generator,
               workload.device,  function.name,    function.range,
               "where",          function.configs};
  for (const TuningConfig &config : function.configs)
    job.configTexts.push_back(config.str());
  for (const Problem &problem : workload.problems) {
    SweepProblem &added = job.problems.emplace_back(function.name, problem.label, problem.hash);
    for (auto [number, config] : llvm::enumerate(function.configs))
      if (config.condition.evaluate(problem.values))
        added.allowed.push_back(number);
  }
  job.compile = [&workload](size_t number, const auto &choices, llvm::ArrayRef<size_t> problems) {
    TuningConfig config = workload.function.configs[number];
    config.choices.insert(choices.begin(), choices.end());
    return compileProblems(workload, caseOfConfig(workload, config), problems);
  };
  job.openWorkbench = makeKernelWorkbench(workload);
  return job;
}

/// Adds one shard's results to those of the shards before it.
bool addShard(TunedEntry &total, const TunedEntry &part) {
  auto isSame = [](const TunedProblem &a, const TunedProblem &b) { return a.hash == b.hash; };
  if (total.hash != part.hash || !llvm::all_of_zip(total.problems, part.problems, isSame))
    return false;
  for (auto [sum, more] : llvm::zip(total.problems, part.problems)) {
    sum.tried += more.tried;
    sum.failed += more.failed;
    llvm::append_range(sum.timings, more.timings);
    llvm::append_range(sum.rejected, more.rejected);
    // The first config is in every shard, and one rejection is enough.
    std::erase_if(sum.timings, [&rejected = sum.rejected](const Verdict &timing) {
      return llvm::any_of(rejected, [&](const Verdict &v) { return v.str() == timing.str(); });
    });
    sum.trim();
  }
  return true;
}

/// Gathers the entries of several files. Those of shards are joined, and must be complete.
class Merger {
public:
  explicit Merger(DiagnosticEngine &diagnostics) : diagnostics(diagnostics) {}

  void add(const TunedFile &file, llvm::StringRef path) {
    for (const TunedEntry &entry : file.entries) {
      auto &[shards, seen] = parts[nameOf(entry)];
      TunedEntry *total = merged.findPeer(entry);
      if (!total)
        merged.put(entry);
      else if (shards != file.shards || seen.contains(file.shard) || !addShard(*total, entry))
        diagnostics.error(path + " is not another shard of the same sweep of " + nameOf(entry));
      shards = file.shards;
      seen.insert(file.shard);
    }
  }

  void checkComplete() {
    for (const TunedEntry &entry : merged.entries) {
      const auto &[shards, seen] = parts[nameOf(entry)];
      if (std::ssize(seen) != shards)
        diagnostics.error(fmt::format("{} was swept in {} shards, but only {} of them are here",
                                      nameOf(entry), shards, seen.size()));
      for (const TunedProblem &problem : entry.problems)
        if (problem.timings.empty() && !diagnostics.hasErrors())
          diagnostics.error("no config of " + nameOf(entry) + " works on " + problem.label);
    }
  }

  TunedFile merged;

private:
  static std::string nameOf(const TunedEntry &entry) {
    return fmt::format("`{}` on {} ({})", entry.function, entry.device, entry.target);
  }

  DiagnosticEngine &diagnostics;
  std::map<std::string, std::pair<int64_t, std::set<int64_t>>> parts;
};

} // namespace

std::string getTunedPath(const Session &session, const TuneOptions &options) {
  if (!options.tunedFile.empty())
    return options.tunedFile;
  llvm::SmallString<128> path(llvm::sys::path::parent_path(
      session.configPath.empty() ? session.options.source : session.configPath));
  llvm::sys::path::append(path, llvm::sys::path::filename(session.options.source));
  std::string part =
      options.shards > 1 ? fmt::format("{}-of-{}.", options.shard, options.shards) : "";
  llvm::sys::path::replace_extension(path, "tuned." + part + "json");
  return path.str().str();
}

TunedEntry describeFunction(Session &session, const FunctionSpec &function) {
  ContentHash hash;
  hash.add(session.program->getFingerprint(*function.kernel));
  for (const ParameterSpec &parameter : function.parameters) {
    hash.add(parameter.kind == ParameterSpec::Kind::Runtime ? parameter.type.str() : "constant");
    for (const Constant &value : parameter.values)
      hash.add(value.str());
    hash.add(withoutSpaces(parameter.atLeast.getText()));
  }
  for (const TuningConfig &config : function.configs) {
    hash.add(config.str());
    // Which configs met on a problem, and what they found there, decided its winner.
    if (config.condition != 1)
      hash.add("pruned");
    if (!config.effects.empty())
      hash.add("pre_hook");
  }
  for (SourceRange side : function.grid)
    hash.add(withoutSpaces(side.getText()));
  // The entry's name, which --prefix and --out-name do not change.
  return {function.entry->name.getText().str(), "", "", hash.str().substr(0, 16)};
}

std::optional<TunedFile> readTunedFile(Session &session, const TuneOptions &options,
                                       DiagnosticEngine &diagnostics) {
  std::optional<TunedFile> file =
      TunedFile::read(getTunedPath(session, options), session.sources, diagnostics);
  if (!file || !options.tunedFile.empty())
    return file;
  llvm::SmallString<128> beside(session.options.source);
  llvm::sys::path::replace_extension(beside, "tuned.json");
  std::optional<TunedFile> further = TunedFile::read(beside, session.sources, diagnostics);
  if (!further)
    return std::nullopt;
  for (const TunedEntry &entry : further->entries)
    if (!file->findPeer(entry))
      file->put(entry);
  return file;
}

std::optional<std::pair<DeviceInfo, const CodeGenerator *>>
findDevice(const TuneOptions &options, DiagnosticEngine &diagnostics) {
  llvm::Expected<DeviceInfo> device = probeDevice(options);
  if (const CodeGenerator *generator = device ? findGenerator(device->target) : nullptr)
    return std::pair(*device, generator);
  diagnostics.error(
      device ? fmt::format("tritonc has no target for {} ({})", device->name, device->target)
             : llvm::toString(device.takeError()));
  return std::nullopt;
}

std::optional<DeviceInfo> findAttached(const CodeGenerator &target, TuneMode mode,
                                       const TuneOptions &options, DiagnosticEngine &diagnostics) {
  llvm::Expected<DeviceInfo> device = probeDevice(options);
  if (device && device->target == target.name)
    return *device;
  std::string why = device ? "the device is " + device->target : llvm::toString(device.takeError());
  if (mode == TuneMode::Always)
    diagnostics.error("cannot tune for " + target.name + ": " + why);
  return std::nullopt;
}

std::optional<std::vector<Workload>> findWorkloads(Session &session, const TuneOptions &options,
                                                   DiagnosticEngine &diagnostics) {
  std::vector<std::pair<const FunctionSpec *, std::vector<Problem>>> found;
  for (const FunctionSpec &function : session.functions) {
    std::optional<std::vector<Problem>> problems = readProblems(session, function, diagnostics);
    if (!problems)
      return std::nullopt;
    if (!problems->empty())
      found.emplace_back(&function, std::move(*problems));
  }
  if (found.empty() && !hasHostProblems(session)) {
    auto complain = [&](const auto &function) {
      diagnostics.error(function.range, "there is nothing to run: give `" + function.name +
                                            "` some `problems` in the config file");
    };
    session.functions.empty() ? complain(session.hostEntries.front())
                              : complain(session.functions.front());
    return std::nullopt;
  }
  auto device = findDevice(options, diagnostics);
  if (!device)
    return std::nullopt;
  std::vector<Workload> workloads;
  for (auto &[function, problems] : found)
    workloads.push_back(
        {session, *function, *device->second, device->first, std::move(problems), options});
  return workloads;
}

bool sweepIntoFile(
    const SweepJob &job, const TunedEntry &whole, llvm::ArrayRef<Problem> inputs,
    std::optional<double> budgetSeconds,
    llvm::function_ref<std::vector<TunedEntry>(llvm::ArrayRef<TunedProblem>)> collect,
    DiagnosticEngine &diagnostics) {
  std::string path = getTunedPath(job.session, job.options);
  std::optional<TunedFile> before = TunedFile::read(path, job.session.sources, diagnostics);
  if (!before)
    return false;
  if (!before->entries.empty() && before->shards != job.options.shards) {
    diagnostics.error(path + " holds a sweep with another number of shards; name another file");
    return false;
  }
  std::string journalPath = fmt::format("{}.{}.partial", path, whole.function);
  Journal journal(journalPath, journalIdentity(inputs, whole));
  // A kill leaves the journal behind. After an error it would only repeat the error.
  llvm::scope_exit removeJournal([&] { (void)llvm::sys::fs::remove(journalPath); });
  auto results = sweep(job, journal, budgetSeconds, diagnostics);
  if (!results)
    return false;
  std::vector<TunedEntry> entries = collect(*results);
  auto store = [&](TunedFile &file) {
    file.shard = job.options.shard;
    file.shards = job.options.shards;
    std::erase_if(file.entries, [&](const TunedEntry &old) {
      return old.target == whole.target && old.device == whole.device &&
             old.function.starts_with(whole.function + "/");
    });
    for (const TunedEntry &entry : entries)
      file.put(entry);
  };
  if (TunedFile::update(path, store, job.session.sources, diagnostics))
    return true;
  removeJournal.release();
  return false;
}

bool sweepAndStore(Workload workload, bool keepsFresh, std::optional<double> budgetSeconds,
                   DiagnosticEngine &diagnostics) {
  Stopwatch age;
  Session &session = workload.session;
  std::optional<TunedFile> before =
      TunedFile::read(getTunedPath(session, workload.options), session.sources, diagnostics);
  if (!before)
    return false;
  TunedEntry entry = describeFunction(session, workload.function);
  entry.target = workload.device.target;
  entry.device = workload.device.name;
  TunedEntry known = entry;
  if (TunedEntry *peer = before->findPeer(entry); peer && keepsFresh && peer->hash == entry.hash)
    known.problems = peer->problems;

  std::vector<Problem> all = workload.problems;
  std::erase_if(workload.problems, [&](const Problem &p) { return known.findProblem(p.hash); });
  if (workload.problems.empty())
    return true;
  if (!loadFiles(session, workload.problems, diagnostics))
    return false;
  auto collect = [&](llvm::ArrayRef<TunedProblem> results) {
    llvm::append_range(known.problems, results);
    for (const Problem &problem : all)
      entry.problems.emplace_back(*known.findProblem(problem.hash)).label = problem.label;
    printResults(*workload.options.output, entry, age.seconds());
    return std::vector{entry};
  };
  return sweepIntoFile(makeJob(workload), entry, workload.problems, budgetSeconds, collect,
                       diagnostics);
}

bool tune(Session &session, const TuneOptions &options, DiagnosticEngine &diagnostics) {
  Stopwatch age;
  std::optional<std::vector<Workload>> workloads = findWorkloads(session, options, diagnostics);
  if (!workloads)
    return false;
  bool succeeded = true;
  for (auto [number, workload] : llvm::enumerate(*workloads)) {
    std::optional<double> share;
    if (options.budgetSeconds)
      share = (*options.budgetSeconds - age.seconds()) /
              static_cast<double>(workloads->size() + session.hostEntries.size() - number);
    succeeded &= sweepAndStore(workload, /*keepsFresh=*/false, share, diagnostics);
  }
  TuneOptions rest = options;
  if (rest.budgetSeconds)
    *rest.budgetSeconds -= age.seconds();
  return tuneHostFunctions(session, rest, diagnostics) && succeeded;
}

bool tuneAttached(Session &session, const TuneOptions &options, llvm::ArrayRef<std::string> targets,
                  DiagnosticEngine &diagnostics) {
  auto hasProblems = [&](const FunctionSpec &function) {
    std::optional<std::vector<Problem>> problems = readProblems(session, function, diagnostics);
    return !problems || !problems->empty();
  };
  if (llvm::none_of(session.functions, hasProblems) && !hasHostProblems(session))
    return true;
  if (diagnostics.hasErrors())
    return false;
  std::vector<TuneOptions> sweeps;
  for (const CodeGenerator *target : llvm::map_range(targets, findGenerator)) {
    TuneOptions each = options;
    each.device = target && target->name == "cpu" ? "cpu" : options.device;
    if (target && findAttached(*target, TuneMode::Auto, each, diagnostics))
      sweeps.push_back(each);
  }
  if (sweeps.empty())
    diagnostics.error("no device here is one of " + llvm::join(targets, ", "));
  return !sweeps.empty() && llvm::all_of(sweeps, [&](const TuneOptions &each) {
    return tune(session, each, diagnostics);
  });
}

bool merge(llvm::ArrayRef<std::string> inputs, llvm::StringRef tunedFile, SourceManager &sources,
           DiagnosticEngine &diagnostics) {
  Merger merger(diagnostics);
  for (const std::string &path : inputs) {
    if (!llvm::sys::fs::exists(path))
      diagnostics.error(path + " does not exist");
    else if (std::optional<TunedFile> file = TunedFile::read(path, sources, diagnostics))
      merger.add(*file, path);
  }
  if (!diagnostics.hasErrors())
    merger.checkComplete();
  auto store = [&](TunedFile &file) {
    if (file.shards > 1)
      file = TunedFile();
    for (const TunedEntry &entry : merger.merged.entries)
      file.put(entry);
  };
  return !diagnostics.hasErrors() && TunedFile::update(tunedFile, store, sources, diagnostics);
}

} // namespace tritonc::autotune

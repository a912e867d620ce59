// Tuning and timing host functions.
//
// A candidate is the whole call with one site's config changed, so hooks, grids and whatever reads
// `best_config` all take part. It must leave the same results as the call with the first config,
// and only its site's launches are timed. The sites are tuned in order, each on the winners before
// it. Each is stored as a function of its own, named FUNCTION/KERNEL.

#include "HostTune.h"

#include "ChildProcess.h"
#include "Elements.h"
#include "HostProblem.h"
#include "Sweep.h"
#include "Terminal.h"
#include "Tune.h"

#include "Build/Targets.h"

#include <fmt/format.h>

namespace tritonc::autotune {
namespace {

/// Clearing this many times the cache's size empties it, and hides the time that a launch takes.
constexpr uint64_t flushFactor = 5;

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

using Launches = llvm::ArrayRef<PreparedCall::Launch>;

llvm::Error launchAll(Launches launches) {
  for (const PreparedCall::Launch &step : launches)
    if (llvm::Error error = step.loaded->launch(step.values))
      return error;
  return llvm::Error::success();
}

/// One problem on a device, in a child process.
class HostBench {
public:
  HostBench(const HostWorkload &work, const Problem &problem, Device &device)
      : problem(problem), device(device), values(problem.values),
        runner(work.session, work.entry, work.signature, device, work.generator) {}

  llvm::Error allocate() {
    if (device.info.cacheBytes)
      if (llvm::Error error =
              device.allocate("the cache flush", flushFactor * device.info.cacheBytes)
                  .moveInto(flush))
        return error;
    for (const Buffer &buffer : problem.buffers) {
      contents.push_back(makeContents(buffer));
      if (llvm::Error error =
              device.allocate(buffer.name, buffer.bytes()).moveInto(values.arguments[buffer.slot]))
        return error;
    }
    return llvm::Error::success();
  }

  llvm::Expected<PreparedCall> prepare(std::vector<TunedCall> tuned) {
    DiagnosticEngine diagnostics;
    std::optional<PreparedCall> call = runner.prepare(values, std::move(tuned), diagnostics);
    if (!call)
      return llvm::createStringError(diagnostics.str());
    return std::move(*call);
  }

  /// Runs the call from fresh inputs, and compares what it leaves with the first call's.
  llvm::Error check(const PreparedCall &call) {
    for (auto [buffer, bytes] : llvm::zip(problem.buffers, contents))
      if (llvm::Error error =
              device.upload(values.arguments[buffer.slot], bytes.data(), bytes.size()))
        return error;
    for (const auto &[address, size] : call.allocations)
      if (llvm::Error error = device.clear(address, size))
        return error;
    if (llvm::Error error = launchAll(call.launches))
      return error;
    if (llvm::Error error = device.synchronize())
      return error;
    for (const Buffer &buffer : listOutputs(call)) {
      std::string bytes(buffer.bytes(), '\0');
      if (llvm::Error error =
              device.download(bytes.data(), call.values.arguments[buffer.slot], bytes.size()))
        return error;
      auto [expected, isFirst] = reference.try_emplace(buffer.name, bytes);
      if (!isFirst && expected->second.size() == bytes.size() &&
          !agree(buffer, expected->second, bytes))
        return llvm::createStringError("it leaves other values in `" + buffer.name +
                                       "` than the first config");
    }
    return llvm::Error::success();
  }

  /// The seconds of some launches, from a cold cache. Those `before` may set up what they change.
  llvm::Expected<double> time(Launches before, Launches launches) {
    std::vector<double> samples;
    for (Stopwatch spent; !isEnough(samples.size(), spent.seconds());) {
      if (llvm::Error error = launchAll(before))
        return error;
      if (flush)
        if (llvm::Error error = device.clear(flush, flushFactor * device.info.cacheBytes))
          return error;
      if (llvm::Error error =
              device.time([&] { return launchAll(launches); }).moveInto(samples.emplace_back()))
        return error;
    }
    return median(samples);
  }

  /// Checks the call, and times the site's first launch.
  llvm::Expected<double> timeSite(const PreparedCall &call, llvm::StringRef site) {
    if (llvm::Error error = check(call))
      return error;
    Launches launches = call.launches;
    size_t place = launches.take_until([&](auto &step) { return step.site == site; }).size();
    return place == launches.size() ? 0
                                    : time(launches.take_front(place), launches.slice(place, 1));
  }

  const Problem &problem;
  Device &device;
  HostValues values;
  HostRunner runner;

private:
  /// The results, and the arguments that a launch may write.
  std::vector<Buffer> listOutputs(const PreparedCall &call) const {
    std::vector<Buffer> outputs;
    for (const Buffer &buffer : problem.buffers) {
      uint64_t start = values.arguments[buffer.slot];
      auto writes = [&](const PreparedCall::Launch &step) {
        return llvm::any_of(step.written, [&](unsigned argument) {
          return step.values.arguments[argument] - start < buffer.bytes();
        });
      };
      if (buffer.isCompared && llvm::any_of(call.launches, writes))
        outputs.push_back(buffer);
    }
    for (auto [number, result] : llvm::enumerate(call.results))
      if (result.kind == HostResult::Kind::Tensor)
        outputs.push_back({fmt::format("result{}", number), result.slot, result.type,
                           result.getBytes().evaluate(call.values) / result.type.getByteWidth()});
    return outputs;
  }

  std::vector<std::string> contents;
  std::map<std::string, std::string> reference;
  uint64_t flush = 0;
};

/// Runs `body` in a child that has the problem on its device, and passes on each message. An error
/// is the child's own, or says what ended it.
llvm::Error inChild(const HostWorkload &work, const Problem &problem,
                    llvm::function_ref<llvm::Error(HostBench &, Channel &)> body,
                    llvm::function_ref<void(const Message &)> receive) {
  auto child = ChildProcess::start([&](Channel &channel) {
    DiagnosticEngine faults;
    auto device = work.options.open(work.options.device.empty() ? getName(work.generator.backend)
                                                                : work.options.device,
                                    {work.session.sources, faults});
    auto run = [&]() -> llvm::Error {
      HostBench bench(work, problem, **device);
      llvm::Error error = bench.allocate();
      return error ? std::move(error) : body(bench, channel);
    };
    llvm::Error error = device ? run() : device.takeError();
    bool hasFailed = static_cast<bool>(error);
    channel.send({{"end", llvm::toString(std::move(error)) + faults.str()}, {"failed", hasFailed}});
  });
  if (!child)
    return child.takeError();
  // The child compiles all of a site's configs before it says anything.
  constexpr int compileFactor = 10;
  for (double patience = compileFactor; (*child)->channel.waitUntilReady(
           static_cast<int>(std::min(work.options.timeoutSeconds * patience, 1e6) * 1e3));) {
    std::optional<Message> message = (*child)->channel.receive();
    if (!message)
      return llvm::createStringError("it crashed: " + (*child)->stop());
    if (message->contains("end"))
      return (*message)["failed"] ? llvm::createStringError((*message)["end"].get<std::string>())
                                  : llvm::Error::success();
    patience = message->contains("starts") ? 1 : compileFactor;
    receive(*message);
  }
  return llvm::createStringError("it hung");
}

/// The sweep of one problem. It outlives the children, any of which a candidate may bring down.
class HostSweep {
public:
  HostSweep(const HostWorkload &work, const Problem &problem, std::optional<double> budgetSeconds)
      : work(work), problem(problem), budgetSeconds(budgetSeconds) {}

  llvm::Error run() {
    while (true) {
      std::optional<Message> running;
      llvm::Error error = inChild(
          work, problem, [&](HostBench &bench, Channel &channel) { return sweep(bench, channel); },
          [&](const Message &message) {
            running = message.contains("starts") ? std::optional(message) : std::nullopt;
            if (!running)
              record(message);
          });
      if (!error || !running)
        return error;
      (*running)["reason"] = llvm::toString(std::move(error));
      record(*running);
    }
  }

  struct SiteResults {
    std::string hash;
    TunedProblem problem;
    std::set<std::string> tried;
  };
  std::map<std::string, SiteResults> sites;

private:
  void record(const Message &message) {
    SiteResults &site = sites[message["site"].get<std::string>()];
    Verdict verdict{.config = message["config"],
                    .microseconds = message.value("seconds", 0.0) * 1e6,
                    .reason = message.value("reason", "")};
    site.hash = message["hash"];
    site.tried.insert(verdict.config);
    site.problem.label = problem.label;
    site.problem.hash = problem.hash;
    ++site.problem.tried;
    site.problem.failed += !verdict.reason.empty();
    (verdict.reason.empty() ? site.problem.timings : site.problem.rejected).push_back(verdict);
    site.problem.trim();
  }

  TunedCall getWinners() const {
    TunedCall winners{problem.values.arguments};
    for (const auto &[name, site] : sites)
      if (!site.problem.timings.empty())
        winners.configs[name] = site.problem.timings.front().config;
    return winners;
  }

  llvm::Expected<double> tryCandidate(HostBench &bench, const TunedCall &candidate,
                                      const std::string &site) {
    llvm::Expected<PreparedCall> call = bench.prepare({candidate});
    if (!call)
      return llvm::createStringError(notCompiled + llvm::toString(call.takeError()));
    bool isReplaced = llvm::any_of(call->launches, [&](const PreparedCall::Launch &step) {
      return step.site == site && step.config != candidate.configs.at(site);
    });
    llvm::Expected<double> seconds = isReplaced
                                         ? llvm::createStringError(notCompiled + "it does not fit")
                                         : bench.timeSite(*call, site);
    bench.runner.release(*call);
    return seconds;
  }

  llvm::Error sweep(HostBench &bench, Channel &channel) {
    llvm::Expected<PreparedCall> first = bench.prepare({getWinners()});
    if (!first)
      return first.takeError();
    if (llvm::Error error = bench.check(*first))
      return error;
    bench.runner.release(*first);
    for (const TuningSite &site : first->sites) {
      std::vector<TunedCall> candidates;
      for (const std::string &config : site.configs)
        if (!sites[site.name].tried.contains(config) && !isLate())
          (candidates.emplace_back(getWinners())).configs[site.name] = config;
      bench.runner.compileAhead(bench.values, candidates);
      for (const TunedCall &candidate : candidates) {
        Message message = {{"site", site.name},
                           {"hash", hashOf(site)},
                           {"config", candidate.configs.at(site.name)}};
        Message start = message;
        start["starts"] = true;
        channel.send(start);
        llvm::Expected<double> seconds = tryCandidate(bench, candidate, site.name);
        // After a fault, only a new process can use the device.
        if (!seconds)
          if (llvm::Error fault = bench.device.synchronize())
            return llvm::consumeError(std::move(fault)), seconds.takeError();
        if (seconds)
          message["seconds"] = *seconds;
        else
          message["reason"] = llvm::toString(seconds.takeError());
        record(message);
        channel.send(message);
      }
    }
    return llvm::Error::success();
  }

  bool isLate() const { return budgetSeconds && age.seconds() > *budgetSeconds; }

  const HostWorkload &work;
  const Problem &problem;
  std::optional<double> budgetSeconds;
  Stopwatch age;
};

void reportFailure(const HostWorkload &work, const Problem &problem, llvm::Error error,
                   DiagnosticEngine &diagnostics) {
  diagnostics.error(work.entry.range,
                    "`" + work.entry.name + "` fails on " + problem.label + ":\n" +
                        llvm::StringRef(llvm::toString(std::move(error))).rtrim());
}

bool sweepAndStore(const HostWorkload &work, const DeviceInfo &device,
                   std::vector<Problem> problems, std::optional<double> budgetSeconds,
                   DiagnosticEngine &diagnostics) {
  if (work.options.shards != 1)
    diagnostics.error(work.entry.range, "the sweep of a host function cannot be cut into shards");
  if (work.options.shards != 1 || !loadFiles(work.session, problems, diagnostics))
    return false;
  Stopwatch age;
  std::string failures;
  std::map<std::string, TunedEntry> entries;
  std::vector<std::vector<std::string>> rows = {
      {"problem", "kernel", "time (us)", "tried", "failed", "winner"}};
  for (auto [number, problem] : llvm::enumerate(problems)) {
    std::optional<double> share;
    if (budgetSeconds)
      share = (*budgetSeconds - age.seconds()) / static_cast<double>(problems.size() - number);
    HostSweep sweep(work, problem, share);
    if (llvm::Error error = sweep.run())
      return reportFailure(work, problem, std::move(error), diagnostics), false;
    for (const auto &[name, site] : sweep.sites) {
      for (const Verdict &verdict : site.problem.rejected)
        failures += fmt::format("  {} of {}: {}\n", verdict.config, name,
                                llvm::StringRef(verdict.reason).split('\n').first.str());
      if (site.problem.timings.empty())
        continue;
      TunedEntry empty{work.entry.getTunedName() + "/" + name, device.target, device.name,
                       site.hash};
      entries.try_emplace(name, empty).first->second.problems.push_back(site.problem);
      const Verdict &winner = site.problem.timings.front();
      rows.push_back({problem.label, name, fmt::format("{:.2f}", winner.microseconds),
                      std::to_string(site.problem.tried), std::to_string(site.problem.failed),
                      winner.str()});
    }
  }
  *work.options.output << fmt::format("{} on {} ({}), tuned in {:.1f} s\n", work.entry.name,
                                      device.name, device.target, age.seconds());
  printTable(*work.options.output, "llrrrl", rows);
  *work.options.output << failures;
  auto store = [&](TunedFile &file) {
    std::erase_if(file.entries, [&](const TunedEntry &old) {
      return old.target == device.target && old.device == device.name &&
             old.function.starts_with(work.entry.getTunedName() + "/");
    });
    for (const auto &[name, entry] : entries)
      file.put(entry);
  };
  return entries.empty() || TunedFile::update(getTunedPath(work.session, work.options), store,
                                              work.session.sources, diagnostics);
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
        call.configs.try_emplace(site.str(), found->timings.front().config);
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
  auto measure = [&](const HostWorkload &work, const DeviceInfo &device,
                     std::vector<Problem> &problems) {
    std::optional<HostTuning> tuning = readStored(work, problems, diagnostics);
    if (!tuning || !loadFiles(session, problems, diagnostics))
      return false;
    functions.push_back({work.entry.name, {}});
    for (const Problem &problem : problems) {
      auto time = [&](HostBench &bench, Channel &channel) -> llvm::Error {
        llvm::Expected<PreparedCall> call = bench.prepare(tuning->calls);
        if (llvm::Error error = call ? bench.check(*call) : call.takeError())
          return error;
        llvm::Expected<double> seconds = bench.time({}, call->launches);
        double bytes = 0;
        for (const Buffer &buffer : problem.buffers)
          bytes += static_cast<double>(buffer.bytes());
        for (const HostResult &result : call->results)
          bytes += static_cast<double>(result.getBytes().evaluate(call->values));
        if (seconds)
          channel.send({{"seconds", std::max(*seconds, 1e-9)},
                        {"bytes", bytes},
                        {"launches", call->launches.size()}});
        return seconds.takeError();
      };
      auto record = [&](const Message &message) {
        double seconds = message["seconds"];
        size_t launches = message["launches"];
        Measurement &measured = functions.back().problems.emplace_back();
        measured.problem = problem.label;
        measured.config = fmt::format("{} launch{}", launches, launches == 1 ? "" : "es");
        measured.microseconds = seconds * 1e6;
        measured.gigabytes = {problem.bytes.value_or(message["bytes"]) / seconds / 1e9,
                              device.memoryBytesPerSecond / 1e9};
        if (problem.flops)
          measured.teraflops = {*problem.flops / seconds / 1e12, 0};
      };
      if (llvm::Error error = inChild(work, problem, time, record))
        return reportFailure(work, problem, std::move(error), diagnostics), false;
    }
    return true;
  };
  return forEachWorkload(session, options, diagnostics, measure)
             ? std::optional(std::move(functions))
             : std::nullopt;
}

} // namespace tritonc::autotune

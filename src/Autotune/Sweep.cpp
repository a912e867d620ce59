// A sweep has four steps:
//
//   screen   Each config is run once to compare its output, and timed a few times.
//   compare  All configs must agree on each problem. A refinement that does not is rejected.
//   refine   The leaders are screened again with one of the compiler's own decisions changed.
//   race     Those close to the best are timed in turns, so that clock drift hits them alike.
//
// Outputs stay in the device's process. When that is replaced, or the sweep resumes, a member of
// each earlier group runs again to tell which new group it belongs with.

#include "Sweep.h"

#include "DeviceWorker.h"
#include "SearchModel.h"
#include "Terminal.h"

#include "TileGPU/IR/Choices.h"

#include <fmt/format.h>

namespace tritonc::autotune {
namespace {

using Status = Trial::Status;
using llvm::Error;

constexpr size_t screenSamples = 7;
/// A candidate this many times slower than the best is timed no further. One sample settles that
/// only if it is later still by `hostHiccup`, since a busy host may be slow to launch.
constexpr double clearLoss = 1.25;
constexpr double hostHiccup = 0.02;
constexpr double finalistMargin = 1.12;
constexpr size_t maxFinalists = 10;
constexpr size_t refinedLeaders = 2;
constexpr size_t refineRounds = 2;
/// A changed decision must gain this much, or noise would pick among equals.
constexpr double choiceHandicap = 1.01;
/// Code beyond this is compiled again if it is needed again.
constexpr size_t maxKeptBytes = size_t{512} << 20;

struct Candidate {
  /// Its place among the function's configs.
  size_t base = 0;
  std::map<std::string, int> choices = {};
  /// A refinement is only for the problems of the kernel that it was proposed for.
  std::string kernel = {};
  /// By the problem's number.
  std::map<size_t, Trial> trials = {};
  std::map<size_t, Launchable> code = {};
};

/// The message of the first diagnostic in a text, without its position.
std::string summarize(llvm::StringRef text) {
  llvm::StringRef line = text.split('\n').first;
  return (line.contains("error: ") ? line.split("error: ").second : line).str();
}

class Sweep {
public:
  Sweep(const SweepJob &job, Journal &journal, std::optional<double> budget,
        DiagnosticEngine &diagnostics)
      : job(job), options(job.options), journal(journal), budget(budget), diagnostics(diagnostics),
        pool(options),
        worker(job.session, options, job.device, job.openWorkbench, [this] { keepCompiling(); }),
        model(job.configs, job.problems.size()) {}

  llvm::Expected<std::vector<TunedProblem>> run() {
    for (const SweepProblem &problem : job.problems)
      if (problem.allowed.empty())
        return llvm::createStringError(
            fmt::format("no config of `{}` is allowed for {}", problem.kernel, problem.label));
    addConfigs();
    if (Error error = screenAndCompare())
      return error;
    for (size_t round = 0; round < refineRounds && addRefinements(); ++round)
      if (Error error = screenAndCompare())
        return error;
    std::vector<TunedProblem> results;
    for (size_t problem : problems()) {
      progress.show(job.name + " finals", problem, job.problems.size());
      if (Error error = conclude(problem).moveInto(results.emplace_back()))
        return error;
    }
    return results;
  }

private:
  llvm::iota_range<size_t> problems() const { return llvm::seq(job.problems.size()); }

  /// A config that is pruned for a problem is not run on it.
  bool isAllowed(size_t id, size_t problem) const {
    const Candidate &candidate = candidates[id];
    return llvm::is_contained(job.problems[problem].allowed, candidate.base) &&
           (candidate.choices.empty() || candidate.kernel == job.problems[problem].kernel);
  }

  Verdict describe(size_t id) const {
    return {job.configTexts[candidates[id].base], candidates[id].choices};
  }

  std::string journalKey(size_t id, size_t problem) const {
    return fmt::format("{} {} {}", job.problems[problem].kernel, job.problems[problem].hash,
                       describe(id).str());
  }

  void startCompiling(size_t id, llvm::ArrayRef<size_t> forProblems) {
    pool.start(id, forProblems, [&] {
      return job.compile(candidates[id].base, candidates[id].choices, forProblems);
    });
  }

  /// The candidates that are still in the running, fastest first.
  std::vector<size_t> ranking(size_t problem) const {
    std::vector<std::pair<double, size_t>> order;
    for (auto [id, candidate] : llvm::enumerate(candidates))
      if (auto trial = candidate.trials.find(problem);
          trial != candidate.trials.end() && trial->second.status == Status::Timed)
        order.emplace_back(trial->second.seconds, id);
    llvm::sort(order);
    auto ids = llvm::make_second_range(order);
    return {ids.begin(), ids.end()};
  }

  Trial &trialOf(size_t id, size_t problem) { return candidates[id].trials[problem]; }

  void note(size_t id, size_t problem, const Trial &trial) {
    trialOf(id, problem) = trial;
    if (trial.status != Status::Failed && trial.status != Status::Wrong)
      return;
    progress.erase();
    diagnostics.warning(fmt::format("`{}` with {} is rejected on {}: {}",
                                    job.problems[problem].kernel, describe(id).str(),
                                    job.problems[problem].label, summarize(trial.detail)));
  }

  void record(size_t id, size_t problem, const Trial &trial) {
    journal.append(journalKey(id, problem), trial);
    note(id, problem, trial);
  }

  /// Records a candidate's failure, if `error` is one.
  bool fails(size_t id, size_t problem, Error error) {
    if (!error)
      return false;
    record(id, problem, {Status::Failed, 0, llvm::toString(std::move(error))});
    return true;
  }

  //===--- Screening -------------------------------------------------------------------------===//

  void addConfigs() {
    for (size_t base = 0; base < job.configs.size(); ++base)
      candidates.push_back({base});
    // Every shard runs each problem's first config, so that all have one to compare with.
    std::set<size_t> firsts;
    for (size_t problem : problems())
      firsts.insert(job.problems[problem].allowed.front());
    for (size_t base = 0; base < job.configs.size(); ++base) {
      if (!firsts.contains(base) && base % options.shards != options.shard)
        model.exclude(base);
      else
        ++total;
    }
    // Those come before all others, so that no budget leaves a problem slower than untuned.
    for (size_t first : llvm::reverse(firsts))
      if (firsts.size() > 1 || first != 0) {
        model.exclude(first);
        waiting.push_back(first);
      }
  }

  bool isOutOfTime() const {
    return budget && age.seconds() > *budget &&
           llvm::none_of(problems(), [&](size_t problem) { return ranking(problem).empty(); });
  }

  void finishScreening(size_t id) {
    const Candidate &candidate = candidates[id];
    if (candidate.choices.empty())
      for (const auto &[problem, trial] : candidate.trials)
        model.observe(id, problem,
                      trial.status == Status::Timed ? std::optional(trial.seconds) : std::nullopt);
    progress.show(job.name, ++screened, total);
  }

  /// Gives work to the free compilers. What the journal knows needs none.
  void keepCompiling() {
    pool.poll();
    while (isScreening && pool.hasRoom()) {
      std::optional<size_t> id = waiting.empty() ? model.suggest() : waiting.pop_back_val();
      if (!id)
        return;
      std::vector<size_t> open;
      for (size_t problem : problems()) {
        if (!isAllowed(*id, problem))
          continue;
        if (const Trial *earlier = journal.find(journalKey(*id, problem)))
          note(*id, problem, *earlier);
        else
          open.push_back(problem);
      }
      if (open.empty())
        finishScreening(*id);
      else
        startCompiling(*id, open);
    }
  }

  /// Times a candidate until it is clearly slower than the best that agrees with it.
  llvm::Expected<Trial> measure(size_t id, size_t problem, const Launchable &launchable) {
    llvm::Expected<std::string> group = worker.check(problem, id, launchable);
    if (!group)
      return group.takeError();
    double &best = bestSeconds.try_emplace({problem, *group}, INFINITY).first->second;
    std::vector<double> samples;
    while (samples.size() < screenSamples) {
      if (Error error = worker.time(problem, id).moveInto(samples.emplace_back()))
        return error;
      if (*llvm::min_element(samples) > best * clearLoss + (samples.size() > 1 ? 0 : hostHiccup))
        break;
    }
    worker.unload(problem, id);
    best = std::min(best, median(samples));
    return Trial{Status::Timed, median(samples), *group};
  }

  Error screenOne(size_t id, size_t problem, Launchable &launchable) {
    if (!launchable.error.empty()) {
      record(id, problem, {Status::NotCompiled, 0, launchable.error});
      return Error::success();
    }
    std::vector<uint8_t> bytes = Message::to_cbor(launchable.toMessage());
    bool isNew =
        seenCode.emplace(problem, ContentHash().add(llvm::toStringRef(bytes)).str()).second;
    if (!isNew && !candidates[id].choices.empty()) {
      record(id, problem, {Status::Duplicate});
      return Error::success();
    }
    auto turn = worker.takeTurn();
    if (Error error = worker.prepare(problem))
      return error;
    Trial trial;
    if (fails(id, problem, measure(id, problem, launchable).moveInto(trial)))
      return Error::success();
    record(id, problem, trial);
    if ((keptBytes += launchable.image.size()) < maxKeptBytes)
      candidates[id].code[problem] = std::move(launchable);
    return Error::success();
  }

  Error screenAndCompare() {
    isScreening = true;
    keepCompiling();
    // The device's process starts up while the first configs compile.
    for (size_t problem : problems())
      if (auto turn = worker.takeTurn(); Error error = worker.prepare(problem))
        return error;
    for (; !pool.isEmpty() && !isOutOfTime(); keepCompiling()) {
      std::optional<CompilePool::Result> result = pool.take();
      if (!result)
        continue;
      for (auto &[problem, launchable] : result->launchables)
        if (Error error = screenOne(result->tag, problem, launchable))
          return error;
      finishScreening(result->tag);
    }
    isScreening = false;
    pool.clear();
    for (size_t problem : problems())
      if (Error error = compare(problem))
        return error;
    return Error::success();
  }

  void addRefinement(const Candidate &leader, size_t problem, const tilegpu::Choice &choice,
                     int value) {
    Candidate changed{leader.base, leader.choices, job.problems[problem].kernel};
    changed.choices[choice.name.str()] = value;
    if (job.configs[leader.base].choices.contains(choice.name.str()) ||
        !proposed.emplace(changed.base, changed.choices, changed.kernel).second)
      return;
    waiting.push_back(candidates.size());
    candidates.push_back(std::move(changed));
    ++total;
  }

  bool addRefinements() {
    if (!job.generator.chip || isOutOfTime())
      return false;
    // The slowest problem has the most to gain. It comes last here, and so is tried first.
    std::vector<std::pair<double, size_t>> byTime;
    for (size_t problem : problems())
      if (std::vector<size_t> order = ranking(problem); !order.empty())
        byTime.emplace_back(trialOf(order.front(), problem).seconds, problem);
    llvm::sort(byTime);
    for (size_t problem : llvm::make_second_range(byTime)) {
      std::vector<size_t> order = ranking(problem);
      // After the first round, only a changed decision that leads is worth building on.
      size_t leaders = proposedBefore ? 1 : refinedLeaders;
      for (size_t id : llvm::ArrayRef(order).take_front(leaders))
        for (const tilegpu::Choice &choice : tilegpu::allChoices())
          for (int value : choice.values)
            if (choice.taker == tilegpu::Choice::Taker::Tuner &&
                choice.appliesTo(*job.generator.chip))
              addRefinement(candidates[id], problem, choice, value);
    }
    proposedBefore = true;
    return !waiting.empty();
  }

  //===--- Comparing and racing --------------------------------------------------------------===//

  /// Compiles those of the candidates whose code was not kept.
  void recompile(llvm::ArrayRef<size_t> ids, size_t problem) {
    auto missing = llvm::filter_to_vector(
        ids, [&](size_t id) { return !candidates[id].code.contains(problem); });
    while (!missing.empty() || !pool.isEmpty()) {
      if (!missing.empty() && pool.hasRoom())
        startCompiling(missing.pop_back_val(), problem);
      else if (std::optional<CompilePool::Result> result = pool.take())
        candidates[result->tag].code.merge(result->launchables);
    }
  }

  /// Runs a candidate again, and leaves it loaded.
  llvm::Expected<std::string> recheck(size_t id, size_t problem) {
    const Launchable &launchable = candidates[id].code.at(problem);
    if (!launchable.error.empty())
      return llvm::createStringError(launchable.error);
    return worker.check(problem, id, launchable);
  }

  /// Renames every group to one that the device's process knows.
  Error regroup(size_t problem) {
    while (true) {
      std::vector<size_t> order = ranking(problem);
      auto stray = llvm::find_if(
          order, [&](size_t id) { return !worker.knowsGroup(trialOf(id, problem).detail); });
      if (stray == order.end())
        return Error::success();
      recompile(*stray, problem);
      auto turn = worker.takeTurn();
      if (Error error = worker.prepare(problem))
        return error;
      std::string before = trialOf(*stray, problem).detail, after;
      if (fails(*stray, problem, recheck(*stray, problem).moveInto(after)))
        continue;
      for (size_t id : order)
        if (trialOf(id, problem).detail == before)
          trialOf(id, problem).detail = after;
    }
  }

  /// Where configs differ, nothing tells which is right: blocks that are too small for a problem
  /// may well agree with each other. A refinement answers to the configs.
  Error compare(size_t problem) {
    if (Error error = regroup(problem))
      return error;
    std::vector<size_t> ids = ranking(problem);
    llvm::sort(ids);
    for (size_t id : ids) {
      if (trialOf(id, problem).detail == trialOf(ids.front(), problem).detail)
        continue;
      if (candidates[id].choices.empty())
        return llvm::createStringError(fmt::format(
            "the configs of `{}` give different results on {}, as {} and {} do; say with `{}` "
            "which are right, or if that is intended, give its buffers a `tolerance` or "
            "`\"compare\": false`",
            job.problems[problem].kernel, job.problems[problem].label, describe(ids.front()).str(),
            describe(id).str(), job.pruner));
      note(id, problem, {Status::Wrong, 0, "its output differs from that of the configs"});
    }
    return Error::success();
  }

  /// Times the finalists in turns. False if one of them fails, and is out.
  bool race(llvm::ArrayRef<size_t> finalists, size_t problem) {
    for (size_t id : finalists) {
      std::string group;
      if (fails(id, problem, recheck(id, problem).moveInto(group)))
        return false;
      if (group != trialOf(id, problem).detail) {
        record(id, problem, {Status::Wrong, 0, "its output changes from one run to the next"});
        return false;
      }
    }
    std::map<size_t, std::vector<double>> samples;
    Stopwatch spent;
    for (size_t round = 0; !isEnough(round, spent.seconds() / std::ssize(finalists)); ++round)
      for (size_t id : finalists)
        if (fails(id, problem, worker.time(problem, id).moveInto(samples[id].emplace_back())))
          return false;
    for (size_t id : finalists) {
      trialOf(id, problem).seconds = median(samples[id]);
      worker.unload(problem, id);
    }
    return true;
  }

  std::vector<size_t> pickFinalists(size_t problem) {
    std::vector<size_t> order = ranking(problem);
    if (order.empty() || options.exhaustive)
      return order;
    double cutoff = trialOf(order.front(), problem).seconds * finalistMargin;
    order.resize(std::min(order.size(), maxFinalists));
    std::erase_if(order, [&](size_t id) { return trialOf(id, problem).seconds > cutoff; });
    return order;
  }

  Error reportNoSurvivor(size_t problem) {
    size_t first = job.problems[problem].allowed.front();
    return llvm::createStringError(
        fmt::format("no config of `{}` works on {}; the first one fails with:\n{}",
                    job.problems[problem].kernel, job.problems[problem].label,
                    llvm::StringRef(trialOf(first, problem).detail).rtrim().str()));
  }

  TunedProblem summarizeProblem(size_t problem, llvm::ArrayRef<size_t> finalists) {
    TunedProblem result{job.problems[problem].label, job.problems[problem].hash};
    double plainBest = INFINITY;
    for (size_t id : finalists)
      if (candidates[id].choices.empty())
        plainBest = std::min(plainBest, trialOf(id, problem).seconds);
    for (auto [id, candidate] : llvm::enumerate(candidates)) {
      auto found = candidate.trials.find(problem);
      if (found == candidate.trials.end() || found->second.status == Status::Duplicate)
        continue;
      const Trial &trial = found->second;
      // Every shard runs the first config, and one counts it.
      bool counts = !candidate.choices.empty() || id % options.shards == options.shard;
      result.tried += counts;
      result.failed += counts && trial.status != Status::Timed;
      if (trial.status != Status::Timed)
        result.rejected.emplace_back(describe(id)).reason =
            (trial.status == Status::NotCompiled ? notCompiled.str() : "") +
            summarize(trial.detail);
      else if (llvm::is_contained(finalists, id) &&
               (candidate.choices.empty() || trial.seconds * choiceHandicap < plainBest))
        result.timings.emplace_back(describe(id)).microseconds = trial.seconds * 1e6;
    }
    result.trim();
    return result;
  }

  llvm::Expected<TunedProblem> conclude(size_t problem) {
    while (true) {
      if (Error error = regroup(problem))
        return error;
      std::vector<size_t> finalists = pickFinalists(problem);
      // Another shard may have a config that works.
      if (finalists.empty() && options.shards == 1)
        return reportNoSurvivor(problem);
      recompile(finalists, problem);
      auto turn = worker.takeTurn();
      if (Error error = worker.prepare(problem))
        return error;
      if (finalists.empty() || race(finalists, problem))
        return summarizeProblem(problem, finalists);
    }
  }

  const SweepJob &job;
  const TuneOptions &options;
  Journal &journal;
  std::optional<double> budget;
  DiagnosticEngine &diagnostics;
  CompilePool pool;
  DeviceWorker worker;
  SearchModel model;
  ProgressBar progress;
  Stopwatch age;

  /// The job's configs, then their refinements.
  std::deque<Candidate> candidates;
  /// Those that get a compiler before the model's suggestions do, the last one first.
  llvm::SmallVector<size_t> waiting;
  /// All refinements that were ever added.
  std::set<std::tuple<size_t, std::map<std::string, int>, std::string>> proposed;
  bool proposedBefore = false;
  /// By problem and group, and by problem and hash.
  std::map<std::pair<size_t, std::string>, double> bestSeconds;
  std::set<std::pair<size_t, std::string>> seenCode;
  bool isScreening = false;
  size_t screened = 0, total = 0, keptBytes = 0;
};

} // namespace

std::optional<std::vector<TunedProblem>> sweep(const SweepJob &job, Journal &journal,
                                               std::optional<double> budgetSeconds,
                                               DiagnosticEngine &diagnostics) {
  auto results = Sweep(job, journal, budgetSeconds, diagnostics).run();
  if (results)
    return *results;
  diagnostics.error(job.range, llvm::toString(results.takeError()));
  return std::nullopt;
}

} // namespace tritonc::autotune

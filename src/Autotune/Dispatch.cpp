// From stored results to the cases of a stub.
//
// A launch takes the winner of the nearest tuned problem. The distance is a product over the key of
// how many times larger one size is than the other, so 1024 is nearer to 4096 than to 16. Each
// winner ships twice: as it was timed, with its problem's alignments assumed, and with none.
//
// A winner that is not allowed for a launch does not count there. A launch that has no winner left
// takes the first of the function's configs that is allowed.

#include "Tune.h"

#include "Config/LaunchScopes.h"
#include "TileGPU/IR/Choices.h"

#include <fmt/format.h>

namespace tritonc::autotune {
namespace {

/// Ratios are fixed-point numbers with this unit.
constexpr int64_t unitRatio = 1 << 16;

struct Winner {
  const Problem *problem;
  TuningConfig config;
  const Verdict *verdict;
};

struct Rejection {
  const Problem *problem;
  const Verdict *verdict;
};

using Winners = std::vector<Winner>;

std::optional<TuningConfig> findConfig(const FunctionSpec &function, const Verdict &verdict) {
  auto base = llvm::find_if(function.configs, [&](auto &c) { return c.str() == verdict.config; });
  if (base == function.configs.end())
    return std::nullopt;
  // A decision that this compiler no longer has is left to its cost model.
  TuningConfig config = *base;
  for (const tilegpu::Choice &choice : tilegpu::allChoices())
    if (auto stored = verdict.choices.find(choice.name.str());
        stored != verdict.choices.end() && llvm::is_contained(choice.values, stored->second))
      config.choices.insert(*stored);
  return config;
}

/// What the stored file has for one function and target.
struct Stored {
  /// Holds the verdicts.
  std::unique_ptr<TunedFile> file;
  Winners winners;
  std::vector<Rejection> rejections;
  bool hasStale = false;
};

std::optional<Stored> readStored(Session &session, const FunctionSpec &function,
                                 const CodeGenerator &target, llvm::ArrayRef<Problem> problems,
                                 const TuneOptions &options, DiagnosticEngine &diagnostics) {
  std::optional<TunedFile> file = readTunedFile(session, options, diagnostics);
  if (!file)
    return std::nullopt;
  TunedEntry wanted = describeFunction(session, function);
  llvm::StringRef emulated = target.name;
  emulated.consume_front("emulate:");
  Stored best;
  best.file = std::make_unique<TunedFile>(std::move(*file));
  for (const TunedEntry &entry : best.file->entries) {
    if (entry.function != wanted.function ||
        (entry.target != target.name && entry.target != emulated) ||
        !llvm::StringRef(entry.device).contains_insensitive(options.tunedFor))
      continue;
    best.hasStale |= entry.hash != wanted.hash;
    Winners winners;
    std::vector<Rejection> rejections;
    for (const Problem &problem : problems) {
      const TunedProblem *result = entry.findProblem(problem.hash);
      if (entry.hash != wanted.hash || !result || result->timings.empty())
        continue;
      std::optional<TuningConfig> config = findConfig(function, result->timings.front());
      if (config && config->condition.evaluate(problem.values))
        winners.push_back({&problem, *config, result->timings.data()});
      for (const Verdict &verdict : result->rejected)
        rejections.push_back({&problem, &verdict});
    }
    if (winners.size() > best.winners.size()) {
      best.winners = std::move(winners);
      best.rejections = std::move(rejections);
    }
  }
  return best;
}

/// The slots that distances are measured on: the key's, and then any other integer that tells
/// apart two problems which the key does not, such as the stride of a transposed operand.
std::vector<unsigned> findKeySlots(Session &session, const FunctionSpec &function,
                                   llvm::ArrayRef<Problem> problems) {
  std::vector<std::string> key;
  for (SourceRange name : function.entry->key)
    key.push_back(name.getText().str());
  if (key.empty())
    key = findDecorator(session, function).value_or(AutotuneDecorator{}).key;

  std::vector<unsigned> slots;
  auto countDistinct = [&](llvm::ArrayRef<unsigned> on) {
    std::set<llvm::SmallVector<int64_t>> points;
    for (const Problem &problem : problems)
      points.insert(
          llvm::map_to_vector(on, [&](unsigned s) { return problem.values.arguments[s]; }));
    return points.size();
  };
  for (bool isKey : {true, false})
    for (const StubParameter &parameter : function.stub) {
      if (!parameter.listed.empty() || !parameter.type.type.isInteger() ||
          llvm::is_contained(key, parameter.name) != isKey)
        continue;
      size_t before = countDistinct(slots);
      slots.push_back(parameter.slot);
      if (isKey ? countDistinct(parameter.slot) == 1 : countDistinct(slots) == before)
        slots.pop_back();
    }
  return slots;
}

HostExpr distanceTo(const Problem &problem, llvm::ArrayRef<unsigned> slots) {
  HostExpr distance = unitRatio;
  for (unsigned slot : slots) {
    // Zero and flags count as half of one.
    HostExpr size = maximum(HostExpr::argument(slot) * 2, 1);
    HostExpr tuned = size.evaluate(problem.values);
    distance = distance * maximum(size, tuned) / minimum(size, tuned);
  }
  return distance;
}

/// Each costs compile time, which a build that is not tuned has little of.
constexpr size_t maxUntunedVersions = 4;

const Specialization *caseFor(const Problem &problem, llvm::ArrayRef<Specialization> cases) {
  for (const Specialization &general : cases)
    if (general.condition.evaluate(problem.values))
      return &general;
  return nullptr;
}

/// `general`, after at most `limit` versions of it that assume what holds for the problems.
std::vector<Specialization> versionsFor(llvm::ArrayRef<const Problem *> problems,
                                        const FunctionSpec &function, const Specialization &general,
                                        size_t limit) {
  std::vector<Specialization> versions = {general};
  for (const Problem *problem : problems) {
    Specialization special = specializeFor(*problem, function, general);
    if (versions.size() > limit ||
        llvm::any_of(versions, [&](auto &v) { return v.bindings == special.bindings; }))
      continue;
    // It goes before the first version that would take its problem away.
    auto takes = [&](auto &v) { return v.condition.evaluate(problem->values); };
    versions.insert(llvm::find_if(versions, takes), std::move(special));
  }
  return versions;
}

class CaseBuilder {
public:
  CaseBuilder(Session &session, const FunctionSpec &function, llvm::ArrayRef<Problem> problems,
              const Stored &stored, DiagnosticEngine &diagnostics)
      : program(*session.program), function(function), problems(problems), stored(stored),
        facts(getSignatureFacts(function)), diagnostics(diagnostics) {
    if (!stored.winners.empty())
      slots = findKeySlots(session, function, problems);
  }

  std::optional<std::vector<PlannedCase>> build() {
    const Winners &winners = stored.winners;
    // Listed and picked constants come first: a winner for one value may not even fit for another.
    std::vector<NamedConstants> done;
    for (const Specialization &general :
         specializationsOf(winners.empty() ? function.configs.front() : winners.front().config)) {
      NamedConstants picked = pickedConstants(general);
      if (llvm::is_contained(done, picked))
        continue;
      done.push_back(picked);
      auto own = llvm::filter_to_vector(winners, [&](auto &w) { return pickedBy(w) == picked; });
      addFallbacks(picked,
                   addWinners(picked, own.empty() ? llvm::ArrayRef(winners) : llvm::ArrayRef(own)));
    }
    if (!hasFailed && cases.empty())
      diagnostics.error(function.range, "no config of `" + function.name + "` is left to build");
    return hasFailed || cases.empty() ? std::nullopt : std::optional(std::move(cases));
  }

private:
  NamedConstants pickedConstants(const Specialization &specialization) const {
    NamedConstants picked;
    for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
      if (spec.kind == ParameterSpec::Kind::Listed || spec.kind == ParameterSpec::Kind::AtLeast)
        picked[parameter.name] = specialization.constants.at(parameter.name);
    return picked;
  }

  llvm::ArrayRef<Specialization> specializationsOf(const TuningConfig &config) {
    auto [entry, isNew] = specializations.try_emplace(config.str());
    if (!isNew || hasFailed)
      return entry->second;
    auto made = specialize(program, function, config, diagnostics);
    hasFailed = !made;
    entry->second = std::move(made).value_or(std::vector<Specialization>());
    for (Specialization &each : entry->second)
      each.condition = both(each.condition, each.isAllowed);
    return entry->second;
  }

  std::optional<NamedConstants> pickedBy(const Winner &winner) {
    const Specialization *general = caseFor(*winner.problem, specializationsOf(winner.config));
    return general ? std::optional(pickedConstants(*general)) : std::nullopt;
  }

  /// Whether a launch has the problem's integers and listed constants.
  HostExpr isLike(const Problem &problem) const {
    HostExpr same = 1;
    for (const StubParameter &parameter : function.stub)
      if (!parameter.listed.empty() || parameter.type.type.isInteger())
        same = both(same, equal(HostExpr::argument(parameter.slot),
                                problem.values.arguments[parameter.slot]));
    return same;
  }

  /// Nothing tells where a config that went wrong on one problem starts to. So it serves only the
  /// very problems that it won.
  HostExpr isTrusted(const Winner &winner) const {
    HostExpr wentWrong = 0;
    bool hasFault = false;
    for (auto [problem, verdict] : stored.rejections)
      if (verdict->hasRun() && verdict->config == winner.verdict->config &&
          (verdict->choices.empty() || verdict->choices == winner.verdict->choices)) {
        wentWrong = either(wentWrong, isLike(*problem));
        hasFault = true;
      }
    return hasFault ? both(isLike(*winner.problem), logicalNot(wentWrong)) : 1;
  }

  HostExpr isUsable(const Winner &winner) const {
    return both(winner.config.condition, isTrusted(winner));
  }

  HostExpr nearest(llvm::ArrayRef<Winner> winners) const {
    std::optional<HostExpr> least;
    for (const Winner &winner : winners) {
      HostExpr distance = choose(isUsable(winner), distanceTo(*winner.problem, slots), INT64_MAX);
      least = least ? minimum(*least, distance) : distance;
    }
    return *least;
  }

  /// A config is preferred if one of its problems is no further than those of the configs after it.
  /// Returns the condition that a launch takes one of them.
  HostExpr addWinners(const NamedConstants &picked, llvm::ArrayRef<Winner> winners) {
    HostExpr isServed = 0;
    for (Winners rest = winners; !rest.empty();) {
      TuningConfig config = rest.front().config;
      auto own = llvm::filter_to_vector(rest, [&](auto &w) { return w.config == config; });
      std::erase_if(rest, [&](const Winner &w) { return w.config == config; });
      HostExpr trusted = 0;
      std::vector<const Problem *> won;
      for (const Winner &winner : own) {
        trusted = either(trusted, isTrusted(winner));
        won.push_back(winner.problem);
      }
      HostExpr preference = rest.empty() ? 1 : lessEqual(nearest(own), nearest(rest));
      for (const Specialization &general : specializationsOf(config))
        if (pickedConstants(general) == picked && general.condition != 0)
          addVersions(config, general, won, won.size(), both(trusted, preference));
      isServed = either(isServed, both(config.condition, trusted));
    }
    return isServed;
  }

  /// Adds each config that is the first to be allowed for some launch that is not yet served.
  void addFallbacks(const NamedConstants &picked, HostExpr isServed) {
    std::vector<HostExpr> tried;
    for (const TuningConfig &config : function.configs) {
      if (isServed == 1)
        return;
      if (llvm::is_contained(tried, config.condition) ||
          llvm::any_of(stored.rejections,
                       [&](auto &r) { return r.verdict->config == config.str(); }))
        continue;
      tried.push_back(config.condition);
      if (!facts.canHold(both(config.condition, logicalNot(isServed))))
        continue;
      // Even with no timings, the problems show which strides are 1 and which sizes are even.
      std::vector<const Problem *> open;
      for (const Problem &problem : problems)
        if (!isServed.evaluate(problem.values))
          open.push_back(&problem);
      size_t first = cases.size();
      for (const Specialization &general : specializationsOf(config))
        if (pickedConstants(general) == picked &&
            facts.canHold(both(general.condition, logicalNot(isServed))))
          addVersions(config, general, open, maxUntunedVersions, 1);
      // One that no launch may ever need must not stop a build.
      for (PlannedCase &added : llvm::drop_begin(cases, first))
        if (isServed != 0 && added.specialization.onFailure == Specialization::OnFailure::Stop)
          added.specialization.onFailure = Specialization::OnFailure::Warn;
      isServed = either(isServed, config.condition);
    }
  }

  void addVersions(const TuningConfig &config, const Specialization &general,
                   llvm::ArrayRef<const Problem *> candidates, size_t limit,
                   const HostExpr &preference) {
    auto own = llvm::filter_to_vector(candidates, [&](const Problem *problem) {
      return caseFor(*problem, specializationsOf(config)) == &general;
    });
    for (Specialization &version : versionsFor(own, function, general, limit))
      cases.push_back({std::move(version), preference});
  }

  Program &program;
  const FunctionSpec &function;
  llvm::ArrayRef<Problem> problems;
  const Stored &stored;
  HostFacts facts;
  DiagnosticEngine &diagnostics;
  std::vector<unsigned> slots;
  /// By the description of their config.
  std::map<std::string, std::vector<Specialization>> specializations;
  bool hasFailed = false;
  std::vector<PlannedCase> cases;
};

/// Sweeps if the target's device is attached. Returns false after an error.
bool sweepIfAttached(Session &session, const FunctionSpec &function, const CodeGenerator &target,
                     const std::vector<Problem> &problems, TuneMode mode, TuneOptions options,
                     DiagnosticEngine &diagnostics) {
  options.device = target.isSimulated ? target.name : getName(target.backend);
  if (std::optional<DeviceInfo> device = findAttached(target, mode, options, diagnostics))
    return sweepAndStore({session, function, target, *device, problems, options},
                         /*keepsFresh=*/mode == TuneMode::Auto, options.budgetSeconds, diagnostics);
  return mode != TuneMode::Always;
}

void warnOfGaps(const FunctionSpec &function, const CodeGenerator &target, const Stored &stored,
                size_t problems, DiagnosticEngine &diagnostics) {
  if (target.isSimulated || stored.winners.size() == problems ||
      (function.configs.size() == 1 && !stored.hasStale))
    return;
  std::string state =
      !stored.winners.empty() ? fmt::format("is tuned on only {} of its {} problems for {}",
                                            stored.winners.size(), problems, target.name)
      : stored.hasStale
          ? "has changed since it was tuned for " + target.name + ", so its first config is used"
          : "is not tuned for " + target.name + ", so its first config is used";
  diagnostics.warning(function.range, fmt::format("`{}` {}; run `tritonc tune` on that device",
                                                  function.name, state));
}

} // namespace

std::optional<std::vector<PlannedCase>> planCases(Session &session, const FunctionSpec &function,
                                                  const CodeGenerator &target, TuneMode mode,
                                                  const TuneOptions &options,
                                                  DiagnosticEngine &diagnostics) {
  std::optional<std::vector<Problem>> problems = readProblems(session, function, diagnostics);
  if (!problems)
    return std::nullopt;
  if (problems->empty()) {
    if (function.configs.size() > 1 && !target.isSimulated)
      diagnostics.warning(function.range,
                          "`" + function.name +
                              "` is not tuned, so its first config is used; give "
                              "it `problems` in the config file and run `tritonc tune`");
    return CaseBuilder(session, function, {}, Stored(), diagnostics).build();
  }

  auto read = [&] {
    return readStored(session, function, target, *problems, options, diagnostics);
  };
  std::optional<Stored> stored = read();
  bool isIncomplete = stored && stored->winners.size() < problems->size() &&
                      (function.configs.size() > 1 || stored->hasStale);
  if (stored && (mode == TuneMode::Always || (mode == TuneMode::Auto && isIncomplete))) {
    if (!sweepIfAttached(session, function, target, *problems, mode, options, diagnostics))
      return std::nullopt;
    stored = read();
  }
  if (!stored)
    return std::nullopt;
  warnOfGaps(function, target, *stored, problems->size(), diagnostics);
  return CaseBuilder(session, function, *problems, *stored, diagnostics).build();
}

} // namespace tritonc::autotune

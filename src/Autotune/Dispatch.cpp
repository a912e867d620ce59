// From stored results to the cases of a stub.
//
// A launch takes the winner of the nearest tuned problem. The distance is a product over the key of
// how many times larger one size is than the other, so 1024 is nearer to 4096 than to 16. Each
// winner ships twice: as it was timed, with its problem's alignments assumed, and with none.

#include "Tune.h"

#include "tritonc/Driver/Pipeline.h"

#include <fmt/format.h>

namespace tritonc::autotune {
namespace {

/// Ratios are fixed-point numbers with this unit.
constexpr int64_t unitRatio = 1 << 16;

struct Winner {
  const Problem *problem;
  TuningConfig config;
};

using Winners = std::vector<Winner>;

std::optional<TuningConfig> findConfig(const FunctionSpec &function, const Verdict &verdict) {
  auto base = llvm::find_if(function.configs, [&](auto &c) { return c.str() == verdict.config; });
  if (base == function.configs.end())
    return std::nullopt;
  // A decision that this compiler no longer has is left to its cost model.
  TuningConfig config = *base;
  for (const PipelineChoice &choice : pipelineChoices())
    if (auto stored = verdict.choices.find(choice.name.str());
        stored != verdict.choices.end() && llvm::is_contained(choice.values, stored->second))
      config.choices.insert(*stored);
  return config;
}

/// What the stored file has for one function and target.
struct Stored {
  Winners winners;
  bool hasStale = false;
};

std::optional<Stored> readStored(Session &session, const FunctionSpec &function,
                                 const CodeGenerator &target, llvm::ArrayRef<Problem> problems,
                                 const TuneOptions &options, DiagnosticEngine &diagnostics) {
  std::optional<TunedFile> file =
      TunedFile::read(getTunedPath(session, options), session.sources, diagnostics);
  if (!file)
    return std::nullopt;
  TunedEntry wanted = describeFunction(session, function);
  llvm::StringRef emulated = target.name;
  emulated.consume_front("emulate:");
  Stored best;
  for (const TunedEntry &entry : file->entries) {
    if (entry.function != wanted.function ||
        (entry.target != target.name && entry.target != emulated) ||
        !llvm::StringRef(entry.device).contains_insensitive(options.tunedFor))
      continue;
    best.hasStale |= entry.hash != wanted.hash;
    Winners winners;
    for (const Problem &problem : problems)
      if (const TunedProblem *result = entry.findProblem(problem.hash);
          entry.hash == wanted.hash && result && !result->timings.empty())
        if (std::optional<TuningConfig> config = findConfig(function, result->timings.front()))
          winners.push_back({&problem, *config});
    if (winners.size() > best.winners.size())
      best.winners = std::move(winners);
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
  CaseBuilder(Session &session, const FunctionSpec &function, std::vector<unsigned> slots,
              DiagnosticEngine &diagnostics)
      : program(*session.program), function(function), slots(std::move(slots)),
        diagnostics(diagnostics) {}

  std::optional<std::vector<PlannedCase>> build(const Winners &winners) {
    for (const Winner &winner : winners) {
      if (llvm::any_of(shipped, [&](auto &s) { return s.front().config == winner.config; }))
        continue;
      auto specializations = specialize(program, function, winner.config, diagnostics);
      if (!specializations)
        return std::nullopt;
      shipped.push_back(std::move(*specializations));
    }
    // Listed and picked constants come first: a winner for one value may not even fit for another.
    std::vector<NamedConstants> done;
    for (const Specialization &general : shipped.front()) {
      NamedConstants picked = pickedConstants(general);
      if (llvm::is_contained(done, picked))
        continue;
      done.push_back(picked);
      auto own = llvm::filter_to_vector(winners, [&](auto &w) { return pickedBy(w) == picked; });
      addCases(picked, own.empty() ? llvm::ArrayRef(winners) : llvm::ArrayRef(own));
    }
    return std::move(cases);
  }

private:
  NamedConstants pickedConstants(const Specialization &specialization) const {
    NamedConstants picked;
    for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
      if (spec.kind == ParameterSpec::Kind::Listed || spec.kind == ParameterSpec::Kind::AtLeast)
        picked[parameter.name] = specialization.constants.at(parameter.name);
    return picked;
  }

  llvm::ArrayRef<Specialization> specializationsOf(const TuningConfig &config) const {
    return *llvm::find_if(shipped, [&](auto &s) { return s.front().config == config; });
  }

  /// The one that the winner's problem takes.
  const Specialization *timedCase(const Winner &winner) const {
    return caseFor(*winner.problem, specializationsOf(winner.config));
  }

  std::optional<NamedConstants> pickedBy(const Winner &winner) const {
    const Specialization *general = timedCase(winner);
    return general ? std::optional(pickedConstants(*general)) : std::nullopt;
  }

  HostExpr nearest(llvm::ArrayRef<Winner> winners) const {
    HostExpr least = distanceTo(*winners.front().problem, slots);
    for (const Winner &winner : winners.drop_front())
      least = minimum(least, distanceTo(*winner.problem, slots));
    return least;
  }

  /// A config is preferred if one of its problems is no further than those of the configs after it.
  void addCases(const NamedConstants &picked, llvm::ArrayRef<Winner> winners) {
    for (Winners rest = winners; !rest.empty();) {
      TuningConfig config = rest.front().config;
      auto own = llvm::filter_to_vector(rest, [&](auto &w) { return w.config == config; });
      std::erase_if(rest, [&](const Winner &w) { return w.config == config; });
      HostExpr preference = rest.empty() ? 1 : lessEqual(nearest(own), nearest(rest));
      for (const Specialization &general : specializationsOf(config))
        if (pickedConstants(general) == picked)
          addVersions(general, own, preference);
    }
  }

  void addVersions(const Specialization &general, llvm::ArrayRef<Winner> winners,
                   const HostExpr &preference) {
    std::vector<const Problem *> problems;
    for (const Winner &winner : winners)
      if (timedCase(winner) == &general)
        problems.push_back(winner.problem);
    for (Specialization &version : versionsFor(problems, function, general, problems.size()))
      cases.push_back({std::move(version), preference});
  }

  Program &program;
  const FunctionSpec &function;
  std::vector<unsigned> slots;
  DiagnosticEngine &diagnostics;
  /// The specializations of each winning config.
  std::vector<std::vector<Specialization>> shipped;
  std::vector<PlannedCase> cases;
};

/// Sweeps if the target's device is attached. Returns false after an error.
bool sweepIfAttached(Session &session, const FunctionSpec &function, const CodeGenerator &target,
                     const std::vector<Problem> &problems, TuneMode mode, TuneOptions options,
                     DiagnosticEngine &diagnostics) {
  options.device = target.isSimulated ? target.name : getName(target.backend);
  llvm::Expected<DeviceInfo> device = probeDevice(options);
  if (device && device->target == target.name)
    return sweepAndStore({session, function, target, *device, problems, options},
                         /*keepsFresh=*/mode == TuneMode::Auto, options.budgetSeconds, diagnostics);
  std::string why = device ? "the device is " + device->target : llvm::toString(device.takeError());
  if (mode == TuneMode::Always)
    diagnostics.error("cannot tune for " + target.name + ": " + why);
  return mode != TuneMode::Always;
}

/// Even with no timings, the problems show which strides are 1 and which sizes are even.
std::optional<std::vector<PlannedCase>> planFirstConfig(Session &session,
                                                        const FunctionSpec &function,
                                                        llvm::ArrayRef<Problem> problems,
                                                        DiagnosticEngine &diagnostics) {
  auto specializations =
      specialize(*session.program, function, function.configs.front(), diagnostics);
  if (!specializations)
    return std::nullopt;
  std::vector<PlannedCase> cases;
  for (const Specialization &general : *specializations) {
    std::vector<const Problem *> own;
    for (const Problem &problem : problems)
      if (&general == caseFor(problem, *specializations))
        own.push_back(&problem);
    for (Specialization &version : versionsFor(own, function, general, maxUntunedVersions))
      cases.push_back({std::move(version)});
  }
  return cases;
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
    return planFirstConfig(session, function, {}, diagnostics);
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
  if (stored->winners.empty())
    return planFirstConfig(session, function, *problems, diagnostics);
  return CaseBuilder(session, function, findKeySlots(session, function, *problems), diagnostics)
      .build(stored->winners);
}

} // namespace tritonc::autotune

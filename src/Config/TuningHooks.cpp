// `where`, and the hooks of `@triton.autotune`. Each narrows the launches that a config is allowed
// for, and a `pre_hook` also gives it work to do first.

#include "TuningSpace.h"

#include "tritonc/Launcher/Arithmetic.h"

#include "llvm/Support/Regex.h"

#include <fmt/format.h>

namespace tritonc {
namespace {

using Kind = ParameterSpec::Kind;

/// The bits of one element. Nothing if the type cannot hold the value.
std::optional<int64_t> encodeElement(DType type, const Constant &value) {
  const auto *integer = value.getIf<int64_t>();
  double real = integer ? static_cast<double>(*integer) : *value.getIf<double>();
  if (type.isFloat() && !type.isFp8()) {
    auto narrow = static_cast<float>(real);
    return type == DType::Fp64   ? trc_fp64(real)
           : type == DType::Fp32 ? trc_fp32(narrow)
           : type == DType::Fp16 ? trc_fp16(narrow)
                                 : trc_bf16(narrow);
  }
  if (real == 0 || type.isBool())
    return real != 0;
  if (!type.isInteger() || !(std::abs(real) < 0x1p63))
    return std::nullopt;
  return integer ? *integer : static_cast<int64_t>(real);
}

/// The fill of one element, in the shortest pattern that repeats to it. Drivers have none of 8
/// bytes.
std::optional<FillStep> encodeFill(const StubParameter &pointer, const Constant &value) {
  DType type = pointer.type.type.getPointee();
  type.isConst = false;
  std::optional<int64_t> bits = encodeElement(type, value);
  if (!bits)
    return std::nullopt;
  unsigned width = type.getByteWidth();
  llvm::APInt element = llvm::APInt(64, *bits).trunc(8 * width);
  for (unsigned bytes : {1, 2, 4})
    if (element.isSplat(8 * bytes))
      return FillStep{pointer.slot, width / bytes, bytes,
                      static_cast<uint32_t>(element.getLoBits(8 * bytes).getZExtValue())};
  return std::nullopt;
}

bool hasSize(const FunctionSpec &function, llvm::StringRef name) {
  auto isNamed = [&](const BufferEntry &buffer) { return buffer.name.getText() == name; };
  const ConfigEntry *entry = function.entry;
  return entry && (llvm::any_of(entry->buffers, isNamed) ||
                   (entry->workspace && llvm::any_of(*entry->workspace, isNamed)));
}

PreHookEffect toEffect(const HookOutcome &outcome, const FunctionSpec &function, SourceRange origin,
                       DiagnosticEngine &diagnostics) {
  PreHookEffect effect{.condition = outcome.condition, .blocks = outcome.blocks};
  for (const auto &[slot, fill] : outcome.fills) {
    const StubParameter &pointer = *findStubParameter(function, getSlotNames(function.stub)[slot]);
    std::optional<FillStep> step = encodeFill(pointer, fill.value);
    if (!hasSize(function, pointer.name))
      diagnostics.error(origin,
                        fmt::format("a `pre_hook` fills `{0}`, whose size a pointer does not "
                                    "tell; give it in the config file, as \"buffers\": "
                                    "{{\"{0}\": \"ELEMENTS\"}}",
                                    pointer.name));
    else if (!step)
      diagnostics.error(origin,
                        fmt::format("a stub cannot fill the {} `{}` with {}",
                                    pointer.type.type.str(), pointer.name, fill.value.str()));
    else
      effect.fills.emplace_back(*step).count = choose(fill.condition, step->count, 0);
  }
  return effect;
}

/// Only the text can tell whether a list that needs a device has hooks: that of the kernel's file,
/// and of those in which the attempt to evaluate the list failed.
bool mayHavePreHook(const FunctionSpec &function, const DiagnosticEngine &attempt) {
  std::set<const SourceFile *> files = {function.kernel->range.file};
  for (const Diagnostic &failure : attempt.getDiagnostics()) {
    files.insert(failure.range.file);
    for (const Diagnostic::Note &note : failure.notes)
      files.insert(note.range.file);
  }
  auto mention = [&](llvm::StringRef pattern) {
    return llvm::any_of(files, [&](const SourceFile *file) {
      return file && llvm::Regex(pattern).match(file->getText());
    });
  };
  bool hasDescriptor = llvm::any_of(function.parameters, [](const ParameterSpec &parameter) {
    return !parameter.type.descriptorBlock.empty() || !parameter.type.items.empty();
  });
  // A hook that only shapes descriptors has nothing to do for a kernel that gets pointers.
  return mention("pre_hook") &&
         (hasDescriptor || !mention("block_shape") || mention("\\.(zero|fill|copy)_\\("));
}

constexpr const char *preHookAdvice =
    R"(if the caller does the hook's work, set "pre_hook": false in the config file, or pass --no-hooks)";

} // namespace

/// A config of the user's gets the hook of the decorator's config with the same constants. If there
/// is none, it gets any hook: a needless fill is harmless, and a missing one is not.
Hook TuningSpace::findPreHook(const Point &point) const {
  NamedConstants values = point.config.constants;
  for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
    if (spec.kind == Kind::Fixed)
      values[parameter.name] = spec.values.front();
  Hook any, matching;
  bool hasMatch = false;
  for (auto [config, hook] : llvm::zip(decorator->configs, decorator->preHooks)) {
    bool matches = llvm::all_of(config, [&](const auto &item) {
      return !values.contains(item.first) || values[item.first] == item.second;
    });
    hasMatch |= matches;
    any = any ? any : hook;
    matching = matching || !matches ? matching : hook;
  }
  return hasMatch ? matching : any;
}

void TuningSpace::findPreHooks() {
  bool isWanted = !flags.skipsHooks && (!function.entry || function.entry->runsPreHook);
  DiagnosticEngine attempt;
  if (isOwnList)
    readDecorator(attempt);
  if (isWanted && attempt.hasErrors() && mayHavePreHook(function, attempt))
    reportWithAdvice(attempt, llvm::Twine("its configs may have a `pre_hook`; ") + preHookAdvice,
                     diagnostics);
  if (!decorator || llvm::all_of(decorator->preHooks, std::logical_not()))
    return;
  for (Point &point : points) {
    bool isChanged = isOwnList || llvm::any_of(point.source.values, [&](const auto &item) {
                       return !isLaunchOption(item.first) &&
                              !point.config.constants.contains(item.first) &&
                              !point.config.choices.contains(item.first);
                     });
    if (isChanged)
      point.source.preHook = findPreHook(point);
  }
}

void TuningSpace::applyWhere() {
  if (!function.entry || !function.entry->where)
    return;
  for (Point &point : points) {
    std::optional<HostExpr> holds =
        LaunchTracer(program, diagnostics)
            .traceCondition(*function.entry->where, makeScope(program, function, point.config));
    if (!holds)
      return;
    point.config.condition = both(point.source.condition, *holds);
  }
  std::erase_if(points, [](const Point &point) { return point.config.condition == 0; });
}

/// Returns whether there are new points.
bool TuningSpace::applyPruning() {
  DiagnosticEngine attempt;
  LaunchTracer tracer(program, attempt, getTarget());
  // Triton does not prune a list of one.
  if (flags.skipsHooks || points.empty() || (!isOwnList && decorator->configs.size() == 1) ||
      !tracer.hasPruning(*function.kernel))
    return false;
  std::vector<SourceConfig> sources;
  for (const auto &[source, config] : points) {
    NamedConstants &values = sources.emplace_back(source).values;
    values["num_warps"] = {int64_t{config.numWarps}};
    values["num_stages"] = {int64_t{config.numStages}};
    // The hook looks for each constant of the decorator's configs in these too.
    for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
      if (isOwnList && !spec.values.empty() &&
          (!decorator || decorator->configs.front().contains(parameter.name)))
        values[parameter.name] = spec.values.front();
  }
  auto kept = tracer.tracePruning(sources, makeScope(program, function, NamedConstants()));
  if (kept) {
    setPoints(std::move(*kept));
    completeConfigs();
  } else if (!(function.entry && function.entry->where) && !(isOwnList && points.size() == 1)) {
    reportWithAdvice(attempt,
                     R"(`early_config_prune` decides which configs are right; say which in the )"
                     R"(config file, as in "where": "BLOCK >= n")",
                     diagnostics);
  }
  return kept.has_value();
}

void TuningSpace::applyPreHooks() {
  if (flags.skipsHooks || (function.entry && !function.entry->runsPreHook))
    return;
  DiagnosticEngine failures;
  size_t before = points.size();
  SourceRange range = decorator ? decorator->range : function.kernel->range;
  for (auto &[source, config] : points) {
    std::optional<Hook> hook = LaunchTracer(program, failures, getTarget())
                                   .addPreRunHooks(source.preHook, *function.kernel);
    if (!hook)
      return reportWithAdvice(failures, preHookAdvice, diagnostics);
    if (!*hook)
      continue;
    unsigned errorsBefore = failures.getErrorCount();
    // A hook sees all that its config names, parameter or not.
    NamedConstants others = source.values;
    for (const KernelParameter &parameter : function.kernel->parameters)
      others.erase(parameter.name);
    auto outcomes = LaunchTracer(program, failures, getTarget())
                        .traceHook(*hook, makeScope(program, function, config, others));
    HostExpr returns = 0;
    for (const HookOutcome &outcome : outcomes.value_or(std::vector<HookOutcome>())) {
      config.effects.push_back(toEffect(outcome, function, range, failures));
      returns = either(returns, outcome.condition);
    }
    if (failures.getErrorCount() != errorsBefore)
      config.condition = 0;
    else if (getSignatureFacts(function).canHold(logicalNot(returns)))
      config.condition = both(config.condition, returns);
  }
  std::erase_if(points, [](const Point &point) { return point.config.condition == 0; });
  if (points.empty())
    return reportWithAdvice(failures, preHookAdvice, diagnostics);
  if (!failures.hasErrors())
    return;
  Diagnostic warning{Severity::Warning, range,
                     fmt::format("`{}` is built without {} of its {} configs, whose `pre_hook` "
                                 "cannot take effect",
                                 function.name, before - points.size(), before)};
  for (const Diagnostic &cause : failures.getDiagnostics())
    warning.addNote(cause.range, cause.message);
  diagnostics.report(warning.addNote({}, preHookAdvice));
}

/// Triton runs the decorator's own hooks only around the launches that it times. The tuner restores
/// every array for those, so all that is left of the hooks is which arrays start as zeros.
void TuningSpace::findZeroed() {
  if (!decorator)
    return;
  function.zeroedForTuning = decorator->resetToZero;
  if (!decorator->tuningHook)
    return;
  DiagnosticEngine ignored;
  auto outcomes =
      LaunchTracer(program, ignored, getTarget())
          .traceHook(decorator->tuningHook, makeScope(program, function, points.front().config));
  for (const HookOutcome &outcome : outcomes.value_or(std::vector<HookOutcome>()))
    for (const auto &[slot, fill] : outcome.fills)
      if (!fill.value.isTrue())
        function.zeroedForTuning.push_back(getSlotNames(function.stub)[slot]);
}

void TuningSpace::applyHooks() {
  unsigned errorsBefore = diagnostics.getErrorCount();
  auto failed = [&] { return diagnostics.getErrorCount() != errorsBefore; };
  bool hasDecorator = program.hasAutotune(*function.kernel);
  completeConfigs();
  if (hasDecorator && !failed())
    findPreHooks();
  if (!failed())
    applyWhere();
  if (hasDecorator && !failed() && applyPruning())
    applyWhere();
  if (!failed() && points.empty())
    diagnostics.error(function.entry && function.entry->where ? *function.entry->where : origin,
                      "no config of `" + function.name + "` is left to build");
  if (!failed())
    applyPreHooks();
  if (!failed())
    findZeroed();
  publish();
}

} // namespace tritonc

// Multiplies a function out by its listed and picked constants.

#include "Heuristics.h"
#include "TuningSpace.h"

namespace tritonc {
namespace {

using Kind = ParameterSpec::Kind;

class Specializer {
public:
  Specializer(Program &program, const FunctionSpec &function, DiagnosticEngine &diagnostics)
      : program(program), function(function), parameters(function.kernel->parameters),
        diagnostics(diagnostics) {}

  /// `picks` has an index into the values of each parameter that has any.
  bool append(const TuningConfig &config, llvm::ArrayRef<size_t> picks,
              std::vector<Specialization> &specializations) {
    result.config = config;
    result.configName = config.str();
    result.constants = config.constants;
    for (auto [parameter, spec, pick] : llvm::zip(parameters, function.parameters, picks))
      if (!spec.values.empty())
        result.constants[parameter.name] = spec.values[pick];
    auto cases = applyHeuristics(program, function, result, diagnostics);
    if (!cases)
      return false;
    for (Specialization &next : *cases) {
      result = std::move(next);
      DiagnosticEngine attempt;
      if (complete(picks, specializations, attempt) ||
          result.onFailure == Specialization::OnFailure::Skip)
        continue;
      diagnostics.append(attempt);
      return false;
    }
    return true;
  }

private:
  bool complete(llvm::ArrayRef<size_t> picks, std::vector<Specialization> &specializations,
                DiagnosticEngine &attempt) {
    LaunchScope scope = makeScope(program, function, result.constants);
    if (!buildCondition(picks, scope, attempt) || !buildGrid(scope, attempt) ||
        !sizeBuffers(scope, attempt))
      return false;
    if (result.condition == 0)
      return true;
    HostFacts facts = scope.facts;
    facts.assume(result.condition);
    bindParameters(facts);
    const std::vector<PreHookEffect> &effects = result.config.effects;
    for (const PreHookEffect &effect : effects.empty() ? std::vector{PreHookEffect()} : effects)
      addEffect(specializations.emplace_back(result), effect, facts);
    return true;
  }

  const StubParameter &findStubParameter(llvm::StringRef name) const {
    return *tritonc::findStubParameter(function, name);
  }

  /// A pointer that a heuristic has found to be None is None to the kernel too.
  void bindParameters(const HostFacts &facts) {
    for (auto [parameter, spec] : llvm::zip(parameters, function.parameters)) {
      if (spec.kind != Kind::Runtime) {
        result.bindings.emplace_back(result.constants.at(parameter.name));
        continue;
      }
      ArgumentType type = spec.type;
      type.isNull =
          type.isScalar() && type.type.isPointer() &&
          facts.findTruth(HostExpr::argument(findStubParameter(parameter.name).slot)) == false;
      if (type.isNull && result.onFailure == Specialization::OnFailure::Stop)
        result.onFailure = Specialization::OnFailure::Warn;
      result.bindings.emplace_back(type);
    }
  }

  void addEffect(Specialization &added, const PreHookEffect &effect, const HostFacts &facts) const {
    HostExpr isAllowed = both(added.config.condition, effect.condition);
    added.isAllowed = facts.canHold(isAllowed) ? facts.simplify(isAllowed) : 0;
    for (FillStep fill : effect.fills) {
      fill.count = facts.simplify(fill.count) * elements.at(fill.slot);
      if (fill.count != 0)
        added.fills.push_back(std::move(fill));
    }
    for (auto [parameter, binding] : llvm::zip(parameters, added.bindings))
      if (auto block = effect.blocks.find(parameter.name); block != effect.blocks.end())
        binding = block->second;
  }

  bool buildCondition(llvm::ArrayRef<size_t> picks, const LaunchScope &scope,
                      DiagnosticEngine &attempt) {
    for (auto [parameter, spec, pick] : llvm::zip(parameters, function.parameters, picks)) {
      HostExpr term = 1;
      if (spec.kind == Kind::Listed) {
        term = equal(HostExpr::argument(findStubParameter(parameter.name).slot),
                     static_cast<int64_t>(pick));
      } else if (spec.kind == Kind::AtLeast) {
        std::optional<LaunchSize> needed = traceSize(program, spec.atLeast, scope, attempt);
        if (!needed)
          return false;
        term =
            both(needed->isDefined, lessEqual(needed->value, *spec.values[pick].getIf<int64_t>()));
      }
      result.condition = both(result.condition, term);
    }
    return true;
  }

  bool buildGrid(const LaunchScope &scope, DiagnosticEngine &attempt) {
    if (function.grid.empty())
      return true;
    std::vector<HostExpr> sides;
    HostExpr isDefined = 1;
    for (SourceRange text : function.grid) {
      auto parsed = LaunchTracer(program, attempt).traceSizes(text, scope);
      if (!parsed)
        return false;
      for (const LaunchSize &side : *parsed) {
        sides.push_back(side.value);
        isDefined = both(isDefined, side.isDefined);
      }
    }
    if (sides.empty() || sides.size() > 3) {
      attempt.error(function.grid.front(),
                    "a grid has one to three sides, not " + llvm::Twine(sides.size()));
      return false;
    }
    // A negative side is an error, unless another is 0. The caller's own grid is not affected.
    for (HostExpr &side : sides)
      side = choose(isDefined, side, -1);
    sides.resize(3, 1);
    result.grid = {sides[0], sides[1], sides[2]};
    return true;
  }

  bool sizeBuffers(const LaunchScope &scope, DiagnosticEngine &attempt) {
    if (!function.entry)
      return true;
    std::vector<BufferEntry> scratch =
        function.entry->workspace.value_or(std::vector<BufferEntry>());
    for (const BufferEntry &buffer :
         llvm::concat<const BufferEntry>(function.entry->buffers, scratch)) {
      std::optional<LaunchSize> count = traceSize(program, buffer.elements, scope, attempt);
      if (!count)
        return false;
      elements[findStubParameter(buffer.name.getText()).slot] = count->value;
      result.condition = both(result.condition, count->isDefined);
    }
    for (const BufferEntry &buffer : scratch) {
      const StubParameter &pointer = findStubParameter(buffer.name.getText());
      result.scratchBytes[pointer.slot] =
          elements[pointer.slot] * pointer.type.type.getPointee().getByteWidth();
    }
    return true;
  }

  Program &program;
  const FunctionSpec &function;
  const std::vector<KernelParameter> &parameters;
  DiagnosticEngine &diagnostics;
  Specialization result;
  /// The size of each array that the config file gives one, by slot.
  std::map<unsigned, HostExpr> elements;
};

} // namespace

std::string describeNoCase(const FunctionSpec &function) {
  std::vector<std::string> causes;
  for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
    if (spec.kind == Kind::Runtime && llvm::is_contained(function.heuristics, parameter.name))
      causes.push_back("`" + parameter.name + "` is not the value that its heuristic gives");
  if (llvm::any_of(function.parameters, [](auto &spec) { return spec.kind == Kind::AtLeast; }))
    causes.emplace_back("a size exceeds the largest value that `among` lists");
  if (causes.empty() || llvm::any_of(function.configs, [](auto &c) { return c.condition != 1; }))
    causes.emplace_back("no config allows these arguments");
  if (!function.heuristics.empty())
    causes.emplace_back("a heuristic raises an exception for them");
  return llvm::join(causes, ", or ");
}

std::optional<std::vector<Specialization>> specialize(Program &program,
                                                      const FunctionSpec &function,
                                                      const TuningConfig &config,
                                                      DiagnosticEngine &diagnostics) {
  auto countValues = [](const ParameterSpec &spec) {
    return std::max<size_t>(spec.values.size(), 1);
  };
  size_t count = 1;
  for (const ParameterSpec &spec : function.parameters)
    count = llvm::SaturatingMultiply(count, countValues(spec));
  if (count > maxConfigs) {
    diagnostics.error(function.range, "the lists in `constants` multiply out to more than the "
                                      "limit of 20,000 configs per kernel");
    return std::nullopt;
  }

  std::vector<Specialization> specializations;
  std::vector<size_t> picks(function.parameters.size());
  for (size_t number = 0; number < count; ++number) {
    size_t rest = number;
    for (size_t index = picks.size(); index-- > 0;) {
      picks[index] = rest % countValues(function.parameters[index]);
      rest /= countValues(function.parameters[index]);
    }
    if (!Specializer(program, function, diagnostics).append(config, picks, specializations))
      return std::nullopt;
  }
  if (specializations.empty()) {
    diagnostics.error(function.range, "no value in `among` reaches `at_least`");
    return std::nullopt;
  }
  return specializations;
}

} // namespace tritonc

// Multiplies a function out by its listed and picked constants.

#include "Heuristics.h"
#include "TuningSpace.h"

#include "tritonc/Config/HostExprParser.h"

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
      if (!buildCondition(picks) || !buildGrid() || !sizeWorkspace())
        return false;
      bindParameters();
      if (result.condition != 0)
        specializations.push_back(std::move(result));
    }
    return true;
  }

private:
  HostScope scope() const { return {program, function.stub, result.constants}; }

  const StubParameter &findStubParameter(llvm::StringRef name) const {
    return *llvm::find_if(function.stub, [&](const StubParameter &p) { return p.name == name; });
  }

  void bindParameters() {
    for (auto [parameter, spec] : llvm::zip(parameters, function.parameters)) {
      if (spec.kind == Kind::Runtime)
        result.bindings.emplace_back(spec.type);
      else
        result.bindings.emplace_back(result.constants.at(parameter.name));
    }
  }

  bool buildCondition(llvm::ArrayRef<size_t> picks) {
    for (auto [parameter, spec, pick] : llvm::zip(parameters, function.parameters, picks)) {
      HostExpr term = 1;
      if (spec.kind == Kind::Listed) {
        term = equal(HostExpr::argument(findStubParameter(parameter.name).slot),
                     static_cast<int64_t>(pick));
      } else if (spec.kind == Kind::AtLeast) {
        std::optional<HostExpr> needed = parseHostExpr(spec.atLeast, scope(), diagnostics);
        if (!needed)
          return false;
        term = lessEqual(*needed, *spec.values[pick].getIf<int64_t>());
      }
      result.condition = both(result.condition, term);
    }
    return true;
  }

  bool buildGrid() {
    if (function.grid.empty())
      return true;
    std::vector<HostExpr> sides;
    for (SourceRange text : function.grid) {
      std::optional<std::vector<HostExpr>> parsed = parseHostExprs(text, scope(), diagnostics);
      if (!parsed)
        return false;
      llvm::append_range(sides, *parsed);
    }
    if (sides.empty() || sides.size() > 3) {
      diagnostics.error(function.grid.front(),
                        "a grid has one to three sides, not " + llvm::Twine(sides.size()));
      return false;
    }
    sides.resize(3, 1);
    result.grid = {sides[0], sides[1], sides[2]};
    return true;
  }

  bool sizeWorkspace() {
    if (!function.entry || !function.entry->workspace)
      return true;
    for (const ScratchEntry &scratch : *function.entry->workspace) {
      std::optional<HostExpr> elements = parseHostExpr(scratch.elements, scope(), diagnostics);
      if (!elements)
        return false;
      const StubParameter &pointer = findStubParameter(scratch.name.getText());
      result.scratchBytes[pointer.slot] = *elements * pointer.type.type.getPointee().getByteWidth();
    }
    return true;
  }

  Program &program;
  const FunctionSpec &function;
  const std::vector<KernelParameter> &parameters;
  DiagnosticEngine &diagnostics;
  Specialization result;
};

} // namespace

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

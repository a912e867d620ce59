// Triton evaluates a heuristic at each launch, and compiles for the value that it gets. Ahead of
// time, every value is compiled, and the stub evaluates the heuristic to pick among them.

#include "Heuristics.h"

#include "TuningSpace.h"

#include <fmt/format.h>

namespace tritonc {
namespace {

using OnFailure = Specialization::OnFailure;

/// The most specializations that the heuristics may make of one.
constexpr size_t maxCases = 256;

/// `next_power_of_2(n)` is 0 where n is, and few kernels compile with a block of 0. A block of 1
/// then serves those launches, whose grids are mostly empty. Returns the case of 0, if it is so.
const ConditionalConstant *letOneServeZero(std::vector<ConditionalConstant> &values) {
  auto isPower = [](const ConditionalConstant &each) {
    return each.value.getIf<int64_t>() && llvm::isPowerOf2_64(*each.value.getIf<int64_t>());
  };
  if (values.size() < 4 || values[0].value != Constant{int64_t{0}} ||
      values[1].value != Constant{int64_t{1}} || !llvm::all_of(llvm::drop_begin(values), isPower))
    return nullptr;
  values[1].condition = either(values[0].condition, values[1].condition);
  return values.data();
}

class HeuristicExpander {
public:
  HeuristicExpander(Program &program, const FunctionSpec &function, DiagnosticEngine &diagnostics)
      : program(program), function(function), diagnostics(diagnostics) {}

  /// Appends `base` with each value of one heuristic.
  bool expand(const std::string &name, const Specialization &base,
              std::vector<Specialization> &cases) {
    LaunchScope scope = makeScope(program, function, base.config, base.constants);
    scope.facts.assume(base.condition);
    DiagnosticEngine attempt;
    auto values = LaunchTracer(program, attempt).traceHeuristic(name, scope);
    if (!values && base.onFailure == OnFailure::Skip)
      return true;
    if (isPassed(name))
      return requireValue(name, base, values, attempt, cases);
    if (values && cases.size() + values->size() > maxCases)
      attempt.error(function.kernel->range,
                    fmt::format("with `{}`, the heuristics have more than the limit of 256 "
                                "combinations of values",
                                name));
    if (attempt.hasErrors()) {
      reportWithAdvice(
          attempt,
          fmt::format("give `{0}` a value in the config file's `constants`, or let the "
                      "stub pick: \"{0}\": {{\"at_least\": \"SIZE\", \"among\": [256, "
                      "1024]}}",
                      name),
          diagnostics);
      return false;
    }
    const ConditionalConstant *zero = letOneServeZero(*values);
    for (const ConditionalConstant &each : *values) {
      Specialization &added = cases.emplace_back(base);
      added.condition = both(base.condition, each.condition);
      if (&each == zero)
        added.onFailure = OnFailure::Skip;
      if (llvm::any_of(function.kernel->parameters, [&](auto &p) { return p.name == name; }))
        added.constants[name] = each.value;
      if (isLaunchOption(name) &&
          !setLaunchOption(added.config, name, each.value, function.kernel->range, diagnostics))
        return false;
    }
    return true;
  }

private:
  bool isPassed(const std::string &name) const {
    return llvm::any_of(llvm::zip(function.kernel->parameters, function.parameters),
                        [&](auto each) {
                          return std::get<0>(each).name == name &&
                                 std::get<1>(each).kind == ParameterSpec::Kind::Runtime;
                        });
  }

  /// The prototype has the parameter, so the stub can only check that the caller agrees.
  bool requireValue(const std::string &name, const Specialization &base,
                    const std::optional<std::vector<ConditionalConstant>> &outcomes,
                    DiagnosticEngine &attempt, std::vector<Specialization> &cases) {
    for (const ConditionalConstant &agrees : outcomes.value_or(std::vector<ConditionalConstant>()))
      if (agrees.value.isTrue()) {
        cases.emplace_back(base).condition = both(base.condition, agrees.condition);
        return true;
      }
    if (outcomes)
      attempt.error(function.kernel->range,
                    fmt::format("no caller can pass what the heuristic for `{}` gives", name));
    reportWithAdvice(attempt,
                     fmt::format("the signature leaves `{}` to the caller; if that does the "
                                 "heuristic's work, pass --no-hooks",
                                 name),
                     diagnostics);
    return false;
  }

  Program &program;
  const FunctionSpec &function;
  DiagnosticEngine &diagnostics;
};

} // namespace

std::optional<std::vector<Specialization>> applyHeuristics(Program &program,
                                                           const FunctionSpec &function,
                                                           const Specialization &base,
                                                           DiagnosticEngine &diagnostics) {
  std::vector<Specialization> cases = {base};
  // In the decorator's order, since one heuristic may read an earlier one.
  HeuristicExpander expander(program, function, diagnostics);
  for (const std::string &name : function.heuristics)
    for (const Specialization &earlier : std::exchange(cases, {}))
      if (!expander.expand(name, earlier, cases))
        return std::nullopt;
  return cases;
}

} // namespace tritonc

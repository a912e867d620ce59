// Triton evaluates a heuristic at each launch, and compiles for the value that it gets. Ahead of
// time, every value is compiled, and the stub evaluates the heuristic to pick among them.

#include "Heuristics.h"

#include "tritonc/Frontend/LaunchTracer.h"

#include "tritonc/Config/HostExprParser.h"

#include <fmt/format.h>

#include <set>

namespace tritonc {
namespace {

using Kind = HostExpr::Kind;
using Values = std::set<int64_t>;

/// The most specializations that the heuristics may make of one.
constexpr size_t maxCases = 32;
/// Enough for every power of two, which `min` may then cut down.
constexpr size_t maxListed = 65;

bool isBoolean(const HostExpr &expr) {
  return llvm::is_contained(
      {Kind::Equal, Kind::Less, Kind::LessEqual, Kind::And, Kind::Or, Kind::Not}, expr.kind());
}

/// Every value that an expression can have, and perhaps others. Empty if they are too many.
Values listValues(const HostExpr &expr) {
  const std::vector<HostExpr> &operands = expr.operands();
  if (std::optional<int64_t> constant = expr.asConstant())
    return {*constant};
  if (isBoolean(expr))
    return {0, 1};
  Values values;
  if (expr.kind() == Kind::BitLength)
    llvm::copy(llvm::seq<int64_t>(65), std::inserter(values, values.end()));
  if (operands.size() < 2)
    return values;
  Values first = listValues(operands[operands.size() - 2]), second = listValues(operands.back());
  for (int64_t a : first)
    for (int64_t b : second) {
      if (expr.kind() == Kind::Select)
        values.insert({a, b});
      else
        values.insert(HostExpr::make(expr.kind(), {a, b}).value());
    }
  return values.size() <= maxListed ? values : Values();
}

class HeuristicExpander {
public:
  HeuristicExpander(Program &program, const FunctionSpec &function, DiagnosticEngine &diagnostics)
      : program(program), function(function), diagnostics(diagnostics) {}

  /// Appends `base` with each value of one heuristic.
  bool expand(const std::string &name, const Specialization &base,
              std::vector<Specialization> &cases) {
    std::map<std::string, Binding> known(base.constants.begin(), base.constants.end());
    for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
      if (spec.kind == ParameterSpec::Kind::Runtime)
        known.emplace(parameter.name, spec.type);
    DiagnosticEngine attempt;
    if (std::optional<Constant> value =
            LaunchTracer(program).evaluateHeuristic(*function.kernel, name, known, attempt)) {
      cases.emplace_back(base).constants[name] = *value;
      return true;
    }

    auto source = LaunchTracer(program).getHeuristicSource(*function.kernel, name);
    std::optional<HostExpr> expr =
        source ? translate(source->second, source->first, base) : std::nullopt;
    if (!expr) {
      diagnostics.append(attempt);
      return false;
    }
    Values values = listValues(*expr);
    if (values.empty() || cases.size() + values.size() > maxCases) {
      diagnostics.error(source->second,
                        fmt::format("this heuristic has too many values to build them all; in the "
                                    "config file's `constants`, write \"{}\": {{\"at_least\": "
                                    "\"SIZE\", \"among\": [256, 1024]}}, or give it one value",
                                    name));
      return false;
    }
    for (int64_t value : values) {
      Specialization &added = cases.emplace_back(base);
      added.constants[name] = isBoolean(*expr) ? Constant{value != 0} : Constant{value};
      added.condition = both(base.condition, equal(*expr, value));
    }
    return true;
  }

private:
  std::optional<HostExpr> translate(SourceRange expression, const std::string &dictionary,
                                    const Specialization &base) {
    std::string entries;
    for (const auto &[name, value] : base.constants)
      entries += fmt::format("'{}': {}, ", name, value.str());
    entries += fmt::format("'num_warps': {}, 'num_stages': {}", base.config.numWarps,
                           base.config.numStages);
    NamedConstants names = {{dictionary, {Constant::Expression{"{" + entries + "}"}}}};
    DiagnosticEngine ignored;
    return parseHostExpr(expression, {program, function.stub, names, dictionary}, ignored);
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
  std::set<std::string> wanted;
  for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
    if (spec.kind == ParameterSpec::Kind::Heuristic)
      wanted.insert(parameter.name);
  if (wanted.empty())
    return cases;
  // In the decorator's order, since one heuristic may read an earlier one.
  HeuristicExpander expander(program, function, diagnostics);
  for (const std::string &name : LaunchTracer(program).getHeuristicNames(*function.kernel))
    if (wanted.contains(name))
      for (const Specialization &earlier : std::exchange(cases, {}))
        if (!expander.expand(name, earlier, cases))
          return std::nullopt;
  return cases;
}

} // namespace tritonc

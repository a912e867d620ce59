// Reading `@triton.autotune`, `@triton.heuristics` and the options of `@triton.jit`. Only the
// arguments that matter are evaluated, since the others often need a device.

#include "ProgramState.h"

#include "tritonc/Frontend/LaunchTracer.h"

namespace tritonc {

using namespace frontend;
using ExprKind = ast::Expr::Kind;
using Decorator = Function::Decorator;

const ast::Expr *frontend::findArgument(const ast::Expr &call, StringRef keyword, size_t position) {
  if (call.kind != ExprKind::Call)
    return nullptr;
  for (auto [index, argument] : llvm::enumerate(call.operands.drop_front())) {
    if (argument->kind == ExprKind::Keyword && argument->text == keyword)
      return &(*argument)[0];
    if (argument->kind != ExprKind::Keyword && index == position)
      return argument;
  }
  return nullptr;
}

/// Evaluates an argument of a decorator and hands it to `read`, whose errors point there too.
static void readArgument(Evaluator &evaluator, const Decorator &decorator,
                         const ast::Expr *argument, llvm::function_ref<void(const Value &)> read) {
  if (!argument)
    return;
  Value outcome = evaluator.attempt(decorator.scope, argument->range, [&] {
    Value value = evaluator.evaluate(*argument);
    return evaluator.attempt(decorator.scope, argument->range,
                             [&] { return read(value), Value(); });
  });
  if (auto *error = outcome.as<Error>())
    throw *error;
}

Value frontend::getJitOption(Evaluator &evaluator, const Function &function, StringRef keyword) {
  for (const Decorator &decorator : function.decorators) {
    const ast::Expr *argument = findArgument(*decorator.expr, keyword);
    if (!argument || !getFinalName(*decorator.expr).contains("jit"))
      continue;
    Value value = evaluator.attempt(decorator.scope, argument->range,
                                    [&] { return evaluator.evaluate(*argument); });
    return value.is<Error>() ? Value() : value;
  }
  return {};
}

static const ast::Expr *findConfigs(const Decorator &decorator) {
  bool isAutotune = getFinalName(*decorator.expr).ends_with("autotune");
  return findArgument(*decorator.expr, "configs", isAutotune ? 0 : SIZE_MAX);
}

bool Program::hasAutotune(const Kernel &kernel) {
  bool found = false;
  DiagnosticEngine ignored;
  impl->run(nullptr, ignored, kernel.range, [&](Evaluator &evaluator) {
    found =
        llvm::any_of(impl->getFunction(evaluator, kernel).as<Function>()->decorators, findConfigs);
  });
  return found;
}

static NamedConstants readConfig(Evaluator &evaluator, const Value &config) {
  if (!config.is<Record>() || !config.as<Record>()->find("kwargs"))
    fail("expected a list of `triton.Config`, but it holds {}", describe(config));
  if (const Value *hook = config.as<Record>()->find("pre_hook"); hook && !hook->isNone())
    evaluator.warn("the `pre_hook` of a config is not run; the caller has to do its work");
  Value entries = evaluator.call(evaluator.getAttribute(config, "all_kwargs"), {});
  NamedConstants constants;
  for (const Value &key : iterate(entries))
    constants[toString(key)] = toConstant(foldSubscript(entries, key));
  return constants;
}

std::optional<AutotuneDecorator> Program::getAutotune(const Kernel &kernel,
                                                      DiagnosticEngine &diagnostics,
                                                      const InstanceOptions *target) {
  AutotuneDecorator result;
  bool succeeded = impl->run(target, diagnostics, kernel.range, [&](Evaluator &evaluator) {
    Value function = impl->getFunction(evaluator, kernel);
    ArrayRef<Decorator> decorators = function.as<Function>()->decorators;
    const Decorator *decorator = llvm::find_if(decorators, findConfigs);
    if (decorator == decorators.end())
      fail("`{}` has no `@triton.autotune`", kernel.name);
    result.range = decorator->expr->range;
    readArgument(evaluator, *decorator, findConfigs(*decorator), [&](const Value &configs) {
      for (const Value &config : iterate(configs))
        result.configs.push_back(readConfig(evaluator, config));
    });
    for (StringRef hook : {"prune_configs_by", "pre_hook", "post_hook"})
      if (const ast::Expr *argument = findArgument(*decorator->expr, hook);
          argument && argument->kind != ExprKind::None)
        diagnostics.warning(
            argument->range,
            "`" + hook + "` is not run" +
                (hook.ends_with("hook") ? "" : "; prune with `where` in the config file"));
    // As in Triton, an empty list means one config with the defaults.
    if (result.configs.empty())
      result.configs.emplace_back();
    auto readNames = [&](StringRef keyword, size_t position, std::vector<std::string> &names) {
      readArgument(evaluator, *decorator, findArgument(*decorator->expr, keyword, position),
                   [&](const Value &list) {
                     for (const Value &name : list.isNone() ? Values() : iterate(list))
                       names.push_back(toString(name));
                   });
    };
    readNames("key", 1, result.key);
    readNames("reset_to_zero", 3, result.resetToZero);
    readNames("restore_value", 4, result.restoreValue);
  });
  return succeeded ? std::optional(std::move(result)) : std::nullopt;
}

/// Each heuristic's name and function, in the order in which Triton runs them.
static Dict readHeuristics(Evaluator &evaluator, const Value &function) {
  Dict heuristics;
  for (const Decorator &decorator : function.as<Function>()->decorators)
    if (getFinalName(*decorator.expr) == "heuristics")
      readArgument(evaluator, decorator, findArgument(*decorator.expr, "values", 0),
                   [&](const Value &entries) {
                     for (const Value &name : iterate(entries))
                       heuristics.set(name, foldSubscript(entries, name));
                   });
  return heuristics;
}

std::vector<std::string> LaunchTracer::getHeuristicNames(const Kernel &kernel) {
  std::vector<std::string> names;
  DiagnosticEngine ignored;
  impl->run(nullptr, ignored, kernel.range, [&](Evaluator &evaluator) {
    Dict heuristics = readHeuristics(evaluator, impl->getFunction(evaluator, kernel));
    for (const auto &entry : heuristics.getItems())
      names.push_back(toString(entry.first));
  });
  return names;
}

std::optional<std::pair<std::string, SourceRange>>
LaunchTracer::getHeuristicSource(const Kernel &kernel, llvm::StringRef name) {
  std::optional<std::pair<std::string, SourceRange>> source;
  DiagnosticEngine ignored;
  impl->run(nullptr, ignored, kernel.range, [&](Evaluator &evaluator) {
    Value heuristic =
        foldSubscript(Value::of(readHeuristics(evaluator, impl->getFunction(evaluator, kernel))),
                      makeString(name.str()));
    auto *function = heuristic.as<Function>();
    if (!function || function->parameters.size() != 1)
      return;
    const ast::Expr *result = function->expression;
    if (ast::Block body = function->body;
        body.size() == 1 && body[0]->kind == ast::Stmt::Kind::Return)
      result = body[0]->operands.empty() ? nullptr : body[0]->operands[0];
    if (result)
      source = {function->parameters[0].name.str(), result->range};
  });
  return source;
}

static Value showToHeuristic(Evaluator &evaluator, const std::string &name,
                             const Binding &binding) {
  const auto *type = std::get_if<ArgumentType>(&binding);
  if (!type)
    return toValue(evaluator, std::get<Constant>(binding));
  if (!type->items.empty())
    return mapItems(*type,
                    [&](const Binding &item) { return showToHeuristic(evaluator, name, item); });
  return type->equalsOne ? makeInteger(1) : Value::of(LaunchArgument{name, type->type});
}

std::optional<Constant>
LaunchTracer::evaluateHeuristic(const Kernel &kernel, llvm::StringRef name,
                                const std::map<std::string, Binding> &arguments,
                                DiagnosticEngine &diagnostics) {
  std::optional<Constant> result;
  impl->run(nullptr, diagnostics, kernel.range, [&](Evaluator &evaluator) {
    Value heuristics = Value::of(readHeuristics(evaluator, impl->getFunction(evaluator, kernel)));
    Dict known;
    for (const auto &[key, binding] : arguments)
      known.set(makeString(key), showToHeuristic(evaluator, key, binding));
    Value heuristic = foldSubscript(heuristics, makeString(name.str()));
    result = toConstant(evaluator.callWith(heuristic, Value::of(std::move(known))));
  });
  return result;
}

} // namespace tritonc

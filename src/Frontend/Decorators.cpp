// Reading `@triton.autotune`, `@triton.heuristics` and the options of `@triton.jit`. Only the
// arguments that matter are evaluated, since the others often need a device.

#include "KernelLayers.h"
#include "LaunchValue.h"
#include "ProgramState.h"

#include "Frontend/LaunchTracer.h"

namespace tritonc {

using namespace frontend;
using ExprKind = ast::Expr::Kind;
using Decorator = Function::Decorator;

static constexpr const char *pruneKey = "early_config_prune";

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

bool Program::hasAutotune(const Kernel &kernel) {
  bool found = false;
  DiagnosticEngine ignored;
  impl->run(nullptr, ignored, kernel.range, [&](Evaluator &evaluator) {
    found =
        llvm::any_of(impl->getFunction(evaluator, kernel).as<Function>()->decorators, findConfigs);
  });
  return found;
}

static Hook toHook(const Value *function) {
  return function && !function->isNone() ? std::make_shared<const Value>(*function) : nullptr;
}

SourceConfig frontend::readConfig(Evaluator &evaluator, const Value &config) {
  if (!config.is<Record>() || !config.as<Record>()->find("kwargs"))
    fail("expected a list of `triton.Config`, but it holds {}", describe(config));
  Value entries = evaluator.call(evaluator.getAttribute(config, "all_kwargs"), {});
  SourceConfig result{.values = {}, .preHook = toHook(config.as<Record>()->find("pre_hook"))};
  for (const Value &key : iterate(entries))
    result.values[toString(key)] = toConstant(mapLeaves(foldSubscript(entries, key), concretize));
  return result;
}

/// A subclass of `dict` as a plain one.
static Value toPlainDict(Evaluator &evaluator, const Value &value) {
  return value.is<Record>()
             ? evaluator.callWith(*evaluator.getLibraryModule("_python").find("dict"), value)
             : value;
}

/// Libraries pass the options that depend on Triton's version as `**options`. That name may be
/// unknown, and yet be one of several dicts whose keys are known.
static bool mayHoldPruning(const ast::Expr &options, const Error &error) {
  return options.kind != ExprKind::Name || !error.aliases ||
         llvm::any_of(*error.aliases, [](const Value &dict) {
           return !dict.is<Dict>() || dict.as<Dict>()->find(makeString("prune_configs_by"));
         });
}

Value frontend::readPruning(Evaluator &evaluator, const Value &function) {
  Value prune;
  auto take = [&](const Value &given) {
    rejectUnknown(given);
    Value options = toPlainDict(evaluator, given);
    if (const Value *found =
            options.is<Dict>() ? options.as<Dict>()->find(makeString(pruneKey)) : nullptr)
      prune = *found;
  };
  for (const Decorator &decorator : function.as<Function>()->decorators) {
    if (!findConfigs(decorator))
      continue;
    if (std::optional<Value> assigned = findAssigned(function, decorator, pruneKey)) {
      prune = *assigned;
      continue;
    }
    for (const auto &[expr, value] : decorator.scope->evaluated)
      if (expr == decorator.expr)
        rejectUnknown(value);
    const ast::Expr *options = findArgument(*decorator.expr, "prune_configs_by", 2);
    for (const ast::Expr *argument : options ? ast::Exprs() : decorator.expr->operands) {
      if (argument->kind != ExprKind::Keyword || !argument->text.empty())
        continue;
      Value more = evaluator.attempt(decorator.scope, argument->range, [&] {
        return toPlainDict(evaluator, evaluator.evaluate((*argument)[0]));
      });
      if (more.is<Error>() && mayHoldPruning((*argument)[0], *more.as<Error>()))
        rejectUnknown(more);
      if (const Value *found =
              more.is<Dict>() ? more.as<Dict>()->find(makeString("prune_configs_by")) : nullptr)
        take(*found);
    }
    if (!options)
      continue;
    if (options->kind != ExprKind::Dict || llvm::is_contained(options->operands, nullptr)) {
      readArgument(evaluator, decorator, options, take);
      continue;
    }
    // `perf_model` beside it is often host code, and is then passed over.
    for (size_t index = 0; index < options->operands.size(); index += 2)
      if ((*options)[index].text == pruneKey)
        readArgument(evaluator, decorator, options->operands[index + 1],
                     [&](const Value &found) { prune = found; });
  }
  return prune;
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
    result.range = isPrelude(decorator->expr->range.file) ? kernel.range : decorator->expr->range;
    auto readConfigs = [&](const Value &configs) {
      rejectUnknown(configs);
      for (const Value &config : iterate(configs)) {
        SourceConfig source = readConfig(evaluator, config);
        result.configs.push_back(std::move(source.values));
        result.preHooks.push_back(std::move(source.preHook));
      }
    };
    if (std::optional<Value> assigned = findAssigned(function, *decorator, "configs"))
      readConfigs(*assigned);
    else
      readArgument(evaluator, *decorator, findConfigs(*decorator), readConfigs);
    // As in Triton, an empty list means one config with the defaults.
    result.configs.resize(std::max<size_t>(result.configs.size(), 1));
    result.preHooks.resize(result.configs.size());
    if (const ast::Expr *hook = findArgument(*decorator->expr, "pre_hook", 5))
      if (Value value = evaluator.attempt(decorator->scope, hook->range,
                                          [&] { return evaluator.evaluate(*hook); });
          !value.is<Error>())
        result.tuningHook = toHook(&value);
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

Dict frontend::readHeuristics(Evaluator &evaluator, const Value &function, bool beforeTuning) {
  Dict heuristics;
  for (const Decorator &decorator : function.as<Function>()->decorators) {
    if (beforeTuning && findConfigs(decorator))
      break;
    if (getFinalName(*decorator.expr) != "heuristics")
      continue;
    auto take = [&](const Value &given) {
      rejectUnknown(given);
      Value entries = toPlainDict(evaluator, given);
      for (const Value &name : iterate(entries))
        heuristics.set(name, foldSubscript(entries, name));
    };
    if (std::optional<Value> assigned = findAssigned(function, decorator, "values"))
      take(*assigned);
    else
      readArgument(evaluator, decorator, findArgument(*decorator.expr, "values", 0), take);
  }
  return heuristics;
}

} // namespace tritonc

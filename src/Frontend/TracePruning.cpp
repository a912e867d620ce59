// `early_config_prune` gets all configs at once, and `perf_model` picks among those that it leaves.
// Each path through them returns some, and so a config is allowed on the paths that return it.

#include "KernelLayers.h"
#include "Tracing.h"

namespace tritonc {

using namespace frontend;

namespace {

/// A kernel's `perf_model` and `top_k`. Empty if it has none, or only the host knows them.
Values readModel(Evaluator &evaluator, const Value &kernel) {
  Values model;
  for (const Function::Decorator &decorator : kernel.as<Function>()->decorators)
    evaluator.attempt(decorator.scope, decorator.expr->range, [&] {
      auto read = [&](StringRef setting, const char *key, const Value &fallback) {
        if (std::optional<Value> assigned = findAssigned(kernel, decorator, setting))
          return *assigned;
        Value options = readDecoratorArgument(evaluator, decorator, "prune_configs_by", 2);
        return options.isNone() ? fallback
                                : evaluator.callWith(evaluator.getAttribute(options, "get"),
                                                     {makeString(key), fallback});
      };
      if (Value function = findConfigs(decorator) ? read("perf_model", "perf_model", {}) : Value();
          !function.isNone())
        model = {function, read("configs_top_k", "top_k", makeFloat(1))};
      return Value();
    });
  return model;
}

class Pruner {
public:
  Pruner(Tracing &tracing, ArrayRef<SourceConfig> configs)
      : tracing(tracing), evaluator(tracing.evaluator), kept(configs.begin(), configs.end()),
        paths(configs.size()) {
    Value type = *evaluator.getLibraryModule("triton").find("Config");
    for (auto [index, config] : llvm::enumerate(configs)) {
      resetBudget();
      Arguments arguments = {{Value::of(Dict())}};
      for (const auto &[name, value] : config.values) {
        if (llvm::is_contained({"num_warps", "num_stages", "num_ctas", "maxnreg"}, name))
          arguments.push_back({toValue(evaluator, value), name});
        else
          arguments[0].value.as<Dict>()->set(makeString(name), toValue(evaluator, value));
      }
      arguments.push_back({config.preHook ? *config.preHook : Value(), "pre_hook"});
      originals.push_back(evaluator.call(type, std::move(arguments)));
      numbers.try_emplace(identify(readConfig(evaluator, originals.back())), index);
    }
  }

  void run(const Value &prune, ArrayRef<Value> model, const Value &arguments, size_t path) {
    // The hook may change the configs that it gets.
    Values configs;
    for (const Value &original : originals) {
      Record copy = *original.as<Record>();
      Dict kwargs;
      for (const auto &[name, value] : copy.find("kwargs")->as<Dict>()->getItems())
        kwargs.set(name, isSetByUser(toString(name)) ? foldSubscript(arguments, name) : value);
      *copy.find("kwargs") = Value::of(std::move(kwargs));
      configs.push_back(Value::of(std::move(copy)));
    }
    // Which arguments a caller would pass by keyword is not known, so the hook gets them both ways.
    Arguments passed = {{makeList(configs)}, {arguments}};
    for (const auto &[name, value] : arguments.as<Dict>()->getItems())
      if (takesKeyword(prune, toString(name)))
        passed.push_back({value, toString(name)});
    if (!prune.isNone())
      configs = iterate(evaluator.call(prune, std::move(passed)));
    if (!model.empty())
      configs = iterate(evaluator.callWith(*evaluator.getLibraryModule("_hooks").find("keep_best"),
                                           {makeList(configs), arguments, model[0], model[1]}));
    for (const Value &config : configs)
      keep(readConfig(evaluator, config), *arguments.as<Dict>(), path);
  }

  std::vector<SourceConfig> finish() {
    for (auto [config, on] : llvm::zip(kept, paths))
      config.condition = tracing.paths.describe(on);
    std::erase_if(kept, [](const SourceConfig &config) { return config.condition == 0; });
    return std::move(kept);
  }

private:
  static bool takesKeyword(const Value &prune, StringRef name) {
    ArrayRef<ast::Parameter> parameters =
        prune.is<Function>() ? prune.as<Function>()->parameters : ArrayRef<ast::Parameter>();
    for (auto [index, parameter] : llvm::enumerate(parameters))
      if (parameter.kind == ast::Parameter::Kind::VarKeywords || parameter.name == name)
        return index >= 2 || parameter.kind == ast::Parameter::Kind::VarKeywords;
    return !prune.is<Function>();
  }

  bool isSetByUser(const std::string &name) const {
    auto argument = tracing.scope.arguments.find(name);
    if (name == "num_warps" || name == "num_stages")
      return false;
    return argument == tracing.scope.arguments.end()
               ? tracing.scope.picked.contains(name)
               : std::holds_alternative<Constant>(argument->second);
  }

  std::pair<std::string, const void *> identify(const SourceConfig &config) const {
    std::string text;
    for (const auto &[name, value] : config.values)
      if (!isSetByUser(name))
        text += name + "=" + value.str() + " ";
    return {text, config.preHook ? config.preHook->getAddress() : nullptr};
  }

  void keep(SourceConfig config, const Dict &arguments, size_t path) {
    for (const auto &[name, value] : config.values)
      if (isSetByUser(name) && toConstant(*arguments.find(makeString(name))) != value)
        return;
    auto [entry, isNew] = numbers.try_emplace(identify(config), kept.size());
    if (isNew) {
      kept.push_back(std::move(config));
      paths.emplace_back();
    }
    paths[entry->second].resize(path + 1);
    paths[entry->second].set(path);
  }

  Tracing &tracing;
  Evaluator &evaluator;
  Values originals;
  /// Every config that was given or returned, and the paths that return it.
  std::vector<SourceConfig> kept;
  std::vector<llvm::BitVector> paths;
  std::map<std::pair<std::string, const void *>, size_t> numbers;
};

} // namespace

bool LaunchTracer::hasPruning(const Kernel &kernel) {
  bool found = true;
  DiagnosticEngine ignored;
  impl.run(target, ignored, kernel.range, [&](Evaluator &evaluator) {
    Value function = impl.getFunction(evaluator, kernel);
    found = !readPruning(evaluator, function).isNone() || !readModel(evaluator, function).empty();
  });
  return found;
}

std::optional<std::vector<SourceConfig>>
LaunchTracer::tracePruning(llvm::ArrayRef<SourceConfig> configs, const LaunchScope &scope) {
  std::optional<std::vector<SourceConfig>> result;
  auto trace = [&](DiagnosticEngine &engine, bool withModel) {
    impl.run(target, engine, scope.kernel.range, [&](Evaluator &evaluator) {
      Value function = impl.getFunction(evaluator, scope.kernel);
      Value prune = readPruning(evaluator, function);
      Values model = withModel ? readModel(evaluator, function) : Values();
      if (withModel && model.empty())
        return;
      if (!withModel && prune.isNone()) {
        result = configs.vec();
        return;
      }
      Dict heuristics = readHeuristics(evaluator, function, /*beforeTuning=*/true);
      Tracing tracing(evaluator, scope);
      Pruner pruner(tracing, configs);
      tracing.explore(locate(prune, scope.kernel), [&](size_t path) {
        Value arguments = tracing.makeArguments();
        tracing.addHeuristics(arguments, heuristics);
        pruner.run(prune, model, arguments, path);
      });
      result = pruner.finish();
    });
  };
  // Most models ask the device for its speed. The tuner then times every config instead.
  DiagnosticEngine ignored;
  trace(ignored, /*withModel=*/true);
  if (!result)
    trace(diagnostics, /*withModel=*/false);
  return result;
}

} // namespace tritonc

// `early_config_prune` gets all configs at once. Each path through it returns some, and so a config
// is allowed on the paths that return it.

#include "Tracing.h"

namespace tritonc {

using namespace frontend;

namespace {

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

  void run(const Value &prune, const Value &arguments, size_t path) {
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
    Arguments passed = {{makeList(std::move(configs))}, {arguments}};
    for (const auto &[name, value] : arguments.as<Dict>()->getItems())
      if (takesKeyword(prune, toString(name)))
        passed.push_back({value, toString(name)});
    for (const Value &config : iterate(evaluator.call(prune, std::move(passed))))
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
    found = !readPruning(evaluator, impl.getFunction(evaluator, kernel)).isNone();
  });
  return found;
}

std::optional<std::vector<SourceConfig>>
LaunchTracer::tracePruning(llvm::ArrayRef<SourceConfig> configs, const LaunchScope &scope) {
  std::optional<std::vector<SourceConfig>> result;
  impl.run(target, diagnostics, scope.kernel.range, [&](Evaluator &evaluator) {
    Value function = impl.getFunction(evaluator, scope.kernel);
    Value prune = readPruning(evaluator, function);
    Dict heuristics = readHeuristics(evaluator, function, /*beforeTuning=*/true);
    Tracing tracing(evaluator, scope);
    Pruner pruner(tracing, configs);
    tracing.explore(locate(prune, scope.kernel), [&](size_t path) {
      Value arguments = tracing.makeArguments();
      tracing.addHeuristics(arguments, heuristics);
      pruner.run(prune, arguments, path);
    });
    result = pruner.finish();
  });
  return result;
}

} // namespace tritonc

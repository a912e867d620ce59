#include "tritonc/Frontend/LaunchTracer.h"

#include "LaunchValue.h"
#include "Paths.h"
#include "ProgramState.h"

#include "Builtins/Builtin.h"

#include <deque>

namespace tritonc {

using namespace frontend;
using ast::Operator;
using ExprKind = ast::Expr::Kind;

namespace {

/// The most values that are built for one expression.
constexpr size_t maxValues = 32;

/// The paths on which each distinct result comes out, in the order in which they were met.
template <typename Result>
struct Results {
  void add(const Result &result, size_t path) {
    auto found = llvm::find_if(entries, [&](const auto &entry) { return entry.first == result; });
    llvm::BitVector &paths =
        found == entries.end() ? entries.emplace_back(result, 0).second : found->second;
    paths.resize(path + 1);
    paths.set(path);
  }

  std::vector<std::pair<Result, llvm::BitVector>> entries;
};

/// One piece of launch code in its scope.
class Tracing : public LaunchContext {
public:
  Tracing(Evaluator &evaluator, const LaunchScope &scope)
      : evaluator(evaluator), scope(scope), paths(scope.facts) {
    elements = scope.elements;
  }

  bool decide(const HostExpr &condition) override { return paths.decide(condition); }

  std::optional<int64_t> pin(const HostExpr &expr) override {
    std::set<int64_t> values = paths.getFacts().listValues(expr);
    if (values.empty() || values.size() > maxValues)
      return std::nullopt;
    for (int64_t value : values)
      if (decide(equal(expr, value)))
        return value;
    // No launch comes here. Asking about the last value too gives it the same short condition.
    raise("ValueError", "");
  }

  /// Calls `body` with the number of each path. It fails if Python would raise on all of them.
  void explore(SourceRange range, llvm::function_ref<void(size_t)> body) {
    std::optional<Error> raised;
    bool hasSucceeded = false;
    while (paths.start()) {
      resetBudget();
      fills.clear();
      Value outcome = evaluator.attempt(evaluator.getMainModule().getScope(), range,
                                        [&] { return body(paths.size() - 1), Value(); });
      auto *error = outcome.as<Error>();
      if (error && !isRaisedByLaunch(*error))
        throw *error;
      if (error && !raised)
        raised = *error;
      hasSucceeded |= !error;
    }
    if (!hasSucceeded)
      throw *raised;
  }

  /// The arguments for which `isWanted` holds, by name.
  Value makeArguments(llvm::function_ref<bool(StringRef)> isWanted = {}) {
    Dict arguments;
    for (const auto &[name, binding] : scope.arguments)
      if (!isWanted || isWanted(name))
        arguments.set(makeString(name), show(name, binding));
    for (const auto &[name, options] : scope.picked)
      if (!isWanted || isWanted(name))
        arguments.set(makeString(name), pick(options));
    return Value::of(std::move(arguments));
  }

  /// Adds the results of heuristics. One that fails is an error only to code that reads it.
  void addHeuristics(const Value &arguments, const Dict &heuristics) {
    for (const auto &[name, heuristic] : heuristics.getItems())
      if (!arguments.as<Dict>()->find(name))
        if (Value result =
                evaluator.attempt(evaluator.getMainModule().getScope(), {},
                                  [&] { return evaluator.callWith(heuristic, arguments); });
            !result.is<Error>())
          arguments.as<Dict>()->set(name, result);
  }

  /// Evaluates an expression of the config file, in which arguments are plain names.
  Value evaluate(const ast::Expr &expr, const Value &arguments, std::shared_ptr<Scope> names) {
    for (const auto &[name, value] : arguments.as<Dict>()->getItems())
      names->variables[*name.as<std::string>()] = value;
    // The items of tuples and descriptors, and the grid's own arguments.
    for (const StubParameter &parameter : scope.stub)
      if (parameter.listed.empty())
        names->variables.try_emplace(parameter.name, makeLaunchValue(parameter));
    Value value = evaluator.attempt(names, expr.range, [&] { return evaluator.evaluate(expr); });
    if (auto *error = value.as<Error>())
      throw *error;
    return value;
  }

  Evaluator &evaluator;
  const LaunchScope &scope;
  Paths paths;

private:
  /// Other exceptions, and a missing name, may only mean that the tracer lacks what Triton has.
  bool isRaisedByLaunch(const Error &error) const {
    if (isTotal)
      return error.exceptionName == "ZeroDivisionError";
    return !llvm::is_contained({"", "AttributeError", "NameError", "TypeError", "ImportError",
                                "ModuleNotFoundError"},
                               error.exceptionName) &&
           !(error.exceptionName == "KeyError" &&
             StringRef(error.diagnostic.message).contains('\''));
  }

  Value pick(ArrayRef<ConditionalConstant> options) {
    // Past the last value, the launch has no case anyway.
    for (const ConditionalConstant &option : options.drop_back())
      if (paths.decide(option.condition))
        return toValue(evaluator, option.value);
    return toValue(evaluator, options.back().value);
  }

  Value showArgument(const std::string &name) {
    return makeLaunchValue(*llvm::find_if(scope.stub, [&](auto &p) { return p.name == name; }));
  }

  Value showDescriptor(const std::string &name, const ArgumentType &type) {
    Values shape, strides;
    for (size_t axis = 0; axis < type.descriptorBlock.size(); ++axis) {
      shape.push_back(showArgument(fmt::format("{}_shape{}", name, axis)));
      strides.push_back(showArgument(fmt::format("{}_stride{}", name, axis)));
    }
    Value owner = Value::of(&evaluator.getLibraryModule("triton"));
    for (StringRef member : {"tools", "tensor_descriptor", "TensorDescriptor"})
      owner = evaluator.getAttribute(owner, member);
    return evaluator.callWith(owner,
                              {showArgument(name + "_base"), makeTuple(shape), makeTuple(strides),
                               makeList(getParts(makeShape(type.descriptorBlock))),
                               makeString(type.padsWithNaN ? "nan" : "zero")});
  }

  Value show(const std::string &name, const Binding &binding) {
    const auto *type = std::get_if<ArgumentType>(&binding);
    if (!type)
      return toValue(evaluator, std::get<Constant>(binding));
    if (type->items.empty())
      return type->isScalar() ? showArgument(name) : showDescriptor(name, *type);
    return mapItems(*type, [&](const Binding &item) {
      size_t index = &item - type->items.data();
      return show(name + "_" + (type->fields.empty() ? std::to_string(index) : type->fields[index]),
                  item);
    });
  }
};

/// Rewrites a size's own `/` and `%` as calls, so that the functions that it calls keep Python's.
class DivisionRewriter {
public:
  explicit DivisionRewriter(ArrayRef<StubParameter> stub) : stub(stub) {}

  const ast::Expr *rewrite(const ast::Expr *expr) {
    if (!expr || expr->operands.empty() || takesFloats(*expr))
      return expr;
    std::vector<const ast::Expr *> &operands = lists.emplace_back();
    ast::Expr &copy = nodes.emplace_back(*expr);
    if (expr->kind == ExprKind::Binary &&
        (expr->op == Operator::Div || (expr->op == Operator::Mod && isLeftToLaunch(expr)))) {
      ast::Expr &callee = nodes.emplace_back();
      callee.kind = ExprKind::Name;
      callee.range = expr->range;
      callee.text = getSpelling(expr->op);
      operands.push_back(&callee);
      copy.kind = ExprKind::Call;
    }
    for (const ast::Expr *operand : expr->operands)
      operands.push_back(rewrite(operand));
    copy.operands = operands;
    return &copy;
  }

  static std::shared_ptr<Scope> makeScope(Evaluator &evaluator) {
    auto scope = std::make_shared<Scope>(Scope{.parent = getExpressionScope(evaluator)});
    for (StringRef name : {"/", "%"})
      scope->variables[name] =
          Value::of(Builtin{name, "a, b", [](Call &call) {
                              return divideAsInC(call.name == "/" ? Operator::Div : Operator::Mod,
                                                 call["a"], call["b"]);
                            }});
    return scope;
  }

private:
  /// `math.ceil(n / 64)` is Python, whatever is around it.
  static bool takesFloats(const ast::Expr &expr) {
    return expr.kind == ExprKind::Call &&
           (llvm::is_contained({"ceil", "floor", "trunc", "round", "int", "float"},
                               getFinalName(expr)) ||
            expr[0].range.getText().starts_with("math."));
  }

  bool isLeftToLaunch(const ast::Expr *expr) const {
    auto isNamed = [&](const StubParameter &p) { return p.listed.empty() && p.name == expr->text; };
    return expr &&
           (expr->op == Operator::Div ||
            (expr->kind == ExprKind::Name && llvm::any_of(stub, isNamed)) ||
            llvm::any_of(expr->operands, [&](auto *operand) { return isLeftToLaunch(operand); }));
  }

  ArrayRef<StubParameter> stub;
  std::deque<ast::Expr> nodes;
  std::deque<std::vector<const ast::Expr *>> lists;
};

HostExpr traceSize(Evaluator &evaluator, const ast::Expr &written, const LaunchScope &scope) {
  DivisionRewriter rewriter(scope.stub);
  const ast::Expr &expr = *rewriter.rewrite(&written);
  Tracing tracing(evaluator, scope);
  tracing.isTotal = true;
  std::vector<HostExpr> values;
  tracing.explore(expr.range, [&](size_t path) {
    values.resize(path + 1);
    Value arguments =
        tracing.makeArguments([&](StringRef name) { return expr.range.getText().contains(name); });
    Value value = tracing.evaluate(expr, arguments, DivisionRewriter::makeScope(evaluator));
    std::optional<HostExpr> integer = asHostInteger(value);
    if (!integer)
      fail("expected an integer, but this is {}", describe(value));
    values[path] = *integer;
  });
  return tracing.paths.merge(values);
}

SourceRange locate(const Value &function, const Kernel &kernel) {
  auto *defined = function.as<Function>();
  return defined && !isPrelude(defined->range.file) ? defined->range : kernel.range;
}

/// Runs `early_config_prune`.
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

using Blocks = std::map<std::string, std::vector<int64_t>>;

/// The new block shape of a descriptor whose fields were `before`. Nothing else of it may change.
std::vector<int64_t> readBlock(const std::string &name, const ArgumentType &type,
                               Record &descriptor, ArrayRef<Value> before) {
  std::vector<int64_t> block;
  for (const Value &side : iterate(*descriptor.find("block_shape")))
    block.push_back(asInt64(side).value_or(0));
  bool isSame = block.size() == type.descriptorBlock.size();
  for (auto [field, earlier] : llvm::zip(descriptor.fields, before))
    isSame &= field.first == "block_shape" || field.second.getAddress() == earlier.getAddress();
  if (!isSame)
    fail("a hook can change only the sides of the `block_shape` of `{}`", name);
  checkShape(block);
  return block;
}

Blocks callHook(Tracing &tracing, const Value &hook) {
  Value arguments = tracing.makeArguments();
  std::vector<std::tuple<std::string, Value, Values>> descriptors;
  for (const auto &[name, binding] : tracing.scope.arguments)
    if (const auto *type = std::get_if<ArgumentType>(&binding);
        type && !type->descriptorBlock.empty()) {
      Value descriptor = foldSubscript(arguments, makeString(name));
      descriptors.emplace_back(name, descriptor, getParts(descriptor));
    }
  tracing.evaluator.callWith(hook, arguments);
  Blocks blocks;
  for (const auto &[name, descriptor, before] : descriptors) {
    const auto &type = std::get<ArgumentType>(tracing.scope.arguments.at(name));
    if (auto block = readBlock(name, type, *descriptor.as<Record>(), before);
        block != type.descriptorBlock)
      blocks[name] = block;
  }
  return blocks;
}

} // namespace

std::optional<std::vector<HostExpr>> LaunchTracer::traceSizes(SourceRange text,
                                                              const LaunchScope &scope) {
  std::optional<std::vector<HostExpr>> result;
  impl.run(target, diagnostics, text, [&](Evaluator &evaluator) {
    const ast::Expr *expr = impl.library.parseExpression(text, diagnostics);
    if (!expr)
      return;
    bool isSequence = expr->kind == ExprKind::Tuple || expr->kind == ExprKind::List;
    std::vector<HostExpr> sizes;
    for (const ast::Expr *element : isSequence ? expr->operands : ast::Exprs(expr))
      sizes.push_back(traceSize(evaluator, *element, scope));
    result = std::move(sizes);
  });
  return result;
}

std::optional<HostExpr> LaunchTracer::traceCondition(SourceRange text, const LaunchScope &scope) {
  std::optional<HostExpr> result;
  impl.run(target, diagnostics, text, [&](Evaluator &evaluator) {
    const ast::Expr *expr = impl.library.parseExpression(text, diagnostics);
    if (!expr)
      return;
    auto isMentioned = [&](StringRef name) { return text.getText().contains(name); };
    Value known = evaluator.attempt(evaluator.getMainModule().getScope(), text, [&] {
      return Value::of(readHeuristics(evaluator, impl.getFunction(evaluator, scope.kernel)));
    });
    bool needsAll = known.is<Dict>() && llvm::any_of(iterate(known), [&](const Value &name) {
                      return isMentioned(toString(name));
                    });
    Tracing tracing(evaluator, scope);
    llvm::BitVector holds;
    tracing.explore(text, [&](size_t path) {
      holds.resize(path + 1);
      Value arguments =
          tracing.makeArguments([&](StringRef name) { return needsAll || isMentioned(name); });
      if (needsAll)
        tracing.addHeuristics(arguments, *known.as<Dict>());
      auto names = std::make_shared<Scope>(Scope{.parent = getExpressionScope(evaluator)});
      holds[path] = isTrue(tracing.evaluate(*expr, arguments, names));
    });
    result = tracing.paths.describe(holds);
  });
  return result;
}

std::optional<std::vector<std::string>> LaunchTracer::listHeuristics(const Kernel &kernel) {
  std::vector<std::string> names;
  bool succeeded = impl.run(target, diagnostics, kernel.range, [&](Evaluator &evaluator) {
    Dict heuristics = readHeuristics(evaluator, impl.getFunction(evaluator, kernel));
    for (const auto &entry : heuristics.getItems())
      names.push_back(toString(entry.first));
  });
  return succeeded ? std::optional(std::move(names)) : std::nullopt;
}

std::optional<std::vector<ConditionalConstant>>
LaunchTracer::traceHeuristic(llvm::StringRef name, const LaunchScope &scope) {
  std::vector<ConditionalConstant> values;
  bool succeeded = impl.run(target, diagnostics, scope.kernel.range, [&](Evaluator &evaluator) {
    Value heuristic = *readHeuristics(evaluator, impl.getFunction(evaluator, scope.kernel))
                           .find(makeString(name.str()));
    Tracing tracing(evaluator, scope);
    Results<Constant> results;
    tracing.explore(locate(heuristic, scope.kernel), [&](size_t path) {
      Value value = evaluator.callWith(heuristic, tracing.makeArguments());
      results.add(toConstant(mapLeaves(value, concretize)), path);
    });
    for (const auto &[value, paths] : results.entries)
      values.push_back({tracing.paths.describe(paths), value});
  });
  return succeeded ? std::optional(std::move(values)) : std::nullopt;
}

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

std::optional<std::vector<HookOutcome>> LaunchTracer::traceHook(const Hook &hook,
                                                                const LaunchScope &scope) {
  std::vector<HookOutcome> outcomes;
  bool succeeded = impl.run(target, diagnostics, scope.kernel.range, [&](Evaluator &evaluator) {
    Tracing tracing(evaluator, scope);
    Results<Blocks> shapes;
    Results<std::pair<unsigned, Constant>> fills;
    tracing.explore(locate(*hook, scope.kernel), [&](size_t path) {
      shapes.add(callHook(tracing, *hook), path);
      for (const auto &fill : tracing.fills)
        fills.add(fill, path);
    });
    Paths &paths = tracing.paths;
    for (const auto &[blocks, on] : shapes.entries) {
      outcomes.push_back({paths.describe(on), blocks, {}});
      for (const auto &[fill, when] : fills.entries)
        outcomes.back().fills.push_back({fill.first, {paths.describe(when), fill.second}});
    }
  });
  return succeeded ? std::optional(std::move(outcomes)) : std::nullopt;
}

} // namespace tritonc

// Tracing `where`, heuristics and a `pre_hook`.

#include "KernelLayers.h"
#include "Tracing.h"

namespace tritonc {

using namespace frontend;

namespace {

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

using Blocks = std::map<std::string, ArgumentType>;

/// The new type of a descriptor whose fields were `before`. Only its block and the block's layout
/// may change.
ArgumentType readBlock(const std::string &name, ArgumentType type, Record &descriptor,
                       ArrayRef<Value> before) {
  std::vector<int64_t> block;
  for (const Value &side : iterate(*descriptor.find("block_shape")))
    block.push_back(asInt64(side).value_or(0));
  bool isSame = block.size() == type.descriptorBlock.size();
  for (auto [field, earlier] : llvm::zip(descriptor.fields, before))
    isSame &= field.first == "block_shape" || field.second.getAddress() == earlier.getAddress();
  if (!isSame)
    fail("a hook can change only the sides of the `block_shape` of `{}`", name);
  checkShape(block);
  type.descriptorBlock = block;
  if (Value *layout = descriptor.find("layout"))
    type.descriptorLayout = toConstant(*layout).str();
  return type;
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
    if (auto block = readBlock(name, type, *descriptor.as<Record>(), before); block != type)
      blocks[name] = block;
  }
  return blocks;
}

} // namespace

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
      Value arguments = tracing.makeArguments();
      Value value = evaluator.callWith(heuristic, arguments);
      auto own = scope.arguments.find(name.str());
      if (auto *type =
              own == scope.arguments.end() ? nullptr : std::get_if<ArgumentType>(&own->second))
        value = evaluator.callWith(*evaluator.getLibraryModule("_hooks").find("is_passed"),
                                   {foldSubscript(arguments, makeString(name.str())), value,
                                    makeBool(type->type == DType::Fp32)});
      results.add(toConstant(mapLeaves(value, concretize)), path);
    });
    for (const auto &[value, paths] : results.entries)
      values.push_back({tracing.paths.describe(paths), value});
  });
  return succeeded ? std::optional(std::move(values)) : std::nullopt;
}

std::optional<Hook> LaunchTracer::addPreRunHooks(const Hook &preHook, const Kernel &kernel) {
  Hook result = preHook;
  bool succeeded = impl.run(target, diagnostics, kernel.range, [&](Evaluator &evaluator) {
    // A kernel that is not known has its own error.
    Value function = evaluator.attempt(evaluator.getMainModule().getScope(), kernel.range,
                                       [&] { return impl.getFunction(evaluator, kernel); });
    Values hooks = function.is<Error>() ? Values() : listPreRunHooks(function);
    if (hooks.empty())
      return;
    Values positional;
    for (const KernelParameter &parameter :
         ArrayRef(kernel.parameters).take_until([](auto &each) { return each.isConstexpr; }))
      positional.push_back(makeString(parameter.name));
    result = std::make_shared<const Value>(
        evaluator.callWith(*evaluator.getLibraryModule("_hooks").find("with_pre_run_hooks"),
                           {preHook ? *preHook : Value(), makeList(hooks),
                            Value::of(readHeuristics(evaluator, function)), makeList(positional)}));
  });
  return succeeded ? std::optional(result) : std::nullopt;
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

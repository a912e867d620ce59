#include "KernelLayers.h"

#include "Builtins/Builtin.h"
#include "ProgramState.h"

#include <set>

namespace tritonc::frontend {
namespace {

using Decorator = Function::Decorator;

struct Layer {
  Decorator decorator;
  Value inner;
};

enum class Kind : uint8_t { Jit, Autotuner, Heuristics, Other };

constexpr StringRef hooksKey = "pre_run_hooks";
constexpr std::pair<StringRef, Kind> settings[] = {
    {"configs", Kind::Autotuner},    {"early_config_prune", Kind::Autotuner},
    {"perf_model", Kind::Autotuner}, {"configs_top_k", Kind::Autotuner},
    {"values", Kind::Heuristics},    {hooksKey, Kind::Jit}};

const Value *findOwn(const Value &layer, StringRef name) {
  rejectUnknown(layer);
  return layer.as<Function>()->attributes.find(makeString(name.str()));
}

const Layer *getLayer(const Value &kernel) {
  const Value *found = kernel.is<Function>() ? findOwn(kernel, layerKey) : nullptr;
  return found ? found->as<Layer>() : nullptr;
}

Kind getKind(const Value &kernel) {
  const Layer *layer = getLayer(kernel);
  if (!layer)
    return Kind::Jit;
  if (getFinalName(*layer->decorator.expr) == "heuristics")
    return Kind::Heuristics;
  return findConfigs(layer->decorator) ? Kind::Autotuner : Kind::Other;
}

bool hasSetting(const Value &layer, StringRef name) {
  return layer.is<Function>() && llvm::is_contained(settings, std::pair(name, getKind(layer)));
}

/// A wrapper that only the host can run may be the very object that it was given.
void rejectAssignedOutside(const Value &layer, StringRef setting) {
  if (getKind(layer) == Kind::Other && findOwn(layer, setting))
    throwError(Error::Kind::NeedsHost,
               fmt::format("`{}` is set on what this decorator gives, and only the host knows "
                           "whether that reaches Triton's object",
                           setting),
               getLayer(layer)->decorator.expr->range);
}

Value addPreRunHook(Call &call) {
  Values hooks;
  if (const Value *earlier = findOwn(call["self"], hooksKey))
    hooks = iterate(*earlier);
  hooks.push_back(call["hook"]);
  call.evaluator.setField(call["self"], hooksKey, makeList(std::move(hooks)));
  return {};
}

constexpr Builtin addPreRunHookMethod = {"add_pre_run_hook", "self, hook", addPreRunHook};

void collectSettings(const ast::Expr *expr, std::set<StringRef> &names, bool isCalled = false) {
  if (!expr)
    return;
  if (expr->kind == ast::Expr::Kind::Attribute && expr->text == addPreRunHookMethod.name)
    names.insert(hooksKey);
  if (expr->kind == ast::Expr::Kind::Attribute && !isCalled && isSetting(expr->text))
    names.insert(expr->text);
  for (auto [index, operand] : llvm::enumerate(expr->operands))
    collectSettings(operand, names, expr->kind == ast::Expr::Kind::Call && index == 0);
}

void collectSettings(ast::Block block, std::set<StringRef> &names) {
  for (const ast::Stmt *stmt : block) {
    for (const ast::Expr *operand : stmt->operands)
      collectSettings(operand, names);
    for (ast::Block nested : getBlocks(*stmt))
      collectSettings(nested, names);
  }
}

} // namespace

void addLayer(Function &kernel, Value inner) {
  if (inner.isNone()) {
    inner = Value::of(kernel);
    std::vector<Decorator> &decorators = inner.as<Function>()->decorators;
    decorators.erase(decorators.begin());
  }
  for (StringRef setting : llvm::make_first_range(settings))
    kernel.attributes.erase(makeString(setting.str()));
  kernel.attributes.set(makeString(layerKey.str()),
                        Value::of(Layer{kernel.decorators.front(), std::move(inner)}));
}

Values listLayers(const Value &kernel) {
  Values layers = {kernel};
  while (const Layer *layer = getLayer(layers.back()))
    layers.push_back(layer->inner);
  return layers;
}

bool isSetting(StringRef name) {
  return llvm::is_contained(llvm::make_first_range(settings), name);
}

Values listLayersWith(const Value &kernel, StringRef setting) {
  Values layers = listLayers(kernel);
  llvm::erase_if(layers, [&](const Value &layer) { return !hasSetting(layer, setting); });
  return layers;
}

std::vector<std::pair<Value, StringRef>> listEdits(ast::Block code, ArrayRef<Value> given) {
  Values kernels;
  for (const Value &value : given)
    for (const Value &each : value.is<Sequence>() ? value.as<Sequence>()->items : Values{value})
      if (each.is<Function>() && each.as<Function>()->kind == Function::Kind::Jit)
        kernels.push_back(each);
  std::set<StringRef> names;
  if (!kernels.empty())
    collectSettings(ast::expand(code), names);
  std::vector<std::pair<Value, StringRef>> edits;
  for (const Value &kernel : kernels)
    for (StringRef name : names)
      for (const Value &layer : listLayersWith(kernel, name))
        edits.emplace_back(layer, name);
  return edits;
}

std::optional<Value> findLayerAttribute(Evaluator &evaluator, const Value &layer, StringRef name) {
  const Layer *own = getLayer(layer);
  if (name == "fn" && own)
    return own->inner;
  if (name == addPreRunHookMethod.name && !own)
    return Value::of(BoundMethod{layer, Value::of(addPreRunHookMethod)});
  if (!hasSetting(layer, name))
    return std::nullopt;
  return evaluator.attempt(layer.as<Function>()->closure, evaluator.getPosition(), [&] {
    if (name != "configs" && name != "values")
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
    Value given = readDecoratorArgument(evaluator, own->decorator, name, 0);
    // In place of an empty list, Triton makes one of its own.
    if (name == "configs" && !isTrue(given))
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
    return given;
  });
}

const ast::Expr *findConfigs(const Decorator &decorator) {
  bool isAutotune = getFinalName(*decorator.expr).ends_with("autotune");
  return findArgument(*decorator.expr, "configs", isAutotune ? 0 : SIZE_MAX);
}

Value readDecoratorArgument(Evaluator &evaluator, const Decorator &decorator, StringRef keyword,
                            size_t position) {
  auto evaluate = [&](const ast::Expr &expr) {
    Value value =
        evaluator.attempt(decorator.scope, expr.range, [&] { return evaluator.evaluate(expr); });
    rejectUnknown(value);
    return value;
  };
  if (const ast::Expr *argument = findArgument(*decorator.expr, keyword, position))
    return evaluate(*argument);
  Value key = makeString(keyword.str());
  for (const ast::Expr *argument : decorator.expr->operands)
    if (argument->kind == ast::Expr::Kind::Keyword && argument->text.empty())
      if (Value options = evaluate((*argument)[0]);
          options.is<Dict>() && options.as<Dict>()->find(key))
        return foldSubscript(options, key);
  return {};
}

std::optional<Value> findAssigned(const Value &kernel, const Decorator &decorator,
                                  StringRef setting) {
  for (const Value &each : listLayers(kernel)) {
    rejectAssignedOutside(each, setting);
    const Layer *layer = getLayer(each);
    if (!layer || layer->decorator.expr != decorator.expr ||
        layer->decorator.scope != decorator.scope)
      continue;
    const Value *assigned = findOwn(each, setting);
    if (!assigned)
      break;
    rejectUnknown(*assigned);
    return *assigned;
  }
  return std::nullopt;
}

Values listPreRunHooks(const Value &kernel) {
  Values layers = listLayers(kernel);
  for (const Value &layer : layers) {
    for (StringRef part : {"run", "fn", "prune_configs"})
      if (findOwn(layer, part) && (part != "fn" || getLayer(layer)))
        failAt(kernel.as<Function>()->range,
               "the module replaces `{}` of `{}`, which tritonc does not follow", part,
               kernel.as<Function>()->name);
    rejectAssignedOutside(layer, hooksKey);
  }
  const Value *hooks = findOwn(layers.back(), hooksKey);
  if (hooks)
    rejectUnknown(*hooks);
  return hooks ? iterate(*hooks) : Values();
}

} // namespace tritonc::frontend

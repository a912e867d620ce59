#include "Tracing.h"

namespace tritonc::frontend {

/// The most values that are built for one expression.
static constexpr size_t maxValues = 32;
/// Ends a path that no launch takes.
static constexpr const char *unreachable = "<unreachable>";

Tracing::Tracing(Evaluator &evaluator, const LaunchScope &scope)
    : evaluator(evaluator), scope(scope), paths(scope.facts) {
  elements = scope.elements;
}

std::optional<int64_t> Tracing::pin(const HostExpr &expr) {
  std::set<int64_t> values = paths.getFacts().listValues(expr);
  if (values.empty() || values.size() > maxValues)
    return std::nullopt;
  for (int64_t value : values)
    if (decide(equal(expr, value)))
      return value;
  // No launch comes here. Asking about the last value too gives it the same short condition.
  raise(unreachable, "");
}

void Tracing::explore(SourceRange range, llvm::function_ref<void(size_t)> body) {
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
    if (error && (!raised || raised->exceptionName == unreachable))
      raised = *error;
    hasSucceeded |= !error;
  }
  if (!hasSucceeded)
    throw *raised;
}

Value Tracing::makeArguments(llvm::function_ref<bool(StringRef)> isWanted) {
  Dict arguments;
  // They come in the order of the kernel's parameters.
  for (const KernelParameter &parameter : scope.kernel.parameters)
    if (const std::string &name = parameter.name;
        scope.arguments.contains(name) && (!isWanted || isWanted(name)))
      arguments.set(makeString(name), Value());
  for (const auto &[name, binding] : scope.arguments)
    if (!isWanted || isWanted(name))
      arguments.set(makeString(name), show(name, binding));
  for (const auto &[name, options] : scope.picked)
    if (!isWanted || isWanted(name))
      arguments.set(makeString(name), pick(options));
  return Value::of(std::move(arguments));
}

void Tracing::addHeuristics(const Value &arguments, const Dict &heuristics) {
  for (const auto &[name, heuristic] : heuristics.getItems())
    if (!arguments.as<Dict>()->find(name))
      if (Value result =
              evaluator.attempt(evaluator.getMainModule().getScope(), {},
                                [&] { return evaluator.callWith(heuristic, arguments); });
          !result.is<Error>())
        arguments.as<Dict>()->set(name, result);
}

Value Tracing::evaluate(const ast::Expr &expr, const Value &arguments,
                        const std::shared_ptr<Scope> &names) {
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

/// Other exceptions, and a missing name, may only mean that the tracer lacks what Triton has.
bool Tracing::isRaisedByLaunch(const Error &error) const {
  if (error.exceptionName == unreachable)
    return true;
  if (isTotal)
    return error.exceptionName == "ZeroDivisionError";
  return !llvm::is_contained(
             {"", "AttributeError", "NameError", "TypeError", "ImportError", "ModuleNotFoundError"},
             error.exceptionName) &&
         !(error.exceptionName == "KeyError" && StringRef(error.diagnostic.message).contains('\''));
}

Value Tracing::pick(ArrayRef<ConditionalConstant> options) {
  // Past the last value, the launch has no case anyway.
  for (const ConditionalConstant &option : options.drop_back())
    if (paths.decide(option.condition))
      return toValue(evaluator, option.value);
  return toValue(evaluator, options.back().value);
}

Value Tracing::showArgument(const std::string &name) {
  return makeLaunchValue(*llvm::find_if(scope.stub, [&](auto &p) { return p.name == name; }));
}

Value Tracing::showDescriptor(const std::string &name, const ArgumentType &type) {
  Values shape, strides;
  for (size_t axis = 0; axis < type.descriptorRank(); ++axis) {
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

Value Tracing::show(const std::string &name, const Binding &binding) {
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

SourceRange locate(const Value &function, const Kernel &kernel) {
  auto *defined = function.as<Function>();
  return defined && !isPrelude(defined->range.file) ? defined->range : kernel.range;
}

} // namespace tritonc::frontend

// Defining and calling functions and classes.

#include "Annotations.h"
#include "Builtins/Builtin.h"
#include "Host/HostPath.h"
#include "Inspect/ValueLog.h"
#include "KernelLayers.h"
#include "Sketches.h"
#include "SpecialMethods.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;
using ParameterKind = ast::Parameter::Kind;

StringRef getFinalName(const ast::Expr &decorator) {
  const ast::Expr &callee = decorator.kind == ExprKind::Call ? decorator[0] : decorator;
  bool isNamed = callee.kind == ExprKind::Name || callee.kind == ExprKind::Attribute;
  return isNamed ? callee.text : StringRef();
}

[[noreturn]] static void rejectKeyword(StringRef callee, ArrayRef<ast::Parameter> parameters,
                                       const Argument &argument) {
  auto names = llvm::map_to_vector(parameters, [](const ast::Parameter &p) { return p.name; });
  failAt(argument.range, "`{}` has no parameter `{}`{}", callee, argument.keyword,
         didYouMean(argument.keyword, names));
}

/// Functions that extend Triton pass its internal state around, and it fills in what is left out.
static bool isInternal(StringRef parameter) {
  return llvm::is_contained({"_semantic", "_builder", "_generator"}, parameter);
}

std::vector<std::optional<Argument>>
matchArguments(StringRef callee, ArrayRef<ast::Parameter> parameters, Arguments arguments) {
  std::vector<std::optional<Argument>> matched(parameters.size());
  Sequence *extraValues = nullptr;
  Dict *extraKeywords = nullptr;
  size_t positionalCount = 0;
  for (auto [parameter, slot] : llvm::zip(parameters, matched)) {
    if (parameter.kind == ParameterKind::VarArgs)
      extraValues = slot.emplace(Argument{makeTuple({})}).value.as<Sequence>();
    else if (parameter.kind == ParameterKind::VarKeywords)
      extraKeywords = slot.emplace(Argument{Value::of(Dict())}).value.as<Dict>();
    positionalCount += parameter.kind <= ParameterKind::Ordinary;
  }

  size_t next = 0;
  for (Argument &argument : arguments) {
    size_t index = next;
    if (argument.keyword.empty() && next == positionalCount) {
      if (!extraValues)
        failAt(argument.range, "too many arguments: `{}` takes {} by position", callee, next);
      extraValues->items.push_back(argument.value);
      continue;
    }
    if (argument.keyword.empty()) {
      ++next;
    } else {
      const auto *named = llvm::find_if(parameters, [&](const ast::Parameter &p) {
        return p.name == argument.keyword &&
               (p.kind == ParameterKind::Ordinary || p.kind == ParameterKind::KeywordOnly);
      });
      if (named == parameters.end()) {
        if (isInternal(argument.keyword))
          continue;
        if (!extraKeywords)
          rejectKeyword(callee, parameters, argument);
        extraKeywords->set(makeString(argument.keyword), argument.value);
        continue;
      }
      index = named - parameters.begin();
    }
    if (matched[index])
      failAt(argument.range, "`{}` gets two values for `{}`", callee, parameters[index].name);
    matched[index] = std::move(argument);
  }
  for (auto [parameter, slot] : llvm::zip(parameters, matched)) {
    if (slot || parameter.defaultValue)
      continue;
    if (!isInternal(parameter.name))
      fail("`{}` needs an argument for `{}`", callee, parameter.name);
    slot.emplace();
  }
  return matched;
}

Arguments Evaluator::evaluateArguments(ast::Exprs expressions) {
  Arguments arguments;
  for (const ast::Expr *expr : expressions) {
    bool isPlain = expr->kind != ExprKind::Starred && expr->kind != ExprKind::Keyword;
    Value value = evaluate(isPlain ? *expr : (*expr)[0]);
    if (expr->kind == ExprKind::Starred) {
      for (Value &item : iterate(value))
        arguments.push_back({std::move(item), "", expr->range});
    } else if (isPlain || !expr->text.empty()) {
      arguments.push_back({value, isPlain ? "" : expr->text.str(), expr->range});
    } else if (value.is<Dict>() || value.is<Record>()) {
      Value dict =
          value.is<Dict>() ? value : callWith(*getLibraryModule("_python").find("dict"), value);
      for (const auto &[key, item] : dict.as<Dict>()->getItems())
        arguments.push_back({item, toString(key), expr->range});
    } else {
      fail("`**` needs a dict, but this is {}", describe(value));
    }
  }
  return arguments;
}

Value Evaluator::evaluateCall(const ast::Expr &expr) {
  // `kernel = triton.heuristics(...)(kernel)` is the same as writing the decorator.
  static constexpr StringRef decorators[] = {"jit", "autotune", "heuristics"};
  if (expr.operands.size() == 2 && expr[1].kind != ExprKind::Keyword &&
      llvm::is_contained(decorators, getFinalName(expr[0])) &&
      (isJitDecorator(expr[0]) || isReadFromSource(expr[0]))) {
    Value target = evaluate(expr[1]);
    if (!target.is<Function>())
      return target;
    Function decorated = *target.as<Function>();
    decorated.kind = isJitDecorator(expr[0]) ? Function::Kind::Jit : decorated.kind;
    decorate(decorated, expr[0]);
    if (!isJitDecorator(expr[0]))
      addLayer(decorated, target);
    return Value::of(std::move(decorated));
  }
  Value callee = evaluate(expr[0]);
  Arguments arguments = evaluateArguments(expr.operands.drop_front());
  frame->position = expr.range;
  return call(callee, std::move(arguments));
}

Value Evaluator::callWith(const Value &callee, ArrayRef<Value> values) {
  Arguments arguments;
  for (const Value &value : values)
    arguments.push_back({value});
  return call(callee, std::move(arguments));
}

Value Evaluator::call(const Value &callee, Arguments arguments) {
  DepthGuard guard(*this);
  spendOperations(1);
  if (auto *method = callee.as<BoundMethod>()) {
    arguments.insert(arguments.begin(), Argument{method->self});
    return call(method->function, std::move(arguments));
  }
  if (std::optional<Value> result = callAtLaunch(*this, callee, arguments))
    return *result;
  if (auto *function = callee.as<Function>(); function && function->isAsync)
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  if (auto *function = callee.as<Function>())
    return callFunction(*function, std::move(arguments));
  if (auto *builtin = callee.as<Builtin>())
    return callBuiltin(*builtin, std::move(arguments));
  if (callee.is<Class>())
    return construct(callee, std::move(arguments));
  if (callee.is<Record>())
    return call(getSpecialMethod(callee, "__call__"), std::move(arguments));
  fail("{} cannot be called", describe(callee));
}

/// The global of a function that starts with `global NAME` and `if NAME is None`, or nothing.
static StringRef findLazyGlobal(const Function &function) {
  ast::Block body = ast::expand(function.body).drop_while([](auto *stmt) {
    return stmt->kind == ast::Stmt::Kind::Expr && (*stmt)[0].kind == ExprKind::String;
  });
  if (body.size() < 2 || body[0]->kind != ast::Stmt::Kind::Global ||
      body[1]->kind != ast::Stmt::Kind::If || !function.closure || !function.closure->space)
    return "";
  StringRef test = (*body[1])[0].range.getText();
  auto [name, rest] = test.split(' ');
  return rest == "is None" || rest == "is not None" ? name : "";
}

static bool mayCatch(ast::Block block) {
  return llvm::any_of(block, [](const ast::Stmt *stmt) {
    return stmt->kind == ast::Stmt::Kind::Try || stmt->kind == ast::Stmt::Kind::With ||
           llvm::any_of(getBlocks(*stmt), mayCatch);
  });
}

static bool isDeclaredOuter(ast::Block block, StringRef name) {
  return llvm::any_of(block, [&](const ast::Stmt *stmt) {
    if (stmt->kind == ast::Stmt::Kind::Global || stmt->kind == ast::Stmt::Kind::Nonlocal)
      return llvm::any_of(stmt->operands, [&](auto *each) { return each->text == name; });
    return !isDefinition(*stmt) && llvm::any_of(getBlocks(*stmt), [&](ast::Block nested) {
      return isDeclaredOuter(nested, name);
    });
  });
}

/// A name that a function assigns hides an outer one from the start.
static void declareLocals(ast::Block body, Scope &locals) {
  Error error = makeError(Error::Kind::Invalid, "this variable is read before it is assigned");
  error.exceptionName = "UnboundLocalError";
  Value unbound = Value::of(std::move(error));
  for (const ast::Stmt *stmt : body)
    forEachBoundName(*stmt, [&](StringRef name) {
      if (!isDeclaredOuter(body, name))
        locals.variables.insert({name, unbound});
    });
}

Value Evaluator::callFunction(const Function &function, Arguments arguments) {
  bool isOwn = isPrelude(function.range.file);
  // A global that is set on first use counts as set by the import, if no call has a say in it.
  if (HostPath *path = forHost && !isOwn && arguments.empty() ? HostPath::find() : nullptr) {
    auto isUnset = [&, name = findLazyGlobal(function)] {
      return !name.empty() && function.closure->space->find(name).value_or(makeBool(true)).isNone();
    };
    if (isUnset()) {
      llvm::SaveAndRestore nesting(importDepth, 1U);
      journal.runForGood([&] { callFunction(function, {}); });
      path->exploration.isStale |= !isUnset();
    }
  }
  if (frame->callDepth > maxCallDepth + (isOwn ? maxCallDepth : 0))
    throwError(Error::Kind::Fatal,
               fmt::format("`{}` is called past the limit of 128 nested calls", function.name));
  auto matched = matchArguments(function.name, function.parameters, std::move(arguments));

  Frame callee(*this, function.definition, function.range);
  callee.caller = callee.previous;
  callee.callDepth = callee.caller->callDepth + 1;
  callee.isInKernel = callee.caller->isInKernel;
  callee.functionName = function.name;
  if (!matched.empty() && matched[0])
    callee.self = matched[0]->value;
  try {
    auto locals = std::make_shared<Scope>(Scope{.parent = function.closure});
    for (auto [parameter, slot] : llvm::zip(function.parameters, matched)) {
      locals->variables[parameter.name] = slot ? slot->value : evaluate(*parameter.defaultValue);
      logValue(parameter.range, locals->variables[parameter.name]);
    }
    // Triton hands this to the functions that extend it.
    if (auto *entry = locals->variables.find("_semantic"); entry != locals->variables.end())
      entry->second = *getLibraryModule("_semantic").find("semantic");
    callee.scope = std::move(locals);
    callee.isJit = function.kind == Function::Kind::Jit;
    if (function.expression)
      return evaluate(*function.expression);
    // Only code that may catch the error can tell.
    if (ast::Block body = ast::expand(function.body);
        !callee.isJit && !isOwn && (probing || mayCatch(body)))
      declareLocals(body, *callee.scope);
    if (!callee.isJit && isGenerator(function))
      return makeGenerator(function);
    executeBlock(ast::expand(function.body), /*endsFunction=*/true);
    return callee.result.value_or(Value());
  } catch (Error &error) {
    locate(error);
    throw;
  }
}

ArrayRef<ast::Parameter> Evaluator::getParameters(const Builtin &builtin) {
  llvm::SmallString<256> lambda({"lambda ", builtin.parameters, ": 0"});
  return library.parseSnippet(lambda)->parameters;
}

Value Evaluator::callBuiltin(const Builtin &builtin, Arguments arguments) {
  ArrayRef<ast::Parameter> parameters = getParameters(builtin);
  std::string name = (builtin.qualifier + builtin.name.ltrim('_')).str();
  auto matched = matchArguments(name, parameters, std::move(arguments));
  Arguments bound;
  for (auto [parameter, slot] : llvm::zip(parameters, matched)) {
    llvm::SaveAndRestore position(frame->position);
    if (slot)
      rejectUnknown(slot->value);
    bound.push_back(slot ? std::move(*slot) : Argument{evaluate(*parameter.defaultValue)});
  }
  Call invocation(*this, builtin, parameters, std::move(bound));
  return builtin.run(invocation);
}

bool Evaluator::isJitDecorator(const ast::Expr &decorator) {
  const ast::Expr &callee = decorator.kind == ExprKind::Call ? decorator[0] : decorator;
  if (!getFinalName(decorator).contains("jit"))
    return false;
  Value value = attempt(frame->scope, callee.range, [&] { return evaluate(callee); });
  if (auto *builtin = value.as<Builtin>())
    return builtin->name == "_jit";
  StringRef text = callee.range.getText();
  return text == "triton.jit" || text == "triton_jit";
}

bool Evaluator::isConstexprAnnotation(const ast::Expr &annotation) {
  StringRef text = annotation.range.getText();
  if (text.contains("constexpr"))
    return true;
  if (annotation.kind != ExprKind::Name)
    return false;
  std::optional<Value> alias = findName(text);
  return alias && alias->is<Builtin>() && alias->as<Builtin>()->name == "constexpr";
}

std::shared_ptr<Scope> Evaluator::getClosure() {
  // The body sees a module's names as they end up, and does not see those of a class.
  if (Namespace *space = frame->scope->space; space && frame->scope->variables.empty())
    return space->getSource().kind == Namespace::Kind::Class ? space->getSource().outer
                                                             : space->getScope();
  capturedScopes.push_back(frame->scope);
  return frame->scope;
}

std::shared_ptr<Scope> Evaluator::evaluateNow(ArrayRef<const ast::Expr *> expressions) {
  if (expressions.empty() || isPrelude(expressions[0]->range.file))
    return frame->scope;
  auto scope = std::make_shared<Scope>(Scope{.parent = frame->scope});
  llvm::SaveAndRestore position(frame->position);
  for (const ast::Expr *expr : expressions) {
    Value value;
    try {
      value = evaluate(*expr);
    } catch (Error &error) {
      if (error.kind == Error::Kind::Fatal ? !frame->scope->space
                                           : probing && !error.exceptionName.empty())
        throw;
      locate(error);
      effects.assumeRun(*expr, frame->scope, error);
      error.aliases = nullptr;
      value = Value::of(std::move(error));
      ast::Stmt alone;
      alone.operands = expr;
      forEachBoundName(alone, [&](StringRef name) { setVariable(name, value); });
    }
    scope->evaluated.emplace_back(expr, std::move(value));
  }
  return scope;
}

Function Evaluator::makeFunction(StringRef name, SourceRange range,
                                 ArrayRef<ast::Parameter> parameters) {
  SmallVector<const ast::Expr *> defaults;
  for (const ast::Parameter &parameter : parameters)
    if (parameter.defaultValue)
      defaults.push_back(parameter.defaultValue);
  Function function{.name = name, .range = range, .parameters = parameters};
  function.closure = getClosure();
  function.definition = evaluateNow(defaults);
  return function;
}

static bool isNamedLikeTritons(const ast::Expr &decorator) {
  return getFinalName(decorator).ends_with("autotune") || getFinalName(decorator) == "heuristics";
}

/// Whether it is a call of `autotune` or `heuristics` whose arguments can be read one by one, so
/// that those that only the host knows do no harm. Any other has to be run.
bool Evaluator::isReadFromSource(const ast::Expr &decorator) {
  if (decorator.kind != ExprKind::Call || !isNamedLikeTritons(decorator))
    return false;
  bool isSpread = false, hasList = false;
  for (const ast::Expr *argument : decorator.operands.drop_front()) {
    isSpread |= argument->kind == ExprKind::Starred;
    hasList |= argument->kind != ExprKind::Keyword || argument->text == "configs" ||
               argument->text == "values";
  }
  Value callee = attempt(frame->scope, decorator.range, [&] { return evaluate(decorator[0]); });
  return hasList && !isSpread && (!callee.is<Function>() || isBuiltIn(callee));
}

/// Notes a decorator of a jit function, with the values that its arguments have now.
void Evaluator::decorate(Function &function, const ast::Expr &decorator) {
  SmallVector<const ast::Expr *> arguments;
  std::vector<std::pair<const ast::Expr *, Value>> options;
  if (decorator.kind == ExprKind::Call)
    for (const ast::Expr *argument : decorator.operands.drop_front()) {
      bool isPlain = argument->kind != ExprKind::Keyword && argument->kind != ExprKind::Starred;
      const ast::Expr *value = isPlain ? argument : &(*argument)[0];
      bool isSpread = argument->kind == ExprKind::Keyword && argument->text.empty() &&
                      value->kind == ExprKind::Name && !isPrelude(value->range.file);
      Value named = isSpread ? findName(value->text).value_or(Value()) : Value();
      if (Values dicts; named.is<Error>() && copyDicts(named, dicts)) {
        Error error = *named.as<Error>();
        error.aliases = std::make_shared<Values>(std::move(dicts));
        options.emplace_back(value, Value::of(std::move(error)));
      } else {
        arguments.push_back(value);
      }
    }
  std::shared_ptr<Scope> scope = evaluateNow(arguments);
  if (!options.empty()) {
    scope = std::make_shared<Scope>(Scope{.parent = frame->scope, .evaluated = scope->evaluated});
    llvm::append_range(scope->evaluated, options);
  }
  function.decorators.insert(function.decorators.begin(), {&decorator, scope});
  capturedScopes.push_back(frame->scope);
}

namespace {
/// Tells whether a wrapper named like Triton's decorators hands the arguments that decide results
/// straight to a tuner, and does nothing else with them.
class Forwarding {
public:
  static bool holds(const Function &wrapper, const ast::Expr &call) {
    ArrayRef<ast::Parameter> parameters = wrapper.parameters;
    if (parameters.empty() || isPrelude(wrapper.range.file))
      return false;
    Forwarding check;
    check.names = {parameters[0].name, "configs", "values", "prune_configs_by"};
    for (auto [index, parameter] : llvm::enumerate(parameters)) {
      bool isGiven = index + 1 < call.operands.size() && call[index + 1].kind != ExprKind::Keyword;
      if (parameter.kind == ParameterKind::VarArgs || parameter.kind == ParameterKind::VarKeywords)
        check.names.push_back(parameter.name);
      else if (isGiven && (index == 2) != (parameter.name == "prune_configs_by"))
        return false;
      else if (parameter.defaultValue && parameter.defaultValue->kind != ExprKind::None &&
               parameter.name == "prune_configs_by")
        return false;
    }
    return check.allows(wrapper.expression) && check.allows(wrapper.body) && check.reachesTuner;
  }

private:
  bool allows(ast::Block block) {
    return llvm::all_of(block, [&](const ast::Stmt *stmt) {
      return llvm::all_of(stmt->operands, [&](auto *each) { return allows(each); }) &&
             llvm::all_of(getBlocks(*stmt), [&](ast::Block nested) { return allows(nested); });
    });
  }

  bool allows(const ast::Expr *expr, bool isArgument = false) {
    if (!expr)
      return true;
    bool isWatched = llvm::is_contained(names, expr->text);
    if (expr->kind == ExprKind::Name) {
      reachesTuner |= isWatched;
      return isArgument || !isWatched;
    }
    if (expr->text == "early_config_prune" ||
        (expr->kind == ExprKind::Keyword && isWatched &&
         ((*expr)[0].kind != ExprKind::Name || !llvm::is_contained(names, (*expr)[0].text))))
      return false;
    if (expr->kind != ExprKind::Keyword && expr->kind != ExprKind::Starred)
      isArgument =
          expr->kind == ExprKind::Call && (getFinalName(*expr).contains_insensitive("tune") ||
                                           getFinalName(*expr).equals_insensitive("heuristics"));
    return llvm::all_of(expr->operands, [&](auto *each) { return allows(each, isArgument); });
  }

  SmallVector<StringRef> names;
  bool reachesTuner = false;
};
} // namespace

/// Makes the arguments of a wrapper unknown, and the call itself, unless they pass for Triton's.
static void doubtWrapper(Evaluator &evaluator, const Function::Decorator &decorator,
                         const Value &outcome) {
  const ast::Expr &call = *decorator.expr;
  if (call.kind != ExprKind::Call || call.operands.size() == 1)
    return;
  Value callee =
      evaluator.attempt(decorator.scope, call.range, [&] { return evaluator.evaluate(call[0]); });
  if (!callee.is<Function>() || isBuiltIn(callee) ||
      Forwarding::holds(*callee.as<Function>(), call))
    return;
  Error error = makeError(Error::Kind::NeedsHost,
                          fmt::format("`{}` needs host code and may change its arguments, so they "
                                      "cannot be read as those of Triton's decorator",
                                      getFinalName(call)),
                          call.range);
  error.isLocated = true;
  if (auto *cause = outcome.as<Error>())
    error.diagnostic.addNote(cause->diagnostic.range, cause->diagnostic.message);
  decorator.scope->evaluated.emplace_back(&call, Value());
  for (Value &value : llvm::make_second_range(decorator.scope->evaluated))
    value = Value::of(error);
}

Value Evaluator::decorateKernel(const ast::Stmt &stmt, Function function) {
  // An annotation may give a parameter its type, so it keeps the value that it has now.
  SmallVector<const ast::Expr *> annotations = findActiveAnnotations(*this, *frame->scope, stmt);
  for (const ast::Parameter &parameter : function.parameters)
    if (const ast::Expr *each = parameter.annotation;
        each && !llvm::is_contained(annotations, each) &&
        (isDottedName(*each) ? !each->range.getText().starts_with("tl.")
                             : each->kind == ExprKind::IfElse))
      annotations.push_back(each);
  function.definition = std::make_shared<Scope>(
      Scope{.parent = frame->scope, .evaluated = function.definition->evaluated});
  llvm::append_range(function.definition->evaluated, evaluateNow(annotations)->evaluated);
  function.kind = Function::Kind::Jit;
  Value result = Value::of(std::move(function));
  for (const ast::Expr *decorator : llvm::reverse(stmt.decorators)) {
    StringRef name = getFinalName(*decorator);
    result.as<Function>()->isStatic |= name == "staticmethod";
    decorate(*result.as<Function>(), *decorator);
    if (isPrelude(stmt.range.file) || isJitDecorator(*decorator))
      continue;
    if (isReadFromSource(*decorator)) {
      addLayer(*result.as<Function>());
      continue;
    }
    // The program's own decorators may register the function or replace it. Those that wrap it for
    // the host are passed over.
    Value outcome = attempt(result.as<Function>()->decorators[0].scope, decorator->range,
                            [&] { return callWith(evaluate(*decorator), result); });
    if (auto *error = outcome.as<Error>(); error && !isNamedLikeTritons(*decorator))
      effects.assumeRun(*decorator, frame->scope, *error);
    if (!outcome.is<Function>() || outcome.as<Function>()->kind != Function::Kind::Jit) {
      if (isNamedLikeTritons(*decorator))
        doubtWrapper(*this, result.as<Function>()->decorators[0], outcome);
      if (name != "staticmethod")
        addLayer(*result.as<Function>());
      continue;
    }
    result.as<Function>()->decorators[0].returnsKernel = true;
    // What it has handed to Triton's decorators counts, not what it was given.
    if (outcome.as<Function>()->decorators.size() > result.as<Function>()->decorators.size())
      for (const Value &layer : listLayers(outcome))
        if (auto *each = layer.as<Function>())
          std::erase_if(each->decorators, [&](auto &noted) { return noted.expr == decorator; });
    result = outcome;
  }
  return result;
}

Value Evaluator::applyDecorators(const ast::Stmt &stmt, const Value &defined) {
  Values decorators;
  for (const ast::Expr *decorator : stmt.decorators)
    decorators.push_back(evaluate(*decorator));
  Value result = defined;
  for (size_t i = decorators.size(); i-- > 0;) {
    frame->position = stmt.decorators[i]->range;
    result = callWith(decorators[i], result);
  }
  return result;
}

Value Evaluator::defineFunction(const ast::Stmt &stmt) {
  bool isJit = llvm::any_of(stmt.decorators, [&](auto *each) { return isJitDecorator(*each); });
  SmallVector<const ast::Expr *> annotations;
  if (!isJit)
    annotations = findActiveAnnotations(*this, *frame->scope, stmt);
  // The decorators are evaluated first, which shows only if something else is evaluated too.
  bool isOrdered = !annotations.empty() || llvm::any_of(stmt.parameters, [](const auto &each) {
    return each.defaultValue && (each.defaultValue->height > 1 || isDottedName(*each.defaultValue));
  });
  std::shared_ptr<Scope> decorators =
      evaluateNow(isOrdered && !isJit ? stmt.decorators : ast::Exprs());
  Function function = makeFunction(stmt.name, stmt.range, stmt.parameters);
  function.body = stmt.body;
  function.isAsync = stmt.isAsync;
  evaluateNow(annotations);
  Value defined =
      isJit ? decorateKernel(stmt, std::move(function)) : Value::of(std::move(function));
  Namespace *space = frame->scope->space;
  if (space)
    space->definitions[&stmt] = defined;
  if (isJit)
    return defined;
  try {
    llvm::SaveAndRestore scope(frame->scope, decorators);
    Value result = applyDecorators(stmt, defined);
    if (auto *made = result.as<Function>(); space && made && made->body.data() == stmt.body.data())
      space->definitions[&stmt] = result;
    return result;
  } catch (Error &error) {
    error.rivals = std::make_shared<Values>(Values{defined});
    throw;
  }
}

} // namespace tritonc::frontend

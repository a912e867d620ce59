// Defining and calling functions and classes.

#include "Builtins/Builtin.h"
#include "LaunchValue.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using ast::Operator;
using ExprKind = ast::Expr::Kind;
using ParameterKind = ast::Parameter::Kind;

/// The member of an enumeration that a call of the class goes to. No source can spell it.
static constexpr StringRef enumConversion = "<conversion>";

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
        // Functions that extend Triton pass its internal state around.
        if (llvm::is_contained({"_semantic", "_builder", "_generator"}, argument.keyword))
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
  for (auto [parameter, slot] : llvm::zip(parameters, matched))
    if (!slot && !parameter.defaultValue)
      fail("`{}` needs an argument for `{}`", callee, parameter.name);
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
    } else if (auto *dict = value.as<Dict>()) {
      for (const auto &[key, item] : dict->getItems())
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
      (expr[0].kind == ExprKind::Call || isJitDecorator(expr[0]))) {
    Value target = evaluate(expr[1]);
    if (!target.is<Function>())
      return target;
    Function decorated = *target.as<Function>();
    decorate(decorated, expr[0]);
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
  if (auto *function = callee.as<Function>())
    return callFunction(*function, std::move(arguments));
  if (auto *builtin = callee.as<Builtin>())
    return callBuiltin(*builtin, std::move(arguments));
  if (callee.is<Class>())
    return construct(callee, std::move(arguments));
  if (callee.is<Record>())
    return call(getAttribute(callee, "__call__"), std::move(arguments));
  fail("{} cannot be called", describe(callee));
}

Value Evaluator::callFunction(const Function &function, Arguments arguments) {
  bool isOwn = isPrelude(function.range.file);
  if (frame->callDepth > maxCallDepth + (isOwn ? maxCallDepth : 0))
    throwError(Error::Kind::Fatal,
               fmt::format("`{}` is called past the limit of 128 nested calls", function.name));
  auto matched = matchArguments(function.name, function.parameters, std::move(arguments));

  Frame callee(*this, function.definition, function.range);
  callee.caller = callee.previous;
  callee.callDepth = callee.caller->callDepth + 1;
  callee.isInKernel = callee.caller->isInKernel;
  callee.functionName = function.name;
  try {
    auto locals = std::make_shared<Scope>(Scope{.parent = function.closure});
    for (auto [parameter, slot] : llvm::zip(function.parameters, matched))
      locals->variables[parameter.name] = slot ? slot->value : evaluate(*parameter.defaultValue);
    // Triton hands this to the functions that extend it.
    if (auto *entry = locals->variables.find("_semantic"); entry != locals->variables.end())
      entry->second = *getLibraryModule("_semantic").find("semantic");
    callee.scope = std::move(locals);
    callee.isJit = function.kind == Function::Kind::Jit;
    if (function.expression)
      return evaluate(*function.expression);
    executeBlock(function.body, /*endsFunction=*/true);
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
    bound.push_back(slot ? std::move(*slot) : Argument{evaluate(*parameter.defaultValue)});
  }
  Call invocation(*this, builtin, parameters, std::move(bound));
  return builtin.run(invocation);
}

Value Evaluator::construct(const Value &type, Arguments arguments) {
  if (std::optional<Value> convert = findMember(type, enumConversion, {}))
    return call(*convert, std::move(arguments));
  const Class &definition = *type.as<Class>();
  Value object = Value::of(Record{type});
  Record &record = *object.as<Record>();
  if (std::optional<Value> initializer = findMember(type, "__init__", object)) {
    call(unwrap(*initializer), std::move(arguments));
    record.isComplete = true;
    return object;
  }

  static const ast::Expr hasDefault;
  SmallVector<ast::Parameter> parameters;
  for (const Class::Field &field : definition.fields)
    parameters.push_back(
        {.name = field.name, .range = {}, .defaultValue = field.owner ? &hasDefault : nullptr});
  auto matched = matchArguments(definition.name, parameters, std::move(arguments));
  for (auto [field, slot] : llvm::zip(definition.fields, matched))
    record.fields.emplace_back(
        field.name, slot ? slot->value : unwrap(field.owner->find(field.name).value_or(Value())));
  record.isComplete = true;
  return definition.isNamedTuple ? Value::of(Sequence{.items = getParts(object), .type = type})
                                 : object;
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

Function Evaluator::makeFunction(StringRef name, SourceRange range,
                                 ArrayRef<ast::Parameter> parameters) {
  Function function{.name = name, .range = range, .parameters = parameters};
  function.closure = function.definition = frame->scope;
  capturedScopes.push_back(frame->scope);
  // The body sees a module's names as they end up, and does not see those of a class.
  if (Namespace *space = frame->scope->space; space && frame->scope->variables.empty()) {
    bool isMethod = space->getSource().kind == Namespace::Kind::Class;
    function.closure = isMethod ? space->getSource().outer : space->getScope();
  }
  return function;
}

void Evaluator::decorate(Function &function, const ast::Expr &decorator) {
  StringRef name = getFinalName(decorator);
  if (isJitDecorator(decorator))
    function.kind = Function::Kind::Jit;
  else if (name == "classmethod")
    function.kind = Function::Kind::ClassMethod;
  else if (name == "property" || name == "cached_property")
    function.kind = Function::Kind::Property;
  function.isStatic |= name == "staticmethod";
  function.decorators.insert(function.decorators.begin(), {&decorator, frame->scope});
  capturedScopes.push_back(frame->scope);
}

Value Evaluator::defineFunction(const ast::Stmt &stmt) {
  Function function = makeFunction(stmt.name, stmt.range, stmt.parameters);
  function.body = stmt.body;
  for (const ast::Expr *decorator : llvm::reverse(stmt.decorators))
    decorate(function, *decorator);
  return Value::of(std::move(function));
}

static void addFields(Class &definition, ast::Block body) {
  for (const ast::Stmt *member : body) {
    if (member->kind != ast::Stmt::Kind::AnnAssign || (*member)[0].kind != ExprKind::Name)
      continue;
    Class::Field field{(*member)[0].text.str(), member->operands[2] ? definition.members : nullptr};
    auto inherited =
        llvm::find_if(definition.fields, [&](auto &f) { return f.name == field.name; });
    if (inherited == definition.fields.end())
      definition.fields.push_back(field);
    else
      *inherited = field;
  }
}

static Value getNextNumber(const Value &highest, bool isFlag) {
  auto *number = highest.as<Integer>();
  if (!number)
    return highest.isNone() ? makeInteger(1) : highest;
  if (isFlag)
    return foldBinary(Operator::Shl, makeInteger(1), makeInteger(number->getActiveBits()));
  return foldBinary(Operator::Add, highest, makeInteger(1));
}

/// A member of an enumeration is just its value, so only those set to `auto()` need work.
static void numberMembers(Namespace &members, StringRef base) {
  // None at first, and an Error once a member is unknown.
  Value highest;
  for (const ast::Stmt *stmt : members.getSource().body) {
    if (stmt->kind != ast::Stmt::Kind::Assign || (*stmt)[0].kind != ExprKind::Name)
      continue;
    StringRef name = (*stmt)[0].text;
    if (getFinalName(*stmt->operands.back()) == "auto")
      members.define(name, base == "StrEnum" ? makeString(name.lower())
                                             : getNextNumber(highest, base.ends_with("Flag")));
    Value value = members.find(name).value_or(Value());
    if (value.is<Error>() || (value.is<Integer>() && highest.isNone()) ||
        (value.is<Integer>() && highest.is<Integer>() &&
         foldComparison(Operator::Gt, value, highest)))
      highest = value;
  }
}

Value Evaluator::defineClass(const ast::Stmt &stmt) {
  Namespace::Source source{.kind = Namespace::Kind::Class,
                           .name = stmt.name.str(),
                           .body = stmt.body,
                           .outer = makeFunction({}, {}, {}).closure};
  // The prelude writes a small module as a class.
  if (isPrelude(stmt.range.file) && !stmt.decorators.empty()) {
    bool isPartial = getFinalName(*stmt.decorators[0]) == "partial_module";
    source.kind = isPartial ? Namespace::Kind::PartialModule : Namespace::Kind::Module;
    if (StringRef outer = frame->scope->space->getName(); !outer.starts_with("_"))
      source.name = (outer + "." + stmt.name).str();
    return Value::of(&createNamespace(std::move(source)));
  }

  Class definition{stmt.name.str(), &createNamespace(std::move(source))};
  for (const ast::Expr *operand : stmt.operands) {
    definition.isNamedTuple |= getFinalName(*operand) == "NamedTuple";
    static constexpr StringRef enums[] = {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"};
    if (llvm::is_contained(enums, getFinalName(*operand))) {
      numberMembers(*definition.members, getFinalName(*operand));
      definition.members->define(enumConversion, *getLibraryModule("_tl").find("constexpr"));
      continue;
    }
    Value base = attempt(frame->scope, operand->range, [&] { return evaluate(*operand); });
    definition.hasHostBase |= base.is<Error>();
    if (auto *inherited = base.as<Class>()) {
      definition.hasHostBase |= inherited->hasHostBase;
      definition.bases.push_back(base);
      definition.isNamedTuple |= inherited->isNamedTuple;
      llvm::append_range(definition.fields, inherited->fields);
      spendOperations(definition.fields.size());
    }
  }
  addFields(definition, stmt.body);
  return Value::of(std::move(definition));
}

} // namespace tritonc::frontend

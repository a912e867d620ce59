// The walk over expressions. Operators.cpp applies an operator once its operands are known.

#include "Evaluator.h"
#include "Inspect/ValueLog.h"

namespace tritonc::frontend {

using ast::Operator;
using Kind = ast::Expr::Kind;

void checkAllowedInKernel(const ast::Expr &expr) {
  auto reject = [&](StringRef what) {
    failAt(expr.range, "{} is valid Python, but a kernel cannot use it", what);
  };
  switch (expr.kind) {
  case Kind::Lambda:
    return reject("`lambda`");
  case Kind::Dict:
  case Kind::DictComp:
    return reject("a dict");
  case Kind::Await:
    return reject("`await`");
  case Kind::Yield:
    return reject("`yield`");
  case Kind::Imaginary:
    return reject("a complex number");
  case Kind::Bytes:
    return reject("a bytes literal");
  default:
    return;
  }
}

static Value parseInteger(StringRef text) {
  unsigned radix = 10;
  for (auto [prefix, base] : {std::pair("0x", 16), {"0o", 8}, {"0b", 2}})
    if (radix == 10 && text.consume_front_insensitive(prefix))
      radix = base;
  // One digit more than this is past the limit in any radix, and the rest would take long to read.
  llvm::APInt value(1, 0);
  text = text.ltrim('0').take_front(maxIntegerBits + 2);
  if (!text.empty() && text.getAsInteger(radix, value))
    fail("this is not an integer");
  return makeInteger(value.zext(value.getBitWidth() + 1));
}

Value Evaluator::evaluate(const ast::Expr &expr) {
  DepthGuard guard(*this);
  frame->position = expr.range;
  spendItems(1);
  if (frame->isJit)
    checkAllowedInKernel(expr);
  for (const auto &[earlier, value] : frame->scope->evaluated)
    if (earlier == &expr)
      return unwrap(value);
  switch (expr.kind) {
  case Kind::Name:
    return logValue(expr, evaluateName(expr));
  case Kind::None:
    return {};
  case Kind::True:
  case Kind::False:
    return makeBool(expr.kind == Kind::True);
  case Kind::Ellipsis:
    return makeString("...");
  case Kind::Int:
    return parseInteger(expr.text);
  case Kind::Float:
    return makeFloat(std::strtod(expr.text.str().c_str(), nullptr));
  case Kind::String:
    return makeString(expr.text.str());
  case Kind::FString:
  case Kind::Formatted:
    return evaluateFormatted(expr);
  case Kind::Tuple:
  case Kind::List:
  case Kind::Set:
    return evaluateSequence(expr);
  case Kind::Dict:
    return evaluateDict(expr);
  case Kind::ListComp:
  case Kind::SetComp:
  case Kind::DictComp:
  case Kind::Generator:
    return evaluateComprehension(expr);
  case Kind::Unary:
  case Kind::Binary:
  case Kind::Attribute:
  case Kind::Subscript:
  case Kind::Slice:
  case Kind::Named:
    return logValue(expr, evaluateOperation(expr));
  case Kind::Boolean:
    return evaluateBoolean(expr);
  case Kind::Compare:
    return logValue(expr, evaluateComparison(expr));
  case Kind::IfElse:
    return evaluateIfElse(expr);
  case Kind::Call:
    return logValue(expr, unwrap(evaluateCall(expr)));
  case Kind::Lambda: {
    Function lambda = makeFunction("lambda", expr.range, expr.parameters);
    lambda.expression = &expr[0];
    return Value::of(std::move(lambda));
  }
  default:
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  }
}

bool Evaluator::isSeenWrapped(const Value &value) const {
  return value.getWrapped() && !frame->isInKernel && isPlainPython();
}

Value Evaluator::keepWrapped(const Value &result, ArrayRef<Value> operands) const {
  bool isWrapped = llvm::any_of(operands, [&](const Value &each) { return isSeenWrapped(each); });
  return isWrapped ? makeConstexpr(result) : result;
}

/// The expressions that first evaluate all of their operands.
Value Evaluator::evaluateOperation(const ast::Expr &expr) {
  SmallVector<Value, 3> operands;
  for (const ast::Expr *operand : expr.operands)
    operands.push_back(operand ? evaluate(*operand) : Value());
  frame->position = expr.range;
  spendOperations(1);
  switch (expr.kind) {
  case Kind::Unary:
    return expr.op == Operator::Not ? applyUnary(expr.op, operands[0])
                                    : keepWrapped(applyUnary(expr.op, operands[0]), operands);
  case Kind::Binary:
    return keepWrapped(applyBinary(expr.op, operands[0], operands[1]), operands);
  case Kind::Attribute:
    return getAttribute(operands[0], expr.text);
  case Kind::Subscript:
    return unwrap(applySubscript(operands[0], operands[1]));
  case Kind::Slice:
    return Value::of(Slice{operands[0], operands[1], operands[2]});
  default:
    if (!frame->isJit) {
      // `:=` binds outside the comprehension that it is in.
      Scope *scope = frame->scope.get();
      while (scope->isNested && !frame->isInKernel)
        scope = scope->parent.get();
      bindVariable(*scope, expr.text, operands[0]);
      return operands[0];
    }
    setVariable(expr.text, operands[0], /*keepsConstants=*/false);
    return *frame->scope->findLocal(expr.text);
  }
}

std::optional<Value> Evaluator::findName(StringRef name) {
  bool isGlobal = false;
  std::optional<Value> wildcard;
  for (const Scope *scope = frame->scope.get(); scope; scope = scope->parent.get()) {
    isGlobal |= llvm::is_contained(scope->globals, name);
    if (const auto *entry = scope->variables.find(name);
        entry != scope->variables.end() && !isGlobal)
      return entry->second;
    if (!scope->space || (isGlobal && scope->parent))
      continue;
    if (std::optional<Value> value = scope->space->find(name))
      return value;
    if (!scope->parent)
      wildcard = scope->space->getWildcard();
  }
  if (!isPrelude(frame->position.file))
    if (std::optional<Value> value = findDefine(name))
      return value;
  Namespace &builtins = getLibraryModule("builtins");
  if (name == "tl" || name == "triton")
    return builtins.find(("_" + name).str());
  std::optional<Value> value =
      name.starts_with("_") && !name.starts_with("__") ? std::nullopt : builtins.find(name);
  return value ? value : wildcard;
}

void Evaluator::failUndefined(StringRef name, std::vector<StringRef> names) {
  for (const Scope *scope = frame->scope.get(); scope; scope = scope->parent.get()) {
    llvm::append_range(names, llvm::make_first_range(scope->variables));
    if (scope->space)
      llvm::append_range(names, scope->space->getNames());
  }
  llvm::append_range(names, getLibraryModule("builtins").getNames());
  std::string advice = didYouMean(name, names);
  if (getLibraryModule("_language").find(name))
    advice = fmt::format("; did you mean `tl.{}`?", name);
  raise("NameError", fmt::format("`{}` is not defined{}", name, advice));
}

Value Evaluator::unwrap(const Value &value, StringRef global) {
  auto *cause = value.as<Error>();
  if (!cause)
    return value.getWrapped() && frame->isInKernel ? *value.getWrapped() : value;
  // Where the host picks between a helper and None, a kernel that runs has got the helper.
  if (frame->isJit && cause->rivals && cause->rivals->size() == 1)
    if (auto *helper = cause->rivals->front().as<Function>();
        helper && helper->kind == Function::Kind::Jit)
      return cause->rivals->front();
  if (global.empty() || isPrelude(frame->position.file))
    rejectUnknown(value);
  // An import or a computation that went wrong keeps its own message.
  if (cause->kind != Error::Kind::NeedsHost || cause->isOfImport) {
    Error error{cause->kind, cause->diagnostic, /*exceptionName=*/{}, cause->isLocated};
    error.rivals = cause->rivals;
    if (frame->isJit)
      error.diagnostic.addNote(
          frame->position,
          fmt::format("`{0}` is needed here; `-D {0}=VALUE` would give it a value", global));
    throw error;
  }
  Error error = makeError(Error::Kind::NeedsHost,
                          fmt::format("`{0}` cannot be evaluated at compile time; give its value "
                                      "with `-D {0}=VALUE`",
                                      global));
  error.rivals = cause->rivals;
  constexpr size_t maxCauses = 4;
  ArrayRef<Diagnostic::Note> causes = cause->diagnostic.notes;
  error.diagnostic.addNote(cause->diagnostic.range, cause->diagnostic.message);
  llvm::append_range(error.diagnostic.notes, causes.take_back(maxCauses));
  throw error;
}

Value Evaluator::evaluateName(const ast::Expr &expr) {
  if (const Value *local = frame->scope->findLocal(expr.text)) {
    if (auto *error = local->as<Error>(); error && error->exceptionName == "UnboundLocalError")
      throw Error(*error);
    return unwrap(*local);
  }
  std::optional<Value> value = findName(expr.text);
  if (!value)
    failUndefined(expr.text);
  return unwrap(*value, expr.text);
}

static Value makeSequence(Kind kind, Values items, bool isJit) {
  if (kind == Kind::Set || kind == Kind::SetComp)
    return makeSet(items);
  // A kernel's lists cannot change, as its variables may depend on run-time branches.
  return kind == Kind::Tuple || isJit ? makeTuple(std::move(items)) : makeList(std::move(items));
}

Value Evaluator::evaluateSequence(const ast::Expr &expr) {
  Values items;
  for (const ast::Expr *operand : expr.operands) {
    if (operand->kind != Kind::Starred) {
      items.push_back(evaluate(*operand));
      continue;
    }
    Value spread = evaluate((*operand)[0]);
    llvm::append_range(items, expr.kind == Kind::Set ? iterateInAnyOrder(spread) : iterate(spread));
  }
  return makeSequence(expr.kind, std::move(items), frame->isJit);
}

Value Evaluator::evaluateDict(const ast::Expr &expr) {
  Value result = Value::of(Dict());
  for (size_t i = 0; i < expr.operands.size(); i += 2) {
    if (!expr.operands[i]) {
      Value spread = evaluate(expr[i + 1]);
      if (spread.is<Record>())
        spread = callWith(*getLibraryModule("_python").find("dict"), spread);
      result = applyBinary(Operator::BitOr, result, spread);
      continue;
    }
    Value key = evaluate(expr[i]);
    result.as<Dict>()->set(key, evaluate(expr[i + 1]));
  }
  return result;
}

Value Evaluator::evaluateComprehension(const ast::Expr &expr) {
  Value generator = makeGenerator(expr);
  if (expr.kind == Kind::Generator && !frame->isJit)
    return generator;
  if (expr.kind == Kind::DictComp)
    requireOrder(generator);
  Values items = iterateInAnyOrder(generator);
  if (expr.kind != Kind::DictComp) {
    Value result = makeSequence(expr.kind, std::move(items), frame->isJit);
    result.as<Sequence>()->isUnordered = expr.kind != Kind::SetComp && isUnordered(generator);
    return result;
  }
  Dict dict;
  for (const Value &pair : items)
    dict.set(pair.as<Sequence>()->items[0], pair.as<Sequence>()->items[1]);
  return Value::of(std::move(dict));
}

std::string Evaluator::getText(const Value &value, bool isRepr) {
  bool isOwn = value.is<Record>() && !isBuiltIn(value.as<Record>()->type);
  if (!frame->isInKernel || value.getMember() || (isOwn && !isCalledByKernel()))
    return toExactText(value, isRepr);
  return isRepr ? toRepr(value) : toString(value);
}

std::string Evaluator::format(const Value &value, StringRef specification) {
  if (std::optional<Value> text = callSpecial(value, "__format__", makeString(specification.str())))
    return toString(*text);
  if (specification.empty() || !isNumber(value))
    return formatValue(makeString(getText(value, /*isRepr=*/false)), specification);
  return formatValue(value, specification);
}

Value Evaluator::evaluateFormatted(const ast::Expr &expr) {
  if (expr.kind == Kind::FString) {
    std::string text;
    for (const ast::Expr *piece : expr.operands)
      text += *evaluate(*piece).as<std::string>();
    return makeString(std::move(text));
  }
  Value value = evaluate(expr[0]);
  if (!expr.text.empty())
    value = makeString(getText(value, expr.text != "s"));
  return makeString(format(value, expr.operands[1] ? toString(evaluate(expr[1])) : ""));
}

Value Evaluator::combineConditions(Operator op, const Value &left, const Value &right) {
  auto toBool = [&](const Value &value) {
    return makeTensor(getBuilder().cast(*value.as<Tensor>(), DType::Int1));
  };
  Value first = toBool(left);
  return applyBinary(op == Operator::And ? Operator::BitAnd : Operator::BitOr, first,
                     toBool(right));
}

/// Only a compile-time operand cuts the evaluation short.
Value Evaluator::evaluateBoolean(const ast::Expr &expr) {
  Value last;
  std::optional<Value> runtime;
  for (const ast::Expr *operand : expr.operands) {
    last = evaluate(*operand);
    frame->position = expr.range;
    if (last.is<Tensor>())
      runtime = runtime ? combineConditions(expr.op, *runtime, last) : last;
    else if ((!runtime && operand == expr.operands.back()) ||
             isTrue(last) == (expr.op == Operator::Or))
      return last;
  }
  return runtime.value_or(last);
}

Value Evaluator::evaluateCondition(const ast::Expr &expr) {
  if (expr.kind != Kind::Boolean || !isImporting() || probing)
    return evaluate(expr);
  // `device_query() and False` is false either way.
  std::optional<Error> unknown;
  bool decisive = expr.op == Operator::Or;
  bool isDecided = false;
  for (const ast::Expr *operand : expr.operands) {
    try {
      isDecided = isTrue(evaluateCondition(*operand)) == decisive;
    } catch (Error &error) {
      if (error.kind != Error::Kind::NeedsHost)
        throw;
      locate(error);
      unknown = unknown.value_or(error);
      effects.assumeRun(expr, frame->scope, *unknown);
    }
    if (isDecided)
      break;
  }
  if (unknown && !isDecided)
    throw *unknown;
  if (unknown)
    effects.assumeRun(expr, frame->scope, *unknown);
  return makeBool(isDecided == decisive);
}

Value Evaluator::evaluateComparison(const ast::Expr &expr) {
  Value left = evaluate(expr[0]);
  Value last;
  std::optional<Value> runtime;
  for (auto [op, operand] : llvm::zip(expr.comparisons, expr.operands.drop_front())) {
    Value right = evaluate(*operand);
    frame->position = expr.range;
    last = applyComparison(op, left, right);
    if (op <= Operator::Ge)
      last = keepWrapped(last, {left, right});
    if (last.is<Tensor>())
      runtime = runtime ? combineConditions(Operator::And, *runtime, last) : last;
    else if ((!runtime && operand == expr.operands.back()) || !isTrue(last))
      return last;
    left = right;
  }
  return runtime.value_or(last);
}

Value Evaluator::evaluateIfElse(const ast::Expr &expr) {
  Value condition;
  try {
    condition = evaluateCondition(expr[0]);
  } catch (Error &error) {
    // As in `tl.constexpr(1) if HAS_TRITON else 1`, the host's answer may not matter.
    locate(error);
    if (error.kind != Error::Kind::NeedsHost || !isImporting() || probing)
      throw;
    effects.assumePicked(expr, frame->scope, error);
    Value first = attempt(frame->scope, expr.range, [&] { return evaluate(expr[1]); });
    Value second = attempt(frame->scope, expr.range, [&] { return evaluate(expr[2]); });
    if (first.is<Error>() || !areInterchangeable(first, second))
      throw;
    effects.assumePicked(expr, frame->scope, error);
    return first;
  }
  if (!condition.is<Tensor>())
    return evaluate(isTrue(condition) ? expr[1] : expr[2]);
  // The name of the variable appears in the message if the two values do not match.
  StringRef variable = expr.range.getText();
  auto choose = [&](const ast::Expr &value) {
    setVariable(variable, evaluate(value));
    return Flow::Next;
  };
  frame->position = expr[0].range;
  Tensor truth = toCondition(condition);
  frame->position = expr.range;
  emitBranch(truth, [&] { return choose(expr[1]); }, [&] { return choose(expr[2]); });
  Value result = *frame->scope->findLocal(variable);
  frame->scope->variables.erase(variable);
  return unwrap(result);
}

} // namespace tritonc::frontend

#include "Evaluator.h"
#include "LaunchValue.h"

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
  switch (expr.kind) {
  case Kind::Name:
    return evaluateName(expr);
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
    return evaluateOperation(expr);
  case Kind::Boolean:
    return evaluateBoolean(expr);
  case Kind::Compare:
    return evaluateComparison(expr);
  case Kind::IfElse:
    return evaluateIfElse(expr);
  case Kind::Call:
    return evaluateCall(expr);
  case Kind::Lambda: {
    Function lambda = makeFunction("lambda", expr.range, expr.parameters);
    lambda.expression = &expr[0];
    return Value::of(std::move(lambda));
  }
  default:
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  }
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
    return applyUnary(expr.op, operands[0]);
  case Kind::Binary:
    return applyBinary(expr.op, operands[0], operands[1]);
  case Kind::Attribute:
    return getAttribute(operands[0], expr.text);
  case Kind::Subscript:
    return applySubscript(operands[0], operands[1]);
  case Kind::Slice:
    return Value::of(Slice{operands[0], operands[1], operands[2]});
  default:
    setVariable(expr.text, operands[0], /*keepsConstants=*/false);
    return *frame->scope->findLocal(expr.text);
  }
}

std::optional<Value> Evaluator::findName(StringRef name) {
  for (const Scope *scope = frame->scope.get(); scope; scope = scope->parent.get()) {
    if (const auto *entry = scope->variables.find(name); entry != scope->variables.end())
      return entry->second;
    if (scope->space)
      if (std::optional<Value> value = scope->space->find(name, scope->before))
        return value;
  }
  if (!isPrelude(frame->position.file))
    if (std::optional<Value> value = findDefine(name))
      return value;
  Namespace &builtins = getLibraryModule("builtins");
  if (name == "tl" || name == "triton")
    return builtins.find(("_" + name).str());
  return name.starts_with("_") ? std::nullopt : builtins.find(name);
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
  fail("`{}` is not defined{}", name, advice);
}

Value Evaluator::unwrap(const Value &value, StringRef global) {
  auto *cause = value.as<Error>();
  if (!cause)
    return value;
  if (global.empty() || isPrelude(frame->position.file))
    throw *cause;
  // An import or a computation that went wrong keeps its own message.
  if (cause->kind != Error::Kind::NeedsHost || cause->isOfImport) {
    Error error{cause->kind, cause->diagnostic, /*exceptionName=*/{}, cause->isLocated};
    error.rivals = cause->rivals;
    if (frame->isJit)
      error.diagnostic.addNote(frame->position, "`" + global + "` is needed here");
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
  if (const Value *local = frame->scope->findLocal(expr.text))
    return unwrap(*local);
  std::optional<Value> value = findName(expr.text);
  if (!value)
    failUndefined(expr.text);
  return unwrap(*value, expr.text);
}

static Value makeSequence(Kind kind, Values items, bool isJit) {
  if (kind == Kind::Set || kind == Kind::SetComp) {
    Dict unique;
    for (const Value &item : items)
      unique.set(item, {});
    return Value::of(Sequence{Sequence::Kind::Set, iterate(Value::of(std::move(unique)))});
  }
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
    llvm::append_range(items, iterate(evaluate((*operand)[0])));
  }
  return makeSequence(expr.kind, std::move(items), frame->isJit);
}

Value Evaluator::evaluateDict(const ast::Expr &expr) {
  Value result = Value::of(Dict());
  for (size_t i = 0; i < expr.operands.size(); i += 2) {
    if (!expr.operands[i]) {
      result = applyBinary(Operator::BitOr, result, evaluate(expr[i + 1]));
      continue;
    }
    Value key = evaluate(expr[i]);
    result.as<Dict>()->set(key, evaluate(expr[i + 1]));
  }
  return result;
}

void Evaluator::runClauses(ast::Exprs clauses, llvm::function_ref<void()> body) {
  if (clauses.empty())
    return body();
  DepthGuard guard(*this);
  const ast::Expr &clause = *clauses.front();
  Values items = iterate(evaluate(clause[1]));
  spendOperations(items.size());
  for (const Value &item : items) {
    assign(clause[0], item, /*keepsConstants=*/true);
    auto holds = [&](const ast::Expr *condition) { return isTrue(evaluate(*condition)); };
    if (llvm::all_of(clause.operands.drop_front(2), holds))
      runClauses(clauses.drop_front(), body);
  }
}

Value Evaluator::evaluateComprehension(const ast::Expr &expr) {
  NestedScope scope(*this);
  Values items;
  runClauses(expr.operands.drop_front(), [&] { items.push_back(evaluate(expr[0])); });
  if (expr.kind != Kind::DictComp)
    return makeSequence(expr.kind, std::move(items), frame->isJit);
  Dict dict;
  for (const Value &pair : items)
    dict.set(pair.as<Sequence>()->items[0], pair.as<Sequence>()->items[1]);
  return Value::of(std::move(dict));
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
    value = makeString(expr.text == "s" ? toString(value) : toRepr(value));
  return makeString(formatValue(value, expr.operands[1] ? toString(evaluate(expr[1])) : ""));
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
  std::optional<Error> unknown;
  for (const ast::Expr *operand : expr.operands) {
    try {
      last = evaluate(*operand);
    } catch (Error &error) {
      // `device_query() and False` is false either way.
      if (error.kind != Error::Kind::NeedsHost || frame->isInKernel)
        throw;
      locate(error);
      unknown = unknown.value_or(error);
      continue;
    }
    frame->position = expr.range;
    if (last.is<Tensor>())
      runtime = runtime ? combineConditions(expr.op, *runtime, last) : last;
    else if (isTrue(last) == (expr.op == Operator::Or) && (!unknown || last.is<bool>()))
      return last;
  }
  if (unknown)
    throw *unknown;
  return runtime.value_or(last);
}

Value Evaluator::evaluateComparison(const ast::Expr &expr) {
  Value left = evaluate(expr[0]);
  Value last;
  std::optional<Value> runtime;
  for (auto [op, operand] : llvm::zip(expr.comparisons, expr.operands.drop_front())) {
    Value right = evaluate(*operand);
    frame->position = expr.range;
    last = applyComparison(op, left, right);
    if (last.is<Tensor>())
      runtime = runtime ? combineConditions(Operator::And, *runtime, last) : last;
    else if (!isTrue(last))
      return last;
    left = right;
  }
  return runtime.value_or(last);
}

Value Evaluator::evaluateIfElse(const ast::Expr &expr) {
  Value condition;
  try {
    condition = evaluate(expr[0]);
  } catch (Error &error) {
    // As in `tl.constexpr(1) if HAS_TRITON else 1`, the host's answer may not matter.
    locate(error);
    if (error.kind != Error::Kind::NeedsHost || frame->isInKernel)
      throw;
    Value first = evaluate(expr[1]);
    if (!areIdentical(first, evaluate(expr[2])))
      throw;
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

std::optional<Value> Evaluator::callOperatorMethod(Operator op, const Value &left,
                                                   const Value &right) {
  static constexpr struct {
    Operator op;
    StringRef method, reflected;
  } methods[] = {{Operator::Add, "__add__", "__radd__"},
                 {Operator::Sub, "__sub__", "__rsub__"},
                 {Operator::Mul, "__mul__", "__rmul__"},
                 {Operator::Div, "__truediv__", "__rtruediv__"},
                 {Operator::FloorDiv, "__floordiv__", "__rfloordiv__"},
                 {Operator::Mod, "__mod__", "__rmod__"},
                 {Operator::Pow, "__pow__", "__rpow__"},
                 {Operator::Shl, "__lshift__", "__rlshift__"},
                 {Operator::Shr, "__rshift__", "__rrshift__"},
                 {Operator::BitAnd, "__and__", "__rand__"},
                 {Operator::BitOr, "__or__", "__ror__"},
                 {Operator::BitXor, "__xor__", "__rxor__"},
                 {Operator::Eq, "__eq__", "__eq__"},
                 {Operator::Ne, "__ne__", "__ne__"},
                 {Operator::Lt, "__lt__", "__gt__"},
                 {Operator::Le, "__le__", "__ge__"},
                 {Operator::Gt, "__gt__", "__lt__"},
                 {Operator::Ge, "__ge__", "__le__"}};
  const auto *entry = llvm::find_if(methods, [&](const auto &each) { return each.op == op; });
  if (entry == std::end(methods))
    return std::nullopt;
  if (left.is<Record>())
    if (std::optional<Value> method = findAttribute(left, entry->method))
      return callWith(unwrap(*method), right);
  if (right.is<Record>())
    if (std::optional<Value> method = findAttribute(right, entry->reflected))
      return callWith(unwrap(*method), left);
  return std::nullopt;
}

Value Evaluator::applyUnary(Operator op, const Value &operand) {
  if (auto *tensor = operand.as<Tensor>())
    return makeTensor(getBuilder().unary(op, *tensor));
  if (operand.is<Record>() && op != Operator::Not) {
    StringRef method = op == Operator::Minus  ? "__neg__"
                       : op == Operator::Plus ? "__pos__"
                                              : "__invert__";
    return call(getAttribute(operand, method), {});
  }
  return foldUnary(op, operand);
}

Value Evaluator::applyBinary(Operator op, const Value &left, const Value &right) {
  if (std::optional<Value> result = callOperatorMethod(op, left, right))
    return *result;
  bool repeatsSequence = op == Operator::Mul && (left.is<Sequence>() || right.is<Sequence>());
  if ((left.is<Tensor>() || right.is<Tensor>()) && !repeatsSequence)
    return makeTensor(getBuilder().binary(op, left, right));
  return foldBinary(op, left, right);
}

Value Evaluator::applyComparison(Operator op, const Value &left, const Value &right) {
  if (std::optional<Value> result = callOperatorMethod(op, left, right))
    return *result;
  if (std::optional<Value> result = compareAtLaunch(op, left, right))
    return *result;
  bool isRuntime = left.is<Tensor>() || right.is<Tensor>();
  bool testsForNone =
      (op == Operator::Eq || op == Operator::Ne) && (left.isNone() || right.isNone());
  if (isRuntime && op <= Operator::Ge && !testsForNone)
    return makeTensor(getBuilder().compare(op, left, right));
  if (left.is<Tensor>() && op >= Operator::In)
    fail("`in` needs a value that is known at compile time, but this is {}", describe(left));
  spendOperations(1);
  return makeBool(foldComparison(op, left, right));
}

/// The shape of `tensor[index]`, which can only add axes.
static Shape getIndexedShape(const Tensor &tensor, const Value &index) {
  Values items = index.is<Sequence>() ? index.as<Sequence>()->items : Values{index};
  ArrayRef<int64_t> rest = tensor.getShape();
  Shape shape;
  for (auto [position, item] : llvm::enumerate(items)) {
    auto *slice = item.as<Slice>();
    size_t kept = 0;
    if (item.isNone()) {
      shape.push_back(1);
    } else if (slice && slice->start.isNone() && slice->stop.isNone() && slice->step.isNone()) {
      // Triton before 3.9 passed over a `:` too many.
      kept = 1;
    } else if (item.is<std::string>() && toString(item) == "...") {
      size_t later = llvm::count_if(llvm::drop_begin(items, position),
                                    [](const Value &other) { return other.is<Slice>(); });
      kept = rest.size() - std::min(later, rest.size());
    } else {
      fail("a tensor can only be indexed with `None` and `:`, but this is {}; to pick elements, "
           "use `tl.where`, `tl.gather` or `tl.split`",
           slice ? "a bounded slice" : describe(item));
    }
    llvm::append_range(shape, rest.take_front(kept));
    rest = rest.drop_front(std::min(kept, rest.size()));
  }
  llvm::append_range(shape, rest);
  return shape;
}

Value Evaluator::applySubscript(const Value &container, const Value &index) {
  if (auto *tensor = container.as<Tensor>())
    return makeTensor(getBuilder().reshape(*tensor, getIndexedShape(*tensor, index)));
  if (container.is<Record>())
    return callWith(getAttribute(container, "__getitem__"), index);
  return foldSubscript(container, index);
}

} // namespace tritonc::frontend

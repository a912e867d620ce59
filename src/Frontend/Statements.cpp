// Statements, as far as they run at compile time. ControlFlow.cpp has the rest.

#include "Evaluator.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;
using Kind = ast::Stmt::Kind;

/// Whether a statement is a `with` that only labels its body, for the profiler or for the warp
/// specialization of Triton 3.2.
static bool isLabel(const ast::Stmt &stmt) {
  return stmt.kind == Kind::With && stmt.operands.size() == 2 && !stmt.operands[1] &&
         llvm::is_contained({"scope", "async_task"}, getFinalName(stmt[0]));
}

void checkAllowedInKernel(const ast::Stmt &stmt) {
  static constexpr std::pair<Kind, StringRef> forbidden[] = {
      {Kind::Break, "`break`"},        {Kind::Continue, "`continue`"},
      {Kind::Global, "`global`"},      {Kind::Nonlocal, "`nonlocal`"},
      {Kind::Import, "`import`"},      {Kind::ImportFrom, "`import`"},
      {Kind::With, "`with`"},          {Kind::Try, "`try`"},
      {Kind::Match, "`match`"},        {Kind::Function, "a nested function"},
      {Kind::Class, "a nested class"}, {Kind::TypeAlias, "`type`"},
      {Kind::Delete, "`del`"}};
  for (auto [kind, what] : forbidden)
    if (stmt.kind == kind && !isLabel(stmt))
      failAt(stmt.range, "{} is valid Python, but a kernel cannot use it", what);
  if ((stmt.kind == Kind::For || stmt.kind == Kind::While) && !stmt.orElse.empty())
    failAt(stmt.range, "`else` after a loop is valid Python, but a kernel cannot use it");
}

static bool catches(const ast::Expr &type, StringRef exceptionName) {
  if (type.kind == ExprKind::Tuple)
    return llvm::any_of(type.operands, [&](auto *each) { return catches(*each, exceptionName); });
  return type.text == exceptionName || type.text == "Exception" || type.text == "BaseException" ||
         (type.text == "ImportError" && exceptionName == "ModuleNotFoundError");
}

const ast::Stmt *findHandler(const ast::Stmt &stmt, StringRef exceptionName) {
  for (const ast::Stmt *clause : stmt.clauses)
    if (clause->operands.empty() || catches((*clause)[0], exceptionName))
      return clause;
  return nullptr;
}

Flow Evaluator::execute(const ast::Stmt &stmt) {
  DepthGuard guard(*this);
  frame->position = stmt.range;
  spendOperations(1);
  if (frame->isJit)
    checkAllowedInKernel(stmt);
  if (frame->isJit && isLabel(stmt)) {
    evaluate(stmt[0]);
    return executeBlock(stmt.body);
  }
  switch (stmt.kind) {
  case Kind::Expr:
    executeExpression(stmt[0]);
    break;
  case Kind::Assign:
  case Kind::AugAssign:
  case Kind::AnnAssign:
    executeAssignment(stmt);
    break;
  case Kind::Return:
    if (frame->runtimeLoopDepth)
      fail("a kernel cannot `return` from inside a `for` or `while` loop");
    frame->result = stmt.operands.empty() ? Value() : evaluate(stmt[0]);
    return Flow::Return;
  case Kind::Pass:
  case Kind::Delete:
    break;
  case Kind::Break:
    return Flow::Break;
  case Kind::Continue:
    return Flow::Continue;
  case Kind::Raise:
    executeRaise(stmt);
  case Kind::Assert:
    executeAssert(stmt);
    break;
  case Kind::Import:
  case Kind::ImportFrom:
    for (const ast::ImportName &item : stmt.imports)
      setVariable(getBoundName(stmt, item), import(stmt, item));
    break;
  case Kind::If:
    return executeIf(stmt);
  case Kind::While:
    return executeWhile(stmt);
  case Kind::For:
    return executeFor(stmt);
  case Kind::Try:
    return executeTry(stmt);
  case Kind::Function:
    setVariable(stmt.name, defineFunction(stmt));
    break;
  case Kind::Class:
    setVariable(stmt.name, defineClass(stmt));
    break;
  default:
    throwError(Error::Kind::NeedsHost, "this statement cannot be run at compile time");
  }
  return Flow::Next;
}

static bool containsReturn(const ast::Stmt &stmt) {
  return stmt.kind == Kind::Return || llvm::any_of(getBlocks(stmt), [](ast::Block block) {
           return llvm::any_of(block, [](auto *nested) { return containsReturn(*nested); });
         });
}

/// After an error in a kernel, goes on with the next statement, so that one run finds several.
Flow Evaluator::executeRecovering(const ast::Stmt &stmt) {
  try {
    return execute(stmt);
  } catch (Error &error) {
    if (error.kind == Error::Kind::Fatal)
      throw;
    report(std::move(error));
  }
  Error reported{Error::Kind::Reported};
  if (containsReturn(stmt))
    throw reported;
  forEachBoundName(stmt, [&](StringRef name) { setVariable(name, Value::of(reported)); });
  return Flow::Next;
}

Flow Evaluator::executeBlock(ast::Block block, bool endsFunction) {
  while (!block.empty()) {
    const ast::Stmt &stmt = *block.consume_front();
    bool recovers = frame->isJit && frame->isInKernel && !isPrelude(stmt.range.file);
    Flow flow = recovers ? executeRecovering(stmt) : execute(stmt);
    if (flow == Flow::MaybeReturn && !block.empty())
      return emitUnlessReturned([&] { return executeBlock(block, endsFunction); });
    if (flow != Flow::Next)
      return flow;
  }
  return endsFunction ? Flow::Return : Flow::Next;
}

void Evaluator::executeExpression(const ast::Expr &expr) {
  if (expr.kind == ExprKind::String)
    return;
  bool isCall = expr.kind == ExprKind::Call;
  // Host functions log and warn, which has no bearing on their results.
  static constexpr StringRef loggers[] = {"warn", "warning", "warning_once", "info", "debug"};
  if (isCall && !frame->isJit && llvm::is_contained(loggers, getFinalName(expr)))
    return;
  Value value = evaluate(expr);
  if (!isCall || !frame->isJit)
    return;
  if (getFinalName(expr) == "advance" && value.is<Record>())
    warn("`tl.advance` changes nothing; assign its result to a variable");
  // In Triton, a hint marks its operand, so it counts even if the result is dropped.
  auto *tensor = value.as<Tensor>();
  if (tensor && tensor->handle.getDefiningOp<tile::HintOp>() && expr.operands.size() > 1 &&
      expr[1].kind == ExprKind::Name) {
    auto *variable = frame->scope->variables.find(expr[1].text);
    auto *hinted =
        variable == frame->scope->variables.end() ? nullptr : variable->second.as<Tensor>();
    if (hinted && hinted->handle == tensor->handle.getDefiningOp()->getOperand(0))
      variable->second = value;
  }
}

Value Evaluator::materialize(const Value &value) {
  if (isNumber(value))
    return makeTensor(getBuilder().toTensor(value));
  if (!value.is<Sequence>())
    return value;
  DepthGuard guard(*this);
  Values items = getParts(value);
  for (Value &item : items)
    item = materialize(item);
  return withParts(value, std::move(items));
}

void Evaluator::setVariable(StringRef name, Value value, bool keepsConstants) {
  if (llvm::is_contained(frame->declaredConstexpr, name)) {
    llvm::erase(frame->declaredConstexpr, name);
    keepsConstants = true;
  }
  // A kernel's variables are run-time values unless they are annotated `tl.constexpr`.
  if (frame->isJit && !keepsConstants)
    value = materialize(value);
  frame->scope->variables[name] = std::move(value);
}

void Evaluator::assignUnpacked(const ast::Expr &target, const Value &value, bool keepsConstants) {
  Values items = iterate(value);
  ast::Exprs targets = target.operands;
  const auto *star = llvm::find_if(targets, [](auto *t) { return t->kind == ExprKind::Starred; });
  if (star != targets.end() && items.size() + 1 >= targets.size()) {
    auto first = items.begin() + (star - targets.begin());
    auto last = items.end() - (targets.end() - star - 1);
    Value rest = makeTuple({first, last});
    items.insert(items.erase(first, last), rest);
  }
  if (items.size() != targets.size())
    failAt(target.range, "cannot unpack {} values into {} names", items.size(), targets.size());
  for (auto [each, item] : llvm::zip(targets, items))
    assign(each->kind == ExprKind::Starred ? (*each)[0] : *each, item, keepsConstants);
}

void Evaluator::checkStorable(const Value &value) {
  if (frame->isJit)
    fail("a kernel cannot change a tuple or a list; build a new one");
  if (frame->isInKernel && !collectTensors(value).empty())
    fail("a run-time value cannot be added to a list, a dict or an object; build a new one");
}

/// Assigns to an attribute or an item.
void Evaluator::assignPart(const ast::Expr &target, const Value &value) {
  Value object = evaluate(target[0]);
  Value index = target.kind == ExprKind::Subscript ? evaluate(target[1]) : Value();
  frame->position = target.range;
  auto *record = object.as<Record>();
  if (record && target.kind == ExprKind::Attribute && (!record->isComplete || !frame->isInKernel)) {
    if (!record->find(target.text))
      record->fields.emplace_back(target.text, Value());
    *record->find(target.text) = value;
    return;
  }
  if (object.is<Tensor>() && target.kind == ExprKind::Subscript)
    fail("a kernel cannot assign to part of a tensor; use `tl.where`, or `tl.store` for memory");
  if (target.kind == ExprKind::Attribute)
    fail("cannot assign to an attribute of {}", describe(object));
  checkStorable(value);
  if (auto *dict = object.as<Dict>())
    return dict->set(index, value);
  auto *list = object.as<Sequence>();
  if (!list || list->kind != Sequence::Kind::List || index.is<Slice>())
    fail("cannot assign to an item of {}", describe(object));
  foldSubscript(object, index);
  int64_t position = *asInt64(index);
  list->items[position < 0 ? position + list->items.size() : position] = value;
}

void Evaluator::assign(const ast::Expr &target, const Value &value, bool keepsConstants) {
  if (target.kind == ExprKind::Name)
    setVariable(target.text, value, keepsConstants);
  else if (target.kind == ExprKind::Tuple || target.kind == ExprKind::List)
    assignUnpacked(target, value, keepsConstants);
  else if (target.kind == ExprKind::Attribute || target.kind == ExprKind::Subscript)
    assignPart(target, value);
  else
    failAt(target.range, "cannot assign to this");
}

void Evaluator::executeAssignment(const ast::Stmt &stmt) {
  if (stmt.kind == Kind::AugAssign) {
    Value left = evaluate(stmt[0]);
    Value right = evaluate(stmt[1]);
    frame->position = stmt.range;
    return assign(stmt[0], applyBinary(stmt.op, left, right), /*keepsConstants=*/false);
  }
  bool isAnnotated = stmt.kind == Kind::AnnAssign;
  bool isConstexpr = isAnnotated && frame->isJit && isConstexprAnnotation(stmt[1]);
  if (!stmt.operands.back()) {
    if (isConstexpr)
      frame->declaredConstexpr.push_back(stmt[0].text);
    return;
  }
  Value value = evaluate(*stmt.operands.back());
  for (const ast::Expr *target : stmt.operands.drop_back(isAnnotated ? 2 : 1))
    assign(*target, value, isConstexpr);
}

void Evaluator::executeAssert(const ast::Stmt &stmt) {
  Value condition = evaluate(stmt[0]);
  if (!condition.is<Tensor>() && isTrue(condition))
    return;
  Value message = stmt.operands.size() > 1 ? evaluate(stmt[1]) : makeString("");
  frame->position = stmt.range;
  if (!frame->isJit)
    raise("AssertionError", isTrue(message) ? toString(message) : "this assertion fails");
  if (!condition.is<Tensor>() && regionDepth == 0)
    warn("this assertion is always false, but is only checked in debug mode; `tl.static_assert` "
         "stops the compilation");
  callWith(*getLibraryModule("_tl").find("device_assert"), {condition, message});
}

void Evaluator::executeRaise(const ast::Stmt &stmt) {
  if (stmt.operands.empty())
    throwError(Error::Kind::NeedsHost, "an exception is raised again here");
  const ast::Expr &exception = stmt[0];
  StringRef name = getFinalName(exception);
  std::string message;
  if (exception.kind == ExprKind::Call && exception.operands.size() > 1 &&
      exception[1].kind != ExprKind::Keyword)
    message = toString(evaluate(exception[1]));
  frame->position = stmt.range;
  if (!isPrelude(stmt.range.file))
    message = fmt::format("`{}` is raised at compile time{}{}", name, message.empty() ? "" : ": ",
                          message);
  if (frame->isJit)
    throwError(Error::Kind::Fatal, message);
  raise(name, message);
}

Flow Evaluator::executeIf(const ast::Stmt &stmt) {
  Value condition = evaluate(stmt[0]);
  frame->position = stmt[0].range;
  if (!condition.is<Tensor>())
    return executeBlock(isTrue(condition) ? stmt.body : stmt.orElse);
  return emitBranch(
      toCondition(condition), [&] { return executeBlock(stmt.body); },
      [&] { return executeBlock(stmt.orElse); });
}

Flow Evaluator::executeFor(const ast::Stmt &stmt) {
  Value iterable = evaluate(stmt[1]);
  frame->position = stmt[1].range;
  if (auto *range = iterable.as<Range>(); range && frame->isJit && !range->isStatic) {
    emitFor(stmt, *range);
    return Flow::Next;
  }
  if (iterable.is<Tensor>())
    fail("a kernel cannot loop over the elements of a tensor; loop over a `range`");
  Values items = iterate(iterable);
  spendOperations(items.size());
  Flow flow = Flow::Next;
  for (const Value &item : items) {
    auto runBody = [&] {
      assign(stmt[0], item, /*keepsConstants=*/true);
      return executeBlock(stmt.body);
    };
    flow = flow == Flow::MaybeReturn ? emitUnlessReturned(runBody) : runBody();
    if (flow == Flow::Break || flow == Flow::Return)
      return flow == Flow::Break ? Flow::Next : flow;
  }
  return flow == Flow::MaybeReturn ? flow : executeBlock(stmt.orElse);
}

Flow Evaluator::executeWhile(const ast::Stmt &stmt) {
  if (frame->isJit) {
    emitWhile(stmt);
    return Flow::Next;
  }
  while (isTrue(evaluate(stmt[0]))) {
    Flow flow = executeBlock(stmt.body);
    if (flow == Flow::MaybeReturn)
      fail("only a `@triton.jit` function can loop on run-time values");
    if (flow == Flow::Break || flow == Flow::Return)
      return flow == Flow::Break ? Flow::Next : flow;
  }
  return executeBlock(stmt.orElse);
}

Flow Evaluator::executeTry(const ast::Stmt &stmt) {
  Flow flow = Flow::Next;
  const ast::Stmt *handler = nullptr;
  try {
    flow = executeBlock(stmt.body);
  } catch (Error &error) {
    handler = error.exceptionName.empty() ? nullptr : findHandler(stmt, error.exceptionName);
    if (!handler)
      throw;
    if (!handler->name.empty())
      setVariable(handler->name, makeString(error.diagnostic.message));
  }
  if (handler || flow == Flow::Next)
    flow = executeBlock(handler ? handler->body : stmt.orElse);
  Flow last = executeBlock(stmt.finally);
  return last == Flow::Next ? flow : last;
}

} // namespace tritonc::frontend

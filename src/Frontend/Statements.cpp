// Statements, as far as they run at compile time. ControlFlow.cpp has the rest.

#include "Annotations.h"
#include "Evaluator.h"
#include "Inspect/ValueLog.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;
using Kind = ast::Stmt::Kind;

/// Whether a statement is a `with` that only labels its body, for the profiler, for the warp
/// specialization of Triton 3.2, or for AMD's scheduler.
static bool isLabel(const ast::Stmt &stmt) {
  return stmt.kind == Kind::With && stmt.operands.size() == 2 && !stmt.operands[1] &&
         llvm::is_contained({"scope", "async_task", "warp_pipeline_stage"}, getFinalName(stmt[0]));
}

void checkAllowedInKernel(const ast::Stmt &stmt) {
  if (stmt.kind == Kind::Invalid)
    failAt(stmt.range, "{}", stmt.name);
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

const ast::Stmt *Evaluator::enterHandler(const ast::Stmt &stmt, const Error &error) {
  if (error.exceptionName.empty())
    return nullptr;
  std::optional<Value> type = error.exception
                                  ? getClass(*error.exception)
                                  : getLibraryModule("builtins").find(error.exceptionName);
  for (const ast::Stmt *clause : type ? stmt.clauses : ast::Block()) {
    Value caught = clause->operands.empty() ? *type : evaluate((*clause)[0]);
    Values types = caught.is<Sequence>() ? iterate(caught) : Values{caught};
    if (llvm::none_of(types, [&](const Value &each) { return isSubclass(*type, each); }))
      continue;
    // The words of Python's own exceptions are not tritonc's.
    if (!clause->name.empty())
      setVariable(clause->name, error.exception ? *error.exception
                                                : Value::of(Error{.kind = Error::Kind::NeedsHost,
                                                                  .diagnostic = error.diagnostic,
                                                                  .isLocated = error.isLocated}));
    return clause;
  }
  return nullptr;
}

Flow Evaluator::execute(const ast::Stmt &stmt) {
  DepthGuard guard(*this);
  frame->position = stmt.range;
  spendOperations(1);
  if (frame->isJit || stmt.kind == Kind::Invalid)
    checkAllowedInKernel(stmt);
  if (frame->isJit && isLabel(stmt)) {
    Value label = evaluate(stmt[0]);
    callSpecial(label, "__enter__");
    Flow flow = executeBlock(stmt.body);
    frame->position = stmt.range;
    callSpecial(label, "__exit__", {Value(), Value(), Value()});
    return flow;
  }
  switch (stmt.kind) {
  case Kind::Expr:
    executeExpression(stmt[0]);
    break;
  case Kind::Assign:
  case Kind::AnnAssign:
    executeAssignment(stmt);
    if (stmt.kind == Kind::AnnAssign && isPlainPython())
      evaluateNow(findActiveAnnotations(*this, *frame->scope, stmt));
    break;
  case Kind::AugAssign:
    executeAugmented(stmt);
    break;
  case Kind::Return:
    if (frame->runtimeLoopDepth)
      fail("a kernel cannot `return` from inside a `for` or `while` loop");
    frame->result = stmt.operands.empty() ? Value() : evaluate(stmt[0]);
    return Flow::Return;
  case Kind::Pass:
    break;
  case Kind::Delete:
    for (const ast::Expr *target : stmt.operands)
      executeDelete(*target);
    break;
  case Kind::Global:
  case Kind::Nonlocal:
    for (const ast::Expr *name : stmt.operands) {
      (stmt.kind == Kind::Global ? frame->scope->globals : frame->scope->nonlocals)
          .push_back(name->text);
      if (Namespace *module = getModule(*frame->scope))
        module->noteGlobal(*name);
    }
    break;
  case Kind::With:
    return executeWith(stmt, stmt.operands);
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
      executeImport(stmt, item);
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

/// Host functions log and warn, which has no bearing on their results.
bool Evaluator::skipLogging(const ast::Expr &call) {
  static constexpr StringRef loggers[] = {"warn",      "warning", "warning_once", "info",
                                          "info_once", "debug",   "debug_once",   "error"};
  if (!llvm::is_contained(loggers, getFinalName(call)) || !isDottedName(call[0]))
    return false;
  Value callee = attempt(frame->scope, call.range, [&] { return evaluate(call[0]); });
  if (callee.is<Error>())
    effects.assumeRun(call, frame->scope, *callee.as<Error>());
  return callee.is<Error>();
}

void Evaluator::executeExpression(const ast::Expr &expr) {
  if (expr.kind == ExprKind::String)
    return;
  bool isCall = expr.kind == ExprKind::Call;
  if (isCall && !frame->isJit && skipLogging(expr))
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
  bindVariable(*frame->scope, name, std::move(value));
}

void Evaluator::bindVariable(Scope &scope, StringRef name, std::optional<Value> value) {
  Namespace *space = scope.space && scope.space->getSource().isUserCode ? scope.space : nullptr;
  Scope *owner = &scope;
  if (llvm::is_contained(scope.globals, name)) {
    space = getModule(scope);
  } else if (llvm::is_contained(scope.nonlocals, name)) {
    std::shared_ptr<Scope> outer = scope.parent;
    while (outer && !outer->variables.contains(name) && !outer->space)
      outer = outer->parent;
    if (!outer || (outer->space && outer->space->getSource().kind == Namespace::Kind::Module))
      throwError(Error::Kind::NeedsHost, "this statement cannot be run at compile time");
    journal.willBind(outer, name);
    effects.noteChange(outer.get(), name);
    owner = outer.get();
    space = outer->space;
  }
  if (space)
    space->bind(name, {value});
  else if (value)
    owner->variables[name] = *value;
  else
    owner->variables.erase(name);
  // The later members of an enumeration may be computed from this one.
  if (space && space->getSource().kind == Namespace::Kind::Class && value && !value->is<Error>())
    callSpecial(space->getSource().outer->variables["__class__"], "__adopt__",
                {makeString(name.str()), *value});
}

void Evaluator::executeDelete(const ast::Expr &target) {
  if (target.kind == ExprKind::Name) {
    if (!findName(target.text))
      failUndefined(target.text);
    return bindVariable(*frame->scope, target.text, std::nullopt);
  }
  if (target.kind == ExprKind::Attribute || target.kind == ExprKind::Subscript)
    return assignPart(target, std::nullopt);
  for (const ast::Expr *part : target.operands)
    executeDelete(*part);
}

void Evaluator::assignUnpacked(const ast::Expr &target, const Value &value, bool keepsConstants) {
  Values items = iterate(value);
  ast::Exprs targets = target.operands;
  const auto *star = llvm::find_if(targets, [](auto *t) { return t->kind == ExprKind::Starred; });
  if (star != targets.end() && items.size() + 1 >= targets.size()) {
    auto first = items.begin() + (star - targets.begin());
    auto last = items.end() - (targets.end() - star - 1);
    Value rest = isPlainPython() ? makeList({first, last}) : makeTuple({first, last});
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

/// The positions that a slice picks among `size` items.
static Values getPositions(const Value &slice, size_t size) {
  Range all{.start = makeInteger(0),
            .stop = makeInteger(static_cast<int64_t>(size)),
            .step = makeInteger(1)};
  return iterate(foldSubscript(makeTuple(iterate(Value::of(all))), slice));
}

static void setSlice(Values &items, const Value &index, const std::optional<Values> &added) {
  const Slice &slice = *index.as<Slice>();
  Values positions = getPositions(index, items.size());
  if (added && (slice.step.isNone() || asInt64(slice.step) == 1)) {
    size_t first = getPositions(Value::of(Slice{{}, slice.start, {}}), items.size()).size();
    auto start = items.begin() + static_cast<ptrdiff_t>(slice.start.isNone() ? 0 : first);
    items.insert(items.erase(start, start + static_cast<ptrdiff_t>(positions.size())),
                 added->begin(), added->end());
  } else if (added) {
    if (added->size() != positions.size())
      raise("ValueError",
            fmt::format("cannot unpack {} values into {} names", added->size(), positions.size()));
    for (auto [position, item] : llvm::zip(positions, *added))
      items[*asInt64(position)] = item;
  } else {
    llvm::sort(positions, [](auto &a, auto &b) { return asInt64(a) > asInt64(b); });
    for (const Value &position : positions) {
      spendItems(items.size() / 8);
      items.erase(items.begin() + *asInt64(position));
    }
  }
}

void Evaluator::setItem(const Value &object, const Value &index, std::optional<Value> value) {
  if (object.is<Tensor>())
    fail("a kernel cannot assign to part of a tensor; use `tl.where`, or `tl.store` for memory");
  checkStorable(value.value_or(Value()));
  if (value ? callSpecial(object, "__setitem__", {index, *value})
            : callSpecial(object, "__delitem__", index))
    return;
  if (auto *dict = object.as<Dict>()) {
    willChange(object);
    if (value)
      return dict->set(index, *value);
    foldSubscript(object, index);
    dict->erase(index);
    return;
  }
  auto *list = object.as<Sequence>();
  if (!list || list->kind != Sequence::Kind::List)
    fail("cannot assign to an item of {}", describe(object));
  requireOrder(object);
  if (index.is<Slice>()) {
    std::optional<Values> added = value ? std::optional(iterate(*value)) : std::nullopt;
    willChange(object);
    return setSlice(list->items, index, added);
  }
  foldSubscript(object, index);
  willChange(object);
  int64_t position = *asInt64(index);
  auto item = position < 0 ? list->items.end() + position : list->items.begin() + position;
  spendItems(value ? 0 : (list->items.end() - item) / 8);
  if (value)
    *item = *value;
  else
    list->items.erase(item);
}

/// Assigns to an attribute or an item, or deletes it.
void Evaluator::assignPart(const ast::Expr &target, std::optional<Value> value) {
  Value object = evaluate(target[0]);
  Value index = target.kind == ExprKind::Subscript ? evaluate(target[1]) : Value();
  frame->position = target.range;
  if (target.kind == ExprKind::Attribute)
    setAttribute(object, target.text, std::move(value));
  else
    setItem(object, index, std::move(value));
}

void Evaluator::assign(const ast::Expr &target, const Value &value, bool keepsConstants) {
  if (target.kind == ExprKind::Name) {
    setVariable(target.text, value, keepsConstants);
    if (const Value *bound = frame->isJit ? frame->scope->findLocal(target.text) : nullptr)
      logValue(target.range, *bound);
  } else if (target.kind == ExprKind::Tuple || target.kind == ExprKind::List) {
    assignUnpacked(target, value, keepsConstants);
  } else if (target.kind == ExprKind::Attribute || target.kind == ExprKind::Subscript) {
    assignPart(target, value);
  } else {
    failAt(target.range, "cannot assign to this");
  }
}

void Evaluator::executeAugmented(const ast::Stmt &stmt) {
  const ast::Expr &target = stmt[0];
  bool isItem = target.kind == ExprKind::Subscript;
  bool isPart = isItem || target.kind == ExprKind::Attribute;
  Value object = isPart ? evaluate(target[0]) : Value();
  Value index = isItem ? evaluate(target[1]) : Value();
  frame->position = target.range;
  Value left = !isPart  ? evaluate(target)
               : isItem ? unwrap(applySubscript(object, index))
                        : getAttribute(object, target.text);
  Value right = evaluate(stmt[1]);
  frame->position = stmt.range;
  Value result = isPlainPython() ? keepWrapped(applyInPlace(stmt.op, left, right), {left, right})
                                 : applyBinary(stmt.op, left, right);
  if (!isPart)
    return assign(target, result, /*keepsConstants=*/false);
  frame->position = target.range;
  isItem ? setItem(object, index, result) : setAttribute(object, target.text, result);
}

void Evaluator::executeAssignment(const ast::Stmt &stmt) {
  bool isAnnotated = stmt.kind == Kind::AnnAssign;
  bool isConstexpr = isAnnotated && frame->isJit && isConstexprAnnotation(stmt[1]);
  if (!stmt.operands.back()) {
    if (isConstexpr)
      frame->declaredConstexpr.push_back(stmt[0].text);
    else if (isPlainPython())
      evaluateNow(stmt[0].operands);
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
  if (stmt.operands.empty() && frame->handled)
    throw Error(*frame->handled);
  if (stmt.operands.empty())
    throwError(Error::Kind::NeedsHost, "an exception is raised again here");
  const ast::Expr &exception = stmt[0];
  StringRef name = getFinalName(exception);
  std::string message;
  Value object;
  if (isPlainPython()) {
    object = evaluate(exception);
    object = object.is<Class>() ? call(object, {}) : object;
    name = getClass(object).isNone() ? "TypeError" : StringRef(getClass(object).as<Class>()->name);
    Value text = attempt(frame->scope, stmt.range,
                         [&] { return makeString(getText(object, /*isRepr=*/false)); });
    message = text.is<Error>() ? "" : toString(text);
  } else if (exception.kind == ExprKind::Call && exception.operands.size() > 1 &&
             exception[1].kind != ExprKind::Keyword)
    message = toString(evaluate(exception[1]));
  frame->position = stmt.range;
  if (!isPrelude(stmt.range.file))
    message = fmt::format("`{}` is raised at compile time{}{}", name, message.empty() ? "" : ": ",
                          message);
  if (frame->isJit)
    throwError(Error::Kind::Fatal, message);
  Error error = makeError(Error::Kind::Invalid, message);
  error.exceptionName = name.str();
  if (object.is<Record>())
    error.exception = std::make_shared<Value>(object);
  throw error;
}

Flow Evaluator::executeIf(const ast::Stmt &stmt) {
  Value condition = evaluateCondition(stmt[0]);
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
  // Triton unrolls the whole loop, so one that is too long fails at once.
  Value iterator = makeIterator(frame->isJit ? makeTuple(iterate(iterable)) : iterable);
  requireOrder(iterator);
  Flow flow = Flow::Next;
  while (std::optional<Value> item = advance(iterator)) {
    spendOperations(1);
    auto runBody = [&] {
      assign(stmt[0], *item, /*keepsConstants=*/true);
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
  auto runClauses = [&] {
    Flow flow = Flow::Next;
    try {
      llvm::SaveAndRestore isProbing(probing, probing || !stmt.clauses.empty());
      flow = executeBlock(stmt.body);
    } catch (Error &error) {
      const ast::Stmt *handler = enterHandler(stmt, error);
      if (!handler)
        throw;
      llvm::SaveAndRestore<const Error *> handling(frame->handled, &error);
      flow = executeBlock(handler->body);
      if (!handler->name.empty())
        bindVariable(*frame->scope, handler->name, std::nullopt);
      return flow;
    }
    return flow == Flow::Next ? executeBlock(stmt.orElse) : flow;
  };
  Flow flow = Flow::Next;
  try {
    flow = runClauses();
  } catch (Error &error) {
    locate(error);
    if (error.exceptionName.empty() || (flow = executeBlock(stmt.finally)) == Flow::Next)
      throw;
    return flow;
  }
  Flow last = executeBlock(stmt.finally);
  return last == Flow::Next ? flow : last;
}

/// `items` are the managers that have not been entered yet, each with its target.
Flow Evaluator::executeWith(const ast::Stmt &stmt, ast::Exprs items) {
  if (items.empty())
    return executeBlock(stmt.body);
  Value manager = evaluate(*items[0]);
  frame->position = stmt.range;
  std::optional<Value> entered = callSpecial(manager, "__enter__");
  if (!entered)
    throwError(Error::Kind::NeedsHost, "this statement cannot be run at compile time");
  if (items[1])
    assign(*items[1], *entered, /*keepsConstants=*/true);
  Flow flow = Flow::Next;
  try {
    llvm::SaveAndRestore isProbing(probing, true);
    flow = executeWith(stmt, items.drop_front(2));
  } catch (Error &error) {
    locate(error);
    std::optional<Value> type = error.exception
                                    ? getClass(*error.exception)
                                    : getLibraryModule("builtins").find(error.exceptionName);
    Value unknown = Value::of(Error{Error::Kind::NeedsHost, error.diagnostic, {}, true});
    if (!type || !isTrue(callWith(getAttribute(manager, "__exit__"),
                                  {*type, error.exception ? *error.exception : unknown, unknown})))
      throw;
    return Flow::Next;
  }
  callWith(getAttribute(manager, "__exit__"), {Value(), Value(), Value()});
  return flow;
}

} // namespace tritonc::frontend

// Branches and loops that depend on run-time values.
//
// Which variables an `scf` op yields is only known after its bodies have been evaluated. So each
// body is first traced into a draft block with a scope of its own, and moved into the op
// afterwards.
//
// `scf` has no early exit. A branch that returns yields a flag, and the rest of the function runs
// under `scf.if not flag`.

#include "Evaluator.h"
#include "Gluon/GluonKernel.h"
#include "Inspect/ValueLog.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SetVector.h"

namespace tritonc::frontend {

namespace scf = mlir::scf;
using ast::Operator;
using ValuePair = std::pair<Value, Value>;

/// Gives two values one structure and one type, by turning constants that differ into tensors.
static std::optional<ValuePair> unify(TileBuilder &builder, const Value &a, const Value &b) {
  if (areIdentical(a, b))
    return ValuePair(a, b);
  auto *first = a.as<Tensor>();
  auto *second = b.as<Tensor>();
  if (first && second) {
    bool matches = first->dtype == second->dtype && first->getShape() == second->getShape();
    return matches ? std::optional(ValuePair(a, b)) : std::nullopt;
  }
  if (first && canRepresent(first->dtype, b))
    return ValuePair(a, makeTensor(builder.constant(b, first->dtype, first->getShape())));
  if (second && canRepresent(second->dtype, a))
    return ValuePair(makeTensor(builder.constant(a, second->dtype, second->getShape())), b);
  if (isNumber(a) && isNumber(b)) {
    SmallVector<Tensor> promoted = builder.promote({a, b});
    return ValuePair(makeTensor(promoted[0]), makeTensor(promoted[1]));
  }
  bool areRecords =
      a.is<Record>() && b.is<Record>() && areIdentical(a.as<Record>()->type, b.as<Record>()->type);
  if (!areRecords && !(a.is<Sequence>() && b.is<Sequence>()))
    return std::nullopt;
  Values left = getParts(a);
  Values right = getParts(b);
  if (left.size() != right.size())
    return std::nullopt;
  for (auto [x, y] : llvm::zip(left, right)) {
    std::optional<ValuePair> parts = unify(builder, x, y);
    if (!parts)
      return std::nullopt;
    std::tie(x, y) = *parts;
  }
  return ValuePair(withParts(a, std::move(left)), withParts(b, std::move(right)));
}

static Value mapTensors(const Value &value, llvm::function_ref<mlir::Value(Tensor)> replace) {
  return mapLeaves(value, [&](const Value &leaf) {
    auto *tensor = leaf.as<Tensor>();
    return tensor ? makeTensor({replace(*tensor), tensor->dtype}) : leaf;
  });
}

static Value deferError(std::string message, SourceRange where, const llvm::Twine &note) {
  Error error = makeError(Error::Kind::Invalid, std::move(message));
  error.diagnostic.addNote(where, note);
  return Value::of(std::move(error));
}

static void moveInto(mlir::Block *target, mlir::Block *draft) {
  target->getOperations().splice(target->end(), draft->getOperations());
}

Tensor Evaluator::toCondition(const Value &value) {
  TileBuilder &tiles = getBuilder();
  Tensor tensor = tiles.toTensor(value.is<Tensor>() ? value : makeBool(isTrue(value)));
  if (tensor.getElementCount() != 1)
    fail("a condition must be a scalar, but this is {}; use `tl.where` to choose per element",
         describe(value));
  return tiles.cast(tiles.reshape(tensor, {}), DType::Int1);
}

//===--- Branches ---------------------------------------------------------===//

struct Evaluator::Arm {
  mlir::Block *block;
  std::shared_ptr<Scope> scope;
  Flow flow;
  std::optional<Value> result;
  Value hasReturned;
};

Evaluator::Arm Evaluator::traceArm(llvm::function_ref<Flow()> body) {
  mlir::Block *block = getBuilder().createDraft();
  SourceRange position = frame->position;
  NestedScope scope(*this, block);
  frame->result.reset();
  Flow flow = body();
  frame->position = position;
  if (flow == Flow::Break || flow == Flow::Continue)
    fail("`break` and `continue` cannot depend on a run-time value");
  Value hasReturned =
      flow == Flow::MaybeReturn ? makeTensor(frame->hasReturned) : makeBool(flow == Flow::Return);
  return {block, frame->scope, flow, std::exchange(frame->result, std::nullopt), hasReturned};
}

namespace {
/// Collects what the two arms of a branch yield.
class Merger {
public:
  Merger(TileBuilder &builder, mlir::Block *ifTrue, mlir::Block *ifFalse)
      : builder(builder), blocks{ifTrue, ifFalse} {}

  /// Arranges for `destination` to become `a` or `b`. A null one is never read. Returns false if
  /// their types differ.
  bool add(const Value *a, const Value *b, Value &destination) {
    std::optional<ValuePair> pair = unify(builder, a ? *a : pad(*b), b ? *b : pad(*a));
    if (!pair)
      return false;
    destination = pair->first;
    Slot &slot = slots.emplace_back(Slot{&destination});
    for (auto [x, y] : llvm::zip(collectTensors(pair->first), collectTensors(pair->second))) {
      slot.differs.push_back(x.handle != y.handle);
      if (x.handle != y.handle) {
        yields[0].push_back(x.handle);
        yields[1].push_back(y.handle);
      }
    }
    return true;
  }

  void emit(Tensor condition) {
    if (yields[0].empty() && blocks[0]->empty() && blocks[1]->empty())
      return;
    bool needsElse = !yields[0].empty() || !blocks[1]->empty();
    auto branch = builder.create<scf::IfOp>(mlir::ValueRange(yields[0]).getTypes(),
                                            condition.handle, /*addThenBlock=*/true, needsElse);
    for (unsigned arm = 0; arm < (needsElse ? 2 : 1); ++arm) {
      mlir::Block *body = &branch->getRegion(arm).front();
      moveInto(body, blocks[arm]);
      mlir::OpBuilder::InsertionGuard guard(builder.ops);
      builder.ops.setInsertionPointToEnd(body);
      builder.create<scf::YieldOp>(yields[arm]);
    }
    unsigned next = 0;
    for (const Slot &slot : slots) {
      const bool *differs = slot.differs.begin();
      *slot.destination = mapTensors(*slot.destination, [&](Tensor tensor) -> mlir::Value {
        return *differs++ ? branch.getResult(next++) : tensor.handle;
      });
    }
  }

private:
  struct Slot {
    Value *destination;
    SmallVector<bool> differs = {};
  };

  /// Something for the other arm to yield in place of `value`.
  Value pad(const Value &value) {
    return mapTensors(value, [&](Tensor tensor) {
      bool isInside = llvm::is_contained(blocks, tensor.handle.getParentBlock());
      return (isInside ? builder.constantLike(0, tensor) : tensor).handle;
    });
  }

  TileBuilder &builder;
  mlir::Block *blocks[2];
  SmallVector<mlir::Value> yields[2];
  std::vector<Slot> slots;
};
} // namespace

/// Merges one variable. What is wrong with it is only an error if it is read later.
static void mergeVariable(Merger &merger, StringRef name, const Value *const (&values)[2],
                          SourceRange where, Value &merged) {
  for (const Value *value : values)
    if (value && value->is<Error>()) {
      merged = *value;
      return;
    }
  if (!merger.add(values[0], values[1], merged))
    merged = deferError(fmt::format("`{}` has different types in the two branches: {} and {}", name,
                                    describe(*values[0]), describe(*values[1])),
                        where, "the branch is taken at run time");
}

Flow Evaluator::emitBranch(Tensor condition, llvm::function_ref<Flow()> ifTrue,
                           llvm::function_ref<Flow()> ifFalse) {
  Arm arms[] = {traceArm(ifTrue), traceArm(ifFalse)};
  Merger merger(getBuilder(), arms[0].block, arms[1].block);
  SourceRange where = frame->position;

  llvm::MapVector<StringRef, Value> merged;
  for (const Arm &arm : arms)
    if (arm.flow != Flow::Return)
      for (const auto &variable : arm.scope->variables)
        merged.try_emplace(variable.first);
  for (auto &[name, value] : merged) {
    const Value *values[2] = {};
    bool isDefined = true;
    for (auto [arm, each] : llvm::zip(arms, values))
      if (arm.flow != Flow::Return)
        isDefined &= (each = arm.scope->findLocal(name)) != nullptr;
    if (isDefined)
      mergeVariable(merger, name, values, where, value);
    else
      value = deferError(fmt::format("`{}` is only set in one branch; give it a value before the "
                                     "`if`",
                                     name),
                         where, "the branch is taken at run time");
  }

  auto getResult = [](const Arm &arm) { return arm.result ? &*arm.result : nullptr; };
  if (arms[0].result || arms[1].result)
    if (!merger.add(getResult(arms[0]), getResult(arms[1]), frame->result.emplace()))
      fail("the function returns {} in one branch and {} in another", describe(*arms[0].result),
           describe(*arms[1].result));
  Value hasReturned;
  if (arms[0].flow == Flow::Return && arms[1].flow == Flow::Next)
    hasReturned = makeTensor(condition);
  else
    merger.add(&arms[0].hasReturned, &arms[1].hasReturned, hasReturned);
  merger.emit(condition);

  for (auto &[name, value] : merged)
    setVariable(name, std::move(value));
  if (!hasReturned.is<Tensor>())
    return arms[0].flow;
  frame->hasReturned = *hasReturned.as<Tensor>();
  return Flow::MaybeReturn;
}

Flow Evaluator::emitUnlessReturned(llvm::function_ref<Flow()> rest) {
  std::optional<Value> result = frame->result;
  return emitBranch(getBuilder().unary(Operator::Not, frame->hasReturned), rest, [&] {
    frame->result = result;
    return Flow::Return;
  });
}

//===--- Loops ------------------------------------------------------------===//

struct Evaluator::Loop {
  mlir::Block *body = nullptr;
  /// The body's last arguments, with their values before the loop and after an iteration.
  SmallVector<mlir::Value> arguments, initial, next;
  /// The variables after the loop, in terms of `replacements` and `arguments`.
  llvm::MapVector<StringRef, Value> variables;
  /// For an argument that turned out not to change, its initial value.
  llvm::DenseMap<mlir::Value, mlir::Value> replacements;

  /// Keeps an argument of the body only if an iteration changes it.
  void carry(Tensor before, Tensor argument, Tensor after) {
    if (after.handle == argument.handle) {
      argument.handle.replaceAllUsesWith(before.handle);
      replacements[argument.handle] = before.handle;
      return;
    }
    arguments.push_back(argument.handle);
    initial.push_back(before.handle);
    next.push_back(after.handle);
  }

  /// Moves the body's code into `block`, whose last arguments take the place of `arguments`.
  void moveTo(mlir::Block *block) {
    for (mlir::Value &value : next)
      value = replacements.lookup_or(value, value);
    moveInto(block, body);
    mlir::OpBuilder ops = mlir::OpBuilder::atBlockEnd(block);
    scf::YieldOp::create(ops, block->getParentOp()->getLoc(), next);
    for (auto [from, to] : llvm::zip(arguments, block->getArguments().take_back(arguments.size())))
      from.replaceAllUsesWith(to);
  }
};

/// Whether any op or variable uses one of the tensors.
static bool isRead(ArrayRef<Tensor> tensors, const Scope &scope) {
  auto isAmong = [&](Tensor used) {
    return llvm::any_of(tensors, [&](Tensor tensor) { return tensor.handle == used.handle; });
  };
  return llvm::any_of(tensors, [](Tensor tensor) { return !tensor.handle.use_empty(); }) ||
         llvm::any_of(scope.variables, [&](const auto &variable) {
           return llvm::any_of(collectTensors(variable.second), isAmong);
         });
}

Evaluator::Loop Evaluator::traceLoop(const ast::Stmt &stmt,
                                     llvm::function_ref<void(mlir::Block &)> prologue) {
  TileBuilder &tiles = getBuilder();
  llvm::MapVector<StringRef, Value> before;
  llvm::SetVector<StringRef> assigned;
  forEachBoundName(stmt, [&](StringRef name) { assigned.insert(name); });
  for (StringRef name : assigned)
    if (const Value *value = frame->scope->findLocal(name); value && !value->is<Error>())
      if (stmt.kind == ast::Stmt::Kind::While || name != stmt[0].text)
        before[name] = *value;

  // A constant that the body changes has to become a tensor, and then the body is traced again.
  for (bool isSettled = false;;) {
    Loop loop;
    loop.body = tiles.createDraft();
    std::shared_ptr<Scope> after;
    {
      NestedScope scope(*this, loop.body);
      ++frame->runtimeLoopDepth;
      llvm::scope_exit leave([&] { --frame->runtimeLoopDepth; });
      frame->position = stmt.range;
      for (const auto &[name, value] : before)
        setVariable(name, loop.variables[name] = mapTensors(value, [&](Tensor tensor) {
                            mlir::Value argument = loop.body->addArgument(tensor.handle.getType(),
                                                                          tiles.getLocation());
                            if (GluonKernel *gluon = GluonKernel::find(tiles))
                              gluon->noteCarried(argument, tensor.handle);
                            return argument;
                          }));
      prologue(*loop.body);
      executeBlock(stmt.body);
      after = frame->scope;
    }
    frame->position = stmt.range;

    isSettled = true;
    for (auto &[name, initial] : before) {
      Value &argument = loop.variables[name];
      const Value &next = after->variables[name];
      std::optional<ValuePair> pair = unify(tiles, initial, next);
      SmallVector<Tensor> arguments = collectTensors(argument);
      if (!pair && !isRead(arguments, *after) && (next.is<Error>() || name == "_")) {
        argument = next.is<Error>() ? next : initial;
        continue;
      }
      if (!pair)
        fail("`{}` is {} before the loop, but the loop makes it {}; a variable must keep its type",
             name, describe(initial), describe(unwrap(next)));
      if (!areIdentical(pair->first, initial)) {
        initial = pair->first;
        isSettled = false;
        continue;
      }
      for (auto [x, y, z] :
           llvm::zip(collectTensors(initial), arguments, collectTensors(pair->second)))
        loop.carry(x, y, z);
    }
    if (!isSettled)
      continue;
    for (const auto &[name, value] : after->variables)
      if (!before.contains(name))
        loop.variables[name] =
            value.is<Error>() ? value
                              : deferError(fmt::format("`{}` is set inside a loop and has no value "
                                                       "after it",
                                                       name),
                                           stmt.range, "the loop is here");
    return loop;
  }
}

void Evaluator::finishLoop(const Loop &loop, mlir::ValueRange results) {
  llvm::DenseMap<mlir::Value, mlir::Value> outside = loop.replacements;
  for (auto [argument, result] : llvm::zip(loop.arguments, results))
    outside[argument] = result;
  for (const auto &[name, value] : loop.variables)
    setVariable(name,
                mapTensors(value, [&](Tensor t) { return outside.lookup_or(t.handle, t.handle); }));
}

/// The start, stop and step of a loop, in one integer type.
static SmallVector<Tensor> getBounds(TileBuilder &tiles, ArrayRef<Value> bounds) {
  SmallVector<Tensor> tensors;
  DType common = DType::Int32;
  for (const Value &bound : bounds) {
    Tensor tensor = tiles.toTensor(bound);
    if (!tensor.dtype.isInteger() || tensor.getElementCount() != 1)
      fail("the bounds of a loop must be integer scalars, but this is {}", describe(bound));
    common = promoteIntegers(common, tensor.dtype);
    tensors.push_back(tiles.reshape(tensor, {}));
  }
  for (Tensor &tensor : tensors)
    tensor = tiles.cast(tensor, common);
  return tensors;
}

static bool isSurelyPositive(Tensor step) {
  mlir::Value value = step.handle;
  while (mlir::isa_and_nonnull<mlir::arith::ExtSIOp, mlir::arith::ExtUIOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  llvm::APInt constant;
  return value.getDefiningOp<tile::NumProgramsOp>() ||
         (mlir::matchPattern(value, mlir::m_ConstantInt(&constant)) &&
          constant.isStrictlyPositive());
}

/// All that follows relies on a positive step, so a loop with any other gets a new one and an end
/// before its start. The forms keep what the index analysis knows: the stand-in is a multiple of
/// whatever divides the step, and the minimum is still no more than the end.
static void skipUnlessPositive(TileBuilder &tiles, Tensor &stop, Tensor &step, bool asserts) {
  namespace arith = mlir::arith;
  unsigned bits = step.dtype.getBitWidth();
  auto constant = [&](int64_t value) { return tiles.constantLike(value, step).handle; };
  mlir::Value rises =
      tiles.create<arith::CmpIOp>(arith::CmpIPredicate::sgt, step.handle, constant(0));
  if (asserts)
    tiles.create<tile::AssertOp>(rises, "a loop's run-time step must be positive");
  mlir::Value limit = tiles.create<arith::SelectOp>(rises, constant(llvm::maxIntN(bits)),
                                                    constant(llvm::minIntN(bits)));
  stop.handle = tiles.create<arith::MinSIOp>(stop.handle, limit);
  step.handle = tiles.create<arith::SelectOp>(rises, step.handle, constant(1 << 30));
}

void Evaluator::emitFor(const ast::Stmt &stmt, const Range &range) {
  if (stmt[0].kind != ast::Expr::Kind::Name)
    failAt(stmt[0].range, "a loop over a range needs one name for its counter");
  TileBuilder &tiles = getBuilder();
  // `scf.for` only counts up: `i` in range(a, b, -s) is `a + b - j` for `j` in range(b, a, s).
  bool countsDown = asInt64(range.step).value_or(1) < 0;
  SmallVector<Tensor> bounds =
      countsDown
          ? getBounds(tiles, {range.stop, range.start, applyUnary(Operator::Minus, range.step)})
          : getBounds(tiles, {range.start, range.stop, range.step});
  Tensor stop = bounds[1], step = bounds[2];
  if (!isSurelyPositive(step))
    skipUnlessPositive(tiles, stop, step, getOptions().debug);

  mlir::Value counter;
  Loop loop = traceLoop(stmt, [&](mlir::Block &body) {
    counter = body.addArgument(bounds[0].handle.getType(), tiles.getLocation());
    Value index = makeTensor({counter, bounds[0].dtype});
    if (countsDown)
      index = applyBinary(Operator::Add, applyBinary(Operator::Sub, makeTensor(bounds[1]), index),
                          makeTensor(bounds[0]));
    setVariable(stmt[0].text, logValue(stmt[0], index));
  });

  auto op = tiles.create<scf::ForOp>(bounds[0].handle, stop.handle, step.handle, loop.initial);
  op.getBody()->clear();
  loop.moveTo(op.getBody());
  counter.replaceAllUsesWith(op.getInductionVar());
  for (auto [name, value] : {std::pair(tile::kNumStagesAttr, range.numStages),
                             std::pair(tile::kUnrollAttr, range.unrollFactor)})
    if (value)
      op->setAttr(name, tiles.ops.getI32IntegerAttr(static_cast<int32_t>(*value)));
  finishLoop(loop, op.getResults());
}

void Evaluator::emitWhile(const ast::Stmt &stmt) {
  TileBuilder &tiles = getBuilder();
  mlir::Block *test = nullptr;
  Loop loop = traceLoop(stmt, [&](mlir::Block &) {
    test = tiles.createDraft();
    NestedScope scope(*this, test);
    Value condition = evaluate(stmt[0]);
    frame->position = stmt[0].range;
    tiles.create<scf::ConditionOp>(toCondition(condition).handle, mlir::ValueRange());
  });

  SmallVector<mlir::Type> types(mlir::ValueRange(loop.initial).getTypes());
  SmallVector<mlir::Location> locations(types.size(), tiles.getLocation());
  auto op = tiles.create<scf::WhileOp>(types, loop.initial);
  for (mlir::Region &region : op->getRegions())
    region.emplaceBlock().addArguments(types, locations);
  moveInto(op.getBeforeBody(), test);
  op.getConditionOp().getArgsMutable().assign(op.getBeforeArguments());
  for (auto [from, to] : llvm::zip(loop.arguments, op.getBeforeArguments()))
    from.replaceUsesWithIf(to,
                           [&](mlir::OpOperand &use) { return op->isAncestor(use.getOwner()); });
  loop.moveTo(op.getAfterBody());
  finishLoop(loop, op.getResults());
}

} // namespace tritonc::frontend

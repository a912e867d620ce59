// Two programs do the work of one. Each stores half of every tile, and computes what that needs:
//
//   rows = id * 256 + range(0, 256)      ->     rows = id / 2 * 256 + range(0, 128) + id % 2 * 128
//   store(c + ..., dot(load(a + rows...), load(b)))       the same, with half of a and all of b
//
// One tile may be needed whole and by halves along several axes, as a square's indices are. The two
// programs are not ordered, so neither may write what the other touches.

#include "TileGPU/Transforms/Grid/SplitPrograms.h"

#include "Tile/IR/Atomics.h"
#include "TileGPU/Analysis/Footprints.h"
#include "TileGPU/Transforms/Resources/Halves.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

/// The axis along which a tile is halved, or `kWhole`.
using Cut = int;
constexpr Cut kWhole = -1;
using Cuts = llvm::SmallSetVector<Cut, 2>;

/// The tile that an op's cut refers to.
Value subjectOf(Operation *op) { return writesGlobalMemory(op) ? pointerOf(op) : op->getResult(0); }

/// How an operand is cut if its op is, or nothing if the op has no halves along that axis.
std::optional<Cut> cutOfOperand(Operation *op, Cut cut, unsigned number) {
  if (cut == kWhole)
    return kWhole;
  if (auto dot = dyn_cast<tile::DotOp>(op)) {
    constexpr unsigned kAccumulator = 2;
    return number == kAccumulator || std::cmp_not_equal(cut, dot.getSummedAxis(number)) ? cut
                                                                                        : kWhole;
  }
  if (auto reduce = dyn_cast<tile::ReduceOp>(op))
    return cut + std::cmp_greater_equal(cut, reduce.getAxis());
  if (auto scan = dyn_cast<tile::ScanOp>(op))
    return std::cmp_equal(cut, scan.getAxis()) ? std::nullopt : std::optional(cut);
  if (auto assembly = dyn_cast<tile::InlineAsmOp>(op))
    return tile::shapeOf(subjectOf(op).getType()).back() > assembly.getPack() ? std::optional(cut)
                                                                              : std::nullopt;
  if (writesGlobalMemory(op) || isa<tile::MapOp, tile::SplitOp>(op))
    return cut;
  return operandAxis(op, cut);
}

/// A scalar, and an axis that is only broadcast, stay as they are.
Cut limitTo(Value value, Cut cut) {
  Shape shape = tile::shapeOf(value.getType());
  return cut == kWhole || shape.empty() || shape[cut] == 1 ? kWhole : cut;
}

/// The cuts in which each op and each merge is needed.
class Demands {
public:
  /// These return false if some op has no halves.
  bool add(Operation *op, Cut cut);
  bool add(Value value, Cut cut);

  Cuts of(Operation *op) const { return ops.lookup(op); }
  Cuts of(Value merge) const { return merges.lookup(merge); }
  /// The elements that a program computes, with a product's counted for each term.
  int64_t estimateWork() const;

private:
  bool addOperands(Operation *op, Cut cut);

  DenseMap<Operation *, Cuts> ops;
  DenseMap<Value, Cuts> merges;
  SmallVector<std::pair<Value, Cut>> pending;
};

bool Demands::addOperands(Operation *op, Cut cut) {
  if (!ops[op].insert(cut))
    return true;
  if (op->getNumOperands() == 0)
    return cutOfOperand(op, cut, 0).has_value();
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<Cut> from = cutOfOperand(op, cut, operand.getOperandNumber());
    if (!from)
      return false;
    pending.emplace_back(operand.get(), limitTo(operand.get(), *from));
  }
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { pending.emplace_back(use->get(), kWhole); });
  return true;
}

bool Demands::add(Operation *op, Cut cut) { return addOperands(op, cut) && add(Value(), kWhole); }

bool Demands::add(Value value, Cut cut) {
  if (value)
    pending.emplace_back(value, cut);
  while (!pending.empty()) {
    auto [next, nextCut] = pending.pop_back_val();
    if (Value merge = mergeOf(next)) {
      if (merges[merge].insert(nextCut))
        for (OpOperand *input : inputsOf(merge))
          pending.emplace_back(input->get(), nextCut);
    } else if (next.getDefiningOp() && !addOperands(next.getDefiningOp(), nextCut)) {
      return false;
    }
  }
  return true;
}

int64_t Demands::estimateWork() const {
  int64_t work = 0;
  for (const auto &[op, cuts] : ops) {
    if (isa<tile::AssertOp>(op))
      continue;
    auto dot = dyn_cast<tile::DotOp>(op);
    int64_t whole = tile::elementCount(subjectOf(op).getType()) * (dot ? dot.getDepth() : 1);
    for (Cut cut : cuts)
      work += cut == kWhole ? whole : whole / 2;
  }
  return work;
}

/// Writes a function's body anew, with a copy of each op for each of its cuts.
class Rewriter {
public:
  Rewriter(const Demands &demands, func::FuncOp kernel)
      : demands(demands), kernel(kernel), builder(kernel) {}
  void run();

private:
  Value get(Value value, Cut cut) const { return copies.lookup_or({value, cut}, value); }
  Value constant(int64_t number) {
    return arith::ConstantIntOp::create(builder, kernel.getLoc(), number, 32);
  }
  Cuts cutsOfName(Value name) const;
  void copyControlFlow(Operation *op);
  void copy(Operation *op, Cut cut);
  void copy(llvm::iterator_range<Block::iterator> ops);

  const Demands &demands;
  func::FuncOp kernel;
  OpBuilder builder;
  /// 0 or 1.
  Value half;
  DenseMap<std::pair<Value, Cut>, Value> copies;
};

Type typeOf(Value value, Cut cut) {
  return cut == kWhole ? value.getType() : halved(value.getType(), cut);
}

/// A counter, a bound or a condition is no merge, and is always needed.
Cuts Rewriter::cutsOfName(Value name) const {
  Cuts whole;
  whole.insert(kWhole);
  return name ? demands.of(name) : whole;
}

void Rewriter::copyControlFlow(Operation *op) {
  OperationState state(op->getLoc(), op->getName(), {}, {}, op->getAttrs());
  for (OpOperand &operand : op->getOpOperands())
    for (Cut cut : cutsOfName(mergeFedBy(operand)))
      state.addOperands(get(operand.get(), cut));
  SmallVector<std::pair<Value, Cut>> results;
  for (Value result : op->getResults())
    for (Cut cut : demands.of(result)) {
      results.emplace_back(result, cut);
      state.addTypes(typeOf(result, cut));
    }
  for (Region &region : op->getRegions()) {
    Region *inner = state.addRegion();
    if (region.empty())
      continue;
    OpBuilder::InsertionGuard guard(builder);
    Block *block = builder.createBlock(inner);
    for (Value argument : region.getArguments())
      for (Cut cut : cutsOfName(mergeOf(argument)))
        copies[{argument, cut}] = block->addArgument(typeOf(argument, cut), argument.getLoc());
    copy(region.front());
  }
  for (auto [key, result] : llvm::zip_equal(results, builder.create(state)->getResults()))
    copies[key] = result;
}

void Rewriter::copy(Operation *op, Cut cut) {
  IRMapping outer;
  visitUsedValuesDefinedAbove(
      op->getRegions(), [&](OpOperand *use) { outer.map(use->get(), get(use->get(), kWhole)); });
  Operation *made = builder.clone(*op, outer);
  for (auto [number, operand] : llvm::enumerate(op->getOperands()))
    made->setOperand(
        number, get(operand, limitTo(operand, cutOfOperand(op, cut, number).value_or(kWhole))));
  for (auto [before, after] : llvm::zip_equal(op->getResults(), made->getResults())) {
    after.setType(typeOf(before, cut));
    copies[{before, cut}] = after;
  }
  if (!op->getNumResults())
    return;
  Location location = op->getLoc();
  Value result = made->getResult(0);
  if (isa<tile::ProgramIdOp, tile::NumProgramsOp>(op) &&
      op->getAttrOfType<IntegerAttr>("axis").getInt() == 0)
    result = arith::DivSIOp::create(builder, location, result, constant(2));
  if (cut != kWhole) {
    int64_t side = tile::shapeOf(result.getType())[cut];
    adjustAttributes(made, 0, side);
    if (isa<tile::RangeOp>(op)) {
      Value start = arith::MulIOp::create(builder, location, half, constant(side));
      result = arith::AddIOp::create(
          builder, location, tile::SplatOp::create(builder, location, result.getType(), start),
          result);
    }
  }
  copies[{op->getResult(0), cut}] = result;
}

void Rewriter::copy(llvm::iterator_range<Block::iterator> ops) {
  for (Operation &op : ops) {
    if (isControlFlow(&op) || op.hasTrait<OpTrait::IsTerminator>())
      copyControlFlow(&op);
    else
      for (Cut cut : demands.of(&op))
        copy(&op, cut);
  }
}

void Rewriter::run() {
  Block &body = kernel.front();
  Operation *first = &body.front();
  builder.setInsertionPoint(first);
  Value program = tile::ProgramIdOp::create(builder, kernel.getLoc(), builder.getI32Type(), 0);
  half = arith::RemSIOp::create(builder, kernel.getLoc(), program, constant(2));
  copy({first->getIterator(), body.end()});
  while (&body.back() != first)
    body.back().erase();
  first->erase();
}

llvm::Error decline(const char *reason) { return llvm::createStringError(reason); }

/// Everything but the writes: what steers the program, and its assertions.
llvm::Error addControl(Block &block, Demands &demands) {
  for (Operation &op : block) {
    if (isSynchronizing(&op))
      return decline("the kernel has a barrier, a poll or an atomic that orders");
    if (isControlFlow(&op) || op.hasTrait<OpTrait::IsTerminator>()) {
      for (OpOperand &operand : op.getOpOperands())
        if (!mergeFedBy(operand))
          demands.add(operand.get(), kWhole);
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          if (llvm::Error error = addControl(inner, demands))
            return error;
    } else if (isa<tile::AssertOp>(op)) {
      demands.add(&op, kWhole);
    } else if (!isMemoryEffectFree(&op) && !pointerOf(&op)) {
      return decline("the kernel has an effect that cannot be halved");
    }
  }
  return llvm::Error::success();
}

/// Each write takes the axis that adds the least work.
llvm::Error addWrites(ArrayRef<Operation *> writes, Demands &demands) {
  for (Operation *write : writes) {
    if (tile::releases(write) && (writes.size() > 1 || !write->hasAttr(tile::kImpliedOrderingAttr)))
      return decline("an atomic releases the whole program's work");
    std::optional<Demands> best;
    for (auto [axis, side] : llvm::enumerate(tile::shapeOf(pointerOf(write).getType()))) {
      Demands trial = demands;
      if (side > 1 && trial.add(write, static_cast<Cut>(axis)) &&
          (!best || trial.estimateWork() < best->estimateWork()))
        best = std::move(trial);
    }
    if (!best)
      return decline("a result has no axis along which its halves can be computed apart");
    demands = std::move(*best);
  }
  return llvm::Error::success();
}

llvm::Expected<Demands> planHalves(func::FuncOp kernel) {
  SmallVector<Operation *> writes =
      llvm::filter_to_vector(collect<Operation *>(kernel), writesGlobalMemory);
  llvm::stable_sort(writes, [](Operation *a, Operation *b) {
    return tile::elementCount(pointerOf(a).getType()) > tile::elementCount(pointerOf(b).getType());
  });
  Demands demands;
  if (llvm::Error error = addControl(kernel.front(), demands))
    return error;
  if (llvm::Error error = addWrites(writes, demands))
    return error;
  for (Operation *dot : collect<tile::DotOp>(kernel))
    if (Cuts cuts = demands.of(dot); cuts.size() > 1 || cuts.contains(kWhole))
      return decline("each block would need a whole product");
  return demands;
}

/// A guard under which the order of a program's writes and its other accesses does not matter.
std::optional<HostExpr> guardUnordered(func::FuncOp kernel) {
  tile::IndexAnalysis indices(kernel);
  Footprints footprints(indices);
  SmallVector<Operation *> accesses = llvm::filter_to_vector(
      collect<Operation *>(kernel), [&](Operation *op) { return pointerOf(op); });
  HostExpr guard = 1;
  for (Operation *write : llvm::make_filter_range(accesses, writesGlobalMemory)) {
    // Its tiles in two iterations may overlap.
    if (loopAround(write))
      return std::nullopt;
    for (Operation *other : accesses) {
      std::optional<HostExpr> apart = other == write ? 1 : footprints.guardDisjoint(other, write);
      if (!apart || apart == 0)
        return std::nullopt;
      guard = both(guard, *apart);
    }
  }
  return guard;
}

} // namespace

llvm::Expected<HostExpr> splitPrograms(func::FuncOp kernel, unsigned parts) {
  eraseDeadCode(kernel);
  if (!contains<tile::DotOp>(kernel))
    return decline("the kernel has no product");
  std::optional<HostExpr> guard = guardUnordered(kernel);
  for (unsigned done = 1; done < parts; done *= 2) {
    llvm::Expected<Demands> demands = planHalves(kernel);
    if (!demands)
      return demands.takeError();
    Rewriter(*demands, kernel).run();
  }
  if (!guard)
    return decline("a store may be to bytes that another block touches");
  return both(lessEqual(HostExpr::gridSize(0), INT32_MAX / parts), *guard);
}

} // namespace tritonc::tilegpu

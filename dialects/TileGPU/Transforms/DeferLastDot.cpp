// In a loop like attention's, the matrix unit idles during the arithmetic between two products.
// Starting the last product one iteration late gives it work for that time:
//
//   for i {                        s = dot(q, k[0]); p = f(s)
//     s = dot(q, k[i])             for i from 1 {
//     p = f(s)              ->       s = dot(q, k[i]); acc = dot(p, v[i-1], acc)
//     acc = dot(p, v[i], acc)        p = f(s)           // while the second product runs
//   }                              }
//                                  acc = dot(p, v[last], acc)
//
// The *tail* is that product, with the gets and releases that only it waits for. The rest of the
// body is the *head*.

#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/DotPlans.h"
#include "TileGPU/Transforms/DotSchedule.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

class Rotation {
public:
  explicit Rotation(scf::ForOp loop) : loop(loop), body(loop.getBody()) {}
  bool plan();
  void apply();

private:
  void orderForOverlap();
  void findTail();
  /// A state is the loop's carried values but the sum, then the tail's inputs.
  SmallVector<Value> emitHead(OpBuilder &builder, Value index, ValueRange carried,
                              ValueRange tailInputs);
  Value emitTail(OpBuilder &builder, ValueRange tailInputs);
  SmallVector<Value> emitRotated(OpBuilder &builder);

  scf::ForOp loop;
  Block *body;
  GroupDotOp last;
  /// The op that the previous iteration's tail comes after.
  Operation *lead = nullptr;
  /// Which of the carried values the last product gives.
  unsigned sum = 0;
  SmallVector<Operation *> tail;
  llvm::SetVector<Value> inputs;
};

} // namespace

bool Rotation::plan() {
  SmallVector<GroupDotOp> dots = llvm::to_vector(body->getOps<GroupDotOp>());
  if (dots.size() < 2 || dots.size() != collect<GroupDotOp>(loop).size() ||
      static_cast<size_t>(llvm::range_size(body->getOps<GetOp>())) != collect<GetOp>(loop).size())
    return false;
  last = dots.back();
  if (depthOf(dots.front()) != 0 || depthOf(last) == 0 || !last->hasOneUse() ||
      *last->user_begin() != body->getTerminator())
    return false;
  // A buffer that this iteration wrote would be written again before the product had read it.
  for (Value operand : last->getOperands())
    if (isa<BufferType>(operand.getType()) && !operand.getDefiningOp<GetOp>() &&
        !loop.isDefinedOutsideOfLoop(operand))
      return false;
  for (GroupDotOp dot : dots) {
    if (depthOf(dot) != 0)
      break;
    lead = dot;
  }
  sum = last->use_begin()->getOperandNumber();
  return llvm::all_of(loop.getRegionIterArg(sum).getUsers(), [&](Operation *user) {
    return lead->isBeforeInBlock(body->findAncestorOpInBlock(*user));
  });
}

/// What uses the previous sum, or overwrites the previous left operand, has to wait for the tail.
/// Both go last, so that all other arithmetic runs under it.
void Rotation::orderForOverlap() {
  Operation *end = body->getTerminator();
  last->moveBefore(end);
  for (ReleaseOp release : llvm::to_vector(body->getOps<ReleaseOp>()))
    if (readsRing(last, release.getRing()))
      release->moveBefore(end);

  auto sink = [&](Value value, Operation *before) -> Operation * {
    Operation *op = value ? value.getDefiningOp() : nullptr;
    if (!op || op->getBlock() != body || !op->hasOneUse() || !isPointwise(op))
      return nullptr;
    op->moveBefore(before);
    return op;
  };
  for (Operation *op = sink(last.getAccumulator(), last); op && op->getNumOperands();)
    op = sink(op->getOperand(0), op);
  sink(last.getLhs(), last);
}

void Rotation::findTail() {
  for (GetOp get : body->getOps<GetOp>())
    if (llvm::all_of(get->getUsers(), [&](Operation *user) { return user == last; }))
      tail.push_back(get);
  for (Operation *op = last; op != body->getTerminator(); op = op->getNextNode())
    tail.push_back(op);
  for (Value operand : last->getOperands())
    if (!loop.isDefinedOutsideOfLoop(operand) && !llvm::is_contained(tail, operand.getDefiningOp()))
      inputs.insert(operand);
}

Value Rotation::emitTail(OpBuilder &builder, ValueRange tailInputs) {
  IRMapping copies;
  copies.map(inputs, tailInputs);
  for (Operation *op : tail)
    builder.clone(*op, copies);
  return copies.lookup(last.getResult());
}

/// Without `tailInputs` this is the first iteration, which takes the sum from `carried`.
SmallVector<Value> Rotation::emitHead(OpBuilder &builder, Value index, ValueRange carried,
                                      ValueRange tailInputs) {
  IRMapping copies;
  copies.map(loop.getInductionVar(), index);
  copies.map(loop.getRegionIterArgs(), carried);
  for (Operation &op : body->without_terminator()) {
    if (!llvm::is_contained(tail, &op))
      builder.clone(op, copies);
    if (&op == lead && !tailInputs.empty())
      copies.map(loop.getRegionIterArg(sum), emitTail(builder, tailInputs));
  }
  SmallVector<Value> state;
  for (Value value : llvm::concat<const Value>(llvm::to_vector(loop.getYieldedValues()), inputs))
    state.push_back(value == last ? carried[sum] : copies.lookupOrDefault(value));
  return state;
}

/// The sum's old place stays among the carried values, unused, until dead code is erased.
SmallVector<Value> Rotation::emitRotated(OpBuilder &builder) {
  Location location = loop.getLoc();
  unsigned count = loop.getNumResults();
  SmallVector<Value> first = emitHead(builder, loop.getLowerBound(), loop.getInitArgs(), {});
  Value second = buildNextOrEnd(builder, loop, loop.getLowerBound());
  auto rest = scf::ForOp::create(
      builder, location, second, loop.getUpperBound(), loop.getStep(), first,
      [&](OpBuilder &inner, Location, Value index, ValueRange state) {
        scf::YieldOp::create(
            inner, location,
            emitHead(inner, index, state.take_front(count), state.drop_front(count)));
      },
      loop.getUnsignedCmp());
  SmallVector<Value> results(rest.getResults().take_front(count));
  results[sum] = emitTail(builder, rest.getResults().drop_front(count));
  return results;
}

void Rotation::apply() {
  orderForOverlap();
  findTail();
  OpBuilder builder(loop);
  Location location = loop.getLoc();
  Value runs = buildIsBefore(builder, location, loop, loop.getLowerBound(), loop.getUpperBound());
  auto branch = scf::IfOp::create(
      builder, location, runs,
      [&](OpBuilder &inner, Location) {
        scf::YieldOp::create(inner, location, emitRotated(inner));
      },
      [&](OpBuilder &inner, Location) {
        scf::YieldOp::create(inner, location, loop.getInitArgs());
      });
  loop->replaceAllUsesWith(branch.getResults());
  loop.erase();
}

bool deferLastDot(scf::ForOp loop) {
  Rotation rotation(loop);
  if (!rotation.plan())
    return false;
  rotation.apply();
  return true;
}

} // namespace tritonc::tilegpu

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
// The *tail* is that product, with the gets and releases that only it waits for.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Mma/DotSchedule.h"
#include "TileGPU/Transforms/Schedule/ExpandPipeline.h"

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

  scf::ForOp loop;
  Block *body;
  WarpGroupMmaOp last;
  /// The op that the previous iteration's tail comes after.
  Operation *lead = nullptr;
  /// Which of the carried values the last product gives.
  unsigned sum = 0;
};

} // namespace

bool Rotation::plan() {
  SmallVector<WarpGroupMmaOp> dots = llvm::to_vector(body->getOps<WarpGroupMmaOp>());
  if (dots.size() < 2 || dots.size() != collect<WarpGroupMmaOp>(loop).size() ||
      static_cast<size_t>(llvm::range_size(body->getOps<GetOp>())) != collect<GetOp>(loop).size())
    return false;
  last = dots.back();
  if (depthOf(dots.front()) != 0 || depthOf(last) == 0 || !last->hasOneUse() ||
      *last->user_begin() != body->getTerminator())
    return false;
  // A buffer that this iteration wrote would be written again before the product had read it.
  for (Value operand : last->getOperands())
    if (isa<MemDescType>(operand.getType()) && !operand.getDefiningOp<GetOp>() &&
        !loop.isDefinedOutsideOfLoop(operand))
      return false;
  for (WarpGroupMmaOp dot : dots) {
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

void Rotation::apply() {
  orderForOverlap();
  LateSchedule tail{.after = lead, .carried = sum};
  for (GetOp get : body->getOps<GetOp>())
    if (llvm::all_of(get->getUsers(), [&](Operation *user) { return user == last; }))
      tail.ops.push_back(get);
  for (Operation *op = last; op != body->getTerminator(); op = op->getNextNode())
    tail.ops.push_back(op);
  expand(loop, tail);
}

bool deferLastDot(scf::ForOp loop) {
  Rotation rotation(loop);
  if (!rotation.plan())
    return false;
  rotation.apply();
  return true;
}

} // namespace tritonc::tilegpu

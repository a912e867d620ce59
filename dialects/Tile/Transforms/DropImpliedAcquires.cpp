// An atomic with no `sem` both releases and acquires. Most such atomics only add to a sum, and an
// acquire would make them wait for the old value, and keep every later load from running ahead.

#include "Tile/Analysis/Access.h"
#include "Tile/Analysis/IndexAnalysis.h"
#include "Tile/IR/Atomics.h"
#include "Tile/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_DROPIMPLIEDACQUIRES
#include "Tile/Transforms/Passes.h.inc"

namespace {

bool onlyUpdates(Operation *op) {
  return isa<AtomicRMWOp>(op) && op->use_empty() &&
         (op->hasAttr(kImpliedOrderingAttr) || !acquires(op));
}

bool isPlainLoad(Operation *op) { return isa<LoadOp>(op) && !isFreshLoad(op); }

struct DropImpliedAcquires : impl::DropImpliedAcquiresBase<DropImpliedAcquires> {
  void runOnOperation() override {
    SmallVector<Access> accesses = collectAccesses(getOperation());
    // A null root may be any array: that of a pointer of unknown origin, or of a poll, since two
    // arguments may be one array. A plain load of what other programs update would be a race.
    DenseSet<Value> read;
    for (const Access &access : accesses)
      if (!isa<StoreOp>(access.op) && !onlyUpdates(access.op))
        read.insert(isPlainLoad(access.op) ? rootPointer(access.pointer) : Value());
    for (const Access &access : accesses) {
      if (!onlyUpdates(access.op) || orderingOf(access.op) != Ordering::AcqRel)
        continue;
      Value root = rootPointer(access.pointer);
      if (root ? !read.contains(root) && !read.contains(Value()) : read.empty())
        cast<AtomicRMWOp>(access.op).setOrdering(Ordering::Release);
    }
  }
};

} // namespace

} // namespace tritonc::tile

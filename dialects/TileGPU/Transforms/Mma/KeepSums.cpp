// A sum that a loop carries would go through the registers in each iteration. But a tile of tensor
// memory that belongs to one iteration is free between two, so it can carry the sum instead:
//
//   r = for (x = init) {               d = alloc; store init, d
//     d = alloc; store f(x), d         for {
//     product d; wait           ->       store f(load d), d
//     yield load d                       product d; wait; store (load d), d
//   }                                  }
//                                      r = load d
//
// A store of what was just loaded then goes, and so does a wait that no access depends on.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/TensorMemory.h"
#include "TileGPU/Transforms/Mma/DotSchedule.h"

using namespace mlir;

namespace tritonc::tilegpu {

using Filter = function_ref<bool(Operation *)>;

static bool isAny(Operation *) { return true; }
static bool isNoLoad(Operation *op) { return !isa<TmemLoadOp>(op); }

/// The nearest op of the block of `from` that is or holds a user of `value`, in one direction.
static Operation *nearestUser(Value value, Operation *from, bool later, Filter counts = isAny) {
  Operation *nearest = nullptr;
  for (Operation *user : llvm::make_filter_range(value.getUsers(), counts)) {
    Operation *here = from->getBlock()->findAncestorOpInBlock(*user);
    if (here && here != from && from->isBeforeInBlock(here) == later &&
        (!nearest || here->isBeforeInBlock(nearest) == later))
      nearest = here;
  }
  return nearest;
}

/// Whether a store writes what its target holds already, or can be given the memory that does.
static bool forward(TmemStoreOp store) {
  auto load = store.getValue().getDefiningOp<TmemLoadOp>();
  Block *block = store->getBlock();
  if (!load || load->getBlock() != block)
    return false;
  Value from = load.getSource(), to = store.getTarget();
  if (from == to)
    return nearestUser(from, load, /*later=*/true, isNoLoad) == store;
  if (from.getType() != to.getType() || from.getParentBlock() != block ||
      to.getParentBlock() != block || nearestUser(from, load, /*later=*/true) ||
      nearestUser(to, store, /*later=*/false))
    return false;
  to.replaceAllUsesWith(from);
  return true;
}

static void forwardStores(Block &block) {
  for (TmemStoreOp store : llvm::to_vector(block.getOps<TmemStoreOp>())) {
    if (!forward(store))
      continue;
    Operation *load = store.getValue().getDefiningOp();
    store.erase();
    if (load->use_empty())
      load->erase();
  }
}

/// The memory of one iteration that a carried value comes from or goes to.
static Value homeOf(BlockArgument carried, Value yielded) {
  SmallVector<Operation *> accesses;
  if (auto load = yielded.getDefiningOp<TmemLoadOp>())
    accesses.push_back(load);
  if (carried.hasOneUse())
    accesses.push_back(*carried.user_begin());
  for (Operation *access : accesses)
    if (Value memory = tmemOf(access); memory && memory.getParentBlock() == carried.getOwner())
      return memory;
  return {};
}

static void carryInMemory(scf::ForOp loop) {
  Operation *end = loop.getBody()->getTerminator();
  for (auto [number, carried] : llvm::enumerate(loop.getRegionIterArgs())) {
    OpOperand &yielded = end->getOpOperand(number);
    Value memory = homeOf(carried, yielded.get());
    if (!memory)
      continue;
    memory.getDefiningOp()->moveBefore(loop);
    ImplicitLocOpBuilder builder(memory.getLoc(), loop);
    TmemStoreOp::create(builder, loop.getInitArgs()[number], memory);
    builder.setInsertionPoint(end);
    TmemStoreOp::create(builder, yielded.get(), memory);
    builder.setInsertionPointToStart(loop.getBody());
    carried.replaceAllUsesWith(TmemLoadOp::create(builder, carried.getType(), memory));
    yielded.set(carried);
    builder.setInsertionPointAfter(loop);
    loop.getResult(number).replaceAllUsesWith(
        TmemLoadOp::create(builder, carried.getType(), memory));
  }
}

/// Loads go down to their first use, and stores up to their value, which spares the registers.
static void shortenStays(Operation *access) {
  Value memory = tmemOf(access);
  if (auto load = dyn_cast<TmemLoadOp>(access)) {
    Operation *use = nearestUser(load, load, /*later=*/true);
    Operation *write = nearestUser(memory, load, /*later=*/true, isNoLoad);
    load->moveBefore(write && write->isBeforeInBlock(use) ? write : use);
    return;
  }
  Operation *source = access->getOperand(0).getDefiningOp();
  Operation *last = nearestUser(memory, access, /*later=*/false);
  if (last && source && source->getBlock() == access->getBlock())
    access->moveAfter(last->isBeforeInBlock(source) ? source : last);
}

namespace {

struct Wait {
  explicit Wait(GetOp get);
  /// Whether `op` must not run before it.
  bool guards(Operation *op) const;
  /// Whether later products may start on all that it frees, and keep their order.
  bool canBeLate() const;
  void moveKept(Operation *after);

  /// Its `acquire`, `publish` and `get`.
  SmallVector<Operation *, 3> steps;
  SmallVector<KeepAliveOp> kept;
};

} // namespace

Wait::Wait(GetOp get) {
  // The slots are got in the order in which they are published.
  SmallVector<Operation *> open;
  for (Operation &op : llvm::make_range(get->getBlock()->begin(), get->getIterator())) {
    if (!isa<PublishOp, GetOp>(op) || op.getOperand(0) != get.getRing())
      continue;
    if (isa<PublishOp>(op))
      open.push_back(&op);
    else
      open.erase(open.begin());
  }
  steps = {open.front()->getPrevNode(), open.front(), get};
  for (Operation *op = get->getNextNode(); isa_and_nonnull<KeepAliveOp>(op); op = op->getNextNode())
    kept.push_back(cast<KeepAliveOp>(op));
}

bool Wait::guards(Operation *op) const {
  return llvm::any_of(kept, [&](KeepAliveOp keep) {
    return llvm::any_of(keep.getSource().getUsers(),
                        [&](Operation *user) { return tmemOf(user) && op->isAncestor(user); });
  });
}

bool Wait::canBeLate() const {
  return llvm::all_of(kept, [](KeepAliveOp keep) {
    Value memory = keep.getSource();
    if (isa<MemDescType>(memory.getType()))
      return isa<AllocOp>(storageOf(memory));
    auto products = llvm::filter_to_vector(memory.getUsers(), isTmemProduct);
    return llvm::all_of(products, [&](Operation *op) { return isSameKind(op, products.front()); });
  });
}

void Wait::moveKept(Operation *after) {
  for (KeepAliveOp keep : kept)
    keep->moveAfter(after);
}

/// Leaves a wait's work to the next one, or moves it out of its loop. Says whether it still exists
/// and has moved.
static bool postpone(GetOp get) {
  Wait wait(get);
  if (!wait.canBeLate())
    return false;
  for (Operation *op = get->getNextNode(); op; op = op->getNextNode()) {
    if (wait.guards(op))
      return false;
    if (auto next = dyn_cast<GetOp>(op); next && next.getRing() == get.getRing()) {
      wait.moveKept(next);
      for (Operation *step : wait.steps)
        step->erase();
      return false;
    }
  }
  auto loop = dyn_cast<scf::ForOp>(get->getParentOp());
  if (!loop || wait.guards(loop) || llvm::any_of(wait.kept, [&](KeepAliveOp keep) {
        return !loop.isDefinedOutsideOfLoop(keep.getSource());
      }))
    return false;
  for (Operation *step : llvm::reverse(wait.steps))
    step->moveAfter(loop);
  wait.moveKept(get);
  return true;
}

void keepSumsInTensorMemory(func::FuncOp function, Value ring) {
  SmallVector<Block *> blocks;
  function.walk([&](Block *block) { blocks.push_back(block); });
  for (Block *block : blocks) {
    forwardStores(*block);
    if (auto loop = dyn_cast<scf::ForOp>(block->getParentOp())) {
      carryInMemory(loop);
      forwardStores(*block);
    }
  }
  eraseDeadCode(function);
  for (GetOp get : collect<GetOp>(function))
    for (bool goesOn = get.getRing() == ring; goesOn;)
      goesOn = postpone(get);
  for (Operation *op : collect<Operation *>(function))
    if (tmemOf(op))
      shortenStays(op);
}

} // namespace tritonc::tilegpu

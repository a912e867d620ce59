// One thread starts the products in tensor memory, and needs no others if TMA brings all that they
// read. On a warp of its own it sums the next tile while the consumer finishes this one:
//
//   products: for tile { acquire; for k { a, b = get; tmem_mma a, b, sums[slot]; release }; publish
//   } consumer: for tile { get; c = tmem_load sums[slot]; clear sums[slot]; release; store f(c) }
//
// Since the consumer hands over each slot cleared, a sum over no steps is right too.

#include "TileGPU/Analysis/Accesses.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/TensorMemory.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

/// One tile of tensor memory, and the consumer's accesses to it.
struct Sum {
  TmemAllocOp alloc;
  TmemStoreOp clear = nullptr;
  TmemLoadOp load = nullptr;
};

class ProductSplitter {
public:
  ProductSplitter(Kernel &kernel, RingOp ring)
      : kernel(kernel), split(kernel.warpSpecialization()), ring(ring),
        builder(ring.getLoc(), ring.getContext()) {}
  /// Gives why the products cannot be split off, or null.
  const char *plan();
  void apply();

private:
  bool findSums();
  bool findOperands();
  bool followsWait(Operation *op) const;
  Value viewOf(Sum sum, Value slot);
  void clear(Sum sum, Value view);
  void useSlots(unsigned slots);
  void formPartition();

  Kernel &kernel;
  WarpSpecializeOp split;
  RingOp ring;
  ImplicitLocOpBuilder builder;
  GetOp wait;
  AcquireOp acquire;
  SmallVector<Sum> sums;
  unsigned scaleColumns = 0;
  /// The ops that leave the consumer.
  llvm::SetVector<Operation *> moved;
};

} // namespace

static bool makesTile(Operation *op) {
  return !isControlFlow(op) && llvm::any_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>);
}

bool ProductSplitter::followsWait(Operation *op) const {
  Operation *here = wait->getBlock()->findAncestorOpInBlock(*op);
  return here && wait->isBeforeInBlock(here);
}

/// Whether each tile is at most cleared before its products, and read once after the only wait.
bool ProductSplitter::findSums() {
  for (Operation *step : ring->getUsers()) {
    if (auto get = dyn_cast<GetOp>(step); get && std::exchange(wait, get))
      return false;
    if (!isa<GetOp>(step))
      moved.insert(step);
    if (isa<AcquireOp>(step))
      acquire = cast<AcquireOp>(step);
  }
  for (TmemAllocOp alloc : collect<TmemAllocOp>(kernel.function)) {
    if (llvm::any_of(alloc->getUsers(), llvm::IsaPred<TmemCopyOp>)) {
      scaleColumns += alloc.getWidth();
      continue;
    }
    Sum &sum = sums.emplace_back(Sum{alloc});
    for (Operation *user : alloc->getUsers()) {
      auto store = dyn_cast<TmemStoreOp>(user);
      auto load = dyn_cast<TmemLoadOp>(user);
      if (store && (store != alloc->getNextNode() || !tile::isZero(store.getValue())))
        return false;
      if (load && (sum.load || load->getBlock() != wait->getBlock() || !followsWait(load)))
        return false;
      sum.clear = store ? store : sum.clear;
      sum.load = load ? load : sum.load;
    }
    if (!sum.load || alloc->getBlock() != wait->getBlock())
      return false;
  }
  return true;
}

/// Whether the products read only rings that nothing else reads.
bool ProductSplitter::findOperands() {
  llvm::SetVector<Operation *> rings;
  split.walk([&](Operation *op) {
    if (isa<TmemCopyOp>(op))
      rings.insert(storageOf(op->getOperand(0)));
    if (!isTmemProduct(op))
      return;
    moved.insert(op->getParentOp());
    rings.insert(storageOf(op->getOperand(0)));
    rings.insert(storageOf(op->getOperand(1)));
  });
  return llvm::all_of(rings, [&](Operation *storage) {
    auto operands = dyn_cast<RingOp>(storage);
    if (!operands || !operands.getAcrossPartitions())
      return false;
    auto steps = llvm::filter_to_vector(operands->getUsers(), llvm::IsaPred<GetOp, ReleaseOp>);
    moved.insert_range(steps);
    return llvm::all_of(steps, [&](Operation *step) {
      return llvm::all_of(step->getUsers(), [&](Operation *user) {
        return isa<ElectOp>(user->getParentOp()) && moved.contains(user->getParentOp());
      });
    });
  });
}

const char *ProductSplitter::plan() {
  if (!findSums())
    return "a sum does not start from zero, or is used before its end";
  if (!findOperands())
    return "the consumer reads or computes one of their operands";
  // The new warp is one of the producer's.
  if (llvm::any_of(collect<Operation *>(split), [&](Operation *op) {
        return split.getProducer().isAncestor(op->getParentRegion()) && makesTile(op);
      }))
    return "the producer's threads copy";
  // What the other partitions have read is known to the consumer only through its wait.
  for (Operation *op : collect<Operation *>(split))
    if ((writesGlobalMemory(op) || isa<TmaStoreOp>(op) || isSynchronizing(op)) && !followsWait(op))
      return "the kernel writes before its sums are complete";
  Slice needed(split);
  for (Operation *op : moved)
    needed.add(op);
  bool isScalar = llvm::all_of(needed.ops(), [&](Operation *op) {
    return moved.contains(op) || isControlFlow(op) || isa<TmemAllocOp>(op) ||
           (!makesTile(op) && !isSynchronizing(op) &&
            (isMemoryEffectFree(op) || isa<tile::LoadOp>(op)));
  });
  return isScalar ? nullptr : "their loops depend on tiles";
}

Value ProductSplitter::viewOf(Sum sum, Value slot) {
  Value width = arith::ConstantIntOp::create(builder, sum.alloc.getType().getWidth(), 32);
  return TmemViewOp::create(builder, sum.alloc.getType(), sum.alloc,
                            builder.createOrFold<arith::MulIOp>(slot, width));
}

void ProductSplitter::clear(Sum sum, Value view) {
  if (!sum.clear)
    return;
  Value zeros = arith::ConstantOp::create(builder, builder.getZeroAttr(sum.load.getType()));
  TmemStoreOp::create(builder, zeros, view);
}

void ProductSplitter::useSlots(unsigned slots) {
  ring.setAcrossPartitions(true);
  ring.setSlots(slots);
  // The tiles were found in the order of their starts.
  acquire->moveBefore(sums.front().alloc);
  builder.setInsertionPointAfter(acquire);
  Value filled = SlotOp::create(builder, builder.getI32Type(), ring);
  for (Sum sum : sums) {
    Value view = viewOf(sum, filled);
    sum.alloc->replaceUsesWithIf(ValueRange(view),
                                 [](OpOperand &use) { return isTmemProduct(use.getOwner()); });
  }

  builder.setInsertionPointAfter(wait);
  builder.setLoc(wait.getLoc());
  Value got = SlotOp::create(builder, builder.getI32Type(), ring);
  for (Sum &sum : sums) {
    Value view = viewOf(sum, got);
    auto load = TmemLoadOp::create(builder, sum.load.getType(), view);
    sum.load.replaceAllUsesWith(load.getResult());
    if (loopAround(wait))
      clear(sum, view);
  }
  if (loopAround(wait))
    ReleaseOp::create(builder, ring);

  builder.setInsertionPointToStart(&split.getConsumer().front());
  for (unsigned slot = 0; slot < slots; ++slot) {
    for (Sum sum : sums)
      clear(sum, viewOf(sum, arith::ConstantIntOp::create(builder, slot, 32)));
    ReleaseOp::create(builder, ring);
  }
  for (Sum sum : sums) {
    for (Operation *user : llvm::make_early_inc_range(sum.alloc->getUsers()))
      if (!isa<TmemViewOp>(user))
        user->erase();
    sum.alloc->moveBefore(split);
    sum.alloc.setSlots(slots);
  }
}

void ProductSplitter::formPartition() {
  auto half = static_cast<int32_t>(split.getProducerWarps() / 2);
  SmallVector<int32_t> warps = {split.getWarps().front(), half, half};
  SmallVector<int32_t> registers(split.getRegisters());
  if (!registers.empty())
    registers.push_back(split.getRegisters().back());
  builder.setInsertionPoint(split);
  auto wider = WarpSpecializeOp::create(builder, split.getLoc(), warps, registers, warps.size());
  wider.getConsumer().takeBody(split.getConsumer());
  wider.getProducer().takeBody(split.getProducer());
  split.erase();

  IRMapping copies;
  builder.createBlock(&wider.getPartitions()[1]);
  for (Operation &op : wider.getConsumer().front())
    builder.clone(op, copies);
  Slice products(wider);
  for (Operation *op : moved)
    products.add(copies.lookup(op));
  for (NextProgramOp next : collect<NextProgramOp>(wider))
    products.add(next.getOperation());
  products.eraseRest(wider.getPartitions()[1]);

  moved.insert(acquire->getNextNode());
  Slice rest(wider);
  wider.getConsumer().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (moved.contains(op))
      return WalkResult::skip();
    if (isControlFlow(op) || op->hasTrait<OpTrait::IsTerminator>())
      return WalkResult::advance();
    if (!wouldOpBeTriviallyDead(op))
      rest.add(op);
    return WalkResult::skip();
  });
  rest.eraseRest(wider.getConsumer());
}

void ProductSplitter::apply() {
  // All tiles now live at once, and each takes a power of two of columns.
  unsigned columns = 0;
  for (Sum sum : sums)
    columns += sum.alloc.getType().getWidth();
  unsigned share = kernel.chip.tensorMemoryColumns / kernel.occupancy().getBlocks();
  bool hasTwo = loopAround(wait) && std::bit_ceil(2 * columns + scaleColumns) <= share;
  useSlots(hasTwo ? 2 : 1);
  formPartition();
  kernel.remark(hasTwo ? "a warp of its own sums the next tile during this one's epilogue"
                       : "a warp of its own starts the products");
}

static void splitOffProducts(Kernel &kernel) {
  if (kernel.choices.tensorMemory != TmemUse::OwnWarp || !kernel.warpSpecialization())
    return;
  auto rings = kernel.function.getOps<RingOp>();
  auto ring = llvm::find_if(rings, [](RingOp each) { return each.getOfProducts(); });
  if (ring == rings.end())
    return;
  ProductSplitter splitter(kernel, *ring);
  if (const char *obstacle = splitter.plan())
    return kernel.remark(Twine("the consumer starts the products: ") + obstacle);
  splitter.apply();
}

#define GEN_PASS_DEF_SPLITOFFPRODUCTS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct SplitOffProducts
    : KernelPass<impl::SplitOffProductsBase<SplitOffProducts>, splitOffProducts> {};
} // namespace

} // namespace tritonc::tilegpu

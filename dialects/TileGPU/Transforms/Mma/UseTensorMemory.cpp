// Products are scheduled as if they summed in registers. This gives each chain of them a tile of
// tensor memory, which threads write before the first and read after the wait for the last:
//
//   c = warp_group_mma a, b, init              d = tmem_alloc; tmem_store init, d
//   ...                               ->       elect { tmem_mma a, b, d }; acquire; publish
//   c = mma_wait c                             ...
//                                              get; keep_alive d; c = tmem_load d
//
// One ring of products serves all the waits, since they end in the order of their starts.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/TensorMemory.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotSchedule.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

class Converter {
public:
  explicit Converter(func::FuncOp function);
  void convert(Block &block);
  void eraseOriginals();

  RingOp ring;

private:
  /// A product that no wait has retired yet.
  struct Running {
    /// The last op that starts it.
    Operation *start;
    /// Its left operand, if that is in tensor memory.
    Value lhs;
  };

  Value allocate(Value tile, bool transposed);
  Value storeAnew(Value tile, bool transposed);
  void carrySums(scf::ForOp loop);
  Value copyScales(WarpGroupMmaOp dot, unsigned side);
  void startScaled(WarpGroupMmaOp dot, Value lhs, Value memory, Value adds);
  Running start(WarpGroupMmaOp dot);
  void await(MmaWaitOp wait, ArrayRef<Running> retired);

  ImplicitLocOpBuilder builder;
  /// Where each result of a running product is, under each of its names.
  DenseMap<Value, Value> sums;
  /// For each type and side. A copy waits for the products before it, so they can all share one.
  DenseMap<std::pair<Type, unsigned>, Value> scales;
  SmallVector<Operation *> originals;
};

} // namespace

Converter::Converter(func::FuncOp function)
    : builder(ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front())) {
  MLIRContext *context = function.getContext();
  ring = RingOp::create(builder, RingType::get(context, MemDescType::getPlain(context, 8, 1, 0)),
                        /*slots=*/1, /*acrossPartitions=*/false, /*ofProducts=*/true);
}

Value Converter::allocate(Value tile, bool transposed) {
  return TmemAllocOp::create(builder, tmemForMatrix(tileIn(tile), transposed));
}

Value Converter::storeAnew(Value tile, bool transposed) {
  Value memory = allocate(tile, transposed);
  TmemStoreOp::create(builder, tile, memory);
  return memory;
}

/// For the products that run on into the next iteration.
void Converter::carrySums(scf::ForOp loop) {
  for (OpOperand &yielded : loop.getBody()->getTerminator()->getOpOperands()) {
    auto dot = yielded.get().getDefiningOp<WarpGroupMmaOp>();
    if (!dot)
      continue;
    unsigned number = yielded.getOperandNumber();
    Value memory = storeAnew(loop.getInitArgs()[number], dot.getResultTransposed());
    sums[loop.getRegionIterArg(number)] = memory;
    sums[loop.getResult(number)] = memory;
    yielded.set(loop.getRegionIterArg(number));
  }
}

Value Converter::copyScales(WarpGroupMmaOp dot, unsigned side) {
  MemDescType view = scaleViewOf(dot, side);
  Value &memory = scales[{view.getTile(), side}];
  if (!memory) {
    ImplicitLocOpBuilder top(dot.getLoc(), ring);
    memory = TmemAllocOp::create(top, tmemForScales(view.getTile()));
    // What is allocated outside partitions lives for ever anyway.
    top.setInsertionPoint(ring->getBlock()->getTerminator());
    if (!dot->getParentOfType<WarpSpecializeOp>())
      KeepAliveOp::create(top, memory);
  }
  TmemCopyOp::create(builder, ReinterpretOp::create(builder, view, dot.getScales()[side], 0),
                     memory);
  // The view may repeat the scales, to fill what one copy moves.
  bool isFp4 = tileIn(dot.getRhs()).getElementType().isInteger();
  int64_t depth = tileIn(dot.getRhs()).getDimSize(dot.getRhsTransposed()) << isFp4;
  int64_t run = tile::DotOp::kScaledRun / (view.getTile().getElementType().isInteger() ? 1 : 2);
  RankedTensorType used = view.getTile().clone({dot.getType().getDimSize(side), depth / run});
  if (used == view.getTile())
    return memory;
  return TmemViewOp::create(builder, tmemForScales(used), memory,
                            arith::ConstantIntOp::create(builder, 0, 32));
}

void Converter::startScaled(WarpGroupMmaOp dot, Value lhs, Value memory, Value adds) {
  constexpr unsigned kE2M1 = 5;
  auto formatOf = [](Value factor) {
    Type element = tileIn(factor).getElementType();
    return element.isInteger() ? kE2M1 : unsigned{isa<Float8E5M2Type>(element)};
  };
  Value left = copyScales(dot, 0), right = copyScales(dot, 1);
  TmemScaledMmaOp::create(builder, lhs, dot.getRhs(), memory, adds, left, right, formatOf(lhs),
                          formatOf(dot.getRhs()), /*packed=*/formatOf(lhs) == kE2M1,
                          /*paired=*/false, dot.getLhsTransposed(), dot.getRhsTransposed());
}

Converter::Running Converter::start(WarpGroupMmaOp dot) {
  Value lhs = dot.getLhs(), initial = dot.getAccumulator();
  if (isa<RankedTensorType>(lhs.getType()))
    lhs = storeAnew(lhs, dot.getLhsTransposed());
  Value memory = initial ? sums.lookup(initial) : allocate(dot, dot.getResultTransposed());
  if (!memory) {
    // A sum that is rescaled then enters the registers after the left operand has left them.
    Operation *scaling = initial.getDefiningOp();
    if (scaling && scaling->getBlock() == dot->getBlock() && scaling->hasOneUse() &&
        isPointwise(scaling))
      scaling->moveBefore(dot);
    memory = storeAnew(initial, dot.getResultTransposed());
  }
  sums[dot] = memory;
  Value adds = arith::ConstantIntOp::create(builder, initial != nullptr, 1);
  auto elect = ElectOp::create(builder);
  builder.createBlock(&elect.getRegion());
  if (dot.getScaleViews())
    startScaled(dot, lhs, memory, adds);
  else
    TmemMmaOp::create(builder, lhs, dot.getRhs(), memory, adds, dot.getLhsTransposed(),
                      dot.getRhsTransposed(), dot.getResultTransposed());
  return {elect, isa<TmemType>(lhs.getType()) ? lhs : Value()};
}

/// With none `retired`, it waits for the loop before it.
void Converter::await(MmaWaitOp wait, ArrayRef<Running> retired) {
  if (!retired.empty()) {
    // The block may end after this wait, so the releases' arrivals must come first.
    Operation *last = retired.back().start;
    while (isa<ReleaseOp, WarpGroupMmaOp>(last->getNextNode()))
      last = last->getNextNode();
    builder.setInsertionPointAfter(last);
  }
  AcquireOp::create(builder, ring);
  PublishOp::create(builder, ring);
  builder.setInsertionPoint(wait);
  GetOp::create(builder, TypeRange(ring.getType().getMembers().front()), ring);

  for (Value sum : wait.getInputs())
    KeepAliveOp::create(builder, sums.at(sum));
  for (const Running &product : retired)
    if (product.lhs)
      KeepAliveOp::create(builder, product.lhs);
  for (Value held : wait.getHeld()) {
    if (!isa<MemDescType>(held.getType()))
      continue;
    if (auto from = dyn_cast<RingOp>(storageOf(held)); !from || !from.getAcrossPartitions())
      KeepAliveOp::create(builder, held);
  }
  for (auto [sum, output] : llvm::zip(wait.getInputs(), wait.getOutputs()))
    output.replaceAllUsesWith(TmemLoadOp::create(builder, output.getType(), sums.at(sum)));
}

void Converter::convert(Block &block) {
  SmallVector<Running> running;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    if (auto loop = dyn_cast<scf::ForOp>(op))
      carrySums(loop);
    if (isControlFlow(op) || isa<WarpSpecializeOp>(op))
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          convert(inner);
    if (auto dot = dyn_cast<WarpGroupMmaOp>(op))
      running.push_back(start(dot));
    // The wait of a loop that only sums has nothing left to do.
    if (auto wait = dyn_cast<MmaWaitOp>(op); wait && wait->getNumOperands()) {
      size_t count = running.size() - wait.getPending();
      await(wait, ArrayRef(running).take_front(count));
      running.erase(running.begin(), running.begin() + count);
    }
    if (isa<WarpGroupMmaOp, MmaWaitOp>(op))
      originals.push_back(op);
  }
}

void Converter::eraseOriginals() {
  for (Operation *op : llvm::reverse(originals))
    op->erase();
}

/// Each slot is published and got in one block, and no control flow with products lies between.
static unsigned countSlots(RingOp ring) {
  unsigned slots = 1, open = 0;
  ring->getParentOp()->walk([&](Operation *op) {
    if (isa<PublishOp, GetOp>(op) && op->getOperand(0) == ring)
      slots = std::max(slots, isa<PublishOp>(op) ? ++open : --open);
  });
  return slots;
}

static void useTensorMemory(Kernel &kernel) {
  if (!kernel.chip.tensorMemoryColumns || !contains<WarpGroupMmaOp>(kernel.function))
    return;
  Converter converter(kernel.function);
  converter.convert(kernel.function.front());
  converter.eraseOriginals();
  eraseDeadCode(kernel.function);
  keepSumsInTensorMemory(kernel.function, converter.ring);
  converter.ring.setSlots(countSlots(converter.ring));
  kernel.remark("products sum in tensor memory");
}

#define GEN_PASS_DEF_USETENSORMEMORY
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct UseTensorMemory : KernelPass<impl::UseTensorMemoryBase<UseTensorMemory>, useTensorMemory> {};
} // namespace

} // namespace tritonc::tilegpu

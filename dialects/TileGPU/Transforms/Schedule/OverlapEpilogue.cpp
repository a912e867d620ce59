// In a loop over tiles the matrix unit idles while a result is stored, and since all blocks get
// there together, the store is slow. If registers allow, the result waits in them instead, and goes
// out one piece to an iteration of the next tile's sum:
//
//   for tile {                       for tile {
//     for k { acc = dot }              for k { acc = dot; store the next piece of last }
//     store f(acc)            ->       store what is left of last; last = f(acc)
//   }                                }
//                                    store last

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Tma.h"
#include "TileGPU/Transforms/KernelPass.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

class EpilogueOverlap {
public:
  EpilogueOverlap(TmaStoreOp store, scf::ForOp sum)
      : store(store), sum(sum), rewriter(store.getContext()), location(store.getLoc()),
        pieces(pieceCount(store)) {}
  void apply();

private:
  Value constant(unsigned value) {
    return arith::ConstantIntOp::create(rewriter, location, value, 32);
  }
  /// Runs `body` inside `if (next <predicate> number)`.
  void when(arith::CmpIPredicate predicate, Value next, unsigned number, function_ref<void()> body);
  /// `held` is the result, and then its starts.
  void storePieces(ValueRange held, arith::CmpIPredicate predicate, Value next);

  TmaStoreOp store;
  scf::ForOp sum;
  IRRewriter rewriter;
  Location location;
  unsigned pieces;
};

} // namespace

void EpilogueOverlap::when(arith::CmpIPredicate predicate, Value next, unsigned number,
                           function_ref<void()> body) {
  Value holds = arith::CmpIOp::create(rewriter, location, predicate, next, constant(number));
  auto branch = scf::IfOp::create(rewriter, location, holds);
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPointToStart(branch.thenBlock());
  body();
}

void EpilogueOverlap::storePieces(ValueRange held, arith::CmpIPredicate predicate, Value next) {
  when(arith::CmpIPredicate::ult, next, pieces, [&] {
    for (unsigned number = 0; number < pieces; ++number)
      when(predicate, next, number, [&] {
        auto copy = cast<TmaStoreOp>(rewriter.clone(*store));
        copy.getValueMutable().assign(held.front());
        copy.getStartsMutable().assign(held.drop_front());
        copy.setOnlyPiece(number);
      });
  });
}

/// Gives `loop` further carried values, and itself anew.
static void carry(RewriterBase &rewriter, scf::ForOp &loop, ValueRange initial,
                  const NewYieldValuesFn &yield) {
  loop = cast<scf::ForOp>(loop.replaceWithAdditionalYields(
                                  rewriter, initial, /*replaceInitOperandUsesInLoop=*/false, yield)
                              ->getOperation());
}

// The loop over tiles carries the number of the next piece to store, and then what is held.
void EpilogueOverlap::apply() {
  auto tiles = cast<scf::ForOp>(store->getParentOp());
  rewriter.setInsertionPoint(tiles);
  RankedTensorType type = store.getValue().getType();
  SmallVector<Value> initial = {
      constant(pieces), arith::ConstantOp::create(rewriter, location, rewriter.getZeroAttr(type))};
  initial.append(store.getStarts().size(), constant(0));
  ValueRange carried;
  carry(rewriter, tiles, initial, [&](OpBuilder &, Location, ArrayRef<BlockArgument> arguments) {
    carried = arguments;
    SmallVector<Value> yielded = {constant(0), store.getValue()};
    llvm::append_range(yielded, store.getStarts());
    return yielded;
  });

  carry(rewriter, sum, carried.front(), [&](OpBuilder &, Location, ArrayRef<BlockArgument> next) {
    storePieces(carried.drop_front(), arith::CmpIPredicate::eq, next[0]);
    Value later = arith::AddIOp::create(rewriter, location, next[0], constant(1));
    return SmallVector<Value>{arith::MinUIOp::create(rewriter, location, later, constant(pieces))};
  });
  rewriter.setInsertionPointAfter(sum);
  storePieces(carried.drop_front(), arith::CmpIPredicate::ule, sum.getResults().back());

  ValueRange left = tiles.getResults().take_back(initial.size());
  rewriter.setInsertionPointAfter(tiles);
  storePieces(left.drop_front(), arith::CmpIPredicate::ule, left.front());
  store.erase();
}

/// The loop before `store` whose products run on from one iteration into the next, or null.
static scf::ForOp sumBefore(TmaStoreOp store) {
  // The stores share their staging memory, so no other may come between two pieces.
  for (Operation *op = store->getPrevNode(); op; op = op->getPrevNode()) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || loop.getOps<WarpGroupMmaOp>().empty())
      continue;
    auto drains = [](MmaWaitOp wait) { return wait.getPending() == 0; };
    bool fits = !contains<TmaStoreOp>(loop) && llvm::none_of(collect<MmaWaitOp>(loop), drains);
    return fits ? loop : nullptr;
  }
  return nullptr;
}

static void overlapEpilogue(Kernel &kernel) {
  SmallVector<TmaStoreOp> stores = collect<TmaStoreOp>(kernel.function);
  if (!kernel.choices.overlapsEpilogue || stores.empty())
    return;
  TmaStoreOp store = stores.back();
  scf::ForOp sum = isa<scf::ForOp>(store->getParentOp()) ? sumBefore(store) : nullptr;
  if (!sum || store.getIsBox())
    return;
  RankedTensorType type = store.getValue().getType();
  if (layoutOf(type).registerCount() * tile::elementBits(type) / 32 >
      kernel.occupancy().getSpareRegisters())
    return kernel.remark(store, "there are no registers to keep this result during the next sum");
  kernel.remark(store, "this store runs under the next tile's products");
  EpilogueOverlap(store, sum).apply();
}

#define GEN_PASS_DEF_OVERLAPEPILOGUE
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct OverlapEpilogue : KernelPass<impl::OverlapEpilogueBase<OverlapEpilogue>, overlapEpilogue> {};
} // namespace

} // namespace tritonc::tilegpu

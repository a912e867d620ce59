// A Gluon program may run on a cluster, whose blocks hold its tiles together. An op that moves
// elements between threads is lowered for one block, so here it gets that block's part:
//
//   %s = tile.reduce %x     ->     %p = tile.reduce (cluster_part %x)
//                                  %m = alloc %p; cluster_barrier
//                                  %a = cluster_load %m; cluster_barrier
//                                  %s = tile.reduce %a
//
// Scalars, and tiles whose layout has no `blocks`, are the same in every block.

#include "Tile/IR/Atomics.h"
#include "TileGPU/Analysis/Accesses.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Cluster.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

/// Rewrites one op, and builds before it.
class Splitter {
public:
  Splitter(Kernel &kernel, Operation *op)
      : op(op), builder(op->getLoc(), op), threads(kernel.threadsOf(op)),
        ranks(programBlocksOf(op)) {}

  void run();

private:
  Value part(Value tile);
  Value whole(Value piece, Type type);
  Value asTile(Value value);
  Value exchange(Value piece, const BitMatrix &from, Type type, bool fromFirst = false);
  Value convert(Value tile, Type type);
  Operation *cloneOnParts();
  SmallVector<Value> reduceParts(tile::ReduceOp reduce);
  SmallVector<Value> actOnce(const BitMatrix &blocks);
  SmallVector<Value> updateOnce();

  Operation *op;
  ImplicitLocOpBuilder builder;
  Threads threads;
  unsigned ranks;
};

} // namespace

static BitMatrix blocksIn(Type type) {
  return isa<RankedTensorType>(type) ? layoutOf(type).blocks : BitMatrix();
}

static SmallVector<int32_t> columnsOf(const BitMatrix &blocks) {
  return llvm::to_vector_of<int32_t>(blocks.columns());
}

static Type partType(Type type) {
  BitMatrix blocks = blocksIn(type);
  if (!blocks.size())
    return type;
  return withLayout(
      RankedTensorType::get(partShape(tile::shapeOf(type), blocks), getElementTypeOrSelf(type)),
      partLayout(layoutOf(type), blocks));
}

Value Splitter::part(Value tile) {
  BitMatrix blocks = blocksIn(tile.getType());
  if (!blocks.size())
    return tile;
  return ClusterPartOp::create(builder, partType(tile.getType()), tile, columnsOf(blocks));
}

Value Splitter::whole(Value piece, Type type) {
  if (piece.getType() == type)
    return piece;
  return ClusterWholeOp::create(builder, type, piece, columnsOf(blocksIn(type)));
}

/// A value with a further first axis, of size 1.
Value Splitter::asTile(Value value) {
  SmallVector<int64_t> shape = {1};
  llvm::append_range(shape, tile::shapeOf(value.getType()));
  auto type = RankedTensorType::get(shape, getElementTypeOrSelf(value));
  if (isa<RankedTensorType>(value.getType()))
    return tile::ReshapeOp::create(builder, withLayout(type, layoutOf(value.getType())), value);
  return tile::SplatOp::create(builder, withLayout(type, blockedLayout(shape, 0, 1, threads)),
                               value);
}

/// The second barrier keeps the memory until the other blocks have read it.
Value Splitter::exchange(Value piece, const BitMatrix &from, Type type, bool fromFirst) {
  BitMatrix to = blocksIn(type);
  bool crosses = fromFirst;
  for (unsigned bit = 0; bit < from.size(); ++bit)
    crosses |= from[bit] && from[bit] != to(1U << bit);
  auto tile = cast<RankedTensorType>(piece.getType());
  Value memory = AllocOp::create(builder, bufferFor(tile, tile.getRank() - 1), piece);
  if (crosses)
    ClusterBarrierOp::create(builder, Value());
  Value result = ClusterLoadOp::create(builder, type, memory, columnsOf(from), fromFirst);
  if (crosses)
    ClusterBarrierOp::create(builder, Value());
  return result;
}

Value Splitter::convert(Value tile, Type type) {
  BitMatrix from = blocksIn(tile.getType());
  if (from != blocksIn(type))
    return exchange(part(tile), from, type);
  return whole(ConvertLayoutOp::create(builder, partType(type), part(tile)), type);
}

Operation *Splitter::cloneOnParts() {
  SmallVector<Value> parts =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) { return part(operand); });
  Operation *copy = builder.clone(*op);
  copy->setOperands(parts);
  for (Value result : copy->getResults())
    result.setType(partType(result.getType()));
  return copy;
}

/// Each block combines the partial results of all, in the same order.
SmallVector<Value> Splitter::reduceParts(tile::ReduceOp reduce) {
  Type operand = op->getOperand(0).getType(), result = op->getResult(0).getType();
  uint32_t axis = AxisBits(tile::shapeOf(operand), reduce.getAxis()).mask();
  BitMatrix blocks = blocksIn(operand), from;
  int64_t count = 1;
  for (unsigned bit = 0; bit < blocks.size(); ++bit) {
    from.append(blocks[bit] & axis ? count * tile::elementCount(result)
                                   : blocksIn(result)(1U << bit));
    count *= blocks[bit] & axis ? 2 : 1;
  }
  SmallVector<Value> partials = cloneOnParts()->getResults();
  if (count == 1)
    return partials;
  SmallVector<int64_t> shape = {count};
  llvm::append_range(shape, tile::shapeOf(result));
  Layout layout = shape.size() > 1 ? layoutOf(result) : blockedLayout({1}, 0, 1, threads);
  layout.indexBits = indexBitsOf(shape);
  for (Value &partial : partials) {
    Type all = withLayout(RankedTensorType::get(shape, getElementTypeOrSelf(partial)), layout);
    partial = exchange(asTile(partial), from, all);
  }
  reduce->setOperands(partials);
  reduce.setAxis(0);
  return cloneOnParts()->getResults();
}

/// Runs the op on the parts, in the first of the blocks that hold the same. The others get zeros.
SmallVector<Value> Splitter::actOnce(const BitMatrix &blocks) {
  uint32_t copies = blocks.size() ? blocks.ignoredBits() : ranks - 1;
  Operation *copy = cloneOnParts();
  // A run of addresses may end where the rank sets a bit.
  if (AccessAttr access = accessOf(copy);
      access && AxisBits(tile::shapeOf(op->getOperand(0).getType()), access.getAxis())
                        .coordinate(blocks.reachedBits()) %
                    access.getContiguous())
    copy->removeAttr(kAccessAttr);
  if (!copies)
    return copy->getResults();
  Value rank = arith::AndIOp::create(builder, BlockIdOp::create(builder, builder.getI32Type()),
                                     arith::ConstantIntOp::create(builder, copies, 32));
  Value isFirst = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, rank,
                                        arith::ConstantIntOp::create(builder, 0, 32));
  bool gives = !op->use_empty();
  auto branch = scf::IfOp::create(builder, gives ? TypeRange(copy->getResultTypes()) : TypeRange(),
                                  isFirst, gives);
  copy->moveBefore(branch.thenBlock(), branch.thenBlock()->begin());
  if (!gives)
    return {};
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfter(copy);
  scf::YieldOp::create(builder, copy->getResults());
  builder.setInsertionPointToStart(branch.elseBlock());
  Value zero =
      arith::ConstantOp::create(builder, builder.getZeroAttr(copy->getResult(0).getType()));
  scf::YieldOp::create(builder, zero);
  return branch.getResults();
}

/// An ordering covers the whole program, and so all of its blocks.
SmallVector<Value> Splitter::updateOnce() {
  Type type = op->getResult(0).getType();
  BitMatrix blocks = blocksIn(type);
  if (tile::releases(op))
    ClusterBarrierOp::create(builder, Value());
  SmallVector<Value> old = actOnce(blocks);
  if (op->use_empty() || (blocks.size() && !blocks.ignoredBits())) {
    if (tile::acquires(op))
      ClusterBarrierOp::create(builder, Value());
    return old;
  }
  if (isa<RankedTensorType>(type))
    return {part(exchange(old[0], blocks, type, /*fromFirst=*/true))};
  Value tile = asTile(old[0]);
  return {tile::ItemOp::create(builder, type,
                               exchange(tile, blocks, tile.getType(), /*fromFirst=*/true))};
}

void Splitter::run() {
  auto isSpread = [](Type type) { return blocksIn(type).size() != 0; };
  bool takesSpread = llvm::any_of(op->getOperandTypes(), isSpread);
  SmallVector<Value> parts;
  if (isa<ConvertLayoutOp>(op) && (takesSpread || isSpread(op->getResult(0).getType()))) {
    op->getResult(0).replaceAllUsesWith(convert(op->getOperand(0), op->getResult(0).getType()));
  } else if (auto reduce = dyn_cast<tile::ReduceOp>(op); reduce && takesSpread) {
    parts = reduceParts(reduce);
  } else if (isa<tile::ScanOp>(op) && takesSpread) {
    parts = cloneOnParts()->getResults();
  } else if (isa<tile::StoreOp, tile::PrintOp>(op) && !takesSpread) {
    actOnce({});
  } else if (pointerOf(op) && !isa<tile::StoreOp>(op) &&
             (!isa<tile::LoadOp>(op) || isSynchronizing(op))) {
    parts = updateOnce();
  } else {
    if (isa<tile::GatherOp>(op) && takesSpread) {
      Value table = op->getOperand(0);
      Layout layout = layoutOf(table.getType());
      layout.blocks = {};
      op->setOperand(0, convert(table, withLayout(table.getType(), layout)));
    }
    return;
  }
  for (auto [result, piece] : llvm::zip(op->getResults(), parts))
    result.replaceAllUsesWith(whole(piece, result.getType()));
  op->erase();
}

static void splitClusterTiles(Kernel &kernel) {
  if (programBlocksOf(kernel.function) == 1)
    return;
  SmallVector<Operation *> ops;
  kernel.function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    // A combiner runs on whichever threads have its elements.
    return isa<tile::TileDialect>(op->getDialect()) ? WalkResult::skip() : WalkResult::advance();
  });
  for (Operation *op : ops)
    Splitter(kernel, op).run();
}

#define GEN_PASS_DEF_SPLITCLUSTERTILES
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct SplitClusterTiles
    : KernelPass<impl::SplitClusterTilesBase<SplitClusterTiles>, splitClusterTiles> {};
} // namespace

} // namespace tritonc::tilegpu

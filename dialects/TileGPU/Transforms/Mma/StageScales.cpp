// Block scales reach tensor memory by a copy that runs in order with the products. It takes 128
// rows by 4 scales from 512 bytes of shared memory, in which scale k of row r is at
//
//   16 * (r mod 32) + 4 * (r / 32) + k
//
// Libraries keep their scales in such blocks, and a kernel reshapes and transposes them into a
// matrix. Those are read where TMA has put them. Scales that lie in rows get into that order as
// threads copy them, 4 at a time. Any others pass through registers.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/Mma/ScaledDots.h"

using namespace mlir;

namespace tritonc::tilegpu {

constexpr int64_t kBlockRows = 128, kBlockScales = 4;
/// Of the offsets within a block, those that pick one of 8 rows of 16 bytes or a byte of it.
constexpr unsigned kFixedBits = 7;

/// From an offset to the flat index of the scale that is there.
static BitMatrix blockOrder(Shape shape) {
  AxisBits rows(shape, 0), scales(shape, 1);
  BitMatrix order({scales.index(1), scales.index(2), rows.index(32), rows.index(64)});
  for (uint32_t row = 1; row < 32; row *= 2)
    order.append(rows.index(row));
  for (uint32_t bit = 1; bit >> indexBitsOf(shape) == 0; bit *= 2)
    if (!(order.reachedBits() & bit))
      order.append(bit);
  return order;
}

/// The groups of 8 rows may lie apart, if evenly and with no swizzle.
static bool canBeCopied(const BitMatrix &offsets, Shape shape) {
  BitMatrix moved = offsets.after(blockOrder(shape));
  return llvm::all_of(moved.columns(), llvm::isPowerOf2_32) &&
         moved[kFixedBits + 1] == 2 * moved[kFixedBits] &&
         llvm::all_of(llvm::seq(kFixedBits), [&](unsigned bit) { return moved[bit] == 1U << bit; });
}

static MemDescType placedAt(RankedTensorType tile, const BitMatrix &offsets) {
  MLIRContext *context = tile.getContext();
  auto entries = DenseI32ArrayAttr::get(context, llvm::to_vector_of<int32_t>(offsets.columns()));
  return MemDescType::get(context, tile, tile.getRank() - 1, /*panelBytes=*/0, /*slots=*/0,
                          PlacementAttr::get(context, entries, 0, 0, nullptr));
}

namespace {

/// The buffer that a tile is a rearrangement of, or null.
struct Origin {
  explicit Origin(Value tile);

  TypedValue<MemDescType> buffer;
  /// From the tile's flat index to the buffer's.
  BitMatrix indices;
};

} // namespace

Origin::Origin(Value tile) {
  for (unsigned bit = 0; bit < indexBitsOf(tile::shapeOf(tile.getType())); ++bit)
    indices.append(1U << bit);
  while (
      isa_and_nonnull<tile::ReshapeOp, tile::TransposeOp, arith::BitcastOp>(tile.getDefiningOp())) {
    Value source = tile.getDefiningOp()->getOperand(0);
    if (auto transpose = tile.getDefiningOp<tile::TransposeOp>())
      indices = transposeBits(tile::shapeOf(source.getType()), transpose.getOrder())
                    .inverse()
                    ->after(indices);
    tile = source;
  }
  if (auto read = tile.getDefiningOp<LocalLoadOp>())
    buffer = read.getSource();
}

/// Lets threads copy to `offsets`, if that leaves them runs of 4 bytes.
static void copyTo(FetchOp fetch, const BitMatrix &offsets) {
  AccessAttr access = fetch.getAccess();
  AxisBits along(fetch.getType().getTile().getShape(), access.getAxis());
  unsigned run = 1;
  while (run < 16 && offsets(along.index(run)) == run)
    run *= 2;
  if (run < kBlockScales || access.getRagged() || access != accessOf(fetch))
    return;
  fetch.setAccessAttr(AccessAttr::get(
      fetch.getContext(), access.getAxis(), std::min(access.getContiguous(), run),
      std::min(access.getAligned(), run), std::min(access.getMaskRun(), run), /*ragged=*/false,
      /*rotated=*/0));
  fetch.getResult().setType(placedAt(fetch.getType().getTile(), offsets));
}

/// Changes how a fetch lays out its buffer, if the scales can then be copied from there.
static void arrange(const Origin &origin, Shape shape) {
  constexpr unsigned kLongestPanel = 256;
  if (auto fetch = origin.buffer.getDefiningOp<FetchOp>())
    return copyTo(fetch, *origin.indices.after(blockOrder(shape)).inverse());
  MemDescType type = origin.buffer.getType();
  auto line = static_cast<unsigned>(type.getTile().getDimSize(type.getInnerAxis()));
  auto whole = MemDescType::get(type.getContext(), type.getTile(), type.getInnerAxis(),
                                std::min(line, kLongestPanel), /*slots=*/0);
  if (origin.buffer.getDefiningOp<FetchTmaOp>() &&
      canBeCopied(whole.getOffsets().after(origin.indices), shape))
    Value(origin.buffer).setType(whole);
}

/// Repeats a tile of too few rows or scales.
static Value fillBlock(ImplicitLocOpBuilder &builder, Value bytes) {
  auto type = cast<RankedTensorType>(bytes.getType());
  int64_t rows = type.getDimSize(0), count = type.getDimSize(1);
  int64_t down = std::max<int64_t>(kBlockRows / rows, 1);
  int64_t across = std::max<int64_t>(kBlockScales / count, 1);
  if (down * across == 1)
    return bytes;
  bytes = tile::ReshapeOp::create(builder, type.clone({1, rows, 1, count}), bytes);
  bytes = tile::BroadcastOp::create(builder, type.clone({down, rows, across, count}), bytes);
  return tile::ReshapeOp::create(builder, type.clone({down * rows, across * count}), bytes);
}

bool loadsRowsOfScales(tile::LoadOp load, tile::DotOp dot) {
  Shape shape = tile::shapeOf(load.getType());
  return llvm::any_of(llvm::enumerate(dot.getScales()), [&](auto side) {
    return llvm::is_contained(pointwiseSources(side.value()), load.getResult()) &&
           shape.size() == 2 &&
           shape[1 - accessOf(load).getAxis()] == dot.getType().getDimSize(side.index()) &&
           shape[accessOf(load).getAxis()] <= dot.getDepth() / 16;
  });
}

StagedScales stageScales(tile::DotOp dot, const Kernel &kernel) {
  StagedScales staged;
  for (auto [side, scales] : llvm::enumerate(dot.getScales())) {
    // A loop does not write invariant scales again.
    ImplicitLocOpBuilder builder(dot.getLoc(), dot);
    if (scales.getParentBlock() != dot->getBlock())
      builder.setInsertionPoint(scales.getParentBlock()->findAncestorOpInBlock(*dot));
    Value bytes = fillBlock(builder, buildScaleBytes(builder, dot, side));
    auto tile = cast<RankedTensorType>(bytes.getType());
    Origin origin(bytes);
    auto offsets = [&] { return origin.buffer.getType().getOffsets().after(origin.indices); };
    auto isInOrder = [&] { return origin.buffer && canBeCopied(offsets(), tile.getShape()); };
    // Where a product reads a buffer already, it must stay as it is.
    if (origin.buffer && !isInOrder() && !llvm::is_contained(staged.buffers, origin.buffer) &&
        llvm::all_of(origin.buffer.getUsers(), llvm::IsaPred<LocalLoadOp>))
      arrange(origin, tile.getShape());

    bool isInPlace = isInOrder();
    BitMatrix placement = isInPlace ? offsets() : *blockOrder(tile.getShape()).inverse();
    staged.buffers.push_back(
        isInPlace ? origin.buffer
                  : Value(AllocOp::create(builder, placedAt(tile, placement), bytes)));
    if (tile::elementBits(scales.getType()) == 16)
      tile = tile.clone(builder.getType<Float8E4M3FNType>());
    staged.views.push_back(placedAt(tile, placement));
    kernel.remark(dot, Twine("the ") + (side ? "right" : "left") + " scales go to tensor memory " +
                           (isInPlace ? "from where they land" : "through registers"));
  }
  return staged;
}

} // namespace tritonc::tilegpu

// TMA also moves four lines at a time, each at a row number of its own. The numbers wait in shared
// memory, where a line that is masked off gets one past the map's end:
//
//   load x + token[:, None] * K + k[None, :]       rows = where(live, token, extent)
//     if live[:, None] & (k < K)[None, :]     ->   if all rows fit: gather from (k[0], rows)
//                                                  else: as before
//
// No guard can see loaded numbers, and they may be negative or overflow an offset. Hence the test.

#include "TileGPU/Transforms/Access/TmaRows.h"

#include "Tile/Analysis/IndexRules.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"

using namespace mlir;

namespace tritonc::tilegpu {

static bool variesAlong(Value value, unsigned axis, const tile::IndexAnalysis &indices) {
  Shape shape = tile::shapeOf(value.getType());
  return !shape.empty() && indices.factsOf(value).axes[axis].constancy < shape[axis];
}

/// Follows the one term of an address that varies along `axis`, to what its stride multiplies.
static Value findIndex(Value value, unsigned axis, const tile::IndexAnalysis &indices) {
  bool hasStride = false;
  while (Operation *op = value.getDefiningOp()) {
    Shape shape = tile::shapeOf(value.getType());
    bool isSum = isa<tile::AddPtrOp, arith::AddIOp>(op);
    bool scales = isa<arith::MulIOp, arith::ShLIOp>(op);
    if (isa<tile::ReshapeOp>(op)) {
      Shape from = tile::shapeOf(op->getOperand(0).getType());
      int same = tile::reshapeSources(from, shape)[axis];
      if (same < 0 || from[same] != shape[axis])
        break;
      axis = same;
    } else if (auto transpose = dyn_cast<tile::TransposeOp>(op)) {
      axis = transpose.getOrder()[axis];
    } else if (!scales && !(isSum && !hasStride) && !isa<tile::BroadcastOp, arith::ExtSIOp>(op)) {
      break;
    }
    auto varying = llvm::filter_to_vector(
        op->getOperands(), [&](Value operand) { return variesAlong(operand, axis, indices); });
    if (varying.size() != 1)
      break;
    hasStride |= scales;
    value = varying.front();
  }
  return hasStride ? value : Value();
}

/// Adds the parts of a mask that vary from line to line. Fails if one also varies within a line.
static bool splitMask(Value mask, tile::IndexedLines &lines, const tile::IndexAnalysis &indices) {
  if (!variesAlong(mask, lines.axis, indices))
    return true;
  if (auto both = mask.getDefiningOp<arith::AndIOp>())
    return splitMask(both.getLhs(), lines, indices) && splitMask(both.getRhs(), lines, indices);
  auto broadcast = mask.getDefiningOp<tile::BroadcastOp>();
  lines.masks.push_back(mask);
  return broadcast && tile::shapeOf(broadcast.getSource().getType())[1 - lines.axis] == 1;
}

static bool hasLowerBound(Value mask) {
  using P = arith::CmpIPredicate;
  Operation *op = mask.getDefiningOp();
  if (auto comparison = dyn_cast_or_null<arith::CmpIOp>(op))
    return comparison.getPredicate() == P::ult ||
           (comparison.getPredicate() == P::sge && tile::isZero(comparison.getRhs()));
  return isa_and_nonnull<arith::AndIOp, tile::BroadcastOp, tile::ReshapeOp>(op) &&
         llvm::any_of(op->getOperands(), hasLowerBound);
}

std::optional<TmaRows> findTmaRows(const Kernel &kernel, Operation *access,
                                   const tile::IndexAnalysis &indices) {
  constexpr int64_t kLeastLines = 8, kLeastLineBytes = 32;
  Value pointer = pointerOf(access), mask = maskOf(access);
  Shape shape = tile::shapeOf(pointer.getType());
  if (kernel.choices.gathers == Gathers::None || shape.size() != 2)
    return std::nullopt;
  unsigned axis = 1 - accessOf(access).getAxis();
  tile::IndexedLines lines{axis, findIndex(pointer, axis, indices)};
  if (shape[axis] < kLeastLines ||
      shape[1 - axis] * tile::pointeeBytes(pointer.getType()) < kLeastLineBytes || !lines.index ||
      tile::elementCount(lines.index.getType()) != shape[axis] ||
      tile::elementBits(lines.index.getType()) < 32 || (mask && !splitMask(mask, lines, indices)) ||
      (kernel.choices.gathers == Gathers::Bounded && llvm::none_of(lines.masks, hasLowerBound)))
    return std::nullopt;
  llvm::Expected<tile::BoxAccess> box = findTmaTile(kernel, access, indices, &lines);
  if (box)
    return TmaRows{std::move(lines), std::move(*box)};
  kernel.remark(access, "TMA cannot move these rows: " + toString(box.takeError()));
  return std::nullopt;
}

namespace {

struct RowNumbers {
  /// Builds them outside all the loops that do not change them.
  RowNumbers(Kernel &kernel, Operation *access, const TmaRows &rows);

  Value buffer;
  /// Whether the map has all the lines that are not masked off.
  Value fits;
};

} // namespace

static Value buildAll(ImplicitLocOpBuilder &builder, Value line) {
  Type truth = builder.getI1Type();
  auto all = tile::ReduceOp::create(builder, truth, line, 0);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&all.getCombiner(), {}, {truth, truth},
                                    {builder.getLoc(), builder.getLoc()});
  Value both = arith::AndIOp::create(builder, body->getArgument(0), body->getArgument(1));
  tile::YieldOp::create(builder, both);
  return all.getResult(0);
}

RowNumbers::RowNumbers(Kernel &kernel, Operation *access, const TmaRows &rows) {
  SmallVector<Value> parts = {rows.lines.index};
  for (Value mask : rows.lines.masks)
    parts.push_back(mask.getDefiningOp()->getOperand(0));
  Operation *place = access;
  while (
      llvm::none_of(parts, [&](Value part) { return part.getParentBlock() == place->getBlock(); }))
    place = place->getParentOp();
  ImplicitLocOpBuilder builder(access->getLoc(), place);
  int64_t count = tile::elementCount(parts.front().getType());
  auto lineOf = [&](Type element) { return RankedTensorType::get(count, element); };
  for (Value &part : parts)
    part = builder.createOrFold<tile::ReshapeOp>(lineOf(getElementTypeOrSelf(part)), part);

  RankedTensorType words = lineOf(builder.getI32Type());
  Value numbers = parts.front();
  bool isWide = numbers.getType() != words;
  Value end = tile::SplatOp::create(builder, words, kernel.addParameter(rows.box.dims[1].extent));
  Value isInside =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, numbers,
                            isWide ? arith::ExtUIOp::create(builder, numbers.getType(), end) : end);
  if (isWide)
    numbers = arith::TruncIOp::create(builder, words, numbers);
  Value yes = arith::ConstantOp::create(builder, builder.getOneAttr(isInside.getType()));
  for (Value mask : llvm::drop_begin(parts)) {
    numbers = arith::SelectOp::create(builder, mask, numbers, end);
    isInside = arith::OrIOp::create(builder, isInside, arith::XOrIOp::create(builder, mask, yes));
  }
  buffer = ReinterpretOp::create(builder, MemDescType::getPlain(words.getContext(), 32, count, 0),
                                 AllocOp::create(builder, bufferFor(words, 0), numbers), 0);
  fits = buildAll(builder, isInside);
}

Value viewAsRows(ImplicitLocOpBuilder &builder, Value buffer) {
  auto type = cast<MemDescType>(buffer.getType());
  RankedTensorType tile = type.getTile();
  if (type.getInnerAxis() == 1)
    return buffer;
  return ReinterpretOp::create(
      builder, bufferFor(tile.clone({tile.getDimSize(1), tile.getDimSize(0)}), 1), buffer, 0);
}

Value gatherRows(Kernel &kernel, tile::LoadOp load, const TmaRows &rows) {
  RowNumbers numbers(kernel, load, rows);
  TmaOperands box = adoptTmaTile(kernel, load, rows.box);
  kernel.remark(load, "TMA gathers these rows");
  ImplicitLocOpBuilder builder(load.getLoc(), load);
  return TmaRowsOp::create(builder, load.getPointer().getType(), load.getPointer(), box.map,
                           box.starts.front(), numbers.buffer, numbers.fits);
}

void scatterRows(Kernel &kernel, tile::StoreOp store, const TmaRows &rows) {
  RowNumbers numbers(kernel, store, rows);
  TmaOperands box = adoptTmaTile(kernel, store, rows.box);
  kernel.remark(store, "TMA scatters these rows");
  ImplicitLocOpBuilder builder(store.getLoc(), store);
  auto tile = cast<RankedTensorType>(store.getValue().getType());
  Value buffer = AllocOp::create(builder, bufferFor(tile, 1 - rows.lines.axis), store.getValue());
  auto branch = scf::IfOp::create(builder, numbers.fits, /*withElseRegion=*/true);
  // Read back, the tile needs no change of layout ahead of the branch.
  store->moveBefore(branch.elseYield());
  builder.setInsertionPoint(store);
  store.getValueMutable().assign(LocalLoadOp::create(builder, tile, buffer));
  builder.setInsertionPoint(branch.thenYield());
  builder.createBlock(&ElectOp::create(builder).getRegion());
  TmaScatterOp::create(builder, viewAsRows(builder, buffer), box.map, box.starts.front(),
                       numbers.buffer);
  TmaWriteWaitOp::create(builder, 0);
}

} // namespace tritonc::tilegpu

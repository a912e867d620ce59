// Warp w reaches the 32 lanes from 32 * (w mod 4) on. Within them, the bits of a thread's number
// and of a word's number pick these bits of the lane (L) and of the column (C):
//
//   32x32b     threads L0 L1 L2 L3 L4             words C0 C1 ...
//   16x32bx2   threads L0 L1 L2 L3, any column    words C0 C1 ...
//   16x64b     threads L3 C0 L0 L1 L2             words C1 C2 ...
//   16x128b    threads C0 C1 L0 L1 L2             words L3 C2 ...
//   16x256b    threads C1 C2 L0 L1 L2             words C0 L3 C3 ...

#include "TileGPU/IR/TensorMemory.h"

using namespace mlir;

namespace tritonc::tilegpu {

constexpr unsigned kLaneBits = 7;
constexpr unsigned kWarpLaneBits = 5;
constexpr unsigned kWordBits = 32;

//===--- The type ---------------------------------------------------------===//

LogicalResult TmemType::verify(function_ref<InFlightDiagnostic()> complain, RankedTensorType tile,
                               DenseI32ArrayAttr lanes, DenseI32ArrayAttr columns) {
  unsigned bits = tile::elementBits(tile);
  if (tile.getEncoding() || bits < 8 || bits > kWordBits)
    return complain() << "tensor memory needs a tile with no layout, of 8 to 32 bits an element";
  auto matrix = [](DenseI32ArrayAttr entries) {
    return BitMatrix(llvm::to_vector_of<uint32_t>(entries.asArrayRef()));
  };
  if (lanes.size() != kLaneBits || columns.size() < llvm::Log2_32(kWordBits / bits) ||
      !Layout{indexBitsOf(tile.getShape()), matrix(lanes), matrix(columns)}.isValid())
    return complain() << "tensor memory needs seven lane bits, whole columns, and no index twice";
  return success();
}

unsigned TmemType::getPackedBits() const {
  return llvm::Log2_32(kWordBits / tile::elementBits(getTile()));
}

unsigned TmemType::getWidth() const { return 1U << (getColumns().size() - getPackedBits()); }

uint32_t TmemType::getAddressOf(uint32_t index) const {
  auto positionIn = [&](ArrayRef<int32_t> entries) {
    uint32_t position = 0;
    for (auto [bit, entry] : llvm::enumerate(entries))
      position |= index & entry ? 1U << bit : 0;
    return position;
  };
  return positionIn(getLanes()) << kTmemLaneShift | positionIn(getColumns()) >> getPackedBits();
}

TmemType tmemForMatrix(RankedTensorType tile, bool transposed) {
  AxisBits rows(tile.getShape(), transposed), columns(tile.getShape(), !transposed);
  SmallVector<int32_t> lanes, across;
  for (unsigned bit = 0; bit < columns.count; ++bit)
    across.push_back(static_cast<int32_t>(columns.index(1U << bit)));
  for (unsigned bit = 0; bit < rows.count; ++bit)
    (bit < kLaneBits ? lanes : across).push_back(static_cast<int32_t>(rows.index(1U << bit)));
  if (lanes.size() < kLaneBits)
    lanes.insert(lanes.begin() + kWarpLaneBits - 1, 0);
  Builder builder(tile.getContext());
  return TmemType::get(tile.getContext(), tile.dropEncoding(), builder.getDenseI32ArrayAttr(lanes),
                       builder.getDenseI32ArrayAttr(across));
}

TmemType tmemForScales(RankedTensorType tile) {
  AxisBits rows(tile.getShape(), 0), scales(tile.getShape(), 1);
  SmallVector<int32_t> lanes, across;
  auto add = [](SmallVector<int32_t> &entries, AxisBits axis, unsigned first, unsigned end) {
    for (unsigned bit = first; bit < end; ++bit)
      entries.push_back(static_cast<int32_t>(axis.index(1U << bit)));
  };
  add(lanes, rows, 0, kWarpLaneBits);
  lanes.resize(kLaneBits);
  add(across, scales, 0, 2);
  add(across, rows, kWarpLaneBits, std::max(rows.count, kLaneBits));
  add(across, scales, 2, scales.count);
  Builder builder(tile.getContext());
  return TmemType::get(tile.getContext(), tile, builder.getDenseI32ArrayAttr(lanes),
                       builder.getDenseI32ArrayAttr(across));
}

TypedValue<TmemType> tmemOf(Operation *op) {
  if (auto store = dyn_cast<TmemStoreOp>(op))
    return store.getTarget();
  auto load = dyn_cast<TmemLoadOp>(op);
  return load ? load.getSource() : nullptr;
}

RankedTensorType tileIn(Value value) {
  return llvm::TypeSwitch<Type, RankedTensorType>(value.getType())
      .Case<MemDescType, TmemType>([](auto memory) { return memory.getTile(); })
      .Default([](Type tile) { return cast<RankedTensorType>(tile); });
}

//===--- Accesses ---------------------------------------------------------===//

namespace {

/// The index that each bit of a position adds.
struct Positions {
  explicit Positions(TmemType type)
      : lanes(llvm::to_vector_of<uint32_t>(type.getLanes().asArrayRef())),
        packed(llvm::to_vector_of<uint32_t>(
            type.getColumns().asArrayRef().take_front(type.getPackedBits()))),
        columns(llvm::to_vector_of<uint32_t>(
            type.getColumns().asArrayRef().drop_front(type.getPackedBits()))) {}

  SmallVector<uint32_t> lanes, packed, columns;
};

/// A row of the table at the top.
struct Pattern {
  TmemShape shape;
  SmallVector<uint32_t> threads, words;
  /// The column bits that one repetition covers.
  unsigned columnBits;
};

} // namespace

static SmallVector<Pattern> patternsFor(const Positions &at, uint32_t lastThreadBit) {
  ArrayRef<uint32_t> l = at.lanes, c = at.columns;
  SmallVector<Pattern> patterns;
  if (l[4])
    patterns.push_back({TmemShape::S32x32, {l[0], l[1], l[2], l[3], l[4]}, {}, 0});
  if (!lastThreadBit || llvm::is_contained(c, lastThreadBit))
    patterns.push_back({TmemShape::S16x32Twice, {l[0], l[1], l[2], l[3], lastThreadBit}, {}, 0});
  if (!c.empty() && c[0])
    patterns.push_back({TmemShape::S16x64, {l[3], c[0], l[0], l[1], l[2]}, {}, 1});
  if (c.size() >= 2 && c[0] && c[1])
    patterns.push_back({TmemShape::S16x128, {c[0], c[1], l[0], l[1], l[2]}, {l[3]}, 2});
  if (c.size() >= 3 && c[0] && c[1] && c[2])
    patterns.push_back({TmemShape::S16x256, {c[1], c[2], l[0], l[1], l[2]}, {c[0], l[3]}, 3});
  return patterns;
}

std::optional<TmemAccess> planTmemAccess(TmemType type, const Layout &layout, unsigned mostWords) {
  Positions at(type);
  uint32_t held = layout.registerMask();
  uint32_t inWord = BitMatrix(at.packed).reachedBits();
  uint32_t present =
      inWord | BitMatrix(at.lanes).reachedBits() | BitMatrix(at.columns).reachedBits();
  if (layout.lanes.size() != kWarpLaneBits || layout.warps.size() < 2 ||
      layout.warps.columns().take_front(2) != ArrayRef(at.lanes).take_back(2) || inWord & ~held ||
      (held | layout.warps.reachedBits()) & ~present)
    return std::nullopt;
  for (const Pattern &pattern : patternsFor(at, layout.lanes[kWarpLaneBits - 1])) {
    TmemAccess access{pattern.shape, 1, BitMatrix(pattern.words), BitMatrix(at.packed), {}};
    if (layout.lanes != BitMatrix(pattern.threads) || access.words.reachedBits() & ~held)
      continue;
    for (uint32_t index : ArrayRef(at.columns).drop_front(pattern.columnBits)) {
      if (!(index & held) || 2U << access.words.size() > mostWords)
        break;
      access.words.append(index);
      access.repeats *= 2;
    }
    for (uint32_t left = held & ~inWord & ~access.words.reachedBits(); left; left &= left - 1)
      access.instructions.append(left & -left);
    return access;
  }
  return std::nullopt;
}

// Further warps take the last columns. Where half of the lanes are gaps, the two halves of a warp
// take neighbouring runs of 16 elements, so that a warp's part of a row stays in one piece.
Layout layoutByLanes(TmemType type, unsigned warps) {
  constexpr unsigned kRunBits = 4;
  Positions at(type);
  SmallVector<uint32_t> left = llvm::filter_to_vector(at.columns, [](uint32_t bit) { return bit; });
  Layout layout{
      indexBitsOf(type.getTile().getShape()), {}, BitMatrix(ArrayRef(at.lanes).take_back(2))};
  while (layout.warps.size() < llvm::Log2_32(warps))
    layout.warps.append(left.empty() ? 0 : left.pop_back_val());
  uint32_t &last = at.lanes[kWarpLaneBits - 1];
  if (!last && !left.empty())
    last = left[std::min<size_t>(kRunBits - type.getPackedBits(), left.size() - 1)];
  layout.lanes = BitMatrix(ArrayRef(at.lanes).take_front(kWarpLaneBits));
  return layout;
}

//===--- Verifiers --------------------------------------------------------===//

static LogicalResult verifyMoves(Operation *op, RankedTensorType moved) {
  TmemType type = tmemOf(op).getType();
  if (moved.dropEncoding() != type.getTile())
    return op->emitOpError("cannot move ") << moved << " through " << type;
  if (moved.getEncoding() && !planTmemAccess(type, layoutOf(moved)))
    return op->emitOpError("has a layout in which no instruction reaches ") << type;
  return success();
}

LogicalResult TmemLoadOp::verify() { return verifyMoves(*this, getType()); }
LogicalResult TmemStoreOp::verify() { return verifyMoves(*this, getValue().getType()); }

LogicalResult TmemMmaOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would start a product");
  auto sidesOf = [](Value memory, bool transposed) {
    Shape shape = tileIn(memory).getShape();
    return shape.size() == 2 ? std::pair(shape[transposed], shape[!transposed])
                             : std::pair<int64_t, int64_t>();
  };
  auto [rows, depth] = sidesOf(getLhs(), getLhsTransposed());
  auto [rhsDepth, columns] = sidesOf(getRhs(), getRhsTransposed());
  if (!rows || depth != rhsDepth ||
      sidesOf(getSums(), getSumsTransposed()) != std::pair(rows, columns << getPaired()))
    return emitOpError("shapes do not form a matrix product");
  return success();
}

LogicalResult TmemScaledMmaOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would start a product");
  auto isMatrix = [](Value memory) { return tileIn(memory).getRank() == 2; };
  auto side = [](Value memory, unsigned axis) { return tileIn(memory).getDimSize(axis); };
  if (!llvm::all_of(ValueRange{getLhs(), getRhs(), getSums(), getLhsScales(), getRhsScales()},
                    isMatrix) ||
      side(getLhs(), !getLhsTransposed()) != side(getRhs(), getRhsTransposed()) ||
      side(getLhs(), getLhsTransposed()) != side(getSums(), 0) ||
      side(getRhs(), !getRhsTransposed()) << getPaired() != side(getSums(), 1) ||
      side(getLhsScales(), 1) != side(getRhsScales(), 1))
    return emitOpError("shapes do not form a matrix product");
  return success();
}

LogicalResult TmemCopyOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would start a copy");
  if (tileIn(getSource()) != tileIn(getTarget()))
    return emitOpError("cannot move ")
           << tileIn(getSource()) << " through " << getTarget().getType();
  return success();
}

LogicalResult TmemReserveOp::verify() {
  constexpr unsigned kLeastColumns = 32;
  if (!isa<func::FuncOp>((*this)->getParentOp()))
    return emitOpError("must be at the top level of a kernel");
  if (getColumns() < kLeastColumns || !llvm::isPowerOf2_32(getColumns()))
    return emitOpError("needs a power of two of columns, and 32 or more");
  return success();
}

LogicalResult TmemFreeOp::verify() {
  if (!getBase().getDefiningOp<TmemReserveOp>())
    return emitOpError("needs the result of a `tmem_reserve`");
  return success();
}

} // namespace tritonc::tilegpu

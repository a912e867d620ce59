// gfx1250's tensor data mover takes a descriptor of 20 scalar registers from one wave, and copies a
// tile of up to five dimensions between a strided array and LDS. There the tile is dense, but a
// load can add padding at regular intervals.
//
// The waves share a block by halving it, outermost axis first, so each has one stretch of LDS. In a
// gather or a scatter each moves the rows whose numbers it holds. A wave with no share issues a
// descriptor that is switched off, so that all count the same instructions.

#include "AMD/Async.h"
#include "AMD/GroupCounter.h"
#include "TileGPU/Lowering/RegisterOrder.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"

using namespace mlir;
using namespace llvm::Intrinsic;
using namespace tritonc::tilegpu;

namespace tritonc::amd {
namespace {

/// Counted from the start of the descriptor.
struct Field {
  unsigned bit, width;
};

constexpr Field kIsOn = {0, 2}, kHasWideRows = {30, 1}, kHasRows = {31, 1}, kShared = {32, 32},
                kGlobal = {64, 57}, kType = {126, 2}, kElementSize = {144, 2}, kArrives = {146, 1},
                kPads = {148, 1}, kPadInterval = {150, 3}, kPadAmount = {153, 7},
                kBarrier = {160, 16};
// The innermost dimension comes first, and has no stride.
constexpr Field kExtents[] = {{176, 32}, {208, 32}, {384, 32}, {416, 32}, {560, 32}};
constexpr Field kSides[] = {{240, 16}, {256, 16}, {272, 16}, {496, 16}, {592, 16}};
constexpr Field kStrides[] = {{288, 48}, {336, 48}, {448, 48}, {512, 48}};
/// Row numbers take the place of the last three dimensions.
constexpr unsigned kFirstRowBit = 384, kRowBits = 256;

class Descriptor {
public:
  explicit Descriptor(llvm::IRBuilderBase &builder)
      : builder(builder), words(20, builder.getInt32(0)) {}

  /// Each field is set once.
  void set(Field field, llvm::Value *value) {
    value = builder.CreateAnd(builder.CreateZExt(value, builder.getInt64Ty()),
                              llvm::maskTrailingOnes<uint64_t>(field.width));
    for (unsigned start = field.bit & ~31U; start < field.bit + field.width; start += 32) {
      llvm::Value *part = start < field.bit ? builder.CreateShl(value, field.bit - start)
                                            : builder.CreateLShr(value, start - field.bit);
      words[start / 32] =
          builder.CreateOr(builder.CreateTrunc(part, builder.getInt32Ty()), words[start / 32]);
    }
  }
  void set(Field field, uint64_t value) { set(field, builder.getInt64(value)); }

  /// A short one has only two dimensions.
  void issue(bool stores, bool isShort) const {
    auto group = [&](unsigned first, unsigned count) {
      return packVector(builder, ArrayRef(words).slice(first, count));
    };
    llvm::Value *cachePolicy = builder.getInt32(0);
    if (isShort)
      builder.CreateIntrinsic(stores ? amdgcn_tensor_store_from_lds_d2
                                     : amdgcn_tensor_load_to_lds_d2,
                              {group(0, 4), group(4, 8), cachePolicy});
    else
      builder.CreateIntrinsic(stores ? amdgcn_tensor_store_from_lds : amdgcn_tensor_load_to_lds,
                              {group(0, 4), group(4, 8), group(12, 4), group(16, 4), cachePolicy});
  }

private:
  llvm::IRBuilderBase &builder;
  Registers words;
};

/// What one instruction moves. Its axes are in the order of the block's.
struct Piece {
  SmallVector<int64_t> sides;
  Registers extents;
  /// Where it starts, in elements: an i32 within the block, and an i64 within the array.
  llvm::Value *index, *distance;
  llvm::Value *isOn;
  Registers rows = {};
  bool isLast = true;
};

} // namespace

/// The index bits of the rows that one instruction takes: neighbours, and all in one wave.
static uint32_t rowsTogether(Value rows) {
  uint32_t apart = layoutOf(rows.getType()).warps.reachedBits() |
                   tile::elementCount(rows.getType()) |
                   kRowBits / tile::elementBits(rows.getType());
  return (apart & -apart) - 1;
}

/// Counts through a wave's instructions, and gives each one's first row within the wave.
static BitMatrix firstRows(Value rows) {
  return BitMatrix(bitsOf((tile::elementCount(rows.getType()) - 1) & ~rowsTogether(rows) &
                          ~layoutOf(rows.getType()).warps.reachedBits()));
}

template <typename Op>
static Piece shareOfBlock(ThreadEmitter &emitter, Op op, Piece piece) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Shape shape = op.getMemory().getType().getTile().getShape();
  llvm::Value *warp = emitter.uniformWarpId();
  unsigned left = warpsOf(op);
  for (auto [axis, side] : llvm::enumerate(piece.sides)) {
    auto parts = static_cast<unsigned>(std::min<int64_t>(side, left));
    left /= parts;
    side /= parts;
    llvm::Value *start =
        builder.CreateMul(builder.CreateAnd(warp, parts - 1), builder.getInt32(side));
    warp = builder.CreateLShr(warp, llvm::Log2_32(parts));
    piece.extents[axis] = builder.CreateBinaryIntrinsic(usub_sat, piece.extents[axis], start);
    piece.index =
        builder.CreateOr(piece.index, builder.CreateShl(start, AxisBits(shape, axis).shift));
    piece.distance = builder.CreateAdd(
        piece.distance, builder.CreateMul(builder.CreateZExt(start, builder.getInt64Ty()),
                                          emitter.getScalar(op.getStrides()[axis])));
  }
  if (left > 1)
    piece.isOn = builder.CreateAnd(piece.isOn, builder.CreateIsNull(warp));
  return piece;
}

static SmallVector<Piece> shareOfRows(ThreadEmitter &emitter, Value rows, Piece piece) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Layout layout = emitter.layoutOf(rows);
  Registers numbers = emitter.get(rows);
  llvm::Value *warp = emitter.uniformWarpId();
  piece.sides[0] = rowsTogether(rows) + 1;
  piece.isOn = builder.CreateAnd(
      piece.isOn, builder.CreateIsNull(builder.CreateAnd(warp, layout.warps.ignoredBits())));
  BitMatrix firsts = firstRows(rows);
  SmallVector<Piece> pieces(1U << firsts.size(), piece);
  for (auto [number, each] : llvm::enumerate(pieces)) {
    each.index =
        builder.CreateMul(builder.CreateOr(emitter.apply(layout.warps, warp), firsts(number)),
                          builder.getInt32(each.sides[1]));
    each.isLast = number + 1 == pieces.size();
    for (uint32_t row : llvm::seq<uint32_t>(firsts(number), firsts(number) + each.sides[0])) {
      unsigned lane = 0;
      for (auto [bit, index] : llvm::enumerate(layout.lanes.columns()))
        lane |= row & index ? 1U << bit : 0;
      each.rows.push_back(emitter.primitives.shuffle(
          builder.CreateZExt(numbers[layout.registerOf(row)], builder.getInt32Ty()),
          builder.getInt32(lane)));
    }
  }
  return pieces;
}

/// A store ignores the padding, so its rows take that in, and their extent leaves it out again.
static void addPadding(llvm::IRBuilderBase &builder, MemDescType memory, bool stores, Piece &piece,
                       Descriptor &descriptor) {
  DenseI32ArrayAttr pair = memory.getPlacement() ? memory.getPlacement().getPadding() : nullptr;
  if (!pair)
    return;
  unsigned bytes = memory.getElementBytes();
  descriptor.set(kPads, 1);
  descriptor.set(kPadInterval, llvm::Log2_32(pair[0] * bytes / 8));
  descriptor.set(kPadAmount, pair[1] * bytes / 4 - 1);
  if (!stores || piece.sides.back() != pair[0])
    return;
  piece.extents.back() =
      builder.CreateBinaryIntrinsic(umin, piece.extents.back(), builder.getInt32(pair[0]));
  piece.sides.back() += pair[1];
}

template <typename Op>
static void issue(ThreadEmitter &emitter, Op op, Piece piece) {
  constexpr bool kStores = std::is_same_v<Op, TdmStoreOp>;
  llvm::IRBuilder<> &builder = emitter.builder;
  MemDescType memory = op.getMemory().getType();
  unsigned sizeBits = llvm::Log2_32(memory.getElementBytes()), rank = piece.sides.size();
  auto sharedAddress = [&](Value view) {
    return builder.CreatePtrToInt(emitter.getScalar(view), builder.getInt32Ty());
  };
  Descriptor descriptor(builder);
  descriptor.set(kType, 2);
  descriptor.set(kIsOn, piece.isOn);
  descriptor.set(kElementSize, sizeBits);
  descriptor.set(
      kShared,
      builder.CreateAdd(sharedAddress(op.getMemory()),
                        withPadding(builder, builder.CreateShl(piece.index, sizeBits), memory)));
  descriptor.set(kGlobal, builder.CreateAdd(builder.CreatePtrToInt(emitter.getScalar(op.getBase()),
                                                                   builder.getInt64Ty()),
                                            builder.CreateShl(piece.distance, sizeBits)));
  if (op.getBarrier() && piece.isLast) {
    descriptor.set(kArrives, 1);
    descriptor.set(kBarrier, builder.CreateLShr(sharedAddress(op.getBarrier()), 3));
  }
  addPadding(builder, memory, kStores, piece, descriptor);
  for (unsigned dimension = 0; dimension < rank; ++dimension) {
    unsigned axis = rank - 1 - dimension;
    descriptor.set(kExtents[dimension], piece.extents[axis]);
    descriptor.set(kSides[dimension], piece.sides[axis]);
    if (dimension > 0)
      descriptor.set(kStrides[dimension - 1], emitter.getScalar(op.getStrides()[axis]));
  }
  if (op.getRows()) {
    unsigned bits = tile::elementBits(op.getRows().getType());
    descriptor.set(kHasRows, 1);
    descriptor.set(kHasWideRows, bits / 32);
    for (auto [number, row] : llvm::enumerate(piece.rows))
      descriptor.set({kFirstRowBit + static_cast<unsigned>(number) * bits, bits}, row);
  }
  descriptor.issue(kStores, rank <= 2 && !op.getRows());
}

template <typename Op>
static void lowerCopy(ThreadEmitter &emitter, Op op) {
  Piece whole{.sides = SmallVector<int64_t>(op.getMemory().getType().getTile().getShape()),
              .extents = {},
              .index = emitter.builder.getInt32(0),
              .distance = emitter.builder.getInt64(0),
              .isOn = emitter.getScalar(op.getIsOn())};
  for (Value extent : op.getExtents())
    whole.extents.push_back(emitter.getScalar(extent));
  if (!op.getRows())
    return issue(emitter, op, shareOfBlock(emitter, op, whole));
  for (const Piece &piece : shareOfRows(emitter, op.getRows(), whole))
    issue(emitter, op, piece);
}

/// On a copy: a wait counts it and the next as one.
static constexpr StringLiteral kJoinsNextAttr = "tilegpu.joins_next";

static GroupCounter::Step stepOf(Operation *op) {
  return llvm::TypeSwitch<Operation *, GroupCounter::Step>(op)
      .Case<TdmLoadOp, TdmStoreOp>([](auto copy) {
        return GroupCounter::Step{copy.getRows() ? 1U << firstRows(copy.getRows()).size() : 1,
                                  !copy->hasAttr(kJoinsNextAttr)};
      })
      .Case([](TdmWaitOp wait) { return GroupCounter::Step{.pending = wait.getPending()}; })
      .Default(GroupCounter::Step());
}

void addTdmLowerings(ThreadEmitter &emitter, func::FuncOp kernel) {
  auto counter = std::make_shared<GroupCounter>(kernel, stepOf);
  auto lower = [counter](ThreadEmitter &self, auto op) {
    lowerCopy(self, op);
    counter->count(self, op);
  };
  emitter.on<TdmLoadOp>(lower);
  emitter.on<TdmStoreOp>(lower);
  emitter.on<TdmWaitOp>([counter](ThreadEmitter &self, TdmWaitOp op) {
    counter->wait(self, op, [&](unsigned left) {
      self.builder.CreateIntrinsic(amdgcn_s_wait_tensorcnt, {self.builder.getInt16(left)});
    });
  });
}

} // namespace tritonc::amd

#include "TileGPU/Transforms/Boxes.h"

#include "TileGPU/IR/Rings.h"
#include "TileGPU/Transforms/DotPlans.h"
#include "TileGPU/Transforms/ElementAccess.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Prefetching.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The copy engine moves lines in units of this many bytes.
constexpr unsigned kChunkBytes = 16;

/// Whether a guard asks an argument for more divisibility than it is known to have.
static bool cannotHold(const HostExpr &guard, func::FuncOp function,
                       const tile::IndexAnalysis &indices) {
  for (auto [number, argument] : llvm::enumerate(function.getArguments()))
    if (function.getArgAttr(number, tile::kSettledAttr))
      for (int64_t more = 2 * indices.factsOf(argument).divisibility; more <= kChunkBytes;
           more *= 2)
        if (both(guard, multipleOf(HostExpr::argument(number), more)) == guard)
          return true;
  return guard.asConstant() == 0;
}

std::optional<tile::BoxAccess> findBox(GpuKernel &kernel, Operation *access,
                                       const tile::IndexAnalysis &indices) {
  auto decline = [&](const Twine &reason) {
    kernel.note(access, Twine("no copy engine for this ") +
                            (isa<tile::LoadOp>(access) ? "load: " : "store: ") + reason);
    return std::nullopt;
  };
  Value pointer = pointerOf(access);
  llvm::Expected<tile::BoxAccess> box = tile::matchBox(pointer, maskOf(access), access, indices);
  if (!box && kernel.strategy.floatingBoxes) {
    llvm::consumeError(box.takeError());
    box = tile::matchFloatingBox(pointer, maskOf(access), access, indices);
  }
  if (!box)
    return decline(llvm::toString(box.takeError()));
  if (box->buildIsBox && !hasElementAccess(access))
    return decline("an offset may overflow");
  int inner = box->dims.front().axis;
  if (inner < 0 ||
      tile::shapeOf(pointer.getType())[inner] * tile::pointeeBytes(pointer.getType()) < kChunkBytes)
    return decline("its lines are shorter than 16 bytes");
  if (cannotHold(box->guard, kernel.function, indices))
    return decline("its lines are not aligned to 16 bytes");
  std::stable_sort(box->dims.begin() + 1, box->dims.end(),
                   [](const tile::BoxDim &a, const tile::BoxDim &b) { return a.axis > b.axis; });
  return std::move(*box);
}

BoxOperands adoptBox(GpuKernel &kernel, Operation *access, const tile::BoxAccess &box) {
  OpBuilder builder(access);
  BoxOperands operands;
  operands.starts = box.materializeStarts(builder, access->getLoc());
  if (box.buildIsBox)
    operands.isBox = box.buildIsBox(builder, access->getLoc());
  TensorMap map;
  map.elementBytes = tile::pointeeBytes(pointerOf(access).getType());
  map.base = box.base;
  for (const tile::BoxDim &dim : box.dims) {
    if (!operands.axes.empty())
      map.strideBytes.push_back(dim.strideBytes);
    map.extents.push_back(dim.extent);
    operands.axes.push_back(dim.axis);
  }
  operands.map = kernel.addParameter(map);
  // The engine may touch the base even if every element is masked off.
  kernel.entry.guard = both(kernel.entry.guard, both(box.guard, less(0, box.base)));
  return operands;
}

/// The largest box at the tile's corner that one warp holds, within one panel and 2 KiB.
static SmallVector<int64_t> pieceOf(RankedTensorType type, unsigned innerAxis) {
  constexpr int64_t kPanelBytes = 128;
  constexpr int64_t kPieceBytes = 2048;
  Layout layout = layoutOf(type);
  int64_t bytes = tile::elementBits(type) / 8;
  auto sideWithout = [&](unsigned axis, uint32_t bits) {
    AxisBits along(type.getShape(), axis);
    return int64_t{1} << std::countr_zero(along.coordinate(bits) | 1U << along.count);
  };
  // A piece has all of a warp's lanes, so that each lane writes the same registers.
  auto leastSide = [&](unsigned axis) {
    AxisBits along(type.getShape(), axis);
    return int64_t{1} << std::bit_width(along.coordinate(layout.lanes.reachedBits()));
  };
  SmallVector<int64_t> sides(type.getRank(), 1);
  sides[innerAxis] =
      std::min(sideWithout(innerAxis, layout.warps.reachedBits()), kPanelBytes / bytes);
  int64_t room = kPieceBytes / bytes / sides[innerAxis];
  for (unsigned axis = type.getRank(); axis-- > 0;)
    if (axis != innerAxis) {
      sides[axis] = std::min(sideWithout(axis, layout.warps.reachedBits()), room);
      room /= sides[axis];
    }
  for (unsigned axis = 0; axis < sides.size(); ++axis)
    if (sides[axis] < leastSide(axis))
      return {};
  if (sides[innerAxis] * bytes < kChunkBytes)
    return {};
  return sides;
}

/// A layout that always has a piece: lanes share one panel of whole chunks, and warps take the
/// rest.
static Layout layoutWithPieces(RankedTensorType type, unsigned innerAxis, Threads threads) {
  AxisBits inner(type.getShape(), innerAxis);
  unsigned chunkBits = llvm::Log2_32(kChunkBytes * 8 / tile::elementBits(type));
  SmallVector<uint32_t> bits;
  for (unsigned bit = chunkBits; bit < std::min(inner.count, chunkBits + 3); ++bit)
    bits.push_back(inner.index(1U << bit));
  Layout layout{indexBitsOf(type.getShape()), {}, {}};
  for (unsigned bit = 0; bit < layout.indexBits; ++bit)
    if (!(inner.mask() >> bit & 1))
      bits.push_back(1U << bit);
  bits.resize(llvm::Log2_32(threads.warpSize * threads.warps));
  for (auto [number, bit] : llvm::enumerate(bits))
    (number < llvm::Log2_32(threads.warpSize) ? layout.lanes : layout.warps).append(bit);
  return layout;
}

void shapeBoxStores(GpuKernel &kernel) {
  for (StoreBoxOp store : collect<StoreBoxOp>(kernel.function)) {
    unsigned inner = store.getAxes().front();
    RankedTensorType type = store.getValue().getType();
    if (pieceOf(type, inner).empty()) {
      type = withLayout(type, layoutWithPieces(type, inner, kernel.threadsOf(store)));
      OpBuilder builder(store);
      store.getValueMutable().assign(
          ConvertLayoutOp::create(builder, store.getLoc(), type, store.getValue()));
    }
    store.setPiece(
        bufferFor(RankedTensorType::get(pieceOf(type, inner), type.getElementType()), inner));
  }
}

static void describeBox(TensorMap &map, ArrayRef<int32_t> axes, Shape sides, BufferType buffer) {
  map.box.clear();
  for (int32_t axis : axes)
    map.box.push_back(axis < 0 ? 1 : sides[axis]);
  map.swizzleBytes = buffer.getLayout().isSwizzled() ? buffer.getPanelBytes() : 0;
}

void finishEntryPoint(GpuKernel &kernel) {
  kernel.function.walk([&](PutBoxOp put) {
    describeBox(kernel.tensorMapOf(put.getMap()), put.getAxes(), boxOf(put),
                put.getRing().getType().getMembers()[put.getMember()]);
  });
  kernel.function.walk([&](StoreBoxOp store) {
    BufferType piece = *store.getPiece();
    describeBox(kernel.tensorMapOf(store.getMap()), store.getAxes(), piece.getTile().getShape(),
                piece);
  });
  RolesOp roles = kernel.roles();
  unsigned warps = kernel.strategy.warps + (roles ? roles.getProducerWarps() : 0);
  kernel.entry.blockThreads = warps * kernel.chip.warpSize;
  setNumberOn(kernel.function, kWarpsAttr, kernel.strategy.warps);
  if (std::optional<unsigned> limit = kernel.strategy.registerLimit) {
    unsigned share = kernel.chip.registersPerMultiprocessor / kernel.entry.blockThreads;
    setNumberOn(kernel.function, kMaxRegistersAttr,
                std::min(numberOn(kernel.function, kMaxRegistersAttr, share), *limit));
  }
  if (kernel.strategy.residentWarps)
    setNumberOn(kernel.function, kResidentWarpsAttr, *kernel.strategy.residentWarps);
  setNumberOn(kernel.function, kThreadsAttr, kernel.entry.blockThreads);
}

} // namespace tritonc::tilegpu

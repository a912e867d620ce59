// The tensor memory accelerator copies a box of a strided array on one thread's word. It clips the
// box to the array, fills the rest with zeros on a load, and swizzles as the tensor map says.

#include "TileGPU/IR/Tma.h"
#include "NVIDIA/Async/Lowerings.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/Lowering/RegisterOrder.h"
#include "TileGPU/Lowering/SharedTransfer.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

static SmallVector<uint32_t> subsetsOf(uint32_t bits) {
  SmallVector<uint32_t> subsets = {0};
  while (subsets.back() != bits)
    subsets.push_back((subsets.back() - bits) & bits);
  return subsets;
}

/// The coordinates of the box whose first element has the flat index `corner` in the tile.
static Registers coordinatesOf(ThreadEmitter &emitter, ValueRange starts, ArrayRef<int32_t> axes,
                               Shape shape, llvm::Value *corner) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Registers coordinates;
  for (auto [start, axis] : llvm::zip(starts, axes)) {
    coordinates.push_back(emitter.getScalar(start));
    if (axis < 0)
      continue;
    AxisBits bits(shape, axis);
    coordinates.back() = builder.CreateAdd(
        coordinates.back(), builder.CreateLShr(builder.CreateAnd(corner, bits.mask()), bits.shift));
  }
  return coordinates;
}

/// The slow path of a tile that is no box, on one thread. `move` gets each of `count` numbers, and
/// the access to the element that `indexOf` gives for it.
static void forEachElement(ThreadEmitter &emitter, Region &elements, unsigned count,
                           function_ref<llvm::Value *(llvm::Value *)> indexOf,
                           function_ref<void(llvm::Value *, const GlobalAccess &)> move) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::BasicBlock *before = builder.GetInsertBlock();
  llvm::BasicBlock *body = emitter.createBlock("element"), *end = emitter.createBlock("moved");
  builder.CreateBr(body);
  builder.SetInsertPoint(body);
  llvm::PHINode *number = builder.CreatePHI(builder.getInt32Ty(), 2);
  Registers place = emitter.emitScalarBlock(elements.front(), indexOf(number));
  move(number, {.pointer = place[0], .predicate = place[1]});
  llvm::Value *next = builder.CreateAdd(number, builder.getInt32(1));
  number->addIncoming(builder.getInt32(0), before);
  number->addIncoming(next, builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateICmpULT(next, builder.getInt32(count)), body, end);
  builder.SetInsertPoint(end);
}

static llvm::Value *addressIn(ThreadEmitter &emitter, llvm::Value *buffer, MemDescType type,
                              llvm::Value *index) {
  return emitter.offsetBy(
      buffer, emitter.builder.CreateMul(emitter.apply(type.getOffsets(), index),
                                        emitter.builder.getInt32(type.getElementBytes())));
}

static llvm::Type *bitsType(llvm::IRBuilder<> &builder, MemDescType type) {
  return builder.getIntNTy(8 * type.getElementBytes());
}

static void loadElements(ThreadEmitter &emitter, TmaLoadOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  MemDescType member = op.getTarget().getType();
  llvm::Value *buffer = emitter.getScalar(op.getTarget());
  llvm::Type *type = bitsType(builder, member);
  emitAsyncFence(builder);
  forEachElement(emitter, op.getElements(), member.getTile().getNumElements(), std::identity(),
                 [&](llvm::Value *index, const GlobalAccess &access) {
                   Registers words = emitter.primitives.loadGlobal(
                       access, packWords(builder, llvm::Constant::getNullValue(type)));
                   builder.CreateStore(unpackWords(builder, words, type).front(),
                                       addressIn(emitter, buffer, member, index));
                 });
  emitAsyncFence(builder);
  emitter.primitives.fence(tile::Scope::Block);
  InlinePtx ptx(builder);
  ptx.emit(fmt::format("mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [{}], {};",
                       ptx.input(emitter.getScalar(op.getBarrier())), member.getBytes()));
}

static void storeElements(ThreadEmitter &emitter, TmaStoreOp op, llvm::Value *buffer,
                          llvm::Value *corner) {
  llvm::IRBuilder<> &builder = emitter.builder;
  MemDescType piece = *op.getPiece();
  Shape shape = op.getValue().getType().getShape();
  uint32_t outside = bitsOutside(shape, piece.getTile().getShape());
  BitMatrix toTile(bitsOf(((1U << indexBitsOf(shape)) - 1) & ~outside));
  forEachElement(
      emitter, op.getElements(), piece.getTile().getNumElements(),
      [&](llvm::Value *index) { return builder.CreateOr(emitter.apply(toTile, index), corner); },
      [&](llvm::Value *index, const GlobalAccess &access) {
        llvm::Value *element =
            builder.CreateLoad(bitsType(builder, piece), addressIn(emitter, buffer, piece, index));
        emitter.primitives.storeGlobal(access, packWords(builder, element));
      });
}

/// Runs `asBox`, or `byElements` if `isBox` is given and false.
static void branchOnBox(ThreadEmitter &emitter, Value isBox, function_ref<void()> asBox,
                        function_ref<void()> byElements) {
  if (!isBox)
    return asBox();
  emitter.ifThenElse(
      emitter.getScalar(isBox), [&] { return asBox(), Registers(); },
      [&] { return byElements(), Registers(); });
}

static void lowerLoad(ThreadEmitter &emitter, TmaLoadOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  MemDescType member = op.getTarget().getType();
  Shape shape = member.getTile().getShape();
  BitMatrix offsets = member.getPlainOffsets();
  unsigned rank = op.getAxes().size();
  uint32_t outside = bitsOutside(shape, boxOf(op));

  auto copy = [&](llvm::Value *corner, bool toBoth) {
    llvm::Value *bytes = builder.CreateMul(emitter.apply(offsets, corner),
                                           builder.getInt32(member.getElementBytes()));
    InlinePtx ptx(builder);
    std::string target = ptx.input(emitter.offsetBy(emitter.getScalar(op.getTarget()), bytes));
    std::string map = ptx.input(emitter.getScalar(op.getMap()));
    std::string where =
        ptx.inputs(coordinatesOf(emitter, op.getStarts(), op.getAxes(), shape, corner));
    std::string barrier = ptx.input(emitter.getScalar(op.getBarrier()));
    ptx.emit(fmt::format(
        "cp.async.bulk.tensor.{}d.shared::{}.global.mbarrier::complete_tx::bytes{} "
        "[{}], [{}, {}], [{}]{};",
        rank, emitter.chip.hasClusters ? "cluster" : "cta", toBoth ? ".multicast::cluster" : "",
        target, map, where, barrier, toBoth ? ", " + ptx.input(builder.getInt16(3)) : ""));
  };
  auto copyAll = [&] {
    for (uint32_t corner : subsetsOf(outside))
      copy(builder.getInt32(corner), false);
    return Registers();
  };
  auto copyHalf = [&] {
    uint32_t half = std::bit_floor(outside);
    // The grid has one axis, so a block's rank is the low bit of its number.
    llvm::Value *rank = builder.CreateAnd(emitter.primitives.blockId(0), 1);
    llvm::Value *mine = builder.CreateMul(rank, builder.getInt32(half));
    for (uint32_t corner : subsetsOf(outside ^ half))
      copy(builder.CreateOr(mine, corner), true);
    return Registers();
  };

  if (op.getPeerStarts().empty() || outside == 0)
    return branchOnBox(emitter, op.getIsBox(), copyAll, [&] { loadElements(emitter, op); });
  llvm::Value *isSame = builder.getTrue();
  for (auto [mine, other] : llvm::zip(op.getStarts(), op.getPeerStarts()))
    isSame = builder.CreateAnd(
        builder.CreateICmpEQ(emitter.getScalar(mine), emitter.getScalar(other)), isSame);
  emitter.ifThenElse(isSame, copyHalf, copyAll);
}

/// Waits until TMA has read all that this warp staged, but for its last `pending` pieces.
static void awaitStores(ThreadEmitter &emitter, unsigned pending) {
  InlinePtx(emitter.builder).emit(fmt::format("cp.async.bulk.wait_group.read {};", pending));
  emitter.primitives.warpBarrier();
}

static void lowerStore(ThreadEmitter &emitter, TmaStoreOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Shape shape = op.getValue().getType().getShape();
  MemDescType piece = *op.getPiece();
  Layout layout = emitter.layoutOf(op.getValue());
  uint32_t outside = bitsOutside(shape, piece.getTile().getShape());
  BitMatrix toPiece = dropBits(layout.indexBits, outside);
  Layout pieceLayout{indexBitsOf(piece.getTile().getShape()), toPiece.after(layout.lanes), {}};
  Registers elements = emitter.get(op.getValue());

  llvm::Value *warp = emitter.uniformWarpId();
  llvm::Value *staging = emitter.offsetBy(
      emitter.getScalar(op.getStaging()),
      builder.CreateMul(warp, builder.getInt32(op.getStaging().getType().getBytes())));
  llvm::Value *warpCorner = emitter.apply(layout.warps, warp);
  auto storePiece = [&](unsigned number, uint32_t corner) {
    if (number == 0 && op.getOverwrites())
      InlinePtx(builder).emit("cp.async.bulk.wait_group 0;");
    // An earlier store may have left any of the buffers in use.
    if (number == 0 || number >= op.getDepth())
      awaitStores(emitter, number == 0 ? 0 : op.getDepth() - 1);
    Registers part;
    for (uint32_t index : subsetsOf(layout.registerMask() & ~outside))
      part.push_back(elements[layout.registerOf(corner | index)]);
    llvm::Value *buffer = emitter.offsetBy(staging, number % op.getDepth() * pieceBytes(op));
    writeShared(emitter, {buffer, piece.getOffsets()}, pieceLayout, part);
    emitAsyncFence(builder);
    emitter.primitives.warpBarrier();
    auto storeBox = [&] {
      InlinePtx ptx(builder);
      std::string map = ptx.input(emitter.getScalar(op.getMap()));
      std::string where = ptx.inputs(coordinatesOf(emitter, op.getStarts(), op.getAxes(), shape,
                                                   builder.CreateOr(warpCorner, corner)));
      ptx.emit(fmt::format("cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group [{}, {}], [{}];",
                           op.getAxes().size(), map, where, ptx.input(buffer)));
      InlinePtx(builder).emit("cp.async.bulk.commit_group;");
    };
    emitter.ifThen(electLane(builder), [&] {
      branchOnBox(emitter, op.getIsBox(), storeBox, [&] {
        storeElements(emitter, op, buffer, builder.CreateOr(warpCorner, corner));
      });
    });
  };
  llvm::Value *isFirst = builder.CreateIsNull(builder.CreateAnd(warp, layout.warps.ignoredBits()));
  emitter.ifThen(layout.warps.ignoredBits() ? isFirst : builder.getTrue(), [&] {
    for (auto [number, corner] : llvm::enumerate(subsetsOf(layout.registerMask() & outside)))
      if (op.getOnlyPiece().value_or(number) == number)
        storePiece(number, corner);
  });
}

/// The positions of the four rows from `first` on.
static Registers readRows(ThreadEmitter &emitter, Value rows, uint32_t first) {
  llvm::IRBuilder<> &builder = emitter.builder;
  return unpackVector(builder,
                      builder.CreateAlignedLoad(
                          llvm::FixedVectorType::get(builder.getInt32Ty(), kGatheredRows),
                          emitter.offsetBy(emitter.getScalar(rows), 4 * first), llvm::Align(16)));
}

/// Calls `copy` with the address and the coordinates of each box of `memory`. `rows` may be null.
static void forEachBox(ThreadEmitter &emitter, TypedValue<MemDescType> memory, Shape box,
                       ValueRange starts, ArrayRef<int32_t> axes, Value rows,
                       function_ref<void(llvm::Value *, const Registers &)> copy) {
  MemDescType type = memory.getType();
  Shape shape = type.getTile().getShape();
  BitMatrix offsets = type.getPlainOffsets();
  for (uint32_t corner : subsetsOf(bitsOutside(shape, box))) {
    Registers where = coordinatesOf(emitter, starts, axes, shape, emitter.builder.getInt32(corner));
    if (rows)
      where.append(readRows(emitter, rows, AxisBits(shape, 0).coordinate(corner)));
    copy(emitter.offsetBy(emitter.getScalar(memory), offsets(corner) * type.getElementBytes()),
         where);
  }
}

static void lowerRead(ThreadEmitter &emitter, TmaReadOp op) {
  bool isForPair = op.getBarrier().getDefiningOp<PeerViewOp>();
  std::string opcode = fmt::format(
      "cp.async.bulk.tensor.{}{}.shared::{}.global{}.mbarrier::complete_tx::bytes{}",
      op.getRows() ? "2d.tile::gather4" : fmt::format("{}d", op.getAxes().size()),
      isForPair ? ".cta_group::2" : "",
      isForPair || op.getMulticast() || emitter.chip.hasClusters ? "cluster" : "cta",
      op.getOffsets().empty() ? "" : ".im2col", op.getMulticast() ? ".multicast::cluster" : "");
  auto copy = [&](llvm::Value *address, const Registers &where) {
    InlinePtx ptx(emitter.builder);
    std::string target = ptx.input(address), map = ptx.input(emitter.getScalar(op.getMap()));
    std::string text = fmt::format("{} [{}], [{}, {}]", opcode, target, map, ptx.inputs(where));
    text += fmt::format(", [{}]", ptx.input(emitter.getScalar(op.getBarrier())));
    if (!op.getOffsets().empty())
      text += ", " + ptx.inputs(llvm::map_to_vector(
                         op.getOffsets(), [&](Value offset) { return emitter.getScalar(offset); }));
    if (op.getMulticast())
      text += ", " + ptx.input(emitter.getScalar(op.getMulticast()));
    ptx.emit(text + ";");
  };
  forEachBox(emitter, op.getTarget(), boxOf(op), op.getStarts(), op.getAxes(), op.getRows(), copy);
}

static void emitWrite(ThreadEmitter &emitter, StringRef opcode, Value map, llvm::Value *address,
                      const Registers &where) {
  InlinePtx ptx(emitter.builder);
  std::string array = ptx.input(emitter.getScalar(map)), coordinates = ptx.inputs(where);
  ptx.emit(fmt::format("{}.bulk_group [{}, {}], [{}];", opcode.str(), array, coordinates,
                       ptx.input(address)));
}

static void lowerWrite(ThreadEmitter &emitter, TmaWriteOp op) {
  std::string opcode = fmt::format("cp{}.async.bulk.tensor.{}d.global.shared::cta{}",
                                   op.getReduction() ? ".reduce" : "", op.getAxes().size(),
                                   op.getReduction() ? "." + op.getReduction()->str() : "");
  forEachBox(emitter, op.getSource(), boxOf(op.getSource().getType()), op.getStarts(), op.getAxes(),
             nullptr, [&](llvm::Value *address, const Registers &where) {
               emitWrite(emitter, opcode, op.getMap(), address, where);
             });
  InlinePtx(emitter.builder).emit("cp.async.bulk.commit_group;");
}

static void lowerScatter(ThreadEmitter &emitter, TmaScatterOp op) {
  Value start = op.getStart();
  forEachBox(emitter, op.getSource(), boxOf(op), start, {1}, op.getRows(),
             [&](llvm::Value *address, const Registers &where) {
               emitWrite(emitter, "cp.async.bulk.tensor.2d.tile::scatter4.global.shared::cta",
                         op.getMap(), address, where);
             });
  InlinePtx(emitter.builder).emit("cp.async.bulk.commit_group;");
}

static void lowerWriteWait(ThreadEmitter &emitter, TmaWriteWaitOp op) {
  InlinePtx(emitter.builder)
      .emit(fmt::format("cp.async.bulk.wait_group{} {};", op.getLanded() ? "" : ".read",
                        op.getPending()));
}

void addTmaLowerings(ThreadEmitter &emitter) {
  emitter.on<TmaReadOp>(lowerRead);
  emitter.on<TmaScatterOp>(lowerScatter);
  emitter.on<TmaWriteOp>(lowerWrite);
  emitter.on<TmaWriteWaitOp>(lowerWriteWait);
  emitter.on<TmaLoadOp>(lowerLoad);
  emitter.on<TmaStoreOp>(lowerStore);
  emitter.on<TmaStoreWaitOp>([](ThreadEmitter &self, TmaStoreWaitOp) { awaitStores(self, 0); });
  emitter.on<TmaPrefetchOp>([](ThreadEmitter &self, TmaPrefetchOp op) {
    InlinePtx ptx(self.builder);
    ptx.emit(fmt::format("prefetch.tensormap [{}];", ptx.input(self.getScalar(op.getMap()))));
  });
}

} // namespace tritonc::nvidia

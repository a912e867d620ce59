// Gathers, scatters and histograms: ops that index a tile with data, and so keep it in shared
// memory.

#include "TileGPU/Lowering/GlobalAccesses.h"
#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/SharedTransfer.h"

using namespace mlir;

namespace tritonc::tilegpu {

static unsigned bytesOf(Type tile) {
  return tile::elementCount(tile) * llvm::divideCeil(tile::elementBits(tile), 8);
}

unsigned gatherScratchBytes(tile::GatherOp op) { return bytesOf(op.getSource().getType()); }

unsigned histogramScratchBytes(tile::HistogramOp op) { return bytesOf(op.getType()); }

static void lowerGather(ThreadEmitter &emitter, tile::GatherOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Layout from = emitter.layoutOf(op.getSource());
  Layout to = emitter.layoutOf(op);
  if (emitter.layoutOf(op.getIndices()) != to)
    return emitter.fail(op, "the layouts of the indices and the result do not match");
  SharedTile table{emitter.scratchOf(op), BitMatrix::identity(from.indexBits)};
  writeShared(emitter, table, from, emitter.get(op.getSource()));
  emitter.barrier();

  // From the result's index to that of the source element at coordinate 0 of the axis.
  AxisBits sourceAxis(op.getSource().getType().getShape(), op.getAxis());
  AxisBits resultAxis(op.getType().getShape(), op.getAxis());
  BitMatrix toLine = BitMatrix(bitsOf(((1U << from.indexBits) - 1) & ~sourceAxis.mask()))
                         .after(dropBits(to.indexBits, resultAxis.mask()));
  llvm::Value *firstLine = emitter.applyToThread(toLine.after(to.lanes), toLine.after(to.warps));
  BitMatrix lines = toLine.after(to.registers());

  llvm::Type *element = emitter.registerType(op.getType());
  llvm::Type *stored = element->isIntegerTy(1) ? builder.getInt8Ty() : element;
  Registers results;
  for (auto [number, coordinate] : llvm::enumerate(emitter.get(op.getIndices()))) {
    llvm::Value *along =
        builder.CreateAnd(builder.CreateShl(coordinate, sourceAxis.shift), sourceAxis.mask());
    llvm::Value *index = builder.CreateOr(builder.CreateOr(firstLine, along), lines(number));
    llvm::Value *loaded = builder.CreateLoad(stored, builder.CreateGEP(stored, table.base, index));
    results.push_back(builder.CreateTrunc(loaded, element));
  }
  emitter.set(op, results);
}

static void lowerHistogram(ThreadEmitter &emitter, tile::HistogramOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Layout layout = emitter.layoutOf(op);
  SharedTile bins{emitter.scratchOf(op), BitMatrix::identity(layout.indexBits)};
  writeShared(emitter, bins, layout, Registers(layout.registerCount(), builder.getInt32(0)));
  emitter.barrier();

  llvm::Value *isFirst = emitter.isFirstReplica(emitter.layoutOf(op.getSource()));
  llvm::Value *binCount = builder.getInt32(op.getType().getNumElements());
  Registers masks = op.getMask() ? emitter.get(op.getMask()) : Registers();
  for (auto [number, bin] : llvm::enumerate(emitter.get(op.getSource()))) {
    llvm::Value *counts = conjoin(builder, isFirst, builder.CreateICmpULT(bin, binCount));
    emitter.ifThen(masks.empty() ? counts : conjoin(builder, counts, masks[number]), [&] {
      builder.CreateAtomicRMW(llvm::AtomicRMWInst::Add,
                              builder.CreateGEP(builder.getInt32Ty(), bins.base, bin),
                              builder.getInt32(1), llvm::Align(4), llvm::AtomicOrdering::Monotonic);
    });
  }
  emitter.barrier();
  emitter.set(op, readShared(emitter, bins, layout, builder.getInt32Ty()));
}

llvm::Value *addressOfElement(ThreadEmitter &emitter, TypedValue<MemDescType> memory,
                              llvm::Value *index) {
  llvm::IRBuilder<> &builder = emitter.builder;
  MemDescType type = memory.getType();
  llvm::Value *offset = emitter.apply(type.getOffsets(), index), *padded = offset;
  if (PlacementAttr placement = type.getPlacement()) {
    padded = offset = builder.CreateXor(offset, placement.getOrigin());
    DenseI32ArrayAttr pairs = placement.getPadding();
    for (int64_t first = 0; pairs && first < pairs.size(); first += 2)
      padded = builder.CreateAdd(
          padded, builder.CreateMul(builder.CreateLShr(offset, llvm::Log2_32(pairs[first])),
                                    builder.getInt32(pairs[first + 1])));
  }
  return emitter.offsetBy(emitter.getScalar(memory),
                          builder.CreateMul(padded, builder.getInt32(type.getElementBytes())));
}

static llvm::AtomicRMWInst::BinOp updateOf(tile::AtomicKind kind) {
  using Update = llvm::AtomicRMWInst;
  return std::array{
      Update::Add, Update::FAdd, Update::And,  Update::Or,   Update::Xor,
      Update::Max, Update::Min,  Update::UMax, Update::UMin, Update::Xchg}[llvm::to_underlying(
      kind)];
}

static void lowerScatter(ThreadEmitter &emitter, LocalScatterOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Type *element = emitter.registerType(op.getValues().getType());
  llvm::Type *stored = element->isIntegerTy(1) ? builder.getInt8Ty() : element;
  llvm::Align alignment(storageBytes(element));
  llvm::Value *isFirst = emitter.isFirstReplica(emitter.layoutOf(op.getValues()));
  Registers zero = {llvm::Constant::getNullValue(element)}, old;
  for (auto [index, value, mask] : llvm::zip(
           emitter.get(op.getIndices()), emitter.get(op.getValues()), emitter.get(op.getMask()))) {
    auto write = [&]() -> Registers {
      llvm::Value *address = addressOfElement(emitter, op.getTarget(), index);
      llvm::Value *wide = builder.CreateZExt(value, stored);
      if (!op.getUpdate())
        return builder.CreateAlignedStore(wide, address, alignment), zero;
      return {builder.CreateTrunc(
          builder.CreateAtomicRMW(updateOf(static_cast<tile::AtomicKind>(*op.getUpdate())), address,
                                  wide, alignment, llvm::AtomicOrdering::Monotonic),
          element)};
    };
    old.append(emitter.ifThenElse(conjoin(builder, isFirst, mask), write, [&] { return zero; }));
  }
  if (!op->use_empty())
    emitter.set(op.getResult(), passOn(emitter, op, old));
}

void addLookupLowerings(ThreadEmitter &emitter) {
  emitter.on<LocalScatterOp>(lowerScatter);
  emitter.on<tile::GatherOp>(lowerGather);
  emitter.on<tile::HistogramOp>(lowerHistogram);
}

} // namespace tritonc::tilegpu

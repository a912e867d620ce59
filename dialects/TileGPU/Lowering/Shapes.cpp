// Ops that make a tile or rearrange one. Layout assignment has matched each result's layout to its
// source's, so no element changes thread and a rearrangement costs no instruction.

#include "TileGPU/Lowering/Lowerings.h"

#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;

namespace tritonc::tilegpu {

static void setSplat(ThreadEmitter &emitter, Value result, llvm::Value *element) {
  emitter.set(result, Registers(emitter.layoutOf(result).registerCount(), element));
}

/// Sets each element to a function of its flat index.
static void setFromIndex(ThreadEmitter &emitter, Value result,
                         llvm::function_ref<llvm::Value *(llvm::Value *)> elementAt) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Layout layout = emitter.layoutOf(result);
  BitMatrix indices = layout.registers();
  llvm::Value *first = emitter.firstIndex(layout);
  Registers registers;
  for (unsigned number = 0; number < layout.registerCount(); ++number)
    registers.push_back(
        elementAt(builder.CreateOr(first, builder.getInt32(indices(number)), "", true)));
  emitter.set(result, registers);
}

static void lowerConstant(ThreadEmitter &emitter, arith::ConstantOp op) {
  auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
  if (!dense || dense.isSplat())
    return setSplat(
        emitter, op,
        emitter.scalars.constant(dense ? dense.getSplatValue<Attribute>() : op.getValue()));
  SmallVector<llvm::Constant *> elements;
  for (Attribute element : dense.getValues<Attribute>())
    elements.push_back(emitter.scalars.constant(element));
  llvm::Constant *table = llvm::ConstantVector::get(elements);
  setFromIndex(emitter, op, [&](llvm::Value *index) {
    return emitter.builder.CreateExtractElement(table, index);
  });
}

static void lowerRange(ThreadEmitter &emitter, tile::RangeOp op) {
  llvm::Value *start = emitter.builder.getInt32(op.getStart());
  setFromIndex(emitter, op, [&](llvm::Value *index) {
    return op.getStart() ? emitter.builder.CreateNSWAdd(index, start) : index;
  });
}

/// The registers of `result`, whose element `i` is element `toSource(i) ^ flip` of `source`.
static Registers rearrange(ThreadEmitter &emitter, Value source, Value result,
                           const BitMatrix &toSource, uint32_t flip = 0) {
  Layout from = emitter.layoutOf(source);
  Layout to = emitter.layoutOf(result);
  if (to.mapped(toSource, from.indexBits) != from)
    emitter.fail(result.getDefiningOp(), "the layouts of the operand and the result do not match");
  Registers sources = emitter.get(source);
  BitMatrix indices = toSource.after(to.registers());
  Registers registers;
  for (unsigned number = 0; number < to.registerCount(); ++number)
    registers.push_back(sources[from.registerOf(indices(number) ^ flip)]);
  return registers;
}

static unsigned indexBitsOf(Value tile) {
  return tritonc::indexBitsOf(tile::shapeOf(tile.getType()));
}

static void lowerReshape(ThreadEmitter &emitter, tile::ReshapeOp op) {
  emitter.set(op, rearrange(emitter, op.getSource(), op, BitMatrix::identity(indexBitsOf(op))));
}

static void lowerBroadcast(ThreadEmitter &emitter, tile::BroadcastOp op) {
  uint32_t added = broadcastBits(op.getSource().getType().getShape(), op.getType().getShape());
  emitter.set(op, rearrange(emitter, op.getSource(), op, dropBits(indexBitsOf(op), added)));
}

static void lowerTranspose(ThreadEmitter &emitter, tile::TransposeOp op) {
  BitMatrix toResult = transposeBits(op.getSource().getType().getShape(), op.getOrder());
  emitter.set(op, rearrange(emitter, op.getSource(), op, *toResult.inverse()));
}

static void lowerJoin(ThreadEmitter &emitter, tile::JoinOp op) {
  if (!(emitter.layoutOf(op).registerMask() & 1))
    return emitter.fail(op, "a joined pair must lie in one thread");
  BitMatrix toSource = dropBits(indexBitsOf(op), 1);
  Registers registers = rearrange(emitter, op.getFirst(), op, toSource);
  Registers seconds = rearrange(emitter, op.getSecond(), op, toSource);
  for (unsigned number = 1; number < registers.size(); number += 2)
    registers[number] = seconds[number];
  emitter.set(op, registers);
}

static void lowerSplit(ThreadEmitter &emitter, tile::SplitOp op) {
  BitMatrix toSource;
  for (unsigned bit = 0; bit < indexBitsOf(op.getFirst()); ++bit)
    toSource.append(2U << bit);
  for (OpResult half : op->getResults())
    emitter.set(half, rearrange(emitter, op.getSource(), half, toSource, half.getResultNumber()));
}

void addShapeLowerings(ThreadEmitter &emitter) {
  emitter.on<arith::ConstantOp>(lowerConstant);
  emitter.on<tile::RangeOp>(lowerRange);
  emitter.on<tile::ReshapeOp>(lowerReshape);
  emitter.on<tile::BroadcastOp>(lowerBroadcast);
  emitter.on<tile::TransposeOp>(lowerTranspose);
  emitter.on<tile::JoinOp>(lowerJoin);
  emitter.on<tile::SplitOp>(lowerSplit);
  emitter.on<tile::SplatOp>([](ThreadEmitter &emitter, tile::SplatOp op) {
    setSplat(emitter, op, emitter.getScalar(op.getSource()));
  });
  emitter.on<tile::ItemOp>([](ThreadEmitter &emitter, tile::ItemOp op) {
    emitter.setScalar(op, emitter.getScalar(op.getSource()));
  });
  auto keepRegisters = [](ThreadEmitter &emitter, auto op) {
    emitter.set(op, emitter.get(op.getSource()));
  };
  emitter.on<ClusterPartOp>(keepRegisters);
  emitter.on<ClusterWholeOp>(keepRegisters);
  emitter.on<ub::PoisonOp>([](ThreadEmitter &emitter, ub::PoisonOp op) {
    setSplat(emitter, op, llvm::Constant::getNullValue(emitter.registerType(op.getType())));
  });
}

} // namespace tritonc::tilegpu

#include "TileGPU/Lowering/Combining.h"

#include "TileGPU/Lowering/SharedTransfer.h"
#include "TileGPU/Lowering/TransferPlan.h"
#include "TileGPU/Lowering/WarpExchange.h"

using namespace mlir;

namespace tritonc::tilegpu {

Partials Partials::without(uint32_t dropped) const {
  BitMatrix move = dropBits(layout.indexBits, dropped);
  return {layout.mapped(move, layout.indexBits - std::popcount(dropped)), move(axis), {}};
}

Layout Partials::gatheredIntoWarps(uint32_t spread) const {
  Layout gathered{layout.indexBits, {}, {}};
  for (uint32_t column : layout.lanes.columns()) {
    if (!column) {
      column = spread & -spread;
      spread &= ~column;
    }
    gathered.lanes.append(column);
  }
  for (uint32_t column : layout.warps.columns())
    gathered.warps.append(column & ~axis);
  return gathered;
}

Registers Partials::operand(unsigned number) const {
  Registers registers;
  for (const Tuple &tuple : tuples)
    registers.push_back(tuple[number]);
  return registers;
}

static void appendOperand(Partials &partials, const Registers &registers) {
  partials.tuples.resize(registers.size());
  for (auto [tuple, element] : llvm::zip_equal(partials.tuples, registers))
    tuple.push_back(element);
}

Partials Partials::moved(const Layout &newLayout,
                         llvm::function_ref<Registers(unsigned, const Registers &)> move) const {
  Partials result{newLayout, axis, {}};
  for (unsigned number = 0; number < tuples.front().size(); ++number)
    appendOperand(result, move(number, operand(number)));
  return result;
}

Partials shapeOfOperands(Operation *op, unsigned axis) {
  Type type = op->getOperand(0).getType();
  return {layoutOf(type), AxisBits(tile::shapeOf(type), axis).mask(), {}};
}

static unsigned regionBytes(Type operand, unsigned indexBits) {
  return llvm::alignTo(llvm::divideCeil(tile::elementBits(operand), 8) << indexBits, 16);
}

unsigned exchangeBytes(Operation *op, unsigned indexBits) {
  unsigned bytes = 0;
  for (Type type : op->getOperandTypes())
    bytes += regionBytes(type, indexBits);
  return bytes;
}

Partials Combiner::operands(unsigned axis) const {
  Partials partials = shapeOfOperands(op, axis);
  for (Value operand : op->getOperands())
    appendOperand(partials, emitter.get(operand));
  return partials;
}

void Combiner::setResults(const Partials &results) const {
  for (OpResult result : op->getResults()) {
    if (isa<RankedTensorType>(result.getType()) && emitter.layoutOf(result) != results.layout)
      return emitter.fail(op, "the layouts of the operand and the result do not match");
    emitter.set(result, results.operand(result.getResultNumber()));
  }
}

Tuple Combiner::combine(const Tuple &earlier, const Tuple &later) const {
  Registers arguments = earlier;
  arguments.append(later);
  return emitter.emitScalarBlock(op->getRegion(0).front(), arguments);
}

Operation *Combiner::commutativeOp() const {
  Block &block = op->getRegion(0).front();
  Operation *only = &block.front();
  bool fits = block.getNumArguments() == 2 && only->hasTrait<OpTrait::IsCommutative>() &&
              only->getNextNode() == block.getTerminator() && only->hasOneUse() &&
              llvm::all_of(block.getArguments(), [&](Value argument) {
                return llvm::is_contained(only->getOperands(), argument);
              });
  return fits ? only : nullptr;
}

Tuple Combiner::select(llvm::Value *condition, const Tuple &ifTrue, const Tuple &ifFalse) const {
  if (auto *known = dyn_cast<llvm::ConstantInt>(condition))
    return known->isOne() ? ifTrue : ifFalse;
  Tuple result;
  for (auto [a, b] : llvm::zip_equal(ifTrue, ifFalse))
    result.push_back(emitter.builder.CreateSelect(condition, a, b));
  return result;
}

Tuple Combiner::shuffle(const Tuple &tuple, llvm::Value *lane) const {
  Tuple result;
  for (llvm::Value *element : tuple)
    result.append(shuffleElements(emitter, element, lane));
  return result;
}

Tuple Combiner::shuffleXor(const Tuple &tuple, unsigned laneMask) const {
  Tuple result;
  for (llvm::Value *element : tuple)
    result.append(shuffleElementsXor(emitter, element, laneMask));
  return result;
}

Partials Combiner::exchange(const Partials &partials, const Layout &layout) const {
  SmallVector<SharedTile, 2> regions;
  llvm::Value *base = emitter.scratchOf(op);
  for (auto [number, type] : llvm::enumerate(op->getOperandTypes())) {
    unsigned bytes = storageBytes(emitter.registerType(type));
    regions.push_back({base, chooseOffsets({partials.layout, bytes}, {layout, bytes},
                                           (1U << layout.indexBits) - 1)});
    writeShared(emitter, regions.back(), partials.layout, partials.operand(number));
    base = emitter.offsetBy(base, regionBytes(type, layout.indexBits));
  }
  emitter.barrier();
  return partials.moved(layout, [&](unsigned number, const Registers &registers) {
    return readShared(emitter, regions[number], layout, registers[0]->getType());
  });
}

Partials Combiner::exchangeWithinWarp(const Partials &partials, const Layout &layout) const {
  return partials.moved(layout, [&](unsigned, const Registers &registers) {
    return tilegpu::exchangeWithinWarp(emitter, partials.layout, layout, registers);
  });
}

} // namespace tritonc::tilegpu

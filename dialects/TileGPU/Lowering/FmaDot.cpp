// A product on the ordinary arithmetic units, for the types and shapes that no matrix unit takes.

#include "TileGPU/Lowering/Lowerings.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// A tile's registers, converted to `type`.
static Registers convertedTo(ThreadEmitter &emitter, Registers registers, Type from, Type type) {
  for (llvm::Value *&element : registers) {
    if (auto real = dyn_cast<FloatType>(type))
      element = emitter.scalars.castFloat(element, cast<FloatType>(from), real,
                                          tile::Rounding::NearestEven);
    else
      element = emitter.builder.CreateSExt(element, emitter.registerType(type));
  }
  return registers;
}

namespace {
/// One operand's registers, by the result register and the step of the sum that need them.
class Factor {
public:
  /// `summed` is the operand's axis that is summed over; the result has another size there.
  Factor(ThreadEmitter &emitter, tile::DotOp op, Value operand, unsigned summed, Type sumType)
      : layout(emitter.layoutOf(operand)), axis(tile::shapeOf(operand.getType()), summed),
        registers(
            convertedTo(emitter, emitter.get(operand), getElementTypeOrSelf(operand), sumType)) {
    Layout result = emitter.layoutOf(op);
    BitMatrix others;
    for (unsigned bit = 0; bit < layout.indexBits; ++bit)
      if (!(axis.mask() >> bit & 1))
        others.append(1U << bit);
    BitMatrix toOperand =
        others.after(dropBits(result.indexBits, AxisBits(op.getType().getShape(), summed).mask()));
    if (result.mapped(toOperand, layout.indexBits) != layout)
      emitter.fail(op, "the layouts of an operand and the result do not match");
    indices = toOperand.after(result.registers());
  }

  llvm::Value *at(unsigned resultRegister, unsigned step) const {
    return registers[layout.registerOf(indices(resultRegister) | axis.index(step))];
  }

private:
  Layout layout;
  AxisBits axis;
  Registers registers;
  BitMatrix indices;
};
} // namespace

void lowerFmaDot(ThreadEmitter &emitter, tile::DotOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Type resultType = op.getType().getElementType();
  Type sumType = resultType.isF16() ? Float32Type::get(op.getContext()) : resultType;
  unsigned rank = op.getType().getRank();
  Factor lhs(emitter, op, op.getLhs(), rank - 1, sumType);
  Factor rhs(emitter, op, op.getRhs(), rank - 2, sumType);

  Registers sums = convertedTo(emitter, emitter.get(op.getAccumulator()), resultType, sumType);
  for (unsigned step = 0; step < op.getLhs().getType().getShape().back(); ++step) {
    for (auto [number, sum] : llvm::enumerate(sums)) {
      llvm::Value *a = lhs.at(number, step);
      llvm::Value *b = rhs.at(number, step);
      sum = sumType.isInteger() ? builder.CreateAdd(builder.CreateMul(a, b), sum)
                                : builder.CreateFMA(a, b, sum);
    }
  }
  emitter.set(op, convertedTo(emitter, sums, sumType, resultType));
}

} // namespace tritonc::tilegpu

// The layouts have put every element in the right lane, so what is left is to group registers. The
// bits of K that no lane sets count through a lane's share of the sum, alike in both factors: the
// low ones within an instruction, and the rest from one instruction to the next.

#include "AMD/Product.h"

#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/RegisterOrder.h"

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::amd {

/// Counts through the columns below `limit` that are in one lane.
static BitMatrix ownColumns(Fragment fragment, unsigned limit) {
  uint32_t bits = limit - 1;
  for (FragmentStep step : fragment)
    bits &= ~step.column;
  return BitMatrix(bitsOf(bits));
}

namespace {

class Factor {
public:
  Factor(ThreadEmitter &emitter, Value tile, unsigned depthAxis)
      : layout(emitter.layoutOf(tile)), shape(tile::shapeOf(tile.getType())), depthAxis(depthAxis),
        registers(emitter.get(tile)) {}

  /// The element at `depth` that the result's element `index` needs.
  llvm::Value *at(Shape resultShape, uint32_t index, uint32_t depth) const {
    uint32_t own = 0;
    for (unsigned axis = 0; axis < shape.size(); ++axis)
      own |= AxisBits(shape, axis)
                 .index(axis == depthAxis ? depth : AxisBits(resultShape, axis).coordinate(index));
    return registers[layout.registerOf(own)];
  }

private:
  Layout layout;
  Shape shape;
  unsigned depthAxis;
  Registers registers;
};

/// Calls one intrinsic, whose factors may be typed as integers.
class MatrixCall {
public:
  MatrixCall(llvm::IRBuilder<> &builder, tile::DotOp op, const MatrixUnit &unit)
      : builder(builder), isWmma(unit.intrinsic.starts_with("wmma")), input(unit.input) {
    std::string name = ("llvm.amdgcn." + unit.intrinsic).str();
    if (input == MatrixInput::F8 || input == MatrixInput::F8FNUZ)
      for (Value factor : {op.getRhs(), op.getLhs()})
        name +=
            isa<Float8E5M2Type, Float8E5M2FNUZType>(getElementTypeOrSelf(factor)) ? ".bf8" : ".fp8";
    id = llvm::Intrinsic::lookupIntrinsicID(name);
  }

  llvm::Value *emit(const Registers &a, const Registers &b, llvm::Value *sum) const {
    llvm::Value *first = pack(a), *second = pack(b), *zero = builder.getInt32(0);
    if (!isWmma)
      return builder.CreateIntrinsic(id, {first, second, sum, zero, zero, zero});
    llvm::Value *isSigned = builder.getTrue(), *clamps = builder.getFalse();
    return builder.CreateIntrinsic(id, {sum->getType(), first->getType()},
                                   input == MatrixInput::I8
                                       ? Registers{isSigned, first, isSigned, second, sum, clamps}
                                       : Registers{first, second, sum});
  }

private:
  llvm::Value *pack(const Registers &elements) const {
    llvm::Value *words = packVector(builder, packWords(builder, elements));
    if (!isWmma)
      return builder.CreateBitCast(
          words, llvm::Intrinsic::getType(builder.getContext(), id)->getParamType(0));
    if (input != MatrixInput::F16 && input != MatrixInput::BF16)
      return words;
    llvm::Type *element = input == MatrixInput::F16 ? builder.getHalfTy() : builder.getInt16Ty();
    return builder.CreateBitCast(words, llvm::FixedVectorType::get(element, elements.size()));
  }

  llvm::IRBuilder<> &builder;
  bool isWmma;
  MatrixInput input;
  llvm::Intrinsic::ID id;
};

} // namespace

void lowerProduct(ThreadEmitter &emitter, tile::DotOp op, const AmdChip &chip) {
  if (op->hasAttr(kFmaAttr))
    return lowerFmaDot(emitter, op);
  const MatrixInstruction &instruction = chip.matrixInstructions[numberOn(op, kInstructionAttr)];
  const MatrixUnit &unit = chip.unitOf(numberOn(op, kInstructionAttr));
  Shape shape = op.getType().getShape();
  unsigned last = shape.size() - 1;
  Factor lhs(emitter, op.getLhs(), last), rhs(emitter, op.getRhs(), last - 1);
  BitMatrix depths = ownColumns(instruction.lhs, op.getLhs().getType().getShape().back());
  BitMatrix columns = ownColumns(instruction.result, unit.side);
  Layout layout = emitter.layoutOf(op);
  // In a tile that is narrower than the instruction, columns wrap around and repeat.
  AxisBits along(shape, last);
  auto sumRegister = [&](uint32_t corner, unsigned i) {
    return layout.registerOf(corner | along.index(columns(i)));
  };

  Registers sums = emitter.get(op.getAccumulator());
  BitMatrix corners(bitsOf(layout.registerMask() & ~along.index(unit.side - 1)));
  Registers running;
  for (unsigned number = 0; number < 1U << corners.size(); ++number) {
    Registers parts;
    for (unsigned i = 0; i < 1U << columns.size(); ++i)
      parts.push_back(sums[sumRegister(corners(number), i)]);
    running.push_back(packVector(emitter.builder, parts));
  }
  MatrixCall call(emitter.builder, op, unit);
  unsigned step = chip.factorElements(unit);
  // The depth is outermost, so that neighbouring instructions do not wait for each other.
  for (unsigned first = 0; first < 1U << depths.size(); first += step) {
    for (auto [number, sum] : llvm::enumerate(running)) {
      Registers left, right;
      for (unsigned i = first; i < first + step; ++i) {
        left.push_back(lhs.at(shape, corners(number), depths(i)));
        right.push_back(rhs.at(shape, corners(number), depths(i)));
      }
      sum = call.emit(right, left, sum);
    }
  }
  for (auto [number, sum] : llvm::enumerate(running))
    for (auto [i, part] : llvm::enumerate(unpackVector(emitter.builder, sum)))
      sums[sumRegister(corners(number), i)] = part;
  emitter.set(op, sums);
}

} // namespace tritonc::amd

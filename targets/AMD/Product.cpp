// The layouts have put every element in the right lane, so what is left is to group registers. The
// bits of K that no lane sets count through a lane's share of the sum, alike in both factors: the
// low ones within an instruction, and the rest from one instruction to the next.

#include "AMD/Product.h"

#include "TileGPU/Lowering/RegisterOrder.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"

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

/// A factor, or its scales.
class Operand {
public:
  /// Each instruction takes `count` elements from a lane.
  Operand(ThreadEmitter &emitter, MmaOp op, unsigned number, unsigned count)
      : layout(emitter.layoutOf(op.getOperand(number))),
        shape(tile::shapeOf(op.getOperand(number).getType())), resultShape(op.getType().getShape()),
        depthAxis(op.getSummedAxis(number)), count(count),
        depths(bitsOf(layout.registerMask() & AxisBits(shape, depthAxis).mask())),
        registers(emitter.get(op.getOperand(number))) {}

  unsigned steps() const { return (1U << depths.size()) / count; }

  /// What the instruction for the result's element `index` takes at a step of the sum.
  Registers at(uint32_t index, unsigned step) const {
    uint32_t own = 0;
    for (unsigned axis = 0; axis < shape.size(); ++axis)
      if (axis != depthAxis)
        own |= AxisBits(shape, axis).index(AxisBits(resultShape, axis).coordinate(index));
    Registers elements;
    for (unsigned i = step * count; i < (step + 1) * count; ++i)
      elements.push_back(registers[layout.registerOf(own | depths(i))]);
    return elements;
  }

private:
  Layout layout;
  Shape shape, resultShape;
  unsigned depthAxis, count;
  BitMatrix depths;
  Registers registers;
};

/// The formats of factors, as the scaled instructions number them.
enum class Format : uint8_t { E4M3 = 0, E5M2 = 1, E2M1 = 4 };

/// Calls one intrinsic, whose factors may be typed as integers. The right factor comes first.
class MatrixCall {
public:
  MatrixCall(llvm::IRBuilder<> &builder, MmaOp op, const MatrixUnit &unit, const AmdChip &chip)
      : builder(builder), isWmma(chip.isRdna()), isCdna5(chip.generation == Generation::Cdna5),
        takesScales(unit.intrinsic.contains(".scale.")), input(unit.input),
        formats{formatOf(op.getRhs()), formatOf(op.getLhs())} {
    std::string name = ("llvm.amdgcn." + unit.intrinsic).str();
    if (!takesScales && (input == MatrixInput::F8 || input == MatrixInput::F8FNUZ))
      for (Format format : formats)
        name += format == Format::E5M2 ? ".bf8" : ".fp8";
    id = llvm::Intrinsic::lookupIntrinsicID(name);
  }

  /// `operands` are the two factors, and then their scales if they have any.
  llvm::Value *emit(ArrayRef<Registers> operands, llvm::Value *sum) const {
    llvm::Value *first = pack(operands[0]), *second = pack(operands[1]),
                *zero = builder.getInt32(0);
    if (isCdna5)
      return emitForCdna5(first, second, sum, operands.drop_front(2));
    if (takesScales) {
      Registers arguments = {first, second, sum};
      for (Format format : formats)
        arguments.push_back(builder.getInt32(static_cast<unsigned>(format)));
      for (unsigned side : {2, 3})
        arguments.append({zero, side < operands.size() ? scaleWord(operands[side][0]) : zero});
      return builder.CreateIntrinsic(id, {first->getType(), second->getType()}, arguments);
    }
    if (!isWmma)
      return builder.CreateIntrinsic(id, {first, second, sum, zero, zero, zero});
    llvm::Value *isSigned = builder.getTrue(), *clamps = builder.getFalse();
    return builder.CreateIntrinsic(id, {sum->getType(), first->getType()},
                                   input == MatrixInput::I8
                                       ? Registers{isSigned, first, isSigned, second, sum, clamps}
                                       : Registers{first, second, sum});
  }

private:
  /// These can also negate their operands, and keep them for the next instruction.
  llvm::Value *emitForCdna5(llvm::Value *first, llvm::Value *second, llvm::Value *sum,
                            ArrayRef<Registers> scales) const {
    llvm::Value *no = builder.getFalse(), *isSigned = builder.getTrue(),
                *plain = builder.getInt16(0);
    SmallVector<llvm::Type *> types = {sum->getType(), first->getType()};
    if (input == MatrixInput::I8)
      return builder.CreateIntrinsic(id, types,
                                     {isSigned, first, isSigned, second, sum, no, no, no});
    if (input == MatrixInput::F8)
      return builder.CreateIntrinsic(id, types, {first, second, plain, sum, no, no});
    if (!takesScales)
      return builder.CreateIntrinsic(id, types, {no, first, no, second, plain, sum, no, no});
    auto format = [&](unsigned side) {
      return builder.getInt32(llvm::to_underlying(formats[side]));
    };
    Registers arguments = {format(0), first, format(1), second, plain, sum};
    // nvfp4 has two E4M3 scales where the others have one E8M0.
    constexpr unsigned kE8M0 = 0, kE4M3 = 2;
    unsigned bits = scales[0][0]->getType()->getIntegerBitWidth();
    for (const Registers &row : scales)
      arguments.append({builder.getInt32(0), builder.getInt32(bits == 16 ? kE4M3 : kE8M0),
                        builder.CreateBitCast(packVector(builder, packWords(builder, row)),
                                              builder.getIntNTy(4 * bits))});
    arguments.append({no, no});
    types.push_back(second->getType());
    return builder.CreateIntrinsic(
        bits == 16 ? llvm::Intrinsic::amdgcn_wmma_scale16_f32_16x16x128_f8f6f4 : id, types,
        arguments);
  }

  static Format formatOf(Value factor) {
    Type element = getElementTypeOrSelf(factor);
    if (isa<Float8E5M2Type, Float8E5M2FNUZType>(element))
      return Format::E5M2;
    return element.isInteger() ? Format::E2M1 : Format::E4M3;
  }

  /// Only the low byte counts. A constant gets a higher bit too, since LLVM takes two zeros to mean
  /// no scaling, and the hardware reads a small constant as a float.
  llvm::Value *scaleWord(llvm::Value *scale) const {
    llvm::Value *word = builder.CreateZExt(scale, builder.getInt32Ty());
    return isa<llvm::Constant>(word) ? builder.CreateOr(word, 0x100) : word;
  }

  /// Dropping the low bits would make an infinity of a NaN that has no others.
  llvm::Value *quiet(llvm::Value *element) const {
    return builder.CreateSelect(builder.CreateFCmpUNO(element, element),
                                llvm::ConstantFP::getQNaN(element->getType()), element);
  }

  llvm::Value *pack(Registers elements) const {
    if (isCdna5 && elements.front()->getType()->isFloatingPointTy())
      return packVector(builder, elements);
    if (input == MatrixInput::TF32)
      for (llvm::Value *&element : elements)
        element = quiet(element);
    llvm::Value *words = packVector(builder, packWords(builder, elements));
    if (!isWmma && !takesScales)
      return builder.CreateBitCast(
          words, llvm::Intrinsic::getType(builder.getContext(), id)->getParamType(0));
    if (input != MatrixInput::F16 && input != MatrixInput::BF16)
      return words;
    llvm::Type *element = input == MatrixInput::F16 ? builder.getHalfTy() : builder.getInt16Ty();
    return builder.CreateBitCast(words, llvm::FixedVectorType::get(element, elements.size()));
  }

  llvm::IRBuilder<> &builder;
  bool isWmma, isCdna5, takesScales;
  MatrixInput input;
  std::array<Format, 2> formats;
  llvm::Intrinsic::ID id;
};

} // namespace

void lowerProduct(ThreadEmitter &emitter, MmaOp op, const AmdChip &chip) {
  const MatrixInstruction &instruction = chip.warpMmaShapes()[op.getInstruction()];
  const MatrixUnit &unit = chip.unitOf(op.getInstruction());
  Shape shape = op.getType().getShape();
  unsigned last = shape.size() - 1;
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
  MatrixCall call(emitter.builder, op, unit, chip);
  SmallVector<Operand, 4> operands;
  for (unsigned side : {1, 0}) {
    // A byte may hold two elements.
    int64_t stored = tile::shapeOf(op.getOperand(side).getType())[op.getSummedAxis(side)];
    operands.emplace_back(emitter, op, side, chip.factorElements(unit) * stored / op.getDepth());
  }
  unsigned scalesEach = instruction.copiesScales ? unit.depth / tile::DotOp::kScaledRun : 1;
  for (unsigned side = op.getScales().size(); side-- > 0;)
    operands.emplace_back(emitter, op, op.getScales().getBeginOperandIndex() + side, scalesEach);
  // The depth is outermost, so that neighbouring instructions do not wait for each other.
  for (unsigned step = 0; step < operands[0].steps(); ++step)
    for (auto [number, sum] : llvm::enumerate(running)) {
      uint32_t corner = corners(number);
      sum =
          call.emit(llvm::map_to_vector(
                        operands, [&](const Operand &operand) { return operand.at(corner, step); }),
                    sum);
    }
  for (auto [number, sum] : llvm::enumerate(running))
    for (auto [i, part] : llvm::enumerate(unpackVector(emitter.builder, sum)))
      sums[sumRegister(corners(number), i)] = part;
  emitter.set(op, sums);
}

} // namespace tritonc::amd

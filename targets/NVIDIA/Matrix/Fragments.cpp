// A matrix instruction sees the warp as 8 groups of 4 lanes. A group has a row of the left operand
// and of the result, and a column of the right operand. Its 4 lanes have consecutive words along
// the depth, and consecutive pairs of the result's columns:
//
//   left, 16 x 32 bytes      lane 4g + t:  word t of rows g and g + 8, then word t + 4 of both
//   right, 32 bytes x 8                    words t and t + 4 of column g
//   result, 16 x 8                         columns 2t and 2t + 1 of rows g and g + 8
//
// The order along the depth is free if both operands agree. With words 2t and 2t + 1 instead, a
// tf32 product takes another's result as it lies.

#include "NVIDIA/Matrix/Fragments.h"

#include "NVIDIA/Matrix/Matrix.h"

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {
namespace {

/// For elements of which `PerWord` fill a word.
template <uint8_t PerWord>
struct Steps {
  static constexpr FragmentStep lhs[] = {{0, PerWord}, {0, 2 * PerWord}, {1, 0}, {2, 0}, {4, 0}};
  static constexpr FragmentStep rhs[] = {{PerWord, 0}, {2 * PerWord, 0}, {0, 1}, {0, 2}, {0, 4}};

  static MatrixInstruction of(MatrixInput input) {
    return {.input = input,
            .m = 16,
            .n = 8,
            .k = 8 * PerWord,
            .lhs = lhs,
            .rhs = rhs,
            .result = Steps<2>::lhs};
  }
};

MatrixInstruction chainedTf32() {
  MatrixInstruction instruction = Steps<2>::of(MatrixInput::TF32);
  instruction.k = 8;
  return instruction;
}

} // namespace

MmaKind mmaSync(unsigned capability) {
  static const MatrixInstruction turing[] = {Steps<2>::of(MatrixInput::F16),
                                             Steps<4>::of(MatrixInput::I8)};
  static const MatrixInstruction later[] = {
      Steps<2>::of(MatrixInput::F16),   Steps<2>::of(MatrixInput::BF16),
      Steps<1>::of(MatrixInput::TF32),  chainedTf32(),
      Steps<4>::of(MatrixInput::I8),    Steps<4>::of(MatrixInput::F8),
      Steps<4>::of(MatrixInput::Scaled)};
  if (capability < 80)
    return {.warps = 1, .shapes = turing};
  bool lacksFp8 = capability < 89, lacksScales = capability / 10 != 12;
  return {.warps = 1, .shapes = ArrayRef(later).drop_back(lacksFp8 + lacksScales)};
}

MmaKind wgmma() {
  return {.issuer = IssuedBy::WarpGroup,
          .warps = 4,
          .maxColumns = 256,
          .transposedBits = 16,
          .shapes = mmaSync(/*capability=*/90).shapes};
}

// Its tiles are in no thread's registers, so it has no fragments.
MmaKind tcgen05(bool hasIntegers) {
  auto shape = [](MatrixInput input, unsigned bytes) {
    return MatrixInstruction{input, 16, 16, kDepthBytes / bytes, {}, {}, {}};
  };
  static const MatrixInstruction all[] = {
      shape(MatrixInput::F16, 2), shape(MatrixInput::BF16, 2),   shape(MatrixInput::TF32, 4),
      shape(MatrixInput::F8, 1),  shape(MatrixInput::Scaled, 1), shape(MatrixInput::I8, 1)};
  return {.issuer = IssuedBy::WarpGroup,
          .warps = 4,
          .maxColumns = 256,
          .transposedBits = 8 | 16,
          .shapes = ArrayRef(all).drop_back(!hasIntegers)};
}

void addMatrixLowerings(ThreadEmitter &emitter, unsigned capability) {
  emitter.on<MmaOp>(
      [capability](ThreadEmitter &self, MmaOp op) { lowerMmaSync(self, op, capability); });
  emitter.on<WarpGroupMmaOp>(lowerWgmma);
  emitter.on<MmaWaitOp>(lowerMmaWait);
  emitter.on<TmemMmaOp>(lowerTmemMma);
  emitter.on<TmemScaledMmaOp>(lowerTmemScaledMma);
  emitter.on<TmemCopyOp>(lowerTmemCopy);
  addTensorMemoryLowerings(emitter);
}

const char *typeName(Type element, bool isSum) {
  if (isSum && !element.isF16())
    return element.isF32() ? "f32" : "s32";
  return TypeSwitch<Type, const char *>(element)
      .Case([](Float16Type) { return "f16"; })
      .Case([](BFloat16Type) { return "bf16"; })
      .Case([](Float32Type) { return "tf32"; })
      .Case([](Float8E4M3FNType) { return "e4m3"; })
      .Case([](Float8E5M2Type) { return "e5m2"; })
      .Default("s8");
}

MatrixAxes::MatrixAxes(Shape shape, bool transposed)
    : rows(shape, shape.size() - 2 + transposed), columns(shape, shape.size() - 1 - transposed) {
  if (shape.size() == 3)
    batches.emplace(shape, 0);
}

uint32_t MatrixAxes::indexOf(Position position) const {
  return (batches ? batches->index(position.batch) : 0) | rows.index(position.row) |
         columns.index(position.column);
}

Position MatrixAxes::positionOf(uint32_t index) const {
  return {batches ? batches->coordinate(index) : 0, rows.coordinate(index),
          columns.coordinate(index)};
}

Fragments::Fragments(ThreadEmitter &emitter, Value tile, bool transposed)
    : layout(emitter.layoutOf(tile)), axes(tile::shapeOf(tile.getType()), transposed),
      emitter(emitter), tile(tile), perWord(32 / tile::elementBits(tile.getType())) {
  uint32_t rows = axes.rows.coordinate(layout.registerMask());
  secondRow = rows & -rows;
}

llvm::Value *Fragments::element(Position position) const {
  return emitter.get(tile)[layout.registerOf(axes.indexOf(position))];
}

llvm::Value *Fragments::word(Position first, bool alongRows) const {
  Registers registers = emitter.get(tile);
  Registers elements;
  for (unsigned element = 0; element < perWord; ++element) {
    elements.push_back(registers[layout.registerOf(axes.indexOf(first))]);
    ++(alongRows ? first.row : first.column);
  }
  return packWords(emitter.builder, elements).front();
}

uint32_t Fragments::secondWord(const AxisBits &depth) const {
  uint32_t words = depth.coordinate(layout.registerMask()) & -perWord;
  return words & -words;
}

Registers Fragments::lhsWords(Position corner) const {
  Registers words;
  for (uint32_t column : {0U, secondWord(axes.columns)})
    for (uint32_t row : {0U, secondRow})
      words.push_back(word({corner.batch, corner.row | row, corner.column + column}, false));
  return words;
}

Registers Fragments::rhsWords(Position corner) const {
  return {word(corner, true),
          word({corner.batch, corner.row + secondWord(axes.rows), corner.column}, true)};
}

SmallVector<Position> Fragments::corners(unsigned columns) const {
  uint32_t outer = layout.registerMask() & ~axes.indexOf({0, secondRow, columns - 1});
  SmallVector<Position> positions;
  uint32_t index = 0;
  do {
    positions.push_back(axes.positionOf(index));
    index = (index - outer) & outer;
  } while (index);
  return positions;
}

SmallVector<unsigned> Fragments::sumRegisters(Position corner, unsigned columns) const {
  SmallVector<unsigned> numbers;
  for (uint32_t block = 0; block < columns; block += 8)
    for (uint32_t row : {0U, secondRow})
      for (uint32_t column : {block, block + 1})
        numbers.push_back(layout.registerOf(
            axes.indexOf({corner.batch, corner.row | row, corner.column + column})));
  return numbers;
}

} // namespace tritonc::nvidia

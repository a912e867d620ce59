// `mma.sync`. One step multiplies 16 rows by 8 columns over 32 bytes. Turing does that in two or
// four smaller instructions on the same registers, and sm_120 can scale each run of the factors.

#include "NVIDIA/Matrix/Fragments.h"
#include "NVIDIA/Ptx/InlinePtx.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {
namespace {

using Words = ArrayRef<llvm::Value *>;

class MmaEmitter {
public:
  MmaEmitter(ThreadEmitter &emitter, MmaOp op)
      : step(kDepthBytes * 8 / tile::elementBits(op.getLhs().getType())), emitter(emitter), op(op),
        lhs(emitter, op.getLhs(), false), rhs(emitter, op.getRhs(), false) {}

  /// Each of these adds one step to the four sums at `corner`.
  Registers addPlain(Position corner, uint32_t depth, Words sums) const;
  Registers addInPieces(Position corner, uint32_t depth, Words sums) const;
  Registers addScaled(Position corner, uint32_t depth, Words sums) const;

  /// In elements as they are stored.
  const unsigned step;

private:
  Registers lhsWords(Position corner, uint32_t depth) const {
    return lhs.lhsWords({corner.batch, corner.row, depth});
  }
  Registers rhsWords(Position corner, uint32_t depth) const {
    return rhs.rhsWords({corner.batch, depth, corner.column});
  }
  std::string plainForm(unsigned rows, unsigned depth) const;
  Registers emit(const std::string &form, Words a, Words b, Words sums, Words scales = {}) const;

  ThreadEmitter &emitter;
  mutable MmaOp op;
  Fragments lhs, rhs;
};

} // namespace

std::string MmaEmitter::plainForm(unsigned rows, unsigned depth) const {
  return fmt::format("m{0}n8k{1}.row.col.{2}.{3}.{4}.{2}", rows, depth,
                     typeName(op.getType().getElementType(), true),
                     typeName(getElementTypeOrSelf(op.getLhs()), false),
                     typeName(getElementTypeOrSelf(op.getRhs()), false));
}

Registers MmaEmitter::emit(const std::string &form, Words a, Words b, Words sums,
                           Words scales) const {
  InlinePtx ptx(emitter.builder);
  std::string text = "mma.sync.aligned." + form + " ";
  text += ptx.outputs(sums.front()->getType(), sums.size());
  for (Words words : {a, b, sums})
    text += ", " + ptx.inputs(words);
  // The selectors pick the first bytes, of the first lanes in each group of four.
  for (llvm::Value *scale : scales)
    text += ", " + ptx.input(scale) + ", {0, 0}";
  return ptx.emit(text + ";", InlinePtx::Effects::Ordered);
}

Registers MmaEmitter::addPlain(Position corner, uint32_t depth, Words sums) const {
  return emit(plainForm(16, step), lhsWords(corner, depth), rhsWords(corner, depth), sums);
}

/// Turing's instructions are half as deep, and those for integers have half the rows too.
Registers MmaEmitter::addInPieces(Position corner, uint32_t depth, Words start) const {
  Registers a = lhsWords(corner, depth), b = rhsWords(corner, depth), sums(start);
  size_t rowWords = op.getType().getElementType().isInteger() ? 1 : 2;
  std::string form = plainForm(8 * rowWords, step / 2);
  for (size_t half = 0; half < 2; ++half)
    for (size_t row = 0; row < 2; row += rowWords)
      llvm::copy(emit(form, Words(a).slice(2 * half + row, rowWords), b[half],
                      Words(sums).slice(2 * row, 2 * rowWords)),
                 sums.begin() + 2 * row);
  return sums;
}

/// All four lanes of a group hold the scales of its two rows and of its column. The instruction
/// reads the first row's from the first lane, and the other's from the second.
Registers MmaEmitter::addScaled(Position corner, uint32_t depth, Words sums) const {
  constexpr uint32_t kSecondRow = 8;
  llvm::IRBuilder<> &builder = emitter.builder;
  Type left = getElementTypeOrSelf(op.getLhs()), right = getElementTypeOrSelf(op.getRhs());
  unsigned scaleBits = tile::elementBits(op.getScales()[0].getType());
  unsigned runs = left.isInteger() ? 2 : 1;
  auto scaleWord = [&](unsigned side, uint32_t line) {
    Fragments scales(emitter, op.getScales()[side], /*transposed=*/side == 1);
    llvm::Value *word = builder.getInt32(0);
    for (unsigned run = 0; run < runs; ++run) {
      llvm::Value *scale = scales.element({corner.batch, line, depth / step * runs + run});
      word = builder.CreateOr(
          builder.CreateShl(builder.CreateZExt(scale, word->getType()), run * scaleBits), word);
    }
    return word;
  };
  llvm::Value *first = scaleWord(0, corner.row), *second = scaleWord(0, corner.row | kSecondRow);
  llvm::Value *ofRow = builder.CreateSelect(
      builder.CreateTrunc(emitter.laneId(), builder.getInt1Ty()), second, first);
  std::string form = left.isInteger()
                         ? fmt::format("m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::{}X"
                                       ".f32.e2m1.e2m1.f32.{}",
                                       scaleBits / 4, scaleBits == 8 ? "ue8m0" : "ue4m3")
                         : fmt::format("m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X"
                                       ".f32.{}.{}.f32.ue8m0",
                                       typeName(left, false), typeName(right, false));
  return emit(form, lhsWords(corner, depth), rhsWords(corner, depth), sums,
              {ofRow, scaleWord(1, corner.column)});
}

void lowerMmaSync(ThreadEmitter &emitter, MmaOp op, unsigned capability) {
  constexpr unsigned kColumns = 8;
  MmaEmitter mma(emitter, op);
  auto add = capability < 80 ? &MmaEmitter::addInPieces : &MmaEmitter::addPlain;
  if (!op.getScales().empty())
    add = &MmaEmitter::addScaled;
  Fragments result(emitter, op.getAccumulator(), false);
  Registers sums = emitter.get(op.getAccumulator());
  // The depth is outermost, so that neighbouring instructions do not wait for each other.
  for (uint32_t depth = 0; depth < op.getLhs().getType().getShape().back(); depth += mma.step) {
    for (Position corner : result.corners(kColumns)) {
      SmallVector<unsigned> numbers = result.sumRegisters(corner, kColumns);
      Registers outputs =
          (mma.*add)(corner, depth,
                     llvm::map_to_vector(numbers, [&](unsigned number) { return sums[number]; }));
      for (auto [number, output] : llvm::zip(numbers, outputs))
        sums[number] = output;
    }
  }
  emitter.set(op, sums);
}

} // namespace tritonc::nvidia

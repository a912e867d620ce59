// `tl.dot`, as in a BLAS. A block of sums stays in registers for the whole depth; each step loads a
// few vectors of the right operand and multiplies them by one element from each row of the left:
//
//     sums[6][4] += splat(lhs[row + 0..5][k]) * rhs[k][column + 0..63]        (AVX-512)
//
// The right operand lies in panels as wide as the block, so those steps read consecutive bytes,
// which stay in the first-level cache while the rows go by. Where an instruction sums four products
// of bytes, both operands are packed as words of four steps each.

#include "CPU/ProgramEmitter.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicsAArch64.h"

using namespace mlir;

namespace tritonc::cpu {
namespace {

/// What the dot multiplies and sums in: f32, f64 or i32.
Type computeType(tile::DotOp op) {
  Type sum = op.getType().getElementType();
  return sum.getIntOrFloatBitWidth() < 32 ? Float32Type::get(op.getContext()) : sum;
}

int64_t lanesFor(tile::DotOp op, const InstructionSet &instructions) {
  return std::min<int64_t>(op.getType().getShape().back(),
                           instructions.lanes * 32 / computeType(op).getIntOrFloatBitWidth());
}

int64_t panelOf(tile::DotOp op, const InstructionSet &instructions) {
  return std::min(op.getType().getShape().back(),
                  lanesFor(op, instructions) * instructions.dotVectors);
}

constexpr unsigned kWordBytes = 4;
/// Of `sdot`.
constexpr unsigned kByteDotLanes = 4;

bool usesByteDot(tile::DotOp op, const InstructionSet &instructions) {
  return instructions.hasByteDot && computeType(op).isInteger() && op.getDepth() >= kWordBytes &&
         lanesFor(op, instructions) >= kByteDotLanes;
}

class DotEmitter {
public:
  DotEmitter(ProgramEmitter &emitter, tile::DotOp op)
      : emitter(emitter), builder(emitter.builder), op(op), type(computeType(op)),
        lanes(lanesFor(op, emitter.inputs.instructions)),
        panel(panelOf(op, emitter.inputs.instructions)),
        sumsWords(usesByteDot(op, emitter.inputs.instructions)),
        lhs(sumsWords ? packLeftWords() : pack(op.getLhs(), 0)),
        rhs(sumsWords ? packRightWords() : pack(op.getRhs(), panel)), result(emitter.define(op)) {}

  void emit() {
    // A block starts from many vectors of the accumulator, which must not each repeat its code.
    if (emitter.inputs.plan.costOf(op.getAccumulator()) > 3) {
      emitter.copy(op.getAccumulator(), result);
      startsInResult = true;
    }
    ArrayRef<int64_t> shape = op.getType().getShape();
    int64_t rows = shape[shape.size() - 2];
    int64_t blockRows = emitter.inputs.instructions.dotRows;
    int64_t whole = rows - rows % blockRows;
    emitter.emitLoop(0, shape.size() == 3 ? shape[0] : 1, 1, [&](llvm::Value *index) {
      batch = index;
      emitter.emitLoop(0, shape.back(), panel, [&](llvm::Value *column) {
        emitter.emitLoop(0, whole, blockRows,
                         [&](llvm::Value *row) { emitBlock(row, blockRows, column); });
        if (whole < rows)
          emitBlock(builder.getInt64(whole), rows - whole, column);
      });
    });
  }

private:
  llvm::Value *widen(llvm::Value *value, Type from) {
    return emitter.elements.convert(value, getElementTypeOrSelf(from), type);
  }

  Buffer pack(Value operand, int64_t width) {
    Type wide = tile::withElementType(operand.getType(), type);
    const Buffer *existing = emitter.findBuffer(operand);
    if (existing && existing->type == wide && existing->panel == width)
      return *existing;
    Buffer packed = emitter.allocate(wide, {}, width);
    emitter.forEach(wide, emitter.inputs.instructions.lanes, [&](const Position &at) {
      emitter.write(packed, at, widen(emitter.read(operand, at), operand.getType()));
    });
    return packed;
  }

  Type inWords(unsigned operand) {
    SmallVector<int64_t> shape(tile::shapeOf(op.getOperand(operand).getType()));
    shape[op.getSummedAxis(operand)] /= kWordBytes;
    return RankedTensorType::get(shape, type);
  }

  /// Its rows of bytes are those words already.
  Buffer packLeftWords() {
    Buffer bytes = emitter.allocate(op.getLhs().getType());
    emitter.copy(op.getLhs(), bytes);
    return {bytes.base, inWords(0)};
  }

  Buffer packRightWords() {
    Buffer packed = emitter.allocate(inWords(1), {}, panel);
    unsigned depthAxis = op.getSummedAxis(1);
    emitter.forEach(packed.type, lanes, [&](const Position &at) {
      llvm::Value *first =
          builder.CreateMul(at.coordinates[depthAxis], builder.getInt64(kWordBytes));
      SmallVector<llvm::Value *> rows;
      for (unsigned step = 0; step < kWordBytes; ++step)
        rows.push_back(emitter.readLanes(op.getRhs(), at.movedTo(depthAxis, plus(first, step))));
      llvm::Value *bytes = builder.CreateShuffleVector(
          llvm::concatenateVectors(builder, rows), llvm::createInterleaveMask(lanes, kWordBytes));
      emitter.write(packed, at,
                    builder.CreateBitCast(bytes, vectorOf(builder.getInt32Ty(), lanes)));
    });
    return packed;
  }

  llvm::Value *addByteDots(llvm::Value *a, llvm::Value *b, llvm::Value *sum) {
    llvm::Type *words = vectorOf(builder.getInt32Ty(), kByteDotLanes);
    llvm::Type *bytes = vectorOf(builder.getInt8Ty(), kByteDotLanes * kWordBytes);
    SmallVector<llvm::Value *> sums;
    for (unsigned first = 0; first < lanes; first += kByteDotLanes) {
      auto part = [&](llvm::Value *vector, llvm::Type *as) {
        auto mask = llvm::createSequentialMask(first, kByteDotLanes, 0);
        return builder.CreateBitCast(builder.CreateShuffleVector(vector, mask), as);
      };
      sums.push_back(builder.CreateIntrinsic(llvm::Intrinsic::aarch64_neon_sdot, {words, bytes},
                                             {part(sum, words), part(b, bytes), part(a, bytes)}));
    }
    return sums.size() == 1 ? sums[0] : llvm::concatenateVectors(builder, sums);
  }

  Position at(llvm::Value *row, llvm::Value *column, unsigned count) {
    if (op.getType().getRank() == 3)
      return {{batch, row, column}, 2, count};
    return {{row, column}, 1, count};
  }

  llvm::Value *plus(llvm::Value *index, int64_t offset) {
    return builder.CreateAdd(index, builder.getInt64(offset), "", true, true);
  }

  llvm::Value *multiplyAdd(llvm::Value *a, llvm::Value *b, llvm::Value *sum) {
    if (sumsWords)
      return addByteDots(a, b, sum);
    if (type.isInteger())
      return builder.CreateAdd(builder.CreateMul(a, b), sum);
    return builder.CreateIntrinsic(llvm::Intrinsic::fmuladd, sum->getType(), {a, b, sum});
  }

  void emitBlock(llvm::Value *row, int64_t rows, llvm::Value *column) {
    SmallVector<Position> places;
    SmallVector<llvm::AllocaInst *> sums;
    for (int64_t i = 0; i < rows; ++i)
      for (int64_t j = 0; j < panel; j += lanes) {
        places.push_back(at(plus(row, i), plus(column, j), lanes));
        llvm::Value *start = startsInResult ? emitter.read(result, places.back())
                                            : emitter.readLanes(op.getAccumulator(), places.back());
        sums.push_back(emitter.variable(widen(start, op.getType())));
      }

    // Seen from the block's corner, every address in the loop is a constant plus a multiple of k.
    llvm::Value *zero = builder.getInt64(0);
    Buffer left{emitter.addressOf(lhs, at(row, zero, 1)), lhs.type};
    Buffer right{emitter.addressOf(rhs, at(zero, column, 1)), rhs.type, panel};
    llvm::Value *outerBatch = std::exchange(batch, zero);
    emitter.emitLoop(0, tile::shapeOf(lhs.type).back(), 1, [&](llvm::Value *k) {
      SmallVector<llvm::Value *> terms;
      for (int64_t j = 0; j < panel; j += lanes)
        terms.push_back(emitter.read(right, at(k, builder.getInt64(j), lanes)));
      llvm::AllocaInst **sum = sums.data();
      for (int64_t i = 0; i < rows; ++i) {
        llvm::Value *factor =
            emitter.elements.splat(emitter.read(left, at(builder.getInt64(i), k, 1)), lanes);
        for (llvm::Value *term : terms) {
          builder.CreateStore(multiplyAdd(factor, term, emitter.valueOf(*sum)), *sum);
          ++sum;
        }
      }
    });
    batch = outerBatch;

    for (auto [place, sum] : llvm::zip_equal(places, sums))
      emitter.write(
          result, place,
          emitter.elements.convert(emitter.valueOf(sum), type, op.getType().getElementType()));
  }

  ProgramEmitter &emitter;
  llvm::IRBuilder<> &builder;
  tile::DotOp op;
  Type type;
  int64_t lanes;
  int64_t panel;
  bool sumsWords;
  Buffer lhs;
  Buffer rhs;
  Buffer result;
  bool startsInResult = false;
  llvm::Value *batch = nullptr;
};

} // namespace

int64_t panelFor(Value value, const InstructionSet &instructions) {
  auto dot = value.hasOneUse() ? dyn_cast<tile::DotOp>(*value.user_begin()) : nullptr;
  bool fits = dot && dot.getRhs() == value && getElementTypeOrSelf(value) == computeType(dot);
  auto transpose = value.getDefiningOp<tile::TransposeOp>();
  bool canPack = value.getDefiningOp<tile::LoadOp>() || (transpose && turnsLines(transpose));
  return fits && canPack ? panelOf(dot, instructions) : 0;
}

bool emitDot(ProgramEmitter &emitter, Operation *op) {
  auto dot = dyn_cast<tile::DotOp>(op);
  if (dot)
    DotEmitter(emitter, dot).emit();
  return dot != nullptr;
}

} // namespace tritonc::cpu

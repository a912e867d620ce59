// One thread starts a `tcgen05.mma` of 64 or 128 rows by up to 256 columns. A word describes it:
//
//   bits 4-5     the sums: f16, f32 or s32       bits 15, 16   a factor's lines cross the depth
//   bits 7-9     the left factor's type          bits 17-22    the columns, in eights
//   bits 10-12   the right one's                 bits 24-28    the rows, in sixteens
//
// With scales the sums are f32. Bits 4-5 and 29-30 then pick the byte of a column that has the
// right and the left factor's first scale, and bit 23 says that scales are ue8m0.

#include "NVIDIA/Matrix/Descriptors.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/Cluster.h"
#include "TileGPU/IR/TensorMemory.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

constexpr uint32_t kMostColumns = 256;

static const char *kindOf(Type factor) {
  if (factor.isInteger())
    return "i8";
  if (factor.isF32())
    return "tf32";
  return factor.isFloat(16) ? "f16" : "f8f6f4";
}

static uint32_t factorCode(Type factor, bool isUnsigned) {
  if (factor.isInteger())
    return !isUnsigned;
  return factor.isF32() ? 2 : isa<BFloat16Type, Float8E5M2Type>(factor);
}

static uint32_t sumCode(Type sum) { return sum.isInteger() ? 2 : sum.isF32(); }

namespace {

/// What products with and without scales differ in. Both ops start with the same four operands.
struct Form {
  std::string kind;
  /// The fields of the word that give types.
  uint32_t types = 0;
  bool lhsTransposed = false, rhsTransposed = false, sumsTransposed = false;
  TypedValue<TmemType> lhsScales = nullptr, rhsScales = nullptr;
};

} // namespace

static void emitProduct(ThreadEmitter &emitter, Operation *op, const Form &form) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Value left = op->getOperand(0), right = op->getOperand(1), sums = op->getOperand(2);
  auto addressOf = [&](Value memory, Position position, bool transposed) {
    MatrixAxes axes(tileIn(memory).getShape(), transposed);
    return cast<TmemType>(memory.getType()).getAddressOf(axes.indexOf(position));
  };
  unsigned blocks = tmemBlocksOf(op);
  uint32_t allRows = tileIn(sums).getDimSize(form.sumsTransposed);
  uint32_t allColumns = tileIn(sums).getDimSize(!form.sumsTransposed);
  uint32_t rows =
      addressOf(sums, {0, 64, 0}, form.sumsTransposed) == 64U << kTmemLaneShift ? 128 : 64;
  // Each block of a pair has half of the right factor, so one instruction takes all columns.
  uint32_t columns = blocks == 2 ? allColumns : 1;
  while (columns < std::min(allColumns, kMostColumns) &&
         addressOf(sums, {0, 0, columns}, form.sumsTransposed) == columns)
    columns *= 2;

  Descriptors rhs(emitter, right, form.rhsTransposed, /*isLhs=*/false);
  std::optional<Descriptors> lhs;
  if (isa<MemDescType>(left.getType()))
    lhs.emplace(emitter, left, form.lhsTransposed, /*isLhs=*/true);
  uint32_t description = form.types | uint32_t{lhs && lhs->linesCrossDepth} << 15 |
                         uint32_t{rhs.linesCrossDepth} << 16 | columns / 8 << 17 |
                         blocks * rows / 16 << 24;
  uint32_t allDepth = tileIn(right).getDimSize(form.rhsTransposed);

  auto issue = [&](Position corner, uint32_t depth) {
    InlinePtx ptx(builder);
    auto place = [&](Value memory, Position position, bool transposed = false) {
      return fmt::format("[{} + {}]", ptx.input(emitter.getScalar(memory)),
                         addressOf(memory, position, transposed));
    };
    std::string d = place(sums, corner, form.sumsTransposed);
    Position inLhs{0, corner.row, depth};
    std::string a = lhs ? ptx.input(lhs->at(inLhs)) : place(left, inLhs, form.lhsTransposed);
    std::string b = ptx.input(rhs.at({0, depth, corner.column}));
    uint32_t scale = form.lhsScales ? depth * tileIn(form.lhsScales).getDimSize(1) / allDepth : 0;
    std::string rest = ptx.input(builder.getInt32(description | scale % 4 << 4 | scale % 4 << 29));
    if (form.lhsScales) {
      rest += ", " + place(form.lhsScales, {0, corner.row, scale});
      rest += ", " + place(form.rhsScales, {0, corner.column, scale});
    }
    std::string adds = ptx.input(depth ? builder.getTrue() : emitter.getScalar(op->getOperand(3)));
    ptx.emit(fmt::format("tcgen05.mma.cta_group::{}.kind::{} {}, {}, {}, {}, {};", blocks,
                         form.kind, d, a, b, rest, adds));
  };
  uint32_t step = kDepthBytes * 8 / tile::elementBits(tileIn(right));
  onFirstOfPair(emitter, op, [&] {
    emitFenceAfterSync(builder);
    for (uint32_t row = 0; row < allRows; row += rows)
      for (uint32_t column = 0; column < allColumns; column += columns)
        for (uint32_t depth = 0; depth < allDepth; depth += step)
          issue({0, row, column}, depth);
  });
}

void lowerTmemMma(ThreadEmitter &emitter, TmemMmaOp op) {
  Type lhs = tileIn(op.getLhs()).getElementType(), rhs = tileIn(op.getRhs()).getElementType();
  uint32_t types = sumCode(tileIn(op.getSums()).getElementType()) << 4 |
                   factorCode(lhs, op.getIsUnsigned()) << 7 |
                   factorCode(rhs, op.getIsUnsigned()) << 10;
  emitProduct(
      emitter, op,
      {kindOf(rhs), types, op.getLhsTransposed(), op.getRhsTransposed(), op.getSumsTransposed()});
}

void lowerTmemScaledMma(ThreadEmitter &emitter, TmemScaledMmaOp op) {
  constexpr uint32_t kPackedFp4 = 1;
  RankedTensorType scales = tileIn(op.getLhsScales());
  int64_t bytes = tileIn(op.getRhs()).getDimSize(op.getRhsTransposed());
  int64_t run = (bytes << op.getPacked()) / scales.getDimSize(1);
  const char *kind = !op.getPacked() ? "mxf8f6f4" : run == 16 ? "mxf4nvf4" : "mxf4";
  uint32_t types = (op.getPacked() ? kPackedFp4 : op.getLhsFormat()) << 7 |
                   (op.getPacked() ? kPackedFp4 : op.getRhsFormat()) << 10 |
                   uint32_t{scales.getElementType().isInteger()} << 23;
  emitProduct(emitter, op,
              {.kind = fmt::format("{}.block_scale.block{}", kind, run),
               .types = types,
               .lhsTransposed = op.getLhsTransposed(),
               .rhsTransposed = op.getRhsTransposed(),
               .lhsScales = op.getLhsScales(),
               .rhsScales = op.getRhsScales()});
}

} // namespace tritonc::nvidia

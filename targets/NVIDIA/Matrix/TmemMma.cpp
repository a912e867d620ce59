// One thread starts a `tcgen05.mma` of 64 or 128 rows by up to 256 columns. A word describes it:
//
//   bits 4-5     the sums: f16, f32 or s32       bits 15, 16   a factor's lines cross the depth
//   bits 7-9     the left factor's type          bits 17-22    the columns, in eights
//   bits 10-12   the right one's                 bits 24-28    the rows, in sixteens

#include "NVIDIA/Matrix/Descriptors.h"
#include "NVIDIA/Ptx/InlinePtx.h"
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

void lowerTmemMma(ThreadEmitter &emitter, TmemMmaOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  TmemType sums = op.getSums().getType();
  MatrixAxes axes(sums.getTile().getShape(), op.getSumsTransposed());
  auto addressOf = [&](Position corner) { return sums.getAddressOf(axes.indexOf(corner)); };
  uint32_t allRows = 1U << axes.rows.count, allColumns = 1U << axes.columns.count;
  uint32_t rows = addressOf({0, 16, 0}) == 16U << kTmemLaneShift ? 128 : 64, columns = 1;
  while (columns < std::min(allColumns, kMostColumns) && addressOf({0, 0, columns}) == columns)
    columns *= 2;

  RankedTensorType lhsTile = tileIn(op.getLhs()), rhsTile = tileIn(op.getRhs());
  auto lhsTmem = dyn_cast<TmemType>(op.getLhs().getType());
  Descriptors rhs(emitter, op.getRhs(), op.getRhsTransposed(), /*isLhs=*/false);
  std::optional<Descriptors> lhs;
  if (!lhsTmem)
    lhs.emplace(emitter, op.getLhs(), op.getLhsTransposed(), /*isLhs=*/true);
  MatrixAxes lhsAxes(lhsTile.getShape(), op.getLhsTransposed());
  uint32_t description = sumCode(sums.getTile().getElementType()) << 4 |
                         factorCode(lhsTile.getElementType(), op.getIsUnsigned()) << 7 |
                         factorCode(rhsTile.getElementType(), op.getIsUnsigned()) << 10 |
                         uint32_t{lhs && lhs->linesCrossDepth} << 15 |
                         uint32_t{rhs.linesCrossDepth} << 16 | columns / 8 << 17 | rows / 16 << 24;

  auto issue = [&](Position corner, uint32_t depth) {
    InlinePtx ptx(builder);
    std::string d =
        fmt::format("[{} + {}]", ptx.input(emitter.getScalar(op.getSums())), addressOf(corner));
    Position inLhs{0, corner.row, depth};
    std::string a = lhs ? ptx.input(lhs->at(inLhs))
                        : fmt::format("[{} + {}]", ptx.input(emitter.getScalar(op.getLhs())),
                                      lhsTmem.getAddressOf(lhsAxes.indexOf(inLhs)));
    std::string b = ptx.input(rhs.at({0, depth, corner.column}));
    std::string word = ptx.input(builder.getInt32(description));
    std::string adds = ptx.input(depth ? builder.getTrue() : emitter.getScalar(op.getAdds()));
    ptx.emit(fmt::format("tcgen05.mma.cta_group::1.kind::{} {}, {}, {}, {}, {};",
                         kindOf(rhsTile.getElementType()), d, a, b, word, adds));
  };
  emitFenceAfterSync(builder);
  uint32_t step = kDepthBytes * 8 / tile::elementBits(rhsTile);
  for (uint32_t row = 0; row < allRows; row += rows)
    for (uint32_t column = 0; column < allColumns; column += columns)
      for (uint32_t depth = 0; depth < 1U << lhsAxes.columns.count; depth += step)
        issue({0, row, column}, depth);
}

} // namespace tritonc::nvidia

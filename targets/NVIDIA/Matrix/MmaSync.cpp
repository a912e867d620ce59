#include "NVIDIA/Matrix/Fragments.h"
#include "NVIDIA/Ptx/InlinePtx.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

void lowerMmaSync(ThreadEmitter &emitter, MmaOp op) {
  constexpr unsigned kColumns = 8;
  Fragments lhs(emitter, op.getLhs(), false);
  Fragments rhs(emitter, op.getRhs(), false);
  Fragments result(emitter, op.getAccumulator(), false);
  unsigned step = kDepthBytes * 8 / tile::elementBits(op.getLhs().getType());
  std::string name = fmt::format("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{3}.{1}", step,
                                 typeName(op.getType().getElementType(), true),
                                 typeName(getElementTypeOrSelf(op.getLhs()), false),
                                 typeName(getElementTypeOrSelf(op.getRhs()), false));

  Registers sums = emitter.get(op.getAccumulator());
  // The depth is outermost, so that neighbouring instructions do not wait for each other.
  for (uint32_t depth = 0; depth < op.getLhs().getType().getShape().back(); depth += step) {
    for (Position corner : result.corners(kColumns)) {
      SmallVector<unsigned> numbers = result.sumRegisters(corner, kColumns);
      InlinePtx ptx(emitter.builder);
      std::string d = ptx.outputs(sums.front()->getType(), numbers.size());
      std::string a = ptx.inputs(lhs.lhsWords({corner.batch, corner.row, depth}));
      std::string b = ptx.inputs(rhs.rhsWords({corner.batch, depth, corner.column}));
      std::string c =
          ptx.inputs(llvm::map_to_vector(numbers, [&](unsigned number) { return sums[number]; }));
      Registers outputs = ptx.emit(fmt::format("{} {}, {}, {}, {};", name, d, a, b, c),
                                   InlinePtx::Effects::Ordered);
      for (auto [number, output] : llvm::zip(numbers, outputs))
        sums[number] = output;
    }
  }
  emitter.set(op, sums);
}

} // namespace tritonc::nvidia

// A program's result does not depend on its number of warps, so a number that only costs is
// changed. Threads beyond a tile's elements repeat each other's work. And each warp pays for the
// shuffles and barriers of a reduction, however few elements it brings, while large blocks leave
// fewer others to run during those waits.

#include "TileGPU/Transforms/Grid/UsefulWarps.h"

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Fewer warps than a group cannot use its instructions, and seldom have the registers either.
static unsigned warpsForDots(ArrayRef<tile::DotOp> dots, const Chip &chip, unsigned asked) {
  constexpr int64_t kLeastColumns = 32;
  bool suitsGroup = llvm::any_of(dots, [&](tile::DotOp dot) {
    const MatrixInstruction *instruction = instructionFor(dot, chip, IssuedBy::WarpGroup);
    Shape shape = dot.getType().getShape();
    return instruction && shape.size() == 2 && shape[1] >= kLeastColumns &&
           shape[0] >= int64_t{chip.mmaGroupWarps()} * instruction->m;
  });
  return suitsGroup ? std::max(asked, chip.mmaGroupWarps()) : asked;
}

/// Whether the kernel reduces, and not just after a long loop.
static bool reducesOften(func::FuncOp kernel) {
  constexpr unsigned kManyTrips = 16;
  auto reduces = [](Operation *op) { return contains<tile::ReduceOp, tile::ScanOp>(op); };
  return reduces(kernel) && llvm::none_of(collect<scf::ForOp>(kernel), [&](scf::ForOp loop) {
           std::optional<APInt> trips = loop.getStaticTripCount();
           return trips && trips->uge(kManyTrips) && !reduces(loop);
         });
}

unsigned usefulWarps(func::FuncOp kernel, const Chip &chip, unsigned asked) {
  constexpr int64_t kFewElements = 8;
  if (SmallVector<tile::DotOp> dots = collect<tile::DotOp>(kernel); !dots.empty())
    return warpsForDots(dots, chip, asked);
  int64_t largest = 1;
  kernel.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      largest = std::max(largest, tile::elementCount(type));
  });
  unsigned threads = asked * chip.warpSize;
  // A multiprocessor holds only so many blocks, so small ones would not fill it.
  unsigned least = reducesOften(kernel) ? (threads > 256 ? 256 : 128) : 512;
  while (threads > least && largest <= kFewElements * threads)
    threads /= 2;
  while (threads > chip.warpSize && largest < threads)
    threads /= 2;
  return std::max(threads / chip.warpSize, 1U);
}

} // namespace tritonc::tilegpu

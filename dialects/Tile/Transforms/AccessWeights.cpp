#include "Tile/Transforms/AccessWeights.h"

using namespace mlir;

namespace tritonc::tile {

SetVector<Value> backwardSlice(Value root, function_ref<bool(Operation *)> follows) {
  SetVector<Value> slice;
  slice.insert(root);
  for (size_t next = 0; next < slice.size(); ++next)
    if (Operation *op = slice[next].getDefiningOp(); op && follows(op))
      slice.insert_range(op->getOperands());
  return slice;
}

SmallVector<Operation *> sourcesOfFactor(Value factor) {
  SmallVector<Operation *> sources;
  auto follows = [](Operation *op) { return isPure(op) && !isa<DotOp>(op); };
  for (Value value : backwardSlice(factor, follows))
    if (isa_and_nonnull<LoadOp, DotOp>(value.getDefiningOp()))
      sources.push_back(value.getDefiningOp());
  return sources;
}

/// A scale that a whole column shares counts once.
static int64_t countAddresses(Value pointer, const IndexAnalysis &indices) {
  int64_t count = elementCount(pointer.getType());
  for (const AxisFacts &along : indices.factsOf(pointer).axes)
    count /= along.constancy;
  return count;
}

static unsigned loopDepthOf(Operation *op) {
  unsigned depth = 0;
  while ((op = op->getParentOp()))
    depth += isa<scf::ForOp, scf::WhileOp>(op);
  return depth;
}

SmallVector<WeighedAccess> weighAccesses(func::FuncOp kernel, const IndexAnalysis &indices) {
  constexpr int64_t kMinorRatio = 16;
  // Four-bit weights come eight to a word.
  constexpr int64_t kMostPacked = 8;
  DenseMap<Operation *, std::array<bool, 2>> factors;
  DenseSet<Operation *> blockScales;
  kernel.walk([&](DotOp dot) {
    for (Value scales : dot.getScales())
      blockScales.insert_range(sourcesOfFactor(scales));
    for (unsigned side : {0, 1})
      for (Operation *source : sourcesOfFactor(dot->getOperand(side)))
        if (auto load = dyn_cast<LoadOp>(source))
          factors[load][side] |= countAddresses(load.getPointer(), indices) * kMostPacked >=
                                 elementCount(dot->getOperand(side).getType());
  });

  SmallVector<WeighedAccess> accesses;
  int64_t largest = 0;
  for (const Access &access : collectAccesses(kernel)) {
    accesses.push_back({access, Weight::Minor, factors.lookup(access.op)});
    largest = std::max(largest, countAddresses(access.pointer, indices));
  }
  unsigned deepest = 0;
  for (WeighedAccess &access : accesses) {
    if (access.loadsFactor())
      access.weight = Weight::Core;
    else if (countAddresses(access.pointer, indices) > largest / kMinorRatio)
      access.weight = Weight::Major;
    if (access.weight != Weight::Minor)
      deepest = std::max(deepest, loopDepthOf(access.op));
  }
  for (WeighedAccess &access : accesses) {
    if (access.weight == Weight::Major && loopDepthOf(access.op) == deepest)
      access.weight = Weight::Core;
    // However few they are, a product waits for those that cannot be loaded ahead.
    if (blockScales.contains(access.op))
      access.weight = std::max(access.weight, Weight::Major);
  }
  return accesses;
}

} // namespace tritonc::tile

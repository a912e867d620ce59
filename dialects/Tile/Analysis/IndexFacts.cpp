#include "Tile/Analysis/IndexFacts.h"

#include "Tile/IR/TileDialect.h"

using namespace mlir;

namespace tritonc::tile {

IndexFacts IndexFacts::unknown(Type type) {
  IndexFacts facts;
  facts.axes.resize(shapeOf(type).size());
  Type element = getElementTypeOrSelf(type);
  if (isa<PointerType>(element))
    facts.unit = pointeeBytes(type);
  if (isa<IntegerType>(element))
    facts.range = llvm::ConstantRange::getFull(element.getIntOrFloatBitWidth());
  return facts;
}

IndexFacts IndexFacts::either(const IndexFacts &a, const IndexFacts &b) {
  IndexFacts facts = a;
  facts.divisibility = std::min(a.divisibility, b.divisibility);
  facts.range = a.range.unionWith(b.range, llvm::ConstantRange::Signed);
  for (auto [index, axis] : llvm::enumerate(facts.axes)) {
    const AxisFacts &other = b.axes[index];
    axis.contiguity = std::min(axis.contiguity, other.contiguity);
    axis.divisibility = std::min(a.divisibilityAt(index, axis.contiguity),
                                 b.divisibilityAt(index, axis.contiguity));
    axis.constancy = std::min(axis.constancy, other.constancy);
    axis.likelyContiguity = std::min(axis.likelyContiguity, other.likelyContiguity);
  }
  return facts;
}

int64_t IndexFacts::divisibilityAt(unsigned axis, int64_t run) const {
  const AxisFacts &along = axes[axis];
  int64_t starts =
      run >= along.contiguity ? along.divisibility : std::min(along.divisibility, run * unit);
  return std::max(starts, divisibility);
}

std::optional<int64_t> IndexFacts::constant() const {
  const APInt *only = range.getSingleElement();
  return only ? only->trySExtValue() : std::nullopt;
}

bool IndexFacts::hasRuns() const {
  return llvm::any_of(axes, [](const AxisFacts &along) { return along.likelyContiguity > 1; });
}

int64_t pointeeBytes(Type pointers) {
  Type pointee = cast<PointerType>(getElementTypeOrSelf(pointers)).getPointee();
  return llvm::divideCeil(elementBits(pointee), 8);
}

int64_t divisibilityOf(int64_t value) {
  return int64_t{1} << llvm::countr_zero(static_cast<uint64_t>(value | kMaxDivisibility));
}

} // namespace tritonc::tile

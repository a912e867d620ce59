#include "Tile/Analysis/StridedAccess.h"

#include "Tile/Analysis/UnobservedLanes.h"
#include "Tile/IR/TileDialect.h"

using namespace mlir;
using llvm::Error;

namespace tritonc::tile {

StridedAccess::StridedAccess(Value pointer, Operation *access, const IndexAnalysis &indices)
    : pointer(pointer), access(access), elementBytes(pointeeBytes(pointer.getType())),
      isStore(!isa<LoadOp>(access)), values(indices), bounds(values.bounds()),
      lanes(values.lanesOf(pointer.getType())) {}

Error StridedAccess::read(Value maskValue) {
  mask = values.conjunctionOf(maskValue, lanes);
  if (!mask.isComplete)
    return decline("its mask is not a conjunction of bounds on indices");
  for (Value predicate : mask.predicates)
    for (const Polynomial &term : values.termsOfPredicate(predicate))
      bounds.learnNonNegative(term);
  std::optional<Formula> formula = values.formulaOf(pointer, lanes);
  if (!formula)
    return decline("its addresses are not evenly spaced");
  address = *formula;
  if (Error error = findStrides())
    return error;
  return resolveWraps();
}

Error StridedAccess::findStrides() {
  rest = address.value;
  for (auto [axis, lane] : llvm::enumerate(lanes)) {
    if (!lane)
      continue;
    Polynomial stride = rest.factorOf(*lane);
    if (!bounds.isHost(stride) || stride == 0)
      return decline("a stride is zero, or not known at launch");
    rest -= stride * Polynomial::symbol(*lane);
    dims.insert(dims.begin(), {.axis = static_cast<int>(axis),
                               .size = shapeOf(pointer.getType())[axis],
                               .lane = lane,
                               .stride = stride});
  }
  auto *inner = llvm::find_if(dims, [&](Dim &dim) { return dim.stride == elementBytes; });
  if (inner == dims.end())
    return decline("no axis is contiguous");
  std::rotate(dims.begin(), inner, inner + 1);
  return Error::success();
}

/// Where an index wraps, the access must be masked off or unobserved; or it must never wrap.
Error StridedAccess::resolveWraps() {
  std::vector<Polynomial> trusted = mask.provisos.empty() ? mask.terms : std::vector<Polynomial>();
  for (const Polynomial &proviso : llvm::concat<Polynomial>(address.provisos, mask.provisos)) {
    if (llvm::is_contained(trusted, proviso))
      continue;
    if (!isStore && areUnobserved(access->getResult(0), lanes, proviso, values))
      mask.terms.push_back(proviso);
    else if (!bounds.requireNonNegative(proviso))
      return decline("an index wraps or is clamped");
  }
  return Error::success();
}

} // namespace tritonc::tile

// A fast variant starts by assuming everything: aligned pointers, unit strides, and sizes that 16
// divides. Each assumption is then weakened as far as no access gets narrower, so that an odd size
// which only bounds an outer axis does not cost the fast path.

#include "Tile/Transforms/Specialize.h"

#include "Tile/Analysis/Access.h"
#include "Tile/Analysis/SymbolicValues.h"
#include "Tile/Transforms/Passes.h"
#include "Tile/Transforms/UnitStrides.h"

#include <fmt/ranges.h>

using namespace mlir;

namespace tritonc::tile {
namespace {

/// The widest access of any target.
constexpr int64_t kVectorBytes = 16;

OwningOpRef<ModuleOp> simplified(OwningOpRef<ModuleOp> module) {
  PassManager passes(module->getContext());
  passes.enableVerifier(false);
  addSimplifyPasses(passes);
  (void)passes.run(*module); // None of them can fail.
  return module;
}

/// An unsigned division or remainder that equals a signed one where `guard` holds.
struct UnsignedTwin {
  Value original;
  Value replacement;
  HostExpr guard;
};

std::optional<HostExpr> guardNonNegativeOperands(Operation *op, const IndexAnalysis &indices) {
  SymbolicValues values(indices);
  Lanes lanes = values.lanesOf(op->getResult(0).getType());
  for (Value operand : op->getOperands()) {
    std::optional<Formula> formula = values.exactFormulaOf(operand, lanes);
    if (!formula || !formula->provisos.empty() ||
        !values.bounds().requireNonNegative(formula->value))
      return std::nullopt;
  }
  return values.bounds().guard();
}

/// Replaces each signed division of a run of indices that the host can guard.
std::vector<UnsignedTwin> makeUnsignedTwins(func::FuncOp kernel) {
  IndexAnalysis indices(kernel);
  std::vector<UnsignedTwin> twins;
  kernel.walk([&](Operation *op) {
    if (isa<arith::DivSIOp, arith::RemSIOp>(op) && indices.factsOf(op->getOperand(0)).hasRuns())
      if (std::optional<HostExpr> guard = guardNonNegativeOperands(op, indices))
        twins.push_back({op->getResult(0), {}, *guard});
  });
  for (UnsignedTwin &twin : twins) {
    Operation *op = twin.original.getDefiningOp();
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (isa<arith::DivSIOp>(op))
      twin.replacement = arith::DivUIOp::create(builder, op->getOperand(0), op->getOperand(1));
    else
      twin.replacement = arith::RemUIOp::create(builder, op->getOperand(0), op->getOperand(1));
    twin.original.replaceAllUsesWith(twin.replacement);
  }
  return twins;
}

/// A copy of a kernel, and what is assumed of its arguments.
class Variant {
public:
  explicit Variant(ModuleOp general) : module(general.clone()), kernel(kernelOf(*module)) {}

  void assumeUnitStrides(const std::set<unsigned> &strides) {
    auto builder = OpBuilder::atBlockBegin(&kernel.front());
    for (unsigned index : strides) {
      BlockArgument stride = kernel.getArgument(index);
      stride.replaceAllUsesWith(
          arith::ConstantIntOp::create(builder, stride.getLoc(), stride.getType(), 1));
      guard = both(guard, equal(HostExpr::argument(index), 1));
      auto name = kernel.getArgAttrOfType<StringAttr>(index, kNameAttr);
      unitNames.push_back(name ? name.str() : fmt::format("${}", index));
    }
    if (!strides.empty())
      module = simplified(std::move(module));
    accesses = collectAccesses(kernel);
  }

  void assumeAlignment() {
    IndexAnalysis given(kernel);
    SmallVector<BlockArgument> sizes, pointers;
    for (BlockArgument argument : kernel.getArguments()) {
      bool isPointer = isa<PointerType>(argument.getType());
      bool isSize = isa<IntegerType>(argument.getType()) && elementBits(argument.getType()) >= 8;
      if ((!isPointer && !isSize) || argument.use_empty() ||
          given.factsOf(argument).divisibility >= kVectorBytes)
        continue;
      (isPointer ? pointers : sizes).push_back(argument);
      setDivisibility(argument, kVectorBytes);
    }
    int64_t minor = minorSize(accesses);
    assumeNonNegativeDividends(minor);
    weaken(sizes, given, minor);
    weaken(pointers, given, 0);
  }

  bool assumesAnything() const { return guard != 1; }

  Specialization finish() && {
    std::string label = "aligned";
    if (!unitNames.empty())
      label += fmt::format(", unit {}", fmt::join(unitNames, " "));
    return {simplified(std::move(module)), guard, label};
  }

private:
  void setDivisibility(BlockArgument argument, int64_t divisibility) {
    kernel.setArgAttr(argument.getArgNumber(), kDivisibilityAttr,
                      Builder(kernel).getI32IntegerAttr(static_cast<int32_t>(divisibility)));
  }

  /// The sum of the vector lengths of the accesses with more than `minor` elements.
  int64_t totalWidth(int64_t minor) const {
    IndexAnalysis indices(kernel);
    int64_t total = 0;
    for (const auto &[op, pointer, mask] : accesses) {
      AccessShape shape = indices.describeAccess(pointer, mask);
      if (elementCount(pointer.getType()) > minor)
        total += std::min(
            {shape.aligned, shape.maskRun, kVectorBytes / pointeeBytes(pointer.getType())});
    }
    return total;
  }

  /// `offsets % n` keeps its runs only if no offset is negative, which the host can often check.
  void assumeNonNegativeDividends(int64_t minor) {
    std::vector<UnsignedTwin> twins = makeUnsignedTwins(kernel);
    if (twins.empty())
      return;
    int64_t goal = totalWidth(minor);
    for (UnsignedTwin &twin : twins) {
      twin.replacement.replaceAllUsesWith(twin.original);
      if (totalWidth(minor) >= goal)
        continue;
      twin.original.replaceAllUsesWith(twin.replacement);
      guard = both(guard, twin.guard);
    }
  }

  /// Gives each argument the least divisibility that keeps `totalWidth`, and guards it.
  void weaken(ArrayRef<BlockArgument> arguments, const IndexAnalysis &given, int64_t minor) {
    if (arguments.empty())
      return;
    int64_t goal = totalWidth(minor);
    for (BlockArgument argument : arguments) {
      int64_t known = given.factsOf(argument).divisibility, needed = known;
      setDivisibility(argument, needed);
      while (needed < kVectorBytes && totalWidth(minor) < goal)
        setDivisibility(argument, needed *= 2);
      if (needed > known)
        guard = both(guard, multipleOf(HostExpr::argument(argument.getArgNumber()), needed));
    }
  }

  OwningOpRef<ModuleOp> module;
  func::FuncOp kernel;
  SmallVector<Access> accesses;
  HostExpr guard = 1;
  std::vector<std::string> unitNames;
};

} // namespace

std::vector<Specialization> specialize(ModuleOp module) {
  OwningOpRef<ModuleOp> general = simplified(module.clone());
  std::vector<Specialization> variants;
  for (const std::set<unsigned> &strides : guessUnitStrides(kernelOf(*general))) {
    Variant variant(*general);
    variant.assumeUnitStrides(strides);
    variant.assumeAlignment();
    if (variant.assumesAnything())
      variants.push_back(std::move(variant).finish());
  }
  variants.push_back({std::move(general), 1, "general"});
  return variants;
}

} // namespace tritonc::tile

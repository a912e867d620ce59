// A fast variant starts by assuming everything: aligned pointers, unit strides, and sizes that 16
// divides. Each assumption is then weakened as far as no access gets narrower, so that an odd size
// which only bounds an outer axis does not cost the fast path.
//
// One odd stride of a result or a table of scales should not cost it either. So each such variant
// has a twin that assumes only what its core accesses need.

#include "Tile/Transforms/Specialize.h"

#include "Tile/Analysis/PrefixMasks.h"
#include "Tile/Analysis/SymbolicValues.h"
#include "Tile/Transforms/AccessWeights.h"
#include "Tile/Transforms/CompactLoads.h"
#include "Tile/Transforms/Passes.h"
#include "Tile/Transforms/UnitStrides.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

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

/// A division or remainder that equals a signed one where `guard` holds, and has no negative
/// dividend.
struct UnsignedTwin {
  Value original;
  Value replacement;
  HostExpr guard;
};

std::optional<HostExpr> guardNonNegative(ValueRange operands, const IndexAnalysis &indices) {
  SymbolicValues values(indices);
  Lanes lanes = values.lanesOf(operands.front().getType());
  for (Value operand : operands) {
    std::optional<Formula> formula = values.exactFormulaOf(operand, lanes);
    if (!formula || !formula->provisos.empty() ||
        !values.bounds().requireNonNegative(formula->value))
      return std::nullopt;
  }
  return values.bounds().guard();
}

std::optional<UnsignedTwin> makeUnsignedTwin(Operation *op, const IndexAnalysis &indices) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value a = op->getOperand(0), b = op->getOperand(1);
  if (std::optional<HostExpr> guard = guardNonNegative(op->getOperands(), indices)) {
    Value twin = isa<arith::DivSIOp>(op) ? arith::DivUIOp::create(builder, a, b).getResult()
                                         : arith::RemUIOp::create(builder, a, b).getResult();
    return UnsignedTwin{op->getResult(0), twin, *guard};
  }
  // The host cannot see the divisor. Clearing the dividend's sign tells the analysis enough.
  std::optional<HostExpr> guard = guardNonNegative(a, indices);
  if (!guard)
    return std::nullopt;
  Value noSign = createScalarOrSplatConstant(builder, op->getLoc(), a.getType(),
                                             APInt::getSignedMaxValue(elementBits(a.getType())));
  a = arith::AndIOp::create(builder, a, noSign);
  Operation *twin = builder.clone(*op);
  twin->setOperand(0, a);
  return UnsignedTwin{op->getResult(0), twin->getResult(0), *guard};
}

/// Replaces each signed division of a run of indices that the host can guard. The guards rest on
/// `given` alone: what is assumed beyond it may be taken back.
std::vector<UnsignedTwin> makeUnsignedTwins(func::FuncOp kernel, const IndexAnalysis &given) {
  IndexAnalysis indices(kernel);
  std::vector<UnsignedTwin> twins;
  kernel.walk([&](Operation *op) {
    if (isa<arith::DivSIOp, arith::RemSIOp>(op) && indices.factsOf(op->getOperand(0)).hasRuns())
      if (std::optional<UnsignedTwin> twin = makeUnsignedTwin(op, given))
        twins.push_back(std::move(*twin));
  });
  for (UnsignedTwin &twin : twins)
    twin.original.replaceAllUsesWith(twin.replacement);
  return twins;
}

/// A copy of a kernel, and what is assumed of its arguments.
class Variant {
public:
  /// Sizes are assumed for the accesses of at least the weight `least`.
  Variant(ModuleOp general, const std::set<unsigned> &unitStrides, Weight least)
      : module(general.clone()), kernel(kernelOf(*module)), least(least) {
    assumeUnitStrides(unitStrides);
    assumeWholeRepeats();
    assumeAlignment();
  }

  const HostExpr &getGuard() const { return guard; }

  Specialization finish() && {
    std::string label = least == Weight::Core ? "core aligned" : "aligned";
    if (!unitNames.empty())
      label += fmt::format(", unit {}", fmt::join(unitNames, " "));
    return {simplified(std::move(module)), guard, label,
            least == Weight::Core ? Specialization::Scope::Core : Specialization::Scope::Whole};
  }

private:
  using Measure = function_ref<int64_t()>;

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
  }

  /// A mask repeats along with its addresses only if its bound is a multiple of the repeats.
  void assumeWholeRepeats() {
    if (!mayHaveRepeatedLoads(kernel))
      return;
    IndexAnalysis given(kernel);
    SmallVector<BlockArgument> sizes = assumeDivisible(given, /*pointers=*/false);
    auto repeats = [&] { return countRepeats(kernel); };
    assumeNonNegativeDividends(given, repeats);
    weaken(sizes, given, repeats);
    compactRepeatedLoads(kernel);
    module = simplified(std::move(module));
  }

  void assumeAlignment() {
    IndexAnalysis given(kernel);
    accesses = weighAccesses(kernel, given);
    SmallVector<BlockArgument> sizes = assumeDivisible(given, /*pointers=*/false);
    SmallVector<BlockArgument> pointers = assumeDivisible(given, /*pointers=*/true);
    auto width = [&] { return totalWidth(least); };
    assumeNonNegativeDividends(given, width);
    weaken(sizes, given, width);
    weaken(pointers, given, [&] { return totalWidth(Weight::Minor); });
  }

  /// Assumes the most of all pointers, or of all sizes, and gives those for which that is news.
  SmallVector<BlockArgument> assumeDivisible(const IndexAnalysis &given, bool pointers) {
    SmallVector<BlockArgument> assumed;
    for (BlockArgument argument : kernel.getArguments()) {
      Type type = argument.getType();
      bool isOfKind =
          pointers ? isa<PointerType>(type) : isa<IntegerType>(type) && elementBits(type) >= 8;
      if (!isOfKind || argument.use_empty() ||
          given.factsOf(argument).divisibility >= kVectorBytes ||
          kernel.getArgAttr(argument.getArgNumber(), kSettledAttr))
        continue;
      assumed.push_back(argument);
      setDivisibility(argument, kVectorBytes);
    }
    return assumed;
  }

  void setDivisibility(BlockArgument argument, int64_t divisibility) {
    kernel.setArgAttr(argument.getArgNumber(), kDivisibilityAttr,
                      Builder(kernel).getI32IntegerAttr(static_cast<int32_t>(divisibility)));
  }

  /// The sum of the vector lengths of the accesses that weigh at least so much.
  int64_t totalWidth(Weight weight) const {
    IndexAnalysis indices(kernel);
    int64_t total = 0;
    for (const WeighedAccess &access : accesses) {
      if (access.weight < weight)
        continue;
      AccessShape shape = indices.describeAccess(access.pointer, access.mask);
      int64_t width =
          std::min(shape.aligned, kVectorBytes / pointeeBytes(access.pointer.getType()));
      total += std::min(width, shape.maskRun);
      // A copy to shared memory can stop within a vector.
      if (access.loadsFactor() && width > 1 && isPrefix(access.mask, shape.axis, width, indices))
        total += width;
    }
    return total;
  }

  /// `offsets % n` keeps its runs only if no offset is negative, which the host can often check.
  void assumeNonNegativeDividends(const IndexAnalysis &given, Measure measure) {
    std::vector<UnsignedTwin> twins = makeUnsignedTwins(kernel, given);
    if (twins.empty())
      return;
    int64_t goal = measure();
    for (UnsignedTwin &twin : twins) {
      twin.replacement.replaceAllUsesWith(twin.original);
      if (measure() >= goal)
        continue;
      twin.original.replaceAllUsesWith(twin.replacement);
      guard = both(guard, twin.guard);
    }
  }

  /// Gives each argument the least divisibility that keeps the measure, and guards it.
  void weaken(ArrayRef<BlockArgument> arguments, const IndexAnalysis &given, Measure measure) {
    if (arguments.empty())
      return;
    int64_t goal = measure();
    for (BlockArgument argument : arguments) {
      int64_t known = given.factsOf(argument).divisibility, needed = known;
      setDivisibility(argument, needed);
      while (needed < kVectorBytes && measure() < goal)
        setDivisibility(argument, needed *= 2);
      if (needed > known)
        guard = both(guard, multipleOf(HostExpr::argument(argument.getArgNumber()), needed));
    }
  }

  OwningOpRef<ModuleOp> module;
  func::FuncOp kernel;
  Weight least;
  SmallVector<WeighedAccess> accesses;
  HostExpr guard = 1;
  std::vector<std::string> unitNames;
};

} // namespace

std::vector<Specialization> specialize(ModuleOp module) {
  OwningOpRef<ModuleOp> general = simplified(module.clone());
  if (compactRepeatedLoads(kernelOf(*general)))
    general = simplified(std::move(general));
  func::FuncOp kernel = kernelOf(*general);
  bool hasOuterAccesses =
      llvm::any_of(weighAccesses(kernel, IndexAnalysis(kernel)),
                   [](const WeighedAccess &access) { return access.weight == Weight::Major; });

  std::vector<Specialization> variants, cores;
  auto rest = Specialization::Scope::LeftOver;
  for (const StrideGuess &guess : guessUnitStrides(kernel)) {
    HostExpr stricter = 1;
    if (guess.ofAll) {
      Variant whole(*general, *guess.ofAll, Weight::Major);
      stricter = whole.getGuard();
      if (stricter == 1)
        continue;
      variants.push_back(std::move(whole).finish());
      if (!hasOuterAccesses && guess.ofAll == guess.ofCore)
        continue;
    }
    Variant core(*general, guess.ofCore, Weight::Core);
    if (core.getGuard() == stricter)
      continue;
    if (guess.ofAll && variants.size() > 1)
      variants.back().leavesRestToCore = true;
    if (core.getGuard() == 1)
      rest = Specialization::Scope::Core;
    else if (llvm::none_of(cores,
                           [&](const auto &other) { return other.guard == core.getGuard(); }))
      cores.push_back(std::move(core).finish());
  }
  std::ranges::move(cores, std::back_inserter(variants));
  variants.push_back(
      {std::move(general), 1, "general", variants.empty() ? Specialization::Scope::Whole : rest});
  return variants;
}

} // namespace tritonc::tile

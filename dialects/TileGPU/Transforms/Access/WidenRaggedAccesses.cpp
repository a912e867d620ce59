// A vector needs an aligned address and one mask for all its elements. A row of 50,257 elements has
// neither at its two ends, but that need not slow down its interior.
//
// The end. Under a mask such as `cols < n`, a run is whole if its last element is in. Such accesses
// are marked *ragged*: a whole run moves as a vector, and the one run that the mask cuts takes a
// branch and moves element by element.
//
// The start. If a kernel only maps and reduces rows, it does not matter which thread holds which
// column. So for a row that starts d elements past an aligned address, every range is rotated by d:
//
//   position  0  1  2  3 | 4  5  6  7 | 8  9 10 11 | 12 13 14 15
//   column   15  0  1  2 | 3  4  5  6 | 7  8  9 10 | 11 12 13 14      for d = 1
//
// Every run but the first is now aligned, and no data changes threads. All of the kernel's rows
// must have the same d, which is a guard. A reduction that rounds would now depend on d, so its row
// is first turned back, through shared memory.
//
// Kernels with loops are left alone: there the branches cost more than the vectors gain. The
// exception is the store of a product whose address or mask is loaded from memory. No guard can
// vouch for that, so each vector also tests its alignment.

#include "Tile/Analysis/PrefixMasks.h"
#include "Tile/Analysis/SymbolicValues.h"
#include "TileGPU/Analysis/ComesFrom.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Layout/LayoutRules.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tritonc::tilegpu {

using tile::Monomial;
using tile::Polynomial;
using tile::Symbol;

constexpr int64_t kVectorBytes = 16;
/// Vectors must be this many times longer than before to repay the branches.
constexpr int64_t kLeastGain = 4;
/// Each vector brings a branch, and these limits keep their number small.
constexpr size_t kMostAccesses = 16;
constexpr int64_t kMostElementsEach = 64;
/// Longer rows would take the shared memory of other blocks when they are turned back.
constexpr int64_t kLongestTurnedBack = 8192;

static int64_t elementBytes(Operation *access) {
  return tile::pointeeBytes(pointerOf(access).getType());
}

/// The longest vector that leaves no thread idle; 0 for a tile that is too large.
static int64_t widestFor(Operation *access, const Kernel &kernel) {
  int64_t threads = int64_t{kernel.choices.warps} * kernel.chip.warpSize;
  int64_t each = tile::elementCount(pointerOf(access).getType()) / threads;
  return each > kMostElementsEach ? 0 : std::min(kVectorBytes / elementBytes(access), each);
}

static bool isPlainAccess(Operation *op) {
  return isa<tile::LoadOp, tile::StoreOp>(op) && !isSynchronizing(op) && accessOf(op);
}

/// The length of the rows, if each tile is one row or one element, and no op minds their order.
static std::optional<int64_t> lengthOfUnorderedRows(func::FuncOp function) {
  int64_t length = 0;
  for (Operation *op : collect<Operation *>(function)) {
    bool hasRow = false;
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
      int64_t count = tile::elementCount(value.getType());
      if (count == 1)
        continue;
      if (!llvm::is_contained(tile::shapeOf(value.getType()), count) || (length && length != count))
        return std::nullopt;
      length = count;
      hasRow = true;
    }
    SplatElementsAttr uniform;
    bool ignoresOrder = isa<arith::ConstantOp>(op)
                            ? matchPattern(op, m_Constant(&uniform))
                            : isPointwise(op) || isPlainAccess(op) || isControlFlow(op) ||
                                  op->hasTrait<OpTrait::IsTerminator>() ||
                                  isa<tile::ReduceOp, tile::AssertOp>(op);
    if (hasRow && !ignoresOrder)
      return std::nullopt;
  }
  return length ? std::optional(length) : std::nullopt;
}

/// Whether a row's reduction may give other bits in another order.
static bool mindsOrder(tile::ReduceOp reduce) {
  Block &combiner = reduce.getCombiner().front();
  return tile::elementCount(reduce.getInputs()[0].getType()) >
             tile::elementCount(reduce.getResult(0).getType()) &&
         (!llvm::hasSingleElement(combiner.without_terminator()) ||
          !isa<arith::AddIOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::MaxSIOp,
               arith::MinSIOp, arith::MaxUIOp, arith::MinUIOp, arith::MaxNumFOp, arith::MinNumFOp,
               arith::MaximumFOp, arith::MinimumFOp>(combiner.front()));
}

static SmallVector<tile::ReduceOp> reductionsToTurnBack(const Kernel &kernel) {
  if (kernel.choices.reordersSums)
    return {};
  return llvm::filter_to_vector(collect<tile::ReduceOp>(kernel.function), mindsOrder);
}

namespace {

/// An address modulo a vector's size, as what the host multiplies each product of device symbols
/// by.
using Residue = std::map<Monomial, Polynomial>;

class RowRotator {
public:
  RowRotator(Kernel &kernel, const tile::IndexAnalysis &indices, int64_t length)
      : kernel(kernel), indices(indices), values(indices), length(length) {}

  /// Changes nothing if it fails.
  bool run();

private:
  std::optional<Residue> residueOf(Operation *access);
  bool requireSameRotation(Operation *access, Residue residue);
  std::optional<SmallVector<Operation *>> opsForRotation();
  Value buildRotation(ImplicitLocOpBuilder &builder);
  void rotateRanges(ArrayRef<Operation *> needed);

  int64_t widthOf(Operation *access) const { return std::min(width, widestFor(access, kernel)); }

  Kernel &kernel;
  const tile::IndexAnalysis &indices;
  tile::SymbolicValues values;
  int64_t length;
  /// An access with the narrowest elements, its vectors' length, and its row's start.
  Operation *lead = nullptr;
  int64_t width = 0;
  Residue start;
  std::map<Monomial, HostExpr> startOnHost;
  HostExpr guard = 1;
};

} // namespace

std::optional<Residue> RowRotator::residueOf(Operation *access) {
  tile::LaunchBounds &bounds = values.bounds();
  unsigned axis = accessOf(access).getAxis();
  tile::Lanes lanes = values.lanesOf(pointerOf(access).getType());
  std::optional<tile::Formula> address = values.formulaOf(pointerOf(access), lanes);
  Polynomial along = Polynomial::symbol(*lanes[axis]) * elementBytes(access);
  if (!tile::isPrefix(maskOf(access), axis, length, indices) || !address ||
      !address->provisos.empty() || bounds.part(address->value, Symbol::Kind::Lane) != along ||
      !llvm::all_of(address->fits, [&](const tile::Fit &fit) { return values.require(fit); }))
    return std::nullopt;
  Residue residue;
  Polynomial first = address->value - along;
  for (const auto &[monomial, coefficient] : first.terms()) {
    Monomial device, host;
    int64_t divisibility = std::min(tile::divisibilityOf(coefficient), kVectorBytes);
    for (tile::SymbolId id : monomial) {
      (bounds[id].kind == Symbol::Kind::Host ? host : device).push_back(id);
      divisibility = std::min(divisibility * bounds[id].divisibility, kVectorBytes);
    }
    if (divisibility < widthOf(access) * elementBytes(access))
      residue[device] += Polynomial(host, coefficient);
  }
  return residue;
}

/// A term that only one of the two has would have to vanish, and the aligned variant covers that.
bool RowRotator::requireSameRotation(Operation *access, Residue residue) {
  int64_t bytes = elementBytes(access), scale = bytes / elementBytes(lead);
  for (const auto &[device, factor] : start) {
    auto own = residue.extract(device);
    std::optional<HostExpr> gap =
        own ? values.bounds().toHost(own.mapped() - factor * scale) : std::nullopt;
    if (!gap)
      return false;
    guard = both(guard, multipleOf(*gap, widthOf(access) * bytes));
  }
  return residue.empty();
}

/// The rotation is one for the whole program, so it must follow from the ids and the arguments.
std::optional<SmallVector<Operation *>> RowRotator::opsForRotation() {
  Slice needs(kernel.function);
  for (const auto &[device, factor] : start) {
    std::optional<HostExpr> onHost = values.bounds().toHost(factor);
    if (!onHost || !values.builderOf({device, 1}, 32))
      return std::nullopt;
    startOnHost[device] = HostExpr::make(HostExpr::Kind::BitAnd, {*onHost, kVectorBytes - 1});
    for (tile::SymbolId id : device)
      needs.add(values.bounds()[id].value);
  }
  SmallVector<Operation *> ops(needs.ops());
  if (!llvm::all_of(ops, [](Operation *op) {
        return isPointwise(op) || isa<tile::ProgramIdOp, tile::NumProgramsOp>(op);
      }))
    return std::nullopt;
  llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return ops;
}

Value RowRotator::buildRotation(ImplicitLocOpBuilder &builder) {
  auto constant = [&](int64_t value) { return arith::ConstantIntOp::create(builder, value, 32); };
  Value bytes = constant(0);
  for (const auto &[device, factor] : startOnHost) {
    Value term = builder.createOrFold<arith::MulIOp>(
        kernel.addParameter(factor), values.builderOf({device, 1}, 32)(builder, builder.getLoc()));
    bytes = builder.createOrFold<arith::AddIOp>(term, bytes);
  }
  Value elements = arith::DivUIOp::create(builder, bytes, constant(elementBytes(lead)));
  return arith::AndIOp::create(builder, elements, constant(width - 1));
}

void RowRotator::rotateRanges(ArrayRef<Operation *> needed) {
  Block &entry = kernel.function.front();
  for (Operation *op : llvm::reverse(needed))
    op->moveBefore(&entry, entry.begin());
  auto builder = ImplicitLocOpBuilder::atBlockBegin(kernel.function.getLoc(), &entry);
  if (!needed.empty())
    builder.setInsertionPointAfter(needed.back());
  SmallVector<Operation *> ops = collect<Operation *>(kernel.function);

  auto row = RankedTensorType::get(length, builder.getI32Type());
  auto repeated = [&](int64_t value) {
    return tile::SplatOp::create(builder, row, arith::ConstantIntOp::create(builder, value, 32));
  };
  // As a select, so that the optimizer sees that it only concerns the first run.
  Value rotation = tile::SplatOp::create(builder, row, buildRotation(builder));
  Value positions = tile::RangeOp::create(builder, row, 0);
  Value wraps = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, positions, rotation);
  Value lap = arith::SelectOp::create(builder, wraps, repeated(length), repeated(0));
  Value columns =
      arith::AddIOp::create(builder, arith::SubIOp::create(builder, positions, rotation), lap);
  for (Operation *op : ops) {
    if (op->getNumResults() != 1 || tile::elementCount(op->getResult(0).getType()) == 1)
      continue;
    // What was known of neighbours no longer holds.
    op->removeAttr(kRepeatsAttr);
    op->removeAttr(kStepsAttr);
    if (auto hint = dyn_cast<tile::HintOp>(op))
      hint.replaceAllUsesWith(hint.getSource());
    if (auto range = dyn_cast<tile::RangeOp>(op))
      range.replaceAllUsesWith(
          arith::AddIOp::create(builder, columns, repeated(range.getStart())).getResult());
  }

  Value holders = arith::AndIOp::create(
      builder, arith::AddIOp::create(builder, positions, rotation), repeated(length - 1));
  for (tile::ReduceOp reduce : reductionsToTurnBack(kernel)) {
    builder.setInsertionPoint(reduce);
    for (OpOperand &input : reduce->getOpOperands()) {
      auto type = cast<RankedTensorType>(input.get().getType());
      Value indices = builder.createOrFold<tile::ReshapeOp>(row.clone(type.getShape()), holders);
      input.set(tile::GatherOp::create(builder, type, input.get(), indices, reduce.getAxis()));
    }
  }
}

bool RowRotator::run() {
  SmallVector<Operation *> accesses = collect<Operation *>(kernel.function);
  llvm::erase_if(accesses, [](Operation *op) {
    return !pointerOf(op) || tile::elementCount(pointerOf(op).getType()) == 1;
  });
  if (accesses.empty())
    return false;
  lead = *llvm::min_element(
      accesses, [](Operation *a, Operation *b) { return elementBytes(a) < elementBytes(b); });
  width = widestFor(lead, kernel);
  if (width < kLeastGain * accessOf(lead).getAligned())
    return false;
  start = residueOf(lead).value_or(Residue());
  auto follows = [&](Operation *access) {
    std::optional<Residue> residue = residueOf(access);
    return residue && requireSameRotation(access, *residue);
  };
  std::optional<SmallVector<Operation *>> needed;
  if (!start.empty() && llvm::all_of(accesses, follows))
    needed = opsForRotation();
  guard = both(values.bounds().guard(), guard);
  if (!needed || guard == 0) {
    kernel.remark(lead, "this access is narrow: no one rotation is known to align all rows");
    return false;
  }

  rotateRanges(*needed);
  for (Operation *access : accesses) {
    access->setAttr(kAccessAttr, asRagged(accessOf(access), widthOf(access), width));
    kernel.remark(access, "this row is rotated into alignment, and its interior moves in vectors");
  }
  kernel.require("ragged", guard);
  eraseDeadCode(kernel.function);
  return true;
}

static void widenStoresOfProducts(Kernel &kernel) {
  std::optional<tile::IndexAnalysis> indices;
  for (tile::StoreOp store : collect<tile::StoreOp>(kernel.function)) {
    AccessAttr access = accessOf(store);
    if (!access || !store->getBlock()->getOps<tile::DotOp>().empty())
      continue;
    auto isLoaded = [&](Value value) { return comesFrom<tile::LoadOp>(value, kernel.function); };
    int64_t each = tile::elementCount(store.getValue().getType()) /
                   (int64_t{kernel.choices.warps} * kernel.chip.warpSize);
    int64_t widest = std::min(kVectorBytes / elementBytes(store), each);
    bool isUnaligned = widest >= kLeastGain * access.getAligned();
    bool isCut = store.getMask() && widest >= kLeastGain * access.getMaskRun();
    // What the arguments alone decide is left to a variant.
    if (!(isUnaligned ? isLoaded(store.getPointer()) : isCut && isLoaded(store.getMask())) ||
        !comesFrom<tile::DotOp>(store.getValue(), kernel.function))
      continue;
    if (!indices)
      indices.emplace(kernel.function);
    int64_t run = indices->factsOf(store.getPointer()).axes[access.getAxis()].contiguity;
    if (std::min<int64_t>(run, access.getContiguous()) < widest ||
        (store.getMask() && !tile::isPrefix(store.getMask(), access.getAxis(), widest, *indices)))
      continue;
    store->setAttr(kAccessAttr,
                   AccessAttr::get(store.getContext(), access.getAxis(), access.getContiguous(),
                                   std::min<int64_t>(access.getAligned(), widest), widest,
                                   /*ragged=*/true, /*rotated=*/0));
    kernel.remark(store, "this store moves the vectors that turn out whole and aligned");
  }
}

static void widenRaggedAccesses(Kernel &kernel) {
  if (kernel.choices.ragged == Ragged::None)
    return;
  if (contains<tile::DotOp>(kernel.function))
    return widenStoresOfProducts(kernel);
  if (contains<scf::ForOp, scf::WhileOp>(kernel.function))
    return;
  auto accesses = llvm::filter_to_vector(collect<Operation *>(kernel.function), isPlainAccess);
  auto isNarrow = [&](Operation *op) {
    AccessAttr access = accessOf(op);
    return widestFor(op, kernel) >= kLeastGain * std::min(access.getAligned(), access.getMaskRun());
  };
  if (accesses.size() > kMostAccesses || llvm::none_of(accesses, isNarrow))
    return;
  tile::IndexAnalysis indices(kernel.function);
  std::optional<int64_t> length = lengthOfUnorderedRows(kernel.function);
  bool rotates = kernel.choices.ragged == Ragged::Rotated && length &&
                 (length <= kLongestTurnedBack || reductionsToTurnBack(kernel).empty());
  if (rotates && RowRotator(kernel, indices, *length).run())
    return;
  // Beside an unaligned row, vectors would only bring in a second layout.
  if (llvm::any_of(accesses, [&](Operation *op) {
        return widestFor(op, kernel) >= kLeastGain * accessOf(op).getAligned();
      }))
    return;
  for (Operation *op : accesses) {
    AccessAttr access = accessOf(op);
    int64_t width = std::min<int64_t>(widestFor(op, kernel), access.getAligned());
    if (width < kLeastGain * access.getMaskRun() ||
        !tile::isPrefix(maskOf(op), access.getAxis(), width, indices))
      continue;
    op->setAttr(kAccessAttr, asRagged(access, width));
    kernel.remark(op, "this access moves vectors up to where its mask ends");
  }
}

#define GEN_PASS_DEF_WIDENRAGGEDACCESSES
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct WidenRaggedAccesses
    : KernelPass<impl::WidenRaggedAccessesBase<WidenRaggedAccesses>, widenRaggedAccesses> {};
} // namespace

} // namespace tritonc::tilegpu

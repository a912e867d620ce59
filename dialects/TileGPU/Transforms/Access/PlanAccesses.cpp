// A load that feeds a dot in a loop becomes a fetch into shared memory, which a later pass starts
// early:
//
//   %a = tile.load %p if %m        ->     %buffer = tilegpu.fetch %p, %m
//                                         %a = tilegpu.local_load %buffer

#include "Tile/Analysis/IndexRules.h"
#include "Tile/Analysis/PrefixMasks.h"
#include "Tile/Transforms/UnitStrides.h"
#include "TileGPU/Analysis/ComesFrom.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Analysis/Footprints.h"
#include "TileGPU/Transforms/Access/DirectLoads.h"
#include "TileGPU/Transforms/Access/ElementAccess.h"
#include "TileGPU/Transforms/Access/TmaRows.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Layout/LayoutRules.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Mma/ScaledDots.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Fetch {
  tile::LoadOp load;
  std::optional<tile::BoxAccess> box;
  /// If threads copy it: how, and the length of their vectors.
  AccessAttr access = nullptr;
  unsigned width = 0;
  HostExpr guard = 1;
  /// Where its indices allow, TMA then gathers it instead.
  std::optional<TmaRows> rows = {};
};

/// The loads that run ahead in one way, with the reasons for those that do not.
struct FetchPlan {
  std::vector<Fetch> fetches;
  std::vector<std::pair<Operation *, std::string>> remarks;
};

class AccessPlanner {
public:
  explicit AccessPlanner(Kernel &kernel)
      : kernel(kernel), indices(kernel.function), footprints(indices) {}
  void run();

private:
  void annotate(Operation *access);
  void findOperandLoads();
  bool isWorthFetching(tile::LoadOp load, bool onProducer) const;
  bool planThreadCopies(Fetch &fetch) const;
  FetchPlan chooseFetches(bool onProducer);
  FetchPlan chooseDirectLoads();
  bool mayHaveProducer() const;
  const char *obstacleToProducer(ArrayRef<Fetch> fetches);
  bool gainsFromTma(tile::StoreOp store) const;
  std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> chooseTmaStores();
  const Dependence &dependenceIn(Operation *scope);
  void rewrite(const Fetch &fetch, bool onProducer);
  void rewrite(tile::StoreOp store, const tile::BoxAccess &access);

  Kernel &kernel;
  tile::IndexAnalysis indices;
  Footprints footprints;
  std::map<Operation *, Dependence> scopes;
  std::vector<std::pair<tile::StoreOp, TmaRows>> scatters;
  /// Loads that some dot's factor is computed from; those of matrix instructions; and those that a
  /// group product takes as they are.
  DenseSet<Operation *> operandLoads, matrixLoads, directLoads;
};

} // namespace

/// The only use of a load, if that just drops or adds axes of size 1, as after a descriptor's load
/// from a stack of matrices. The buffer then takes its shape, so that a product can read it there.
static tile::ReshapeOp squeezeOf(tile::LoadOp load) {
  auto reshape = load->hasOneUse() ? dyn_cast<tile::ReshapeOp>(*load->user_begin()) : nullptr;
  auto sidesOf = [](Type type) {
    return llvm::filter_to_vector(tile::shapeOf(type), [](int64_t side) { return side > 1; });
  };
  bool fits = reshape && tile::shapeOf(load.getType()).size() > 2 &&
              sidesOf(reshape.getType()) == sidesOf(load.getType()) &&
              (!load.getOther() || tile::isZero(load.getOther()));
  return fits ? reshape : nullptr;
}

static Operation *loadBehind(Value factor) {
  if (auto transpose = factor.getDefiningOp<tile::TransposeOp>())
    factor = transpose.getSource();
  auto reshape = factor.getDefiningOp<tile::ReshapeOp>();
  auto load = reshape ? reshape.getSource().getDefiningOp<tile::LoadOp>() : nullptr;
  return load && squeezeOf(load) ? load : factor.getDefiningOp();
}

void AccessPlanner::annotate(Operation *access) {
  tile::AccessShape shape = indices.describeAccess(pointerOf(access), maskOf(access));
  if (std::optional<unsigned> closest =
          shape.contiguous == 1 ? tile::guessClosestAxis(pointerOf(access), indices) : std::nullopt;
      closest && closest != shape.axis)
    shape = {.axis = *closest};
  auto capped = [](int64_t run) { return static_cast<unsigned>(std::min<int64_t>(run, 1 << 20)); };
  access->setAttr(kAccessAttr,
                  AccessAttr::get(access->getContext(), shape.axis, capped(shape.contiguous),
                                  capped(shape.aligned), capped(shape.maskRun), /*ragged=*/false,
                                  /*rotated=*/0));
  auto isIndex = [&](Value source) {
    return source.getDefiningOp<tile::LoadOp>() &&
           tile::shapeOf(source.getType()) == tile::shapeOf(pointerOf(access).getType());
  };
  if (shape.contiguous == 1 && llvm::any_of(pointwiseSources(pointerOf(access)), isIndex))
    access->setAttr(kIndexedAttr, UnitAttr::get(access->getContext()));
}

void AccessPlanner::findOperandLoads() {
  kernel.function.walk([&](tile::DotOp dot) {
    for (Value factor : {dot.getLhs(), dot.getRhs()}) {
      for (Value source : pointwiseSources(factor)) {
        operandLoads.insert(source.getDefiningOp());
        if (instructionFor(dot, kernel.chip) || fitsGroups(dot, kernel))
          matrixLoads.insert(source.getDefiningOp());
      }
      if (fitsGroups(dot, kernel))
        directLoads.insert(loadBehind(factor));
    }
  });
}

bool AccessPlanner::isWorthFetching(tile::LoadOp load, bool onProducer) const {
  if (!isa<RankedTensorType>(load.getType()) || tile::elementBits(load.getType()) < 8 ||
      isa<tile::PointerType>(getElementTypeOrSelf(load.getType())))
    return false;
  Operation *loop = loopAround(load);
  // With nothing else to do, a consumer would sit out the latency of a bias or a row of scales.
  constexpr int64_t kSmallBits = 8 * 2048;
  bool isSmall =
      tile::elementCount(load.getType()) * tile::elementBits(load.getType()) <= kSmallBits;
  if (!loop)
    return onProducer && (directLoads.contains(load) || (isSmall && kernel.choices.sideLoads));
  if (kernel.stagesOf(loop) < 2 && !onProducer)
    return false;
  if (onProducer && directLoads.contains(load))
    return true;
  if (!onProducer && (loop != load->getParentOp() || !isa<scf::ForOp>(loop)))
    return false;
  bool besideDot = !load->getBlock()->getOps<tile::DotOp>().empty();
  return besideDot && (kernel.choices.sideLoads || operandLoads.contains(load));
}

/// Threads copy 4 to 16 aligned bytes at a time, and can stop short. Returns whether that will do.
bool AccessPlanner::planThreadCopies(Fetch &fetch) const {
  auto access = accessOf(fetch.load);
  unsigned bytes = tile::elementBits(fetch.load.getType()) / 8;
  unsigned contiguous = access.getContiguous(), maskRun = access.getMaskRun();
  if (kernel.chip.hasDirectLoads) {
    fetch.width = directLoadWidth(fetch.load, kernel.chip);
    fetch.access = AccessAttr::get(access.getContext(), access.getAxis(), contiguous, fetch.width,
                                   std::max(fetch.width, maskRun), /*ragged=*/false, /*rotated=*/0);
    return fetch.width;
  }
  unsigned width = std::min(access.getAligned(), 16 / bytes);
  if (width * bytes < 4 && matrixLoads.contains(fetch.load) &&
      comesFrom<tile::LoadOp>(fetch.load.getPointer(), kernel.function)) {
    // No guard sees a loaded address. The copy tests its alignment, but its runs must be certain.
    int64_t run = indices.factsOf(fetch.load.getPointer()).axes[access.getAxis()].contiguity;
    contiguous = std::min<int64_t>(contiguous, run);
    width = std::min(contiguous, 16 / bytes);
  }
  bool isRagged = fetch.load.getMask() && maskRun < width &&
                  (maskRun * 2 < width || maskRun * bytes < 4) &&
                  tile::isPrefix(fetch.load.getMask(), access.getAxis(), width, indices);
  fetch.width = isRagged ? width : std::min(width, maskRun);
  fetch.access =
      AccessAttr::get(access.getContext(), access.getAxis(), contiguous,
                      isRagged ? std::min(width, access.getAligned()) : access.getAligned(),
                      isRagged ? width : maskRun, isRagged, /*rotated=*/0);
  return fetch.width * bytes >= 4;
}

const Dependence &AccessPlanner::dependenceIn(Operation *scope) {
  Footprints *guards = kernel.choices.passesStores ? &footprints : nullptr;
  return scopes.try_emplace(scope, kernel, scope, guards).first->second;
}

FetchPlan AccessPlanner::chooseFetches(bool onProducer) {
  FetchPlan plan;
  DenseSet<Operation *> addressOps;
  for (tile::LoadOp load : collect<tile::LoadOp>(kernel.function)) {
    if (!isWorthFetching(load, onProducer))
      continue;
    const Dependence &dependence = dependenceIn(onProducer ? kernel.function : load->getParentOp());
    Verdict verdict = dependence.judge(load);
    if (verdict.obstacle) {
      plan.remarks.emplace_back(load,
                                std::string("this load cannot run ahead: ") + verdict.obstacle);
      continue;
    }
    Fetch fetch{.load = load, .box = std::nullopt, .guard = verdict.guard};
    auto scalesProduct = [&](tile::DotOp dot) {
      return fitsGroups(dot, kernel) && loadsRowsOfScales(load, dot);
    };
    if (onProducer && kernel.choices.tma != TmaUse::None &&
        llvm::none_of(load->getBlock()->getOps<tile::DotOp>(), scalesProduct))
      if (llvm::Error error = findTmaTile(kernel, load, indices).moveInto(fetch.box))
        plan.remarks.emplace_back(load, "no TMA for this load: " + toString(std::move(error)));
    // Not worth making all of the producer's threads run.
    if (!fetch.box && !loopAround(load) && !directLoads.contains(load))
      continue;
    if (!fetch.box && !planThreadCopies(fetch)) {
      plan.remarks.emplace_back(load,
                                "this load cannot run ahead: it has no aligned runs of 4 bytes");
      continue;
    }
    if (!fetch.box && onProducer && kernel.choices.tma != TmaUse::None)
      fetch.rows = findTmaRows(kernel, load, indices);
    if (fetch.rows)
      llvm::erase_if(plan.remarks, [&](const auto &remark) { return remark.first == load; });
    plan.fetches.push_back(std::move(fetch));
    addressOps.insert_range(dependence.addressOf(load).ops());
  }
  // An index is needed in registers, ahead of the rest.
  llvm::erase_if(plan.fetches, [&](const Fetch &fetch) { return addressOps.contains(fetch.load); });
  return plan;
}

/// A loop that has none loads ahead in registers.
FetchPlan AccessPlanner::chooseDirectLoads() {
  if (kernel.choices.directLoads == false)
    return {};
  FetchPlan plan = chooseFetches(/*onProducer=*/false);
  if (kernel.choices.directLoads == true)
    return plan;
  DenseSet<Operation *> wide;
  for (Fetch &fetch : plan.fetches)
    if (fetch.width * tile::elementBits(fetch.load.getType()) == 128)
      wide.insert(fetch.load);
  llvm::erase_if(plan.fetches, [&](const Fetch &fetch) {
    return !suitsDirectLoads(loopAround(fetch.load), kernel.chip, wide);
  });
  return plan.fetches.empty() ? FetchPlan() : plan;
}

bool AccessPlanner::gainsFromTma(tile::StoreOp store) const {
  if (tile::elementBits(store.getValue().getType()) < 8)
    return false;
  // A loop that writes one place again would wait for each write to land.
  Operation *loop = loopAround(store);
  if (loop && !loop->isAncestor(store.getPointer().getParentBlock()->getParentOp()))
    return false;
  // Only a product's result gains: its layout does not coalesce, and the next product is waiting.
  Slice value(kernel.function);
  value.add(store.getValue());
  return llvm::any_of(value.ops(), [&](Operation *op) {
    auto dot = dyn_cast<tile::DotOp>(op);
    return dot && dot.getType().getShape() == tile::shapeOf(store.getValue().getType()) &&
           fitsGroups(dot, kernel);
  });
}

std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> AccessPlanner::chooseTmaStores() {
  std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> stores;
  for (tile::StoreOp store : collect<tile::StoreOp>(kernel.function)) {
    if (!gainsFromTma(store))
      continue;
    Verdict verdict = dependenceIn(kernel.function).judge(store);
    if (verdict.obstacle) {
      kernel.remark(store, Twine("no TMA for this store: ") + verdict.obstacle);
    } else if (llvm::Expected<tile::BoxAccess> box = findTmaTile(kernel, store, indices)) {
      box->guard = both(box->guard, verdict.guard);
      stores.emplace_back(store, std::move(*box));
    } else if (auto rows = loopAround(store) ? std::nullopt : findTmaRows(kernel, store, indices)) {
      llvm::consumeError(box.takeError());
      rows->box.guard = both(rows->box.guard, verdict.guard);
      scatters.emplace_back(store, std::move(*rows));
    } else {
      kernel.remark(store, "no TMA for this store: " + toString(box.takeError()));
    }
  }
  return stores;
}

void AccessPlanner::rewrite(const Fetch &fetch, bool onProducer) {
  tile::LoadOp load = fetch.load;
  Shape shape = tile::shapeOf(load.getType());
  unsigned inner = fetch.box ? fetch.box->dims.front().axis : accessOf(load).getAxis();
  Value loaded = squeezeOf(load) && shape[inner] > 1 ? Value(squeezeOf(load)) : load;
  auto type = cast<RankedTensorType>(loaded.getType());
  SmallVector<int> newAxes = tile::reshapeSources(type.getShape(), shape);
  auto renumber = [&](int axis) { return loaded == load || axis < 0 ? axis : newAxes[axis]; };
  OpBuilder builder(load);
  Value buffer;
  if (fetch.box) {
    TmaOperands box = adoptTmaTile(kernel, load, *fetch.box);
    llvm::transform(box.axes, box.axes.begin(), renumber);
    auto copy = FetchTmaOp::create(builder, load.getLoc(), bufferFor(type, renumber(inner)),
                                   box.map, box.starts, box.isBox, box.axes);
    if (box.isBox)
      buildElementAccess(copy.getElements(), load);
    buffer = copy;
    kernel.remark(load, "TMA does this load");
  } else {
    MemDescType memory = bufferFor(type, renumber(inner));
    Value pointer = fetch.rows ? gatherRows(kernel, load, *fetch.rows) : load.getPointer();
    buffer = FetchOp::create(builder, load.getLoc(),
                             kernel.chip.hasDirectLoads ? swizzledForDirectLoads(memory) : memory,
                             pointer, load.getMask(), fetch.access, onProducer);
  }
  Value tile = LocalLoadOp::create(builder, load.getLoc(), type, buffer);
  if (load.getMask() && load.getOther() && !tile::isZero(load.getOther()))
    tile = arith::SelectOp::create(builder, load.getLoc(), load.getMask(), tile, load.getOther());
  loaded.replaceAllUsesWith(tile);
  if (fetch.guard != 1)
    kernel.require("pass_stores", fetch.guard);
}

void AccessPlanner::rewrite(tile::StoreOp store, const tile::BoxAccess &access) {
  TmaOperands box = adoptTmaTile(kernel, store, access);
  OpBuilder builder(store);
  auto copy = TmaStoreOp::create(builder, store.getLoc(), store.getValue(), box.map, box.starts,
                                 box.isBox, /*staging=*/nullptr, box.axes, /*piece=*/nullptr,
                                 /*depth=*/1, /*onlyPiece=*/nullptr, mayRepeat(store, box.starts));
  if (box.isBox)
    buildElementAccess(copy.getElements(), store);
  kernel.remark(store, "TMA does this store");
  store.erase();
}

/// Each copy takes a producer's thread an address, and its registers hold only so many.
static bool hasManyShortCopies(ArrayRef<Fetch> fetches, const Chip &chip) {
  constexpr int64_t kMostEach = 24;
  int64_t copies = 0;
  for (const Fetch &fetch : fetches) {
    Type type = fetch.load->getResult(0).getType();
    if (!fetch.box && fetch.width * tile::elementBits(type) < 128)
      copies += tile::elementCount(type) / fetch.width;
  }
  return copies > kMostEach * chip.warpGroupSize * chip.warpSize;
}

bool AccessPlanner::mayHaveProducer() const {
  const Chip &chip = kernel.chip;
  return chip.hasWarpSpecialization && kernel.choices.specializesWarps != false &&
         !matrixLoads.empty() && kernel.choices.warps >= chip.warpGroupSize &&
         kernel.choices.warps + chip.warpGroupSize <= chip.maxWarpsPerBlock;
}

const char *AccessPlanner::obstacleToProducer(ArrayRef<Fetch> fetches) {
  // A loop that the producer cannot feed is better off with a pipeline of its own.
  for (tile::LoadOp load : collect<tile::LoadOp>(kernel.function))
    if (matrixLoads.contains(load) && isWorthFetching(load, /*onProducer=*/false) &&
        dependenceIn(kernel.function).judge(load).obstacle &&
        !dependenceIn(load->getParentOp()).judge(load).obstacle)
      return "a loop's loads must wait for what comes before it";
  if (llvm::none_of(fetches, [&](const Fetch &fetch) {
        return loopAround(fetch.load) && matrixLoads.contains(fetch.load);
      }))
    return "no operand of a loop's products can run ahead";
  for (Operation *load : directLoads)
    if (isa_and_nonnull<tile::LoadOp>(load) && loopAround(load) &&
        kernel.stagesOf(loopAround(load)) < 2 &&
        llvm::none_of(fetches, [&](const Fetch &fetch) { return fetch.load == load; }))
      return "a loop of one stage would wait for another operand all the same";
  return hasManyShortCopies(fetches, kernel.chip) ? "they would have too many short copies"
                                                  : nullptr;
}

void AccessPlanner::run() {
  kernel.function.walk([&](Operation *op) {
    if (Value pointer = pointerOf(op); pointer && isa<RankedTensorType>(pointer.getType()))
      annotate(op);
  });
  findOperandLoads();

  FetchPlan plan;
  bool onProducer = mayHaveProducer();
  if (onProducer) {
    plan = chooseFetches(/*onProducer=*/true);
    if (const char *obstacle = obstacleToProducer(plan.fetches)) {
      kernel.remark(Twine("no producer warps: ") + obstacle);
      onProducer = false;
    }
  }
  if (kernel.chip.hasDirectLoads)
    plan = chooseDirectLoads();
  else if (!onProducer)
    plan = kernel.chip.hasAsyncCopy ? chooseFetches(/*onProducer=*/false) : FetchPlan();
  for (const auto &[op, text] : plan.remarks)
    kernel.remark(op, text);

  std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> stores;
  if (onProducer && kernel.choices.tma == TmaUse::LoadsAndStores)
    stores = chooseTmaStores();
  for (const Fetch &fetch : plan.fetches)
    rewrite(fetch, onProducer);
  for (auto &[store, access] : stores)
    rewrite(store, access);
  for (auto &[store, rows] : scatters)
    scatterRows(kernel, store, rows);
  eraseDeadCode(kernel.function);
}

static void planAccesses(Kernel &kernel) {
  // A load that only loops carry would cost the launch a tensor map and a guard.
  eraseDeadCode(kernel.function);
  AccessPlanner(kernel).run();
}

#define GEN_PASS_DEF_PLANACCESSES
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct PlanAccesses : KernelPass<impl::PlanAccessesBase<PlanAccesses>, planAccesses> {};
} // namespace

} // namespace tritonc::tilegpu

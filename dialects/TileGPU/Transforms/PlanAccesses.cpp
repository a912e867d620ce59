// A load that feeds a dot in a loop becomes a fetch into shared memory, which a later pass starts
// early:
//
//   %a = tile.load %p if %m        ->     %buffer = tilegpu.fetch %p, %m
//                                         %a = tilegpu.read %buffer

#include "Tile/Analysis/PrefixMasks.h"
#include "Tile/Transforms/UnitStrides.h"
#include "TileGPU/Transforms/Boxes.h"
#include "TileGPU/Transforms/DotPlans.h"
#include "TileGPU/Transforms/ElementAccess.h"
#include "TileGPU/Transforms/Footprints.h"
#include "TileGPU/Transforms/LayoutRules.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Prefetching.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Fetch {
  tile::LoadOp load;
  std::optional<tile::BoxAccess> box;
  /// The length of its vectors, if the mask may end within them.
  std::optional<unsigned> raggedWidth = {};
  HostExpr guard = 1;
};

class AccessPlanner {
public:
  explicit AccessPlanner(GpuKernel &kernel)
      : kernel(kernel), indices(kernel.function), footprints(indices) {}
  void run();

private:
  void annotate(Operation *access);
  void findOperandLoads();
  bool isWorthFetching(tile::LoadOp load, bool withRoles) const;
  bool planThreadCopies(Fetch &fetch) const;
  std::vector<Fetch> chooseFetches(bool withRoles);
  bool gainsAsBox(tile::StoreOp store) const;
  std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> chooseBoxStores();
  const Prefetching &prefetchingIn(Operation *scope);
  void rewrite(const Fetch &fetch);

  GpuKernel &kernel;
  tile::IndexAnalysis indices;
  Footprints footprints;
  std::map<Operation *, Prefetching> scopes;
  /// Loads that some dot's factor is computed from; those of matrix instructions; and those that a
  /// group product takes as they are.
  DenseSet<Operation *> operandLoads, matrixLoads, directLoads;
};

} // namespace

void AccessPlanner::annotate(Operation *access) {
  tile::AccessShape shape = indices.describeAccess(pointerOf(access), maskOf(access));
  if (std::optional<unsigned> closest =
          shape.contiguous == 1 ? tile::guessClosestAxis(pointerOf(access), indices) : std::nullopt;
      closest && closest != shape.axis)
    shape = {.axis = *closest};
  auto capped = [](int64_t run) { return static_cast<unsigned>(std::min<int64_t>(run, 1 << 20)); };
  access->setAttr(kAccessAttr,
                  AccessAttr::get(access->getContext(), shape.axis, capped(shape.contiguous),
                                  capped(shape.aligned), capped(shape.maskRun)));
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
        if (instructionFor(dot, kernel.chip))
          matrixLoads.insert(source.getDefiningOp());
      }
      if (auto transpose = factor.getDefiningOp<tile::TransposeOp>())
        factor = transpose.getSource();
      if (fitsGroups(dot, kernel))
        directLoads.insert(factor.getDefiningOp());
    }
  });
}

bool AccessPlanner::isWorthFetching(tile::LoadOp load, bool withRoles) const {
  if (!isa<RankedTensorType>(load.getType()) || tile::elementBits(load.getType()) < 8 ||
      isa<tile::PointerType>(getElementTypeOrSelf(load.getType())))
    return false;
  Operation *loop = loopAround(load);
  // With nothing else to do, a consumer would sit out the latency of a bias or a row of scales.
  constexpr int64_t kSmallBits = 8 * 2048;
  bool isSmall =
      tile::elementCount(load.getType()) * tile::elementBits(load.getType()) <= kSmallBits;
  if (!loop)
    return withRoles && (directLoads.contains(load) || (isSmall && kernel.strategy.sideLoads));
  if (kernel.stagesOf(loop) < 2 && !withRoles)
    return false;
  if (withRoles && directLoads.contains(load))
    return true;
  if (!withRoles && (loop != load->getParentOp() || !isa<scf::ForOp>(loop)))
    return false;
  bool besideDot = !load->getBlock()->getOps<tile::DotOp>().empty();
  return besideDot && (kernel.strategy.sideLoads || operandLoads.contains(load));
}

/// Threads copy 4 to 16 aligned bytes at a time, and can stop short. Returns whether that will do.
bool AccessPlanner::planThreadCopies(Fetch &fetch) const {
  auto access = fetch.load->getAttrOfType<AccessAttr>(kAccessAttr);
  unsigned bytes = tile::elementBits(fetch.load.getType()) / 8;
  unsigned width = std::min(access.getAligned(), 16 / bytes);
  if (fetch.load.getMask() && access.getMaskRun() < width &&
      (access.getMaskRun() * 2 < width || access.getMaskRun() * bytes < 4) &&
      tile::isPrefix(fetch.load.getMask(), access.getAxis(), width, indices))
    fetch.raggedWidth = width;
  return std::min(width, fetch.raggedWidth.value_or(access.getMaskRun())) * bytes >= 4;
}

const Prefetching &AccessPlanner::prefetchingIn(Operation *scope) {
  Footprints *guards = kernel.strategy.passesStores ? &footprints : nullptr;
  return scopes.try_emplace(scope, kernel, scope, guards).first->second;
}

std::vector<Fetch> AccessPlanner::chooseFetches(bool withRoles) {
  std::vector<Fetch> fetches;
  DenseSet<Operation *> addressOps;
  for (tile::LoadOp load : collect<tile::LoadOp>(kernel.function)) {
    if (!isWorthFetching(load, withRoles))
      continue;
    const Prefetching &prefetching =
        prefetchingIn(withRoles ? kernel.function : load->getParentOp());
    Verdict verdict = prefetching.judge(load);
    if (verdict.obstacle) {
      kernel.note(load, Twine("this load cannot run ahead: ") + verdict.obstacle);
      continue;
    }
    Fetch fetch{.load = load, .box = std::nullopt, .guard = verdict.guard};
    if (withRoles && kernel.strategy.boxLoads)
      fetch.box = findBox(kernel, load, indices);
    // Not worth making all of the producer's threads run.
    if (!fetch.box && !loopAround(load) && !directLoads.contains(load))
      continue;
    if (!fetch.box && !planThreadCopies(fetch)) {
      kernel.note(load, "this load cannot run ahead: it has no aligned runs of 4 bytes");
      continue;
    }
    fetches.push_back(std::move(fetch));
    addressOps.insert_range(prefetching.addressOf(load).ops());
  }
  // An index is needed in registers, ahead of the rest.
  llvm::erase_if(fetches, [&](const Fetch &fetch) { return addressOps.contains(fetch.load); });
  return fetches;
}

bool AccessPlanner::gainsAsBox(tile::StoreOp store) const {
  if (tile::elementBits(store.getValue().getType()) < 8)
    return false;
  // The engine's writes do not land in order, which matters to a loop that writes one place again.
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

std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> AccessPlanner::chooseBoxStores() {
  std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> stores;
  for (tile::StoreOp store : collect<tile::StoreOp>(kernel.function)) {
    if (!gainsAsBox(store))
      continue;
    Verdict verdict = prefetchingIn(kernel.function).judge(store);
    if (verdict.obstacle) {
      kernel.note(store, Twine("no copy engine for this store: ") + verdict.obstacle);
    } else if (std::optional<tile::BoxAccess> box = findBox(kernel, store, indices)) {
      box->guard = both(box->guard, verdict.guard);
      stores.emplace_back(store, std::move(*box));
    }
  }
  return stores;
}

void AccessPlanner::rewrite(const Fetch &fetch) {
  tile::LoadOp load = fetch.load;
  auto type = cast<RankedTensorType>(load.getType());
  OpBuilder builder(load);
  Value buffer;
  if (fetch.box) {
    BoxOperands box = adoptBox(kernel, load, *fetch.box);
    auto copy = FetchBoxOp::create(builder, load.getLoc(), bufferFor(type, box.axes.front()),
                                   box.map, box.starts, box.isBox, box.axes);
    if (box.isBox)
      buildElementAccess(copy.getElements(), load);
    buffer = copy;
    kernel.note(load, "the copy engine does this load");
  } else {
    auto access = load->getAttrOfType<AccessAttr>(kAccessAttr);
    buffer = FetchOp::create(builder, load.getLoc(), bufferFor(type, access.getAxis()),
                             load.getPointer(), load.getMask());
    buffer.getDefiningOp()->setAttr(kAccessAttr, access);
    if (fetch.raggedWidth)
      markRagged(buffer.getDefiningOp(), *fetch.raggedWidth);
  }
  Value tile = ReadOp::create(builder, load.getLoc(), type, buffer);
  if (load.getMask() && load.getOther() && !tile::isZero(load.getOther()))
    tile = arith::SelectOp::create(builder, load.getLoc(), load.getMask(), tile, load.getOther());
  load.replaceAllUsesWith(tile);
  kernel.entry.guard = both(kernel.entry.guard, fetch.guard);
}

/// Each copy takes a producer's thread an address, and its registers hold only so many.
static bool hasManyShortCopies(ArrayRef<Fetch> fetches, const Chip &chip) {
  constexpr int64_t kMostEach = 24;
  int64_t copies = 0;
  for (const Fetch &fetch : fetches) {
    auto access = fetch.load->getAttrOfType<AccessAttr>(kAccessAttr);
    Type type = fetch.load->getResult(0).getType();
    if (fetch.box)
      continue;
    unsigned width = fetch.raggedWidth.value_or(std::min(access.getAligned(), access.getMaskRun()));
    if (width * tile::elementBits(type) < 128)
      copies += tile::elementCount(type) / width;
  }
  return copies > kMostEach * chip.matrixGroupWarps * chip.warpSize;
}

void AccessPlanner::run() {
  kernel.function.walk([&](Operation *op) {
    if (Value pointer = pointerOf(op); pointer && isa<RankedTensorType>(pointer.getType()))
      annotate(op);
  });
  findOperandLoads();

  Strategy &strategy = kernel.strategy;
  std::vector<Fetch> fetches;
  strategy.roles &= !matrixLoads.empty();
  if (strategy.roles) {
    fetches = chooseFetches(/*withRoles=*/true);
    strategy.roles = llvm::any_of(fetches, [&](const Fetch &fetch) {
      return loopAround(fetch.load) && matrixLoads.contains(fetch.load);
    });
    strategy.roles &= !hasManyShortCopies(fetches, kernel.chip);
    // A loop that the producer cannot feed is better off with a pipeline of its own.
    strategy.roles &= llvm::none_of(matrixLoads, [&](Operation *op) {
      auto load = dyn_cast_or_null<tile::LoadOp>(op);
      return load && isWorthFetching(load, /*withRoles=*/false) &&
             prefetchingIn(kernel.function).judge(load).obstacle &&
             !prefetchingIn(load->getParentOp()).judge(load).obstacle;
    });
  }
  if (!strategy.roles)
    fetches = kernel.chip.hasAsyncCopy ? chooseFetches(/*withRoles=*/false) : std::vector<Fetch>();

  std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> stores;
  if (strategy.roles && strategy.boxStores)
    stores = chooseBoxStores();

  for (const Fetch &fetch : fetches)
    rewrite(fetch);
  for (auto &[store, access] : stores) {
    BoxOperands box = adoptBox(kernel, store, access);
    OpBuilder builder(store);
    auto copy = StoreBoxOp::create(builder, store.getLoc(), store.getValue(), box.map, box.starts,
                                   box.isBox, box.axes, TypeAttr(), /*depth=*/1);
    if (box.isBox)
      buildElementAccess(copy.getElements(), store);
    kernel.note(store, "the copy engine does this store");
    store.erase();
  }
  eraseDeadCode(kernel.function);
}

void planAccesses(GpuKernel &kernel) { AccessPlanner(kernel).run(); }

} // namespace tritonc::tilegpu

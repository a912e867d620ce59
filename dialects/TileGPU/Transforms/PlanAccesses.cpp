// A load that feeds a dot in a loop becomes a fetch into shared memory, which a later pass starts
// early:
//
//   %a = tile.load %p if %m        ->     %buffer = tilegpu.fetch %p, %m
//                                         %a = tilegpu.read %buffer

#include "Tile/Analysis/PrefixMasks.h"
#include "Tile/Transforms/UnitStrides.h"
#include "TileGPU/Transforms/Boxes.h"
#include "TileGPU/Transforms/DotPlans.h"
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
};

class AccessPlanner {
public:
  explicit AccessPlanner(GpuKernel &kernel) : kernel(kernel), indices(kernel.function) {}
  void run();

private:
  void annotate(Operation *access);
  void findOperandLoads();
  bool isWorthFetching(tile::LoadOp load, bool withRoles) const;
  bool planThreadCopies(Fetch &fetch) const;
  std::vector<Fetch> chooseFetches(bool withRoles);
  bool canStoreAsBox(tile::StoreOp store) const;
  void rewrite(const Fetch &fetch);

  GpuKernel &kernel;
  tile::IndexAnalysis indices;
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

/// Whether the program may have written anything before `load`. Two arguments may be one array,
/// and with one stage the source can count on reading what it wrote.
static bool followsWrite(tile::LoadOp load) {
  Operation *last = load;
  while (Operation *loop = loopAround(last))
    last = loop;
  bool hasWritten = false;
  load->getParentOfType<func::FuncOp>().walk([&](Operation *op) {
    hasWritten |= writesGlobalMemory(op);
    return op == last ? WalkResult::interrupt() : WalkResult::advance();
  });
  return hasWritten;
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
  if (kernel.stagesOf(loop) < 2 && (!withRoles || followsWrite(load)))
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

std::vector<Fetch> AccessPlanner::chooseFetches(bool withRoles) {
  std::vector<Fetch> fetches;
  DenseSet<Operation *> addressOps;
  std::map<Operation *, Prefetching> scopes;
  for (tile::LoadOp load : collect<tile::LoadOp>(kernel.function)) {
    if (!isWorthFetching(load, withRoles))
      continue;
    Operation *scope = withRoles ? kernel.function : load->getParentOp();
    const Prefetching &prefetching = scopes.try_emplace(scope, scope).first->second;
    if (const char *obstacle = prefetching.obstacleTo(load)) {
      kernel.note(load, Twine("this load cannot run ahead: ") + obstacle);
      continue;
    }
    Fetch fetch{load, std::nullopt};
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

/// The engine's writes land at some later time, so nothing in the program may depend on them.
bool AccessPlanner::canStoreAsBox(tile::StoreOp store) const {
  Value root = tile::rootPointer(store.getPointer());
  if (!root || tile::elementBits(store.getValue().getType()) < 8)
    return false;
  // Nor do they land in order, which matters to a loop that writes one place again and again.
  Operation *loop = loopAround(store);
  if (loop && !loop->isAncestor(store.getPointer().getParentBlock()->getParentOp()))
    return false;
  WalkResult others = kernel.function.walk([&](Operation *op) {
    bool sharesRoot = op != store && pointerOf(op) && tile::rootPointer(pointerOf(op)) == root;
    return sharesRoot || isSynchronizing(op) ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (others.wasInterrupted())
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

void AccessPlanner::rewrite(const Fetch &fetch) {
  tile::LoadOp load = fetch.load;
  auto type = cast<RankedTensorType>(load.getType());
  OpBuilder builder(load);
  Value buffer;
  if (fetch.box) {
    BoxOperands box = adoptBox(kernel, load, *fetch.box);
    buffer = FetchBoxOp::create(builder, load.getLoc(), bufferFor(type, box.axes.front()), box.map,
                                box.starts, box.axes);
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
  }
  if (!strategy.roles)
    fetches = kernel.chip.hasAsyncCopy ? chooseFetches(/*withRoles=*/false) : std::vector<Fetch>();

  std::vector<std::pair<tile::StoreOp, tile::BoxAccess>> stores;
  if (strategy.roles && strategy.boxStores)
    for (tile::StoreOp store : collect<tile::StoreOp>(kernel.function))
      if (canStoreAsBox(store))
        if (std::optional<tile::BoxAccess> box = findBox(kernel, store, indices))
          stores.emplace_back(store, std::move(*box));

  for (const Fetch &fetch : fetches)
    rewrite(fetch);
  for (auto &[store, access] : stores) {
    BoxOperands box = adoptBox(kernel, store, access);
    OpBuilder builder(store);
    StoreBoxOp::create(builder, store.getLoc(), store.getValue(), box.map, box.starts, box.axes,
                       TypeAttr(), /*depth=*/1);
    kernel.note(store, "the copy engine does this store");
    store.erase();
  }
  eraseDeadCode(kernel.function);
}

void planAccesses(GpuKernel &kernel) { AccessPlanner(kernel).run(); }

} // namespace tritonc::tilegpu

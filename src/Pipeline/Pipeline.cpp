// From a kernel in the tile dialect to its variants in the tilegpu dialect. `lower` lists the
// steps; the rest decides which variants to make, and what to give up when one does not fit the
// chip.

#include "tritonc/Driver/Pipeline.h"

#include "Tile/Transforms/Passes.h"
#include "Tile/Transforms/Specialize.h"
#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/Passes.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc {
namespace {

struct Attempt {
  GpuVariant variant;
  /// As the passes left it: they clear what they could not use.
  Strategy strategy;
  Occupancy occupancy;
  /// For the report: how and why the strategy differs from the one that was wanted.
  std::vector<std::string> concessions = {};
};

/// The steps for kernels with no dot that add a guard, in the order in which they are given up.
constexpr std::pair<std::optional<bool> Strategy::*, const char *> kGuardedSteps[] = {
    {&Strategy::keepsRows, ", kept rows"},
    {&Strategy::earlyLoads, ", early loads"},
    {&Strategy::rotatesRows, ", rotated"}};

} // namespace

static Occupancy lower(GpuKernel &kernel) {
  legalizeDots(kernel);
  markRuns(kernel);
  planAccesses(kernel);
  markLastReads(kernel);
  keepRows(kernel);
  advanceLoads(kernel);
  widenRaggedAccesses(kernel);
  makeAccessesNear(kernel);
  planCaching(kernel);
  mergeRangeChecks(kernel);
  divideByLaunchConstants(kernel);
  stageOperands(kernel);
  prefetchLoads(kernel);
  // From here on every load that runs ahead goes through a ring.
  if (kernel.strategy.roles)
    splitRoles(kernel);
  else
    pipelineLoops(kernel);
  // From here on every tile has a layout.
  assignLayouts(kernel);
  shapeBoxStores(kernel);
  scheduleDots(kernel);
  Occupancy occupancy = planOccupancy(kernel);
  makePersistent(kernel, occupancy);
  trailStores(kernel, occupancy);
  // Nothing below moves an access to shared memory.
  allocateShared(kernel);
  placeBarriers(kernel);
  addTurns(kernel);
  finishEntryPoint(kernel);
  return occupancy;
}

static Attempt attempt(const tile::Specialization &source, const Chip &chip,
                       const Strategy &strategy) {
  OwningOpRef<ModuleOp> module = source.module.get().clone();
  GpuKernel kernel{tile::kernelOf(*module), chip, strategy, {}, {}};
  kernel.entry.guard = source.guard;
  kernel.entry.label = source.label;
  for (unsigned index = 0; index < kernel.function.getNumArguments(); ++index)
    kernel.entry.parameters.emplace_back(ForwardedArgument{index});
  Occupancy occupancy = lower(kernel);
  bool usesBoxes = contains<PutBoxOp, StoreBoxOp>(kernel.function);
  for (auto [flag, label] : kGuardedSteps)
    if (kernel.strategy.*flag == true)
      kernel.entry.label += label;
  if (strategy.nearAccesses && kernel.entry.guard != source.guard)
    kernel.entry.label += ", buffers";
  if (usesBoxes)
    kernel.entry.label += kernel.entry.clusterBlocks > 1 ? ", boxes, clusters" : ", boxes";
  return {{std::move(module), std::move(kernel.entry), std::move(kernel.notes)},
          kernel.strategy,
          occupancy};
}

/// Gives up the next thing that costs shared memory, and names it; null if nothing is left.
static const char *saveSharedMemory(Strategy &strategy) {
  if (std::exchange(strategy.keepsRows, false) == true)
    return "rows are read from memory again";
  if (std::exchange(strategy.bufferPerAxis, false))
    return "a tile has one buffer for all its dots";
  if (std::exchange(strategy.sideLoads, false))
    return "only the operands of dots are loaded ahead";
  if (std::exchange(strategy.boxStores, false) && strategy.roles)
    return "stores do not use the copy engine";
  if (std::exchange(strategy.roles, false))
    return "there is no producer role";
  if (strategy.maxStages <= 1)
    return nullptr;
  strategy.maxStages = std::max(std::min(strategy.maxStages - 1, strategy.stages), 1U);
  return "loads run less far ahead";
}

/// The same for registers.
static const char *saveRegisters(Strategy &strategy, const Chip &chip, bool mayAddWarps) {
  if (strategy.overlap != Overlap::None && chip.matrixGroupWarps) {
    strategy.overlap = static_cast<Overlap>(static_cast<int>(strategy.overlap) - 1);
    return "products overlap less";
  }
  if ((strategy.warps > 2 * chip.matrixGroupWarps || strategy.registerLimit) &&
      std::exchange(strategy.roles, false))
    return "there is no producer role";
  if (!mayAddWarps || strategy.warps != chip.matrixGroupWarps)
    return nullptr;
  strategy.warps *= 2;
  strategy.overlap = Overlap::AcrossIterations;
  return "the block has twice the warps";
}

/// Assembly may read the thread's number.
static bool mayChangeWarps(const tile::Specialization &source) {
  return !contains<tile::InlineAsmOp>(source.module.get());
}

/// For a chip that loads through registers, and is short of them.
static Attempt withFactorsInSharedMemory(const tile::Specialization &source, const Chip &chip,
                                         Attempt first) {
  Strategy other = first.strategy;
  other.holdsFactors = false;
  do {
    Attempt second = attempt(source, chip, other);
    if (second.variant.entry.sharedBytes > chip.sharedBytes)
      continue;
    second.variant.notes.emplace_back(
        "to fit the registers, loops read all their factors from shared memory");
    return second;
  } while (std::exchange(other.bufferPerAxis, false));
  return first;
}

static FailureOr<Attempt> fit(const tile::Specialization &source, const Chip &chip,
                              Strategy strategy) {
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> concessions;
  while (true) {
    Attempt result = attempt(source, chip, strategy);
    strategy = result.strategy;
    if (unsigned bytes = result.variant.entry.sharedBytes; bytes > chip.sharedBytes) {
      const char *concession = saveSharedMemory(strategy);
      if (!concession)
        return emitError(tile::kernelOf(source.module.get()).getLoc())
               << "this kernel needs " << bytes << " bytes of shared memory, but a block on "
               << chip.name << " has " << chip.sharedBytes << "; use smaller tiles";
      concessions.insert(std::string("to fit shared memory, ") + concession);
      continue;
    }
    if (const char *concession = result.occupancy.fitsRegisters
                                     ? nullptr
                                     : saveRegisters(strategy, chip, mayChangeWarps(source))) {
      concessions.insert(std::string("to fit the registers, ") + concession);
      continue;
    }
    if (!result.occupancy.fitsRegisters && !chip.hasAsyncCopy)
      result = withFactorsInSharedMemory(source, chip, std::move(result));
    result.concessions = concessions.takeVector();
    return result;
  }
}

/// A block that has a multiprocessor to itself leaves it idle whenever its warps wait. This looks
/// for a strategy that puts more warps there.
static FailureOr<Attempt> fitAndFill(const tile::Specialization &source, const Chip &chip,
                                     const Strategy &wanted) {
  FailureOr<Attempt> first = fit(source, chip, wanted);
  if (failed(first) || !first->strategy.roles || first->occupancy.blocks > 1 ||
      wanted.blocksPerMultiprocessor)
    return first;
  Strategy other = first->strategy;
  bool addsWarps = other.warps == chip.matrixGroupWarps && first->occupancy.hasRowsForMoreWarps &&
                   mayChangeWarps(source);
  if (addsWarps) {
    other.warps *= 2;
    other.overlap = wanted.overlap;
  } else if (other.overlap == Overlap::AcrossIterations && first->occupancy.stopsForArithmetic) {
    other.overlap = Overlap::WithinIteration;
  } else {
    return first;
  }
  Attempt second = attempt(source, chip, other);
  if (!second.occupancy.fitsRegisters || second.variant.entry.sharedBytes > chip.sharedBytes ||
      (!addsWarps && second.occupancy.blocks == 1))
    return first;
  second.concessions.emplace_back(addsWarps
                                      ? "to fill the multiprocessor, the block has twice the warps"
                                      : "to fit a second block, products overlap less");
  return second;
}

/// A producer's threads take the place of whole blocks. Those hide latency as well as it does if
/// the loops are short, or if warps wait for each product anyway.
static void dropIdleProducer(const tile::Specialization &source, const Chip &chip, Strategy wanted,
                             Attempt &best) {
  if (!best.strategy.roles ||
      (!best.occupancy.hasShortLoops && contains<GroupDotOp>(*best.variant.module)))
    return;
  wanted.roles = false;
  Attempt plain = attempt(source, chip, wanted);
  // The copy engine spares the warps their copies, which is worth a few blocks.
  bool hasOnlyBoxes = !best.occupancy.hasShortLoops && !contains<PutOp>(*best.variant.module);
  unsigned enough = best.occupancy.blocks + (hasOnlyBoxes ? (best.occupancy.blocks + 1) / 2 : 1);
  if (!plain.occupancy.fitsRegisters || plain.variant.entry.sharedBytes > chip.sharedBytes ||
      plain.occupancy.blocks < enough || !contains<PutOp>(*plain.variant.module))
    return;
  plain.concessions.emplace_back("to fit more blocks, there is no producer role");
  best = std::move(plain);
}

ArrayRef<PipelineChoice> pipelineChoices() {
  auto counts = llvm::seq_inclusive(16, 256);
  static const std::vector<PipelineChoice> choices = {
      {"roles", "loads run ahead on warps of their own", {0, 1}},
      {"boxes", "the copy engine does nothing (0), loads (1), or loads and stores (2)", {0, 1, 2}},
      {"floating", "the copy engine also moves boxes that the host cannot place", {0, 1}},
      {"overlap",
       "products overlap not at all (0), within (1) or across iterations (2)",
       {0, 1, 2}},
      {"split", "loops are split so that their interior needs no mask", {0, 1}},
      {"turns",
       "two groups of warps take no turns (0), or on products (1) or exponentials (2)",
       {0, 1, 2}},
      {"persistent", "each block runs many programs", {0, 1}},
      {"trail", "a tile is stored under the next one's products", {0, 1}},
      {"cluster", "pairs of blocks share their copies", {0, 1}},
      {"warps", "a block has the warps that suit its tiles, if those asked for do not", {0, 1}},
      {"layouts", "a search looks for cheaper layouts", {0, 1}},
      {"blocks", "the most blocks with roles on a multiprocessor", {1, 2, 3, 4}},
      {"slots", "the most slots in a ring across roles", {2, 3, 4, 6, 8}},
      {"buffers", "evenly spaced accesses use buffer instructions", {0, 1}},
      {"matrix_instr_nonkdim", "the side of the matrix instruction", {16, 32}},
      {"waves_per_eu", "the warps that must fit on one scheduler", {1, 2, 3, 4}},
      {"registers", "the most registers of a thread, in a block with no roles", {32, 64, 128, 255}},
      {"prefetch", "how many MiB ahead the cache is filled, if at all", {0, 2, 4, 8}},
      {"cache_hints", "data that is read for the last time leaves the cache first", {0, 1}},
      {"keep", "a row that is read twice waits in shared memory", {0, 1}},
      {"early", "the loads of loops with no dot run ahead, in registers", {0, 1}},
      {"ragged",
       "odd rows are narrow (0), or use vectors up to their end (1) and from any start (2)",
       {0, 1, 2}},
      {"reorder",
       "a rotated row is summed as it lies, so equal rows may round differently",
       {0, 1},
       false},
      {"maxnreg",
       "the most registers that a thread starts with, even if it then spills",
       {counts.begin(), counts.end()},
       false},
  };
  return choices;
}

static std::optional<unsigned> choiceOf(const PipelineOptions &options, const char *name) {
  auto found = options.choices.find(name);
  return found == options.choices.end() ? std::nullopt : std::optional<unsigned>(found->second);
}

static Strategy strategyFor(const tile::Specialization &source, const Chip &chip,
                            const PipelineOptions &options) {
  auto choice = [&](const char *name) { return choiceOf(options, name); };
  auto flag = [&](const char *name) {
    return llvm::transformOptional(choice(name), [](unsigned value) { return value != 0; });
  };
  unsigned warps = options.numWarps;
  if (choice("warps") != 0 && mayChangeWarps(source))
    warps = usefulWarps(tile::kernelOf(source.module.get()), chip, warps);
  bool allowsRoles = chip.hasRoles && warps >= chip.matrixGroupWarps &&
                     warps + chip.matrixGroupWarps <= chip.maxWarpsPerBlock;
  unsigned boxes = chip.hasBoxCopy ? choice("boxes").value_or(2) : 0;
  return {.warps = warps,
          .stages = options.numStages,
          .roles = allowsRoles && choice("roles").value_or(1),
          .boxLoads = boxes >= 1,
          .boxStores = boxes >= 2,
          .floatingBoxes = flag("floating").value_or(true),
          .trailingStores = flag("trail").value_or(true),
          .searchesLayouts = flag("layouts").value_or(true),
          // Each buffer's addresses take registers, and with 256 they caused spills.
          .bufferPerAxis = !chip.hasAsyncCopy && chip.maxRegistersPerThread > 256,
          .nearAccesses = chip.hasNearAccesses && choice("buffers").value_or(1),
          .overlap = static_cast<Overlap>(choice("overlap").value_or(2)),
          .turns =
              llvm::transformOptional(choice("turns"), [](unsigned unit) { return Turns(unit); }),
          .persistent = flag("persistent"),
          .cluster = flag("cluster"),
          .blocksPerMultiprocessor = choice("blocks"),
          .slots = choice("slots"),
          .matrixSide = choice("matrix_instr_nonkdim"),
          .residentWarps = choice("waves_per_eu"),
          .registers = chip.hasNearAccesses ? std::nullopt : choice("registers"),
          .registerLimit = chip.hasNearAccesses ? std::nullopt : choice("maxnreg"),
          .prefetch = choice("prefetch"),
          .cacheHints = flag("cache_hints").value_or(true),
          .raggedVectors = !chip.hasNearAccesses && choice("ragged") != 0,
          .rotatesRows =
              llvm::transformOptional(choice("ragged"), [](unsigned level) { return level == 2; }),
          .reordersSums = flag("reorder").value_or(false),
          .keepsRows = flag("keep"),
          .earlyLoads = chip.hasNearAccesses ? false : flag("early")};
}

/// Adds variants with ever weaker guards, until one needs nothing beyond the specialization's, or
/// its core twin can take what is left.
static LogicalResult addVariants(const tile::Specialization &source, const Chip &chip,
                                 Strategy strategy, const PipelineOptions &options,
                                 std::vector<GpuVariant> &variants) {
  while (true) {
    FailureOr<Attempt> result = fitAndFill(source, chip, strategy);
    if (failed(result))
      return failure();
    if (!choiceOf(options, "roles"))
      dropIdleProducer(source, chip, strategy, *result);
    if (strategy.warps != options.numWarps)
      result->concessions.push_back(fmt::format(
          "to suit its tiles, the block has {} warp(s), not {}", strategy.warps, options.numWarps));
    llvm::append_range(result->variant.notes, result->concessions);
    const EntryPoint &entry = variants.emplace_back(std::move(result->variant)).entry;
    if (entry.guard == source.guard)
      return success();
    const auto *step = llvm::find_if(
        kGuardedSteps, [&](const auto &each) { return result->strategy.*each.first == true; });
    if (step != std::end(kGuardedSteps)) {
      strategy.*step->first = false;
    } else if (entry.clusterBlocks > 1) {
      strategy.cluster = false;
    } else if (source.leavesRestToCore) {
      return success();
    } else {
      strategy.boxLoads = strategy.boxStores = strategy.nearAccesses = false;
      strategy.persistent = strategy.passesStores = false;
    }
  }
}

static LogicalResult runPasses(ModuleOp module, function_ref<void(OpPassManager &)> addPasses) {
  PassManager passes(module.getContext());
  addPasses(passes);
  return passes.run(module);
}

void loadGpuDialects(MLIRContext &context) { context.loadDialect<TileGPUDialect>(); }

FailureOr<std::vector<GpuVariant>> buildGpuVariants(ModuleOp kernel, const Chip &chip,
                                                    StringRef symbol,
                                                    const PipelineOptions &options) {
  if (options.numWarps > chip.maxWarpsPerBlock)
    return emitError(tile::kernelOf(kernel).getLoc())
           << "num_warps is " << options.numWarps << ", but a block on " << chip.name
           << " has at most " << chip.maxWarpsPerBlock << " warps";
  OwningOpRef<ModuleOp> prepared = kernel.clone();
  auto prepare = [](OpPassManager &passes) { passes.addPass(tile::createShareReciprocalsPass()); };
  if (failed(runPasses(*prepared, prepare)))
    return failure();
  std::vector<tile::Specialization> sources = tile::specialize(*prepared);
  std::vector<GpuVariant> variants;
  for (const tile::Specialization &source : sources) {
    Strategy strategy = strategyFor(source, chip, options);
    // What the others leave over is unaligned, so it is kept small and plain.
    bool isLeftOver = source.scope == tile::Specialization::Scope::LeftOver;
    strategy.roles &= !isLeftOver;
    if (source.scope != tile::Specialization::Scope::Whole) {
      strategy.boxLoads = strategy.boxStores = strategy.nearAccesses = false;
      strategy.persistent = strategy.passesStores = false;
      strategy.earlyLoads = strategy.earlyLoads.value_or(false);
      strategy.keepsRows = strategy.keepsRows.value_or(false);
    }
    auto refine = [&](OpPassManager &passes) {
      passes.addPass(tile::createDropImpliedAcquiresPass());
      if (!isLeftOver && choiceOf(options, "split") != 0)
        tile::addSplitMaskedLoopsPasses(passes);
    };
    if (failed(runPasses(source.module.get(), refine)))
      return failure();
    if (failed(addVariants(source, chip, strategy, options, variants)))
      return failure();
  }
  for (auto [number, variant] : llvm::enumerate(variants)) {
    variant.entry.symbol =
        variants.size() == 1 ? symbol.str() : fmt::format("{}_v{}", symbol.str(), number);
    tile::kernelOf(*variant.module).setName(variant.entry.symbol);
    if (failed(verify(*variant.module)))
      return failure();
  }
  return variants;
}

} // namespace tritonc

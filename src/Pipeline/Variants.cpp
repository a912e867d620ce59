// Which variants a kernel gets: some for each guess about its arguments, with ever weaker guards.

#include "Pipeline/Pipeline.h"
#include "Plan/ScaleGrid.h"
#include "Search.h"
#include "Tile/Transforms/Passes.h"
#include "Tile/Transforms/Specialize.h"
#include "TileGPU/Analysis/Accesses.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Transforms/Grid/SplitPrograms.h"
#include "TileGPU/Transforms/Grid/UsefulWarps.h"
#include "TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc {
namespace {

/// A choice that may add a guard.
struct GuardedChoice {
  StringRef name;
  /// For a variant's label.
  StringRef label;
  /// Its value in the next variant.
  unsigned off = 0;
  /// These are all turned off together, when no other is left.
  bool isLastResort = false;
};

constexpr GuardedChoice kGuardedChoices[] = {
    {"keep", ", kept rows"},
    {"early", ", early loads"},
    {"ragged", ", rotated", llvm::to_underlying(Ragged::Ends)},
    {"buffers", ", buffers", 0, true},
    {"boxes", ", boxes", 0, true},
    {"cluster", ", clusters"},
    {"persistent", "", 0, true},
    {"pass_stores", "", 0, true},
};

} // namespace

static void turnOffLastResorts(Choices &choices) {
  for (const GuardedChoice &choice : kGuardedChoices)
    if (choice.isLastResort)
      choices.set(choice.name, choice.off);
}

/// Adds variants until one needs nothing beyond the specialization's guard, or a later
/// specialization can take what is left. Each round turns off a choice that added a guard.
static LogicalResult addRounds(const tile::Specialization &source, const SearchProblem &problem,
                               Choices choices, const PipelineOptions &options,
                               std::vector<GpuVariant> &variants) {
  while (true) {
    FailureOr<Attempt> best = search(problem, choices);
    if (failed(best))
      return failure();
    Kernel kernel = best->kernel();
    GpuVariant &variant = variants.emplace_back(GpuVariant{
        std::move(best->module), extractEntryPoint(kernel.function), std::move(best->remarks)});
    llvm::append_range(variant.notes, best->concessions);
    if (choices.warps != options.numWarps)
      variant.notes.push_back(
          fmt::format("to suit {}, the block has {} warp(s), not {}",
                      options.numWarps > problem.chip.maxWarpsPerBlock ? "the chip" : "its tiles",
                      choices.warps, options.numWarps));
    variant.entry.label = source.label;
    const GuardedChoice *next = nullptr;
    for (const GuardedChoice &choice : kGuardedChoices) {
      if (!kernel.hasGuardFor(choice.name))
        continue;
      variant.entry.label += choice.label;
      next = next || choice.isLastResort ? next : &choice;
    }
    if (options.buildsOnlyBest || variant.entry.guard == source.guard ||
        (!next && source.leavesRestToCore))
      return success();
    if (next)
      choices.set(next->name, next->off);
    else
      turnOffLastResorts(choices);
  }
}

/// Whether a program may spin until another has done something.
static bool polls(ModuleOp kernel) {
  return llvm::any_of(collect<Operation *>(kernel), [](Operation *op) {
    if (auto assembly = dyn_cast<tile::InlineAsmOp>(op))
      return assembly.getText().contains("bra");
    return isSynchronizing(op) && !isa<tile::BarrierOp>(op) && op->getParentOfType<scf::WhileOp>();
  });
}

static Choices choicesFor(const tile::Specialization &source, const SearchProblem &problem,
                          const PipelineOptions &options) {
  using Scope = tile::Specialization::Scope;
  Choices choices(problem.chip);
  for (const auto &[name, value] : options.choices)
    choices.set(name, value);
  choices.stages = options.numStages;
  choices.warps = std::min(options.numWarps, problem.chip.maxWarpsPerBlock);
  if (choices.fitsWarps && problem.mayChangeWarps)
    choices.warps = usefulWarps(tile::kernelOf(problem.source), problem.chip, choices.warps);
  // An author has chosen the warps, the layouts and the pipeline.
  if (isExplicit(tile::kernelOf(problem.source))) {
    choices.warps = options.numWarps;
    choices.maxStages = 1;
    choices.specializesWarps = choices.splitsLoops = choices.searchesLayouts = false;
  }
  // A block that spins would keep tensor memory from the resident block that it waits for.
  if (polls(problem.source))
    choices.tensorMemory = TmemUse::None;
  // What the other specializations leave over is unaligned, so it is kept small and plain.
  if (source.scope == Scope::LeftOver)
    choices.specializesWarps = choices.splitsLoops = false;
  if (source.scope != Scope::Whole) {
    turnOffLastResorts(choices);
    choices.earlyLoads = choices.earlyLoads.value_or(false);
    choices.keepsRows = choices.keepsRows.value_or(false);
  }
  return choices;
}

static LogicalResult runPasses(ModuleOp module, function_ref<void(OpPassManager &)> addPasses) {
  PassManager passes(module.getContext());
  addPasses(passes);
  return passes.run(module);
}

static LogicalResult addVariants(const tile::Specialization &source, const Chip &chip,
                                 const PipelineOptions &options,
                                 std::vector<GpuVariant> &variants) {
  SearchProblem problem{*source.module, source.guard, chip,
                        !contains<tile::InlineAsmOp>(*source.module), options.verifiesEachPass};
  Choices choices = choicesFor(source, problem, options);
  auto refine = [&](OpPassManager &passes) {
    passes.addPass(tile::createDropImpliedAcquires());
    if (choices.splitsLoops)
      tile::addSplitMaskedLoopsPasses(passes);
  };
  return failure(failed(runPasses(*source.module, refine)) ||
                 failed(addRounds(source, problem, choices, options, variants)));
}

/// Adds the variants in which `parts` blocks share each program. Gives the reason if there are
/// none.
static FailureOr<std::string> addSplitVariants(const tile::Specialization &whole, unsigned parts,
                                               const Chip &chip, const PipelineOptions &options,
                                               std::vector<GpuVariant> &variants) {
  tile::Specialization source{.module = whole.module.get().clone(),
                              .guard = whole.guard,
                              .label = whole.label + ", split",
                              .scope = whole.scope,
                              .leavesRestToCore = whole.leavesRestToCore};
  auto relax = [](OpPassManager &passes) { passes.addPass(tile::createDropImpliedAcquires()); };
  if (failed(runPasses(*source.module, relax)))
    return failure();
  llvm::Expected<HostExpr> guard = splitPrograms(tile::kernelOf(*source.module), parts);
  if (!guard)
    return toString(guard.takeError());
  size_t first = variants.size();
  if (failed(runPasses(*source.module, tile::addSimplifyPasses)) ||
      failed(addVariants(source, chip, options, variants)))
    return failure();
  for (GpuVariant &variant : llvm::drop_begin(variants, first)) {
    variant.entry = scaleGrid(std::move(variant.entry), parts);
    variant.entry.guard = both(both(whole.guard, *guard), variant.entry.guard);
    variant.notes.push_back(fmt::format("{} blocks share each program", parts));
  }
  return std::string();
}

/// A Gluon kernel's layouts say how its blocks share a program.
static unsigned partsOfProgram(ModuleOp kernel, const PipelineOptions &options) {
  auto given = options.choices.find("num_ctas");
  bool splits = given != options.choices.end() && !isExplicit(tile::kernelOf(kernel));
  return splits ? std::bit_floor<unsigned>(given->second) : 1;
}

FailureOr<std::vector<GpuVariant>> buildGpuVariants(ModuleOp kernel, const Chip &chip,
                                                    StringRef symbol,
                                                    const PipelineOptions &options) {
  if (options.numWarps > chip.maxWarpsPerBlock &&
      (contains<tile::InlineAsmOp>(kernel) || isExplicit(tile::kernelOf(kernel))))
    return emitError(tile::kernelOf(kernel).getLoc())
           << "num_warps is " << options.numWarps << ", but a block on " << chip.name
           << " has at most " << chip.maxWarpsPerBlock << " warps";
  OwningOpRef<ModuleOp> prepared = kernel.clone();
  // Before the variants part, so that all of them round alike.
  auto prepare = [&](OpPassManager &passes) {
    if (options.fpFusion)
      passes.addPass(tile::createCombineScales());
    passes.addPass(tile::createShareReciprocals());
  };
  if (failed(runPasses(*prepared, prepare)))
    return failure();
  std::vector<GpuVariant> variants;
  unsigned parts = partsOfProgram(kernel, options);
  for (const tile::Specialization &source : tile::specialize(*prepared)) {
    FailureOr<std::string> obstacle =
        parts > 1 ? addSplitVariants(source, parts, chip, options, variants) : std::string();
    if (failed(obstacle))
      return failure();
    if (options.buildsOnlyBest && !variants.empty())
      break;
    size_t first = variants.size();
    if (failed(addVariants(source, chip, options, variants)))
      return failure();
    if (!obstacle->empty())
      for (GpuVariant &variant : llvm::drop_begin(variants, first))
        variant.notes.push_back("one block runs each program, despite num_ctas: " + *obstacle);
    if (options.buildsOnlyBest)
      break;
  }
  for (auto [number, variant] : llvm::enumerate(variants)) {
    variant.entry.symbol =
        variants.size() == 1 ? symbol.str() : fmt::format("{}_v{}", symbol.str(), number);
    tile::kernelOf(*variant.module).setName(variant.entry.symbol);
    auto verify = [](OpPassManager &passes) {
      passes.addNestedPass<func::FuncOp>(createVerifyLevel({Level::Placed}));
    };
    if (failed(runPasses(*variant.module, verify)))
      return failure();
  }
  return variants;
}

} // namespace tritonc

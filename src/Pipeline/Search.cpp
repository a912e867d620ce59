// The passes take their choices as given. This runs them again with other choices: first to make a
// kernel fit the chip, by one concession after another, and then to try a few neighbours that the
// outcome suggests.

#include "Search.h"

#include "Pipeline/Pipeline.h"
#include "Tile/IR/Atomics.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Resources/CutTiles.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc {
namespace {

/// What came of some choices.
struct Outcome {
  explicit Outcome(const Attempt &attempt);

  Choices choices;
  OccupancyAttr occupancy;
  unsigned sharedBytes, tmemColumns;
  bool fitsShared, fitsTmem, keepsRows, hasProducer, hasAsyncMma, hasThreadCopies, hasTma,
      waitsForTiles, waitsForFences;

  bool fits() const { return fitsShared && fitsTmem && !occupancy.getSpills(); }

private:
  explicit Outcome(Kernel kernel);
};

enum class Resource : uint8_t { SharedMemory, TensorMemory, Registers };
constexpr std::array kResourceNames = {"shared memory", "tensor memory", "the registers"};

/// Something to give up. `apply` says whether there was any of it.
struct Concession {
  Resource frees;
  const char *what;
  bool (*apply)(Choices &, const Outcome &, const SearchProblem &);
};

struct Context {
  const SearchProblem &problem;
  const Choices &wanted;
  /// Of the first attempt that fitted, and of the best one so far.
  const Outcome &fitted, &best;
};

/// Other choices to try, and whether their outcome is better than the best so far.
struct Neighbour {
  const char *why;
  std::optional<Choices> (*propose)(const Context &);
  bool (*isBetter)(const Outcome &, const Outcome &best);
  /// Whether its choices take back the concessions.
  bool startsAfresh = false;
};

/// Whether a loop of products loads a tile of floats that does not run ahead.
bool loadsBetweenProducts(func::FuncOp function) {
  return llvm::any_of(collect<tile::LoadOp>(function), [](tile::LoadOp load) {
    auto tile = dyn_cast<RankedTensorType>(load.getType());
    return tile && isa<FloatType>(tile.getElementType()) && loopAround(load) &&
           !load->getBlock()->getOps<WarpGroupMmaOp>().empty();
  });
}

/// Whether a loop of products has an atomic that releases, which waits for a trip to the cache.
bool releasesBetweenProducts(func::FuncOp function) {
  return llvm::any_of(collect<tile::AtomicRMWOp>(function), [](tile::AtomicRMWOp atomic) {
    return tile::releases(atomic) && loopAround(atomic) &&
           !atomic->getBlock()->getOps<WarpGroupMmaOp>().empty();
  });
}

Outcome::Outcome(const Attempt &attempt) : Outcome(attempt.kernel()) {}

Outcome::Outcome(Kernel kernel)
    : choices(kernel.choices), occupancy(kernel.occupancy()),
      sharedBytes(launchOf(kernel.function).sharedBytes),
      tmemColumns(tmemColumnsNeeded(kernel.function)),
      fitsShared(sharedBytes <= kernel.sharedLimit()),
      fitsTmem(tmemColumns <= kernel.chip.tensorMemoryColumns),
      keepsRows(kernel.hasGuardFor("keep")), hasProducer(kernel.warpSpecialization()),
      hasAsyncMma(contains<WarpGroupMmaOp, TmemMmaOp, TmemScaledMmaOp>(kernel.function)),
      hasThreadCopies(contains<AsyncCopyOp>(kernel.function)),
      hasTma(contains<TmaLoadOp, TmaReadOp>(kernel.function)),
      waitsForTiles(loadsBetweenProducts(kernel.function)),
      waitsForFences(releasesBetweenProducts(kernel.function)) {
  // What gained nothing once is not tried again.
  if (!hasProducer)
    choices.specializesWarps = false;
}

//===--- What is given up, in order ---------------------------------------===//

bool dropProducer(Choices &choices, const Outcome &outcome, const SearchProblem &) {
  choices.specializesWarps = false;
  return outcome.hasProducer;
}

bool overlapLess(Choices &choices, const Outcome &, const SearchProblem &) {
  auto less = static_cast<Overlap>(std::max(llvm::to_underlying(choices.overlap) - 1, 0));
  return std::exchange(choices.overlap, less) != less;
}

constexpr Concession kConcessions[] = {
    {Resource::SharedMemory, "rows are read from memory again",
     [](Choices &choices, const Outcome &outcome, const SearchProblem &) {
       choices.keepsRows = false;
       return outcome.keepsRows;
     }},
    {Resource::SharedMemory, "a tile has one buffer for all its dots",
     [](Choices &choices, const Outcome &, const SearchProblem &) {
       return std::exchange(choices.bufferPerAxis, false);
     }},
    {Resource::SharedMemory, "only the operands of dots are loaded ahead",
     [](Choices &choices, const Outcome &, const SearchProblem &) {
       return std::exchange(choices.sideLoads, false);
     }},
    {Resource::SharedMemory, "stores do not use TMA",
     [](Choices &choices, const Outcome &outcome, const SearchProblem &) {
       return std::exchange(choices.tma, std::min(choices.tma, TmaUse::Loads)) ==
                  TmaUse::LoadsAndStores &&
              outcome.hasProducer;
     }},
    // Attention's keys then still load under the product with its values, and the other way round.
    {Resource::SharedMemory, "a ring may have one slot",
     [](Choices &choices, const Outcome &outcome, const SearchProblem &problem) {
       return outcome.hasProducer && outcome.occupancy.getStopsForArithmetic() &&
              !problem.chip.mmaGroupWarps() && std::exchange(choices.leastSlots, 1) > 1;
     }},
    {Resource::SharedMemory, "there are no producer warps", dropProducer},
    // Registers hold what a second slot would.
    {Resource::SharedMemory, "loads pass through registers",
     [](Choices &choices, const Outcome &outcome, const SearchProblem &problem) {
       if (!problem.chip.hasDirectLoads || !outcome.hasThreadCopies || choices.maxStages > 2)
         return false;
       choices.directLoads = false;
       return true;
     }},
    {Resource::SharedMemory, "loads run less far ahead",
     [](Choices &choices, const Outcome &, const SearchProblem &) {
       unsigned fewer = std::max(std::min(choices.maxStages - 1, choices.stages), 1U);
       return std::exchange(choices.maxStages, fewer) > 1;
     }},

    {Resource::TensorMemory, "products overlap less", overlapLess},
    {Resource::TensorMemory, "products sum in registers",
     [](Choices &choices, const Outcome &, const SearchProblem &) {
       return std::exchange(choices.tensorMemory, TmemUse::None) != TmemUse::None;
     }},

    {Resource::Registers, "products overlap less", overlapLess},
    // Two groups of warps have all the registers that a thread can, even beside a producer.
    {Resource::Registers, "there are no producer warps",
     [](Choices &choices, const Outcome &outcome, const SearchProblem &problem) {
       return (choices.warps > 2 * problem.chip.warpGroupSize || choices.registerLimit ||
               !problem.chip.tradesRegisters) &&
              dropProducer(choices, outcome, problem);
     }},
    {Resource::Registers, "the block has twice the warps",
     [](Choices &choices, const Outcome &, const SearchProblem &problem) {
       if (!problem.mayChangeWarps || choices.warps != problem.chip.mmaGroupWarps())
         return false;
       choices.warps *= 2;
       choices.overlap = Overlap::AcrossIterations;
       return true;
     }},
};

//===--- What else is tried, in order -------------------------------------===//

/// A chip that loads through registers has fewer to spare for operands that stay, and so has one
/// whose warps multiply in registers beside a producer.
bool isShortOfRegisters(const Context &context) {
  const Chip &chip = context.problem.chip;
  return context.best.occupancy.getSpills() && context.best.choices.holdsOperands &&
         (!chip.hasAsyncCopy || (context.best.hasProducer && !chip.mmaGroupWarps()));
}

/// A block that has a multiprocessor to itself leaves it idle whenever its warps wait.
bool isAlone(const Context &context) {
  return context.fitted.hasProducer && context.fitted.occupancy.getBlocks() == 1 &&
         !context.wanted.blocksPerMultiprocessor;
}

bool hasRoomForMoreWarps(const Context &context) {
  return context.fitted.choices.warps == context.problem.chip.mmaGroupWarps() &&
         context.fitted.occupancy.getHasRowsForMoreWarps() && context.problem.mayChangeWarps;
}

std::optional<Choices> changedIf(bool applies, Choices choices,
                                 function_ref<void(Choices &)> change) {
  if (!applies)
    return std::nullopt;
  change(choices);
  return choices;
}

bool fitsShared(const Outcome &outcome, const Outcome &) { return outcome.fitsShared; }

constexpr Neighbour kNeighbours[] = {
    {"to fit the registers, loops read all their operands from shared memory",
     [](const Context &context) {
       return changedIf(isShortOfRegisters(context), context.best.choices,
                        [](Choices &choices) { choices.holdsOperands = false; });
     },
     fitsShared},
    {"to fit the registers, loops read all their operands from one buffer each",
     [](const Context &context) {
       return changedIf(
           isShortOfRegisters(context) && context.best.choices.bufferPerAxis, context.best.choices,
           [](Choices &choices) { choices.holdsOperands = choices.bufferPerAxis = false; });
     },
     fitsShared},
    {"to fill the multiprocessor, the block has twice the warps",
     [](const Context &context) {
       return changedIf(isAlone(context) && hasRoomForMoreWarps(context), context.fitted.choices,
                        [&](Choices &choices) {
                          choices.warps *= 2;
                          choices.overlap = context.wanted.overlap;
                        });
     },
     [](const Outcome &outcome, const Outcome &) { return outcome.fits(); }, true},
    {"to fit a second block, products overlap less",
     [](const Context &context) {
       return changedIf(isAlone(context) && !hasRoomForMoreWarps(context) &&
                            context.fitted.choices.overlap == Overlap::AcrossIterations &&
                            context.fitted.occupancy.getStopsForArithmetic(),
                        context.fitted.choices,
                        [](Choices &choices) { choices.overlap = Overlap::WithinIteration; });
     },
     [](const Outcome &outcome, const Outcome &) {
       return outcome.fits() && outcome.occupancy.getBlocks() > 1;
     }},
    // A producer's threads take the place of whole blocks. Those hide latency as well as it does
    // if the loops are short, or if warps wait for each product, a load or a fence anyway.
    {"to fit more blocks, there are no producer warps",
     [](const Context &context) {
       const Outcome &best = context.best;
       return changedIf(!context.wanted.specializesWarps && best.hasProducer &&
                            (best.occupancy.getHasShortLoops() || !best.hasAsyncMma ||
                             best.waitsForTiles || best.waitsForFences),
                        context.wanted, [](Choices &choices) { choices.specializesWarps = false; });
     },
     [](const Outcome &outcome, const Outcome &best) {
       // TMA spares the warps their copies, which is worth a few blocks.
       bool hasOnlyTma = !best.occupancy.getHasShortLoops() && !best.hasThreadCopies;
       unsigned blocks = best.occupancy.getBlocks();
       // With neither that nor wgmma, a producer only competes with the other warps.
       bool isIdle = !best.hasTma && !best.hasAsyncMma;
       unsigned more = hasOnlyTma ? (blocks + 1) / 2 : 1;
       // Copies hide behind a fence, and the assembler may fit more blocks than the estimate.
       if (best.waitsForFences)
         more = 0;
       return outcome.fits() && outcome.hasThreadCopies &&
              (isIdle || outcome.occupancy.getBlocks() >= blocks + more);
     },
     true},
};

} // namespace

//===--- The search -------------------------------------------------------===//

static FailureOr<Attempt> attempt(const SearchProblem &problem, const Choices &choices) {
  Attempt result{ModuleOp(problem.source).clone(), {}};
  Kernel kernel = Kernel::configure(tile::kernelOf(*result.module), problem.chip, choices);
  if (problem.guard != 1)
    kernel.require(kSpecializationGuard, problem.guard);

  MLIRContext *context = kernel.function.getContext();
  ScopedDiagnosticHandler keepRemarks(context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Remark)
      return failure();
    std::string text = diagnostic.str();
    if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      text = fmt::format("line {}: {}", place.getLine(), text);
    if (!llvm::is_contained(result.remarks, text))
      result.remarks.push_back(text);
    return success();
  });
  if (problem.partBytes)
    cutTiles(kernel, problem.partBytes);
  auto passes = PassManager::on<func::FuncOp>(context);
  passes.enableVerifier(problem.verifiesEachPass);
  if (isExplicit(kernel.function))
    addExplicitPasses(passes);
  else
    addGpuPasses(passes, problem.verifiesEachPass);
  if (failed(passes.run(kernel.function)))
    return failure();
  return result;
}

/// The last resort, when no choice is left to give up. If parts of an eighth do not fit, something
/// else fills the memory.
static bool cutFiner(SearchProblem &problem, unsigned limit) {
  problem.partBytes = problem.partBytes ? problem.partBytes / 2 : limit;
  return problem.partBytes >= limit / 8 && contains<tile::DotOp, tile::GatherOp>(problem.source) &&
         !isExplicit(tile::kernelOf(problem.source));
}

static FailureOr<Attempt> fit(SearchProblem &problem, Choices choices) {
  std::vector<std::string> concessions;
  while (true) {
    FailureOr<Attempt> result = attempt(problem, choices);
    if (failed(result))
      return failure();
    result->concessions = concessions;
    Outcome outcome(*result);
    if (outcome.fits())
      return result;
    Resource lacking = !outcome.fitsTmem    ? Resource::TensorMemory
                       : outcome.fitsShared ? Resource::Registers
                                            : Resource::SharedMemory;
    choices = outcome.choices;
    const Concession *taken = llvm::find_if(kConcessions, [&](const Concession &concession) {
      return concession.frees == lacking && !isExplicit(result->kernel().function) &&
             concession.apply(choices, outcome, problem);
    });
    if (taken == std::end(kConcessions) && !outcome.fitsTmem)
      return emitError(tile::kernelOf(problem.source).getLoc())
             << "this kernel needs " << outcome.tmemColumns << " columns of tensor memory, but "
             << problem.chip.name << " has " << problem.chip.tensorMemoryColumns;
    // Spills are only slow.
    if (taken == std::end(kConcessions) && outcome.fitsShared)
      return result;
    if (taken == std::end(kConcessions) && !cutFiner(problem, result->kernel().sharedLimit()))
      return emitError(tile::kernelOf(problem.source).getLoc())
             << "this kernel needs " << outcome.sharedBytes
             << " bytes of shared memory, but a block on " << problem.chip.name << " has "
             << result->kernel().sharedLimit() << "; use smaller tiles";
    std::string why = fmt::format(
        "to fit {}, {}", kResourceNames[llvm::to_underlying(lacking)],
        taken == std::end(kConcessions) ? "operands are staged one part at a time" : taken->what);
    if (!llvm::is_contained(concessions, why))
      concessions.push_back(why);
  }
}

FailureOr<Attempt> search(SearchProblem problem, const Choices &wanted) {
  FailureOr<Attempt> best = fit(problem, wanted);
  if (failed(best))
    return failure();
  if (isExplicit(best->kernel().function))
    return best;
  Outcome fitted(*best), bestOutcome = fitted;
  for (const Neighbour &neighbour : kNeighbours) {
    std::optional<Choices> choices = neighbour.propose({problem, wanted, fitted, bestOutcome});
    if (!choices)
      continue;
    FailureOr<Attempt> other = attempt(problem, *choices);
    if (failed(other))
      return failure();
    if (!neighbour.isBetter(Outcome(*other), bestOutcome))
      continue;
    if (!neighbour.startsAfresh)
      other->concessions = best->concessions;
    other->concessions.emplace_back(neighbour.why);
    bestOutcome = Outcome(*other);
    best = std::move(other);
  }
  return best;
}

} // namespace tritonc

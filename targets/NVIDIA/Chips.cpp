// Every NVIDIA chip, as data.

#include "NVIDIA/Chips.h"

#include "NVIDIA/Matrix/Matrix.h"
#include "NVIDIA/NvidiaTarget.h"

#include "llvm/ADT/StringExtras.h"

namespace tritonc::nvidia {

static constexpr unsigned kKiB = 1024;

/// Measured on an H100, with `benchmarks/suite/compare_choices.py` on the suite, its odd shapes and
/// its `streams`. No other chip has run, so all take these.
static constexpr Tuning kH100 = {.prefetchMiB = 4,
                                 .smallPrefetchMiB = 2,
                                 .cachedBytes = 128 * kKiB,
                                 .loadsEarly = true,
                                 .fewWarps = 16,
                                 .latencyInstructions = 256,
                                 .widensOddRows = true};

/// Adds what all chips have, and what follows from the generation.
static Chip withCommonFeatures(Chip chip) {
  chip.mmaKinds.push_back(mmaSync(computeCapability(chip)));
  chip.hasAsyncCopy = computeCapability(chip) >= 80;
  chip.hasLaunchControl = computeCapability(chip) >= 100;
  chip.hasPackedF32 = chip.tensorMemoryColumns;
  chip.hasMatrixLoad = chip.assemblerTakesRegisterLimit = true;
  chip.tuning = kH100;
  chip.prefetchBytes = 32;
  return chip;
}

static std::vector<Chip> describeChips() {
  std::vector<Chip> chips = {
      {.name = "sm_75",
       .sharedBytes = 64 * kKiB,
       .maxWarpsPerMultiprocessor = 32,
       .matrixFlopsPerCycle = 1024},
      {.name = "sm_80",
       .sharedBytes = 163 * kKiB,
       .maxWarpsPerMultiprocessor = 64,
       .matrixFlopsPerCycle = 2048},
      {.name = "sm_86",
       .sharedBytes = 99 * kKiB,
       .maxWarpsPerMultiprocessor = 48,
       .matrixFlopsPerCycle = 1024},
      {.name = "sm_87",
       .sharedBytes = 163 * kKiB,
       .maxWarpsPerMultiprocessor = 48,
       .matrixFlopsPerCycle = 2048},
      {.name = "sm_89",
       .sharedBytes = 99 * kKiB,
       .maxWarpsPerMultiprocessor = 48,
       .matrixFlopsPerCycle = 1024},
      {.name = "sm_90",
       .sharedBytes = 227 * kKiB,
       .mmaKinds = {wgmma()},
       .hasTma = true,
       .hasWarpSpecialization = true,
       .tradesRegisters = true,
       .hasClusters = true,
       .maxWarpsPerMultiprocessor = 64,
       .matrixFlopsPerCycle = 4096},
      {.name = "sm_100",
       .sharedBytes = 227 * kKiB,
       .mmaKinds = {tcgen05(/*hasIntegers=*/true)},
       .hasTma = true,
       .hasWarpSpecialization = true,
       .tradesRegisters = true,
       .tensorMemoryColumns = 512,
       .maxWarpsPerMultiprocessor = 64,
       .matrixFlopsPerCycle = 8192},
      {.name = "sm_103",
       .sharedBytes = 227 * kKiB,
       .mmaKinds = {tcgen05(/*hasIntegers=*/false)},
       .hasTma = true,
       .hasWarpSpecialization = true,
       .tradesRegisters = true,
       .tensorMemoryColumns = 512,
       .maxWarpsPerMultiprocessor = 64,
       .matrixFlopsPerCycle = 8192},
      {.name = "sm_110",
       .sharedBytes = 227 * kKiB,
       .mmaKinds = {tcgen05(/*hasIntegers=*/true)},
       .hasTma = true,
       .hasWarpSpecialization = true,
       .tradesRegisters = true,
       .tensorMemoryColumns = 512,
       .maxWarpsPerMultiprocessor = 48},
      {.name = "sm_120",
       .sharedBytes = 99 * kKiB,
       .hasTma = true,
       .hasWarpSpecialization = true,
       .tradesRegisters = true,
       .maxWarpsPerMultiprocessor = 48,
       .matrixFlopsPerCycle = 1024},
      {.name = "sm_121",
       .sharedBytes = 99 * kKiB,
       .hasTma = true,
       .hasWarpSpecialization = true,
       .tradesRegisters = true,
       .maxWarpsPerMultiprocessor = 48,
       .matrixFlopsPerCycle = 1024},
  };
#ifdef TRITONC_SM90_AS_SM120
  // An H100 has all of sm_120's instructions but those with block scales, which go by the name.
  auto named = [&](llvm::StringRef name) { return std::ranges::find(chips, name, &Chip::name); };
  Chip &standIn = *named("sm_90");
  standIn = *named("sm_120");
  standIn.name = "sm_90";
#endif
  llvm::transform(chips, chips.begin(), withCommonFeatures);
  return chips;
}

unsigned computeCapability(const Chip &chip) {
  unsigned capability = 0;
  llvm::to_integer(chip.name.split('_').second, capability);
  return capability;
}

llvm::ArrayRef<Chip> chips() {
  static const std::vector<Chip> all = describeChips();
  return all;
}

} // namespace tritonc::nvidia

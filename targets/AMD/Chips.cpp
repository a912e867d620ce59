// In every MFMA and WMMA, the low bits of a lane's number give its row of A and its column of B
// and D, and the high bits a group. A group holds a run of K in the factors, and some rows of D.
//
// We multiply B^T by A^T, which needs no data to move. A lane then holds parts of one *row* of the
// result, as it does of the left operand: stores can be vectors, a reduction along rows stays
// within a few lanes, and one product's result can be the next one's operand.
//
// A sum does not care which lane has which K, so long as both factors agree. So each instruction is
// offered in up to three ways: with runs of 16 bytes, for the widest reads of shared memory; with
// the hardware's runs; and with the runs that a result has. Scales do care, and leave only the
// first.

#include "AMD/Chips.h"

#include "llvm/ADT/SetVector.h"

namespace tritonc::amd {

using enum MatrixInput;

// clang-format off
static constexpr MatrixUnit kCdnaUnits[] = {
    {F16, 32, 8, "mfma.f32.32x32x8f16"},       {F16, 16, 16, "mfma.f32.16x16x16f16"},
    {BF16, 32, 8, "mfma.f32.32x32x8bf16.1k"},  {BF16, 16, 16, "mfma.f32.16x16x16bf16.1k"},
    {F32, 32, 2, "mfma.f32.32x32x2f32"},       {F32, 16, 4, "mfma.f32.16x16x4f32"},
    {F64, 16, 4, "mfma.f64.16x16x4f64"}};
static constexpr MatrixUnit kCdna2Units[] = {
    {I8, 32, 8, "mfma.i32.32x32x8i8"},         {I8, 16, 16, "mfma.i32.16x16x16i8"}};
static constexpr MatrixUnit kCdna3Units[] = {
    {I8, 32, 16, "mfma.i32.32x32x16.i8"},      {I8, 16, 32, "mfma.i32.16x16x32.i8"},
    {F8FNUZ, 32, 16, "mfma.f32.32x32x16"},     {F8FNUZ, 16, 32, "mfma.f32.16x16x32"},
    {TF32, 32, 4, "mfma.f32.32x32x4.xf32"},    {TF32, 16, 8, "mfma.f32.16x16x8.xf32"}};
static constexpr MatrixUnit kCdna4Units[] = {
    {Scaled, 32, 64, "mfma.scale.f32.32x32x64.f8f6f4"},
    {Scaled, 16, 128, "mfma.scale.f32.16x16x128.f8f6f4"},
    {F8, 32, 64, "mfma.scale.f32.32x32x64.f8f6f4"},
    {F8, 16, 128, "mfma.scale.f32.16x16x128.f8f6f4"},
    {F16, 32, 16, "mfma.f32.32x32x16.f16"},    {F16, 16, 32, "mfma.f32.16x16x32.f16"},
    {BF16, 32, 16, "mfma.f32.32x32x16.bf16"},  {BF16, 16, 32, "mfma.f32.16x16x32.bf16"},
    {I8, 32, 32, "mfma.i32.32x32x32.i8"},      {I8, 16, 64, "mfma.i32.16x16x64.i8"},
    {I8, 32, 16, "mfma.i32.32x32x16.i8"},      {I8, 16, 32, "mfma.i32.16x16x32.i8"},
    {F8, 32, 16, "mfma.f32.32x32x16"},         {F8, 16, 32, "mfma.f32.16x16x32"}};
static constexpr MatrixUnit kRdnaUnits[] = {
    {F16, 16, 16, "wmma.f32.16x16x16.f16"},    {BF16, 16, 16, "wmma.f32.16x16x16.bf16"},
    {I8, 16, 16, "wmma.i32.16x16x16.iu8"}};
static constexpr MatrixUnit kRdna4Units[] = {{F8, 16, 16, "wmma.f32.16x16x16"}};
static constexpr MatrixUnit kCdna5Units[] = {
    {Scaled, 16, 128, "wmma.scale.f32.16x16x128.f8f6f4"},
    {F16, 16, 32, "wmma.f32.16x16x32.f16"},    {BF16, 16, 32, "wmma.f32.16x16x32.bf16"},
    {F8, 16, 128, "wmma.f32.16x16x128"},       {F8, 16, 64, "wmma.f32.16x16x64"},
    {I8, 16, 64, "wmma.i32.16x16x64.iu8"},     {F32, 16, 4, "wmma.f32.16x16x4.f32"}};
// clang-format on

/// On 32 banks, lanes 0 to 3 read their 16 bytes together with lanes 20 to 23.
static constexpr uint32_t kPhaseOf32Banks[] = {1, 2, 20}, kPhaseOf64Banks[] = {1, 2, 12, 20};

static constexpr ChipFacts rdna3(llvm::StringRef name) {
  return {.name = name,
          .generation = Generation::Rdna3,
          .readBanks = {128, kPhaseOf32Banks},
          .matrixFlopsPerCycle = 1024,
          .units = {kRdnaUnits}};
}

static constexpr ChipFacts rdna4(llvm::StringRef name) {
  return {.name = name,
          .generation = Generation::Rdna4,
          .matrixFlopsPerCycle = 2048,
          .units = {kRdna4Units, kRdnaUnits}};
}

static constexpr ChipFacts kChips[] = {{.name = "gfx90a",
                                        .generation = Generation::Cdna2,
                                        .readBanks = {128, kPhaseOf32Banks},
                                        .matrixFlopsPerCycle = 1024,
                                        .units = {kCdna2Units, kCdnaUnits}},
                                       {.name = "gfx942",
                                        .generation = Generation::Cdna3,
                                        .readBanks = {128, kPhaseOf32Banks},
                                        .matrixFlopsPerCycle = 2048,
                                        .units = {kCdna3Units, kCdnaUnits}},
                                       {.name = "gfx950",
                                        .generation = Generation::Cdna4,
                                        .sharedBytes = 160 * 1024,
                                        .readBanks = {256, kPhaseOf64Banks},
                                        .matrixFlopsPerCycle = 4096,
                                        .units = {kCdna4Units, kCdnaUnits}},
                                       rdna3("gfx1100"),
                                       rdna3("gfx1101"),
                                       rdna3("gfx1151"),
                                       rdna4("gfx1200"),
                                       rdna4("gfx1201"),
                                       {.name = "gfx1250",
                                        .generation = Generation::Cdna5,
                                        .sharedBytes = 320 * 1024,
                                        .readBanks = {256},
                                        .matrixFlopsPerCycle = 0,
                                        .units = {kCdna5Units}}};

static unsigned bytesOf(MatrixInput input) {
  if (input == F64)
    return 8;
  if (input == F32 || input == TF32)
    return 4;
  return input == F16 || input == BF16 ? 2 : 1;
}

/// Both groups of an RDNA3 wave hold the whole of each factor.
unsigned AmdChip::factorElements(const MatrixUnit &unit) const {
  return generation == Generation::Rdna3 ? unit.depth : unit.depth * unit.side / warpSize;
}

void AmdChip::offer(const MatrixUnit &unit) {
  unsigned groups = warpSize / unit.side;
  auto fragment = [&](unsigned run, bool transposed) -> Fragment {
    std::vector<FragmentStep> &steps = fragments.emplace_back();
    for (unsigned lane = 1; lane < warpSize; lane *= 2) {
      FragmentStep &step = steps.emplace_back();
      (lane < unit.side ? step.row : step.column) =
          lane < unit.side ? lane : lane / unit.side * run;
      if (transposed)
        std::swap(step.row, step.column);
    }
    return steps;
  };
  unsigned resultRun = generation >= Generation::Rdna4 ? 8 : 4;
  if (generation == Generation::Rdna3 || unit.input == F64)
    resultRun = 1;
  llvm::SmallSetVector<unsigned, 3> runs;
  if (generation == Generation::Rdna3)
    runs.insert(0);
  else if (unit.input == Scaled)
    runs.insert(16);
  else
    runs.insert_range(std::array{16 / bytesOf(unit.input), factorElements(unit), resultRun});
  for (unsigned run : runs) {
    instructions.push_back({unit.input, unit.side, unit.side, std::max(unit.depth, groups * run),
                            fragment(run, false), fragment(run, true), fragment(resultRun, false),
                            /*copiesScales=*/generation == Generation::Cdna5});
    units.push_back(&unit);
  }
}

AmdChip::AmdChip(const ChipFacts &facts) : generation(facts.generation) {
  constexpr unsigned kMaxThreads = 1024, kSimds = 4;
  name = facts.name;
  sharedBytes = facts.sharedBytes;
  readBanks = facts.readBanks;
  matrixFlopsPerCycle = facts.matrixFlopsPerCycle;
  warpSize = isRdna() ? 32 : 64;
  maxWarpsPerBlock = kMaxThreads / warpSize;
  maxRegistersPerThread = isRdna() ? 256 : 512;
  // On RDNA, what HIP counts as a multiprocessor is a pair of compute units.
  registersPerMultiprocessor = kSimds * warpSize * (isRdna() ? 1536 : 512);
  if (generation == Generation::Cdna5) {
    maxRegistersPerThread = 1024;
    registersPerMultiprocessor = kSimds * warpSize * maxRegistersPerThread;
  }
  maxWarpsPerMultiprocessor = kSimds * (isRdna() ? 16 : 8);
  hasBufferAddressing = assemblerTakesResidentWarps = true;
  // Nothing was timed on these chips. The cache's size is NVIDIA's, and with 256 registers a buffer
  // for each axis caused spills (`benchmarks/cross-check/spills.py`).
  tuning = {.cachedBytes = 128 * 1024, .buffersEachAxis = maxRegistersPerThread > 256};
  loadsInLaneOrder = generation == Generation::Cdna4;
  hasTdm = generation == Generation::Cdna5;
  hasColumnLoad = hasDirectLoads = loadsInLaneOrder || hasTdm;
  columnLoadRows = isRdna() ? 8 : 4;
  for (llvm::ArrayRef<MatrixUnit> list : facts.units)
    for (const MatrixUnit &unit : list)
      offer(unit);
  mmaKinds = {{.warps = 1, .shapes = instructions}};
}

const std::deque<AmdChip> &chips() {
  static const std::deque<AmdChip> all(std::begin(kChips), std::end(kChips));
  return all;
}

} // namespace tritonc::amd

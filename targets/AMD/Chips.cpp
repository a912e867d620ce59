// In every MFMA and WMMA, the low bits of a lane's number give its row of A and its column of B
// and D, and the high bits a group. A group holds a run of K in the factors, and some rows of D.
//
// We multiply B^T by A^T, which needs no data to move. A lane then holds parts of one *row* of the
// result, as it does of the left operand: stores can be vectors, a reduction along rows stays
// within a few lanes, and one product's result can be the next one's operand.
//
// A sum does not care which lane has which K, so long as both factors agree. So each instruction is
// offered in up to three ways: with runs of 16 bytes, for the widest reads of shared memory; with
// the hardware's runs; and with the runs that a result has.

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
    {F16, 32, 16, "mfma.f32.32x32x16.f16"},    {F16, 16, 32, "mfma.f32.16x16x32.f16"},
    {BF16, 32, 16, "mfma.f32.32x32x16.bf16"},  {BF16, 16, 32, "mfma.f32.16x16x32.bf16"},
    {I8, 32, 32, "mfma.i32.32x32x32.i8"},      {I8, 16, 64, "mfma.i32.16x16x64.i8"},
    {I8, 32, 16, "mfma.i32.32x32x16.i8"},      {I8, 16, 32, "mfma.i32.16x16x32.i8"},
    {F8, 32, 16, "mfma.f32.32x32x16"},         {F8, 16, 32, "mfma.f32.16x16x32"}};
static constexpr MatrixUnit kRdnaUnits[] = {
    {F16, 16, 16, "wmma.f32.16x16x16.f16"},    {BF16, 16, 16, "wmma.f32.16x16x16.bf16"},
    {I8, 16, 16, "wmma.i32.16x16x16.iu8"}};
static constexpr MatrixUnit kRdna4Units[] = {{F8, 16, 16, "wmma.f32.16x16x16"}};
// clang-format on

/// Faster instructions come first.
static std::array<llvm::ArrayRef<MatrixUnit>, 2> unitsOf(Generation generation) {
  switch (generation) {
  case Generation::Cdna2:
    return {kCdna2Units, kCdnaUnits};
  case Generation::Cdna3:
    return {kCdna3Units, kCdnaUnits};
  case Generation::Cdna4:
    return {kCdna4Units, kCdnaUnits};
  case Generation::Rdna3:
    return {kRdnaUnits, {}};
  case Generation::Rdna4:
    break;
  }
  return {kRdna4Units, kRdnaUnits};
}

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
  unsigned resultRun = generation == Generation::Rdna4 ? 8 : 4;
  if (generation == Generation::Rdna3 || unit.input == F64)
    resultRun = 1;
  llvm::SmallSetVector<unsigned, 3> runs;
  if (generation == Generation::Rdna3)
    runs.insert(0);
  else
    runs.insert_range(std::array{16 / bytesOf(unit.input), factorElements(unit), resultRun});
  for (unsigned run : runs) {
    instructions.push_back({unit.input, unit.side, unit.side, std::max(unit.depth, groups * run),
                            fragment(run, false), fragment(run, true), fragment(resultRun, false)});
    units.push_back(&unit);
  }
}

AmdChip::AmdChip(llvm::StringRef name, Generation generation) : generation(generation) {
  constexpr unsigned kMaxThreads = 1024, kSimds = 4;
  this->name = name;
  warpSize = isRdna() ? 32 : 64;
  maxWarpsPerBlock = kMaxThreads / warpSize;
  sharedBytes = (generation == Generation::Cdna4 ? 160 : 64) * 1024;
  maxRegistersPerThread = isRdna() ? 256 : 512;
  registersPerMultiprocessor = kSimds * warpSize * (isRdna() ? 1536 : 512);
  hasNearAccesses = true;
  hasColumnLoad = generation == Generation::Cdna4;
  for (llvm::ArrayRef<MatrixUnit> list : unitsOf(generation))
    for (const MatrixUnit &unit : list)
      offer(unit);
  matrixInstructions = instructions;
}

const std::deque<AmdChip> &chips() {
  static const std::deque<AmdChip> all = [] {
    std::deque<AmdChip> list;
    list.emplace_back("gfx90a", Generation::Cdna2);
    list.emplace_back("gfx942", Generation::Cdna3);
    list.emplace_back("gfx950", Generation::Cdna4);
    list.emplace_back("gfx1100", Generation::Rdna3);
    list.emplace_back("gfx1201", Generation::Rdna4);
    return list;
  }();
  return all;
}

} // namespace tritonc::amd

#ifndef TRITONC_TILEGPU_IR_CHIP_H
#define TRITONC_TILEGPU_IR_CHIP_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <algorithm>
#include <cstdint>

namespace tritonc {

/// What a matrix instruction multiplies. `Scaled` is for a dot with scales: its factors' fragments
/// count bytes, in runs of 16, and the lanes that hold a row's nth run hold its nth scale.
enum class MatrixInput : uint8_t { F16, BF16, TF32, F32, F64, F8, F8FNUZ, I8, Scaled };

/// Which element of a matrix each lane holds: the row and column that each lane bit adds.
struct FragmentStep {
  bool operator==(const FragmentStep &) const = default;

  uint8_t row = 0;
  uint8_t column = 0;
};
using Fragment = llvm::ArrayRef<FragmentStep>;

/// A product `[m, k] x [k, n]` that one warp does on registers.
struct MatrixInstruction {
  MatrixInput input = MatrixInput::F16;
  unsigned m = 0, n = 0, k = 0;
  Fragment lhs, rhs, result;
  /// For `Scaled`: every lane that holds part of a row holds all of its scales instead.
  bool copiesScales = false;
};

enum class IssuedBy : uint8_t { Warp, WarpGroup };

/// A family of matrix instructions. A warp's own take registers and end at once. Those of a group
/// run asynchronously, with the right operand, and perhaps the left, in shared memory.
struct MmaKind {
  IssuedBy issuer = IssuedBy::Warp;
  /// The warps that take part. Each holds the fragments of a shape, stacked along m.
  unsigned warps = 0;
  /// The most columns that one instruction has, if it can repeat a shape along n.
  unsigned maxColumns = 0;
  /// The sizes of the elements that it can read from shared memory across their lines, ORed.
  unsigned transposedBits = 0;
  /// Of several that suit a dot equally, the first is taken.
  llvm::ArrayRef<MatrixInstruction> shapes = {};
};

/// How shared memory serves a read.
struct ReadBanks {
  bool operator==(const ReadBanks &) const = default;

  /// Of all banks together.
  unsigned bytes = 128;
  /// The lanes whose 16-byte reads are served with lane 0's are the XORs of these. If there are
  /// none, it is the first lanes.
  llvm::ArrayRef<uint32_t> vectorPhase = {};
};

/// Thresholds that only a measurement can give. A chip's table says where its own come from.
struct Tuning {
  /// How far ahead of the running programs the cache is filled, and the same for small programs,
  /// which end sooner.
  unsigned prefetchMiB = 0, smallPrefetchMiB = 0;
  /// What the caches hold for each multiprocessor.
  unsigned cachedBytes = 0;
  /// Whether loops with no dot gain from loading ahead in registers.
  bool loadsEarly = false;
  /// A grid with at most this many warps for each multiprocessor cannot hide a load's latency.
  unsigned fewWarps = 0;
  /// About as many instructions as a thread runs while a load comes from the cache.
  unsigned latencyInstructions = 0;
  /// Whether vectors in odd rows repay the branches at their ends.
  bool widensOddRows = false;
  /// Whether a tile that dots sum along both axes repays a buffer for each, whose addresses take
  /// registers.
  bool buffersEachAxis = false;
};

/// What shared code may ask about a GPU.
struct Chip {
  llvm::StringRef name;
  unsigned warpSize = 32;
  unsigned maxWarpsPerBlock = 32;
  /// The warps that a partition of a block comes in multiples of.
  unsigned warpGroupSize = 4;
  /// The most shared memory that one block may use.
  unsigned sharedBytes = 0;
  ReadBanks readBanks = {};
  unsigned registersPerMultiprocessor = 65536;
  unsigned maxRegistersPerThread = 255;
  bool assemblerTakesRegisterLimit = false;
  bool assemblerTakesResidentWarps = false;

  llvm::SmallVector<MmaKind, 2> mmaKinds = {};
  /// The 16-bit multiply-adds that a multiprocessor does in the time of one special function.
  unsigned productsPerSpecialFunction = 128;

  /// Accesses are faster as one base for the warp plus 32-bit offsets.
  bool hasBufferAddressing = false;
  /// A warp can read 8x8 matrices from shared memory, transposed or not.
  bool hasMatrixLoad = false;
  /// A read of shared memory can transpose 16-bit elements; see `GpuPrimitives::loadColumn`.
  bool hasColumnLoad = false;
  unsigned columnLoadRows = 4;
  /// Threads can copy from global to shared memory without registers.
  bool hasAsyncCopy = false;
  /// The same in whole vectors only, and as an alternative to loading ahead in registers.
  bool hasDirectLoads = false;
  /// The lanes of a direct load write one after another, from an address that the warp shares.
  bool loadsInLaneOrder = false;
  /// The tensor data mover copies blocks that a warp describes. It comes with mbarriers.
  bool hasTdm = false;
  /// A thread can ask for this many bytes to be brought into the last cache; 0 if it cannot.
  unsigned prefetchBytes = 0;
  /// The tensor memory accelerator moves tiles that tensor maps describe.
  bool hasTma = false;
  /// Partitions of a block can wait for each other on mbarriers.
  bool hasWarpSpecialization = false;
  /// They can also hand registers to each other.
  bool tradesRegisters = false;
  /// Blocks can form clusters and receive one copy together.
  bool hasClusters = false;
  /// A block can cancel one that has not started, and do its work.
  bool hasLaunchControl = false;
  /// One instruction adds or multiplies two f32, at the rate of one.
  bool hasPackedF32 = false;
  /// Of a multiprocessor's tensor memory. If it has any, the products of groups sum there, and one
  /// thread starts them.
  unsigned tensorMemoryColumns = 0;

  /// For reports, or 0: the most resident warps, and a multiprocessor's dense 16-bit matrix rate.
  unsigned maxWarpsPerMultiprocessor = 0;
  unsigned matrixFlopsPerCycle = 0;
  Tuning tuning = {};

  /// With no warps and no shapes, if the chip has no such kind.
  MmaKind mma(IssuedBy issuer) const {
    const auto *found = std::ranges::find(mmaKinds, issuer, &MmaKind::issuer);
    return found == mmaKinds.end() ? MmaKind{issuer} : *found;
  }
  llvm::ArrayRef<MatrixInstruction> warpMmaShapes() const { return mma(IssuedBy::Warp).shapes; }
  unsigned mmaGroupWarps() const { return mma(IssuedBy::WarpGroup).warps; }
  bool hasWgmma() const { return mmaGroupWarps() && !tensorMemoryColumns; }
  bool hasSeveralMatrixSides() const {
    return !llvm::all_equal(llvm::map_range(
        warpMmaShapes(), [](const MatrixInstruction &instruction) { return instruction.m; }));
  }
};

} // namespace tritonc

#endif

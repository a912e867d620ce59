#ifndef TRITONC_TILEGPU_TRANSFORMS_GPUKERNEL_H
#define TRITONC_TILEGPU_TRANSFORMS_GPUKERNEL_H

#include "TileGPU/IR/Chip.h"
#include "TileGPU/IR/TileGPUDialect.h"
#include "tritonc/Plan/EntryPoint.h"

namespace tritonc::tilegpu {

/// How much of a loop's arithmetic runs while the matrix unit works.
enum class Overlap : uint8_t {
  /// Each product starts where the source has it.
  None,
  /// Products that need nothing from registers start together.
  WithinIteration,
  /// Besides, an iteration's last product runs under the next one's arithmetic.
  AcrossIterations,
};

/// The unit that two groups of warps take turns on.
enum class Turns : uint8_t { None, Products, SpecialFunctions };

/// The decisions that shape one variant. The passes' cost models settle the unset ones.
struct Strategy {
  unsigned warps = 4;
  unsigned stages = 3;
  /// Caps `stages`, and the depths that single loops ask for.
  unsigned maxStages = 16;
  /// Loads run ahead on warps of their own.
  bool roles = false;
  /// With roles: the copy engine moves what it can.
  bool boxLoads = false;
  bool boxStores = false;
  /// Boxes whose place or bounds only the program knows count too.
  bool floatingBoxes = true;
  /// A box store in a loop over tiles may run under the next tile's products.
  bool trailingStores = true;
  bool searchesLayouts = true;
  /// Accesses may change places under a guard that their arrays do not overlap.
  bool passesStores = true;
  /// Loads that are no operand of a dot run ahead too.
  bool sideLoads = true;
  /// A tile that dots sum along both axes gets a buffer for each, if no one layout suits both.
  bool bufferPerAxis = false;
  /// A left factor that a loop does not change stays in registers, instead of being read each time.
  bool holdsFactors = true;
  /// Evenly spaced accesses use 32-bit offsets, under a guard.
  bool nearAccesses = false;
  Overlap overlap = Overlap::AcrossIterations;
  std::optional<Turns> turns;
  std::optional<bool> persistent;
  std::optional<bool> cluster;
  std::optional<unsigned> blocksPerMultiprocessor;
  /// With roles: the depth of rings in loops, instead of as many slots as fit.
  std::optional<unsigned> slots;
  /// The rows of the matrix instruction, where the chip has several.
  std::optional<unsigned> matrixSide;
  std::optional<unsigned> residentWarps;
  /// Without roles: the registers that the assembler may give a thread.
  std::optional<unsigned> registers;
  /// The registers that a thread starts with at most, whatever that costs.
  std::optional<unsigned> registerLimit;
  /// How many MiB ahead of the running programs their successors' data is asked for; 0 for never.
  std::optional<unsigned> prefetch;
  /// Loads that read their data for the last time say so.
  bool cacheHints = true;
  /// Accesses whose masks end within a vector use vectors up to there.
  bool raggedVectors = false;
  /// Rows that start within a vector are rotated into alignment, under a guard.
  std::optional<bool> rotatesRows;
  /// A rotated row is summed in that order, so that equal rows may round differently.
  bool reordersSums = false;
  /// A row that is read twice waits in shared memory, under a guard.
  std::optional<bool> keepsRows;
  /// The loads of loops with no dot run ahead in registers, under a guard.
  std::optional<bool> earlyLoads;
};

/// One variant on its way down: the code, and the way to launch it.
struct GpuKernel {
  mlir::func::FuncOp function;
  const Chip &chip;
  Strategy strategy;
  EntryPoint entry;
  std::vector<std::string> notes;

  /// Adds a hidden parameter, or finds an equal integer one.
  mlir::Value addParameter(const DeviceParameter &parameter);
  TensorMap &tensorMapOf(mlir::Value map);
  /// Adds a line to the report, once.
  void note(const llvm::Twine &text);
  void note(mlir::Operation *op, const llvm::Twine &text);

  unsigned stagesOf(mlir::Operation *loop) const;
  /// Null unless the kernel has been split into roles.
  RolesOp roles();
  /// The threads that run `op` together.
  Threads threadsOf(mlir::Operation *op);
};

} // namespace tritonc::tilegpu

#endif

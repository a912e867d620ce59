#ifndef TRITONC_PIPELINE_PIPELINE_H
#define TRITONC_PIPELINE_PIPELINE_H

#include "Plan/EntryPoint.h"
#include "TileGPU/IR/Choices.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <map>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace tritonc {

/// Adds the passes from a configured kernel to the placed level, for a `func.func`.
void addGpuPasses(mlir::OpPassManager &passes, bool verifiesLevels);
/// Registers each of them, and all as `tilegpu-pipeline`.
void registerGpuPasses();

struct PipelineOptions {
  unsigned numWarps = 4;
  unsigned numStages = 3;
  /// Overrides of the cost model, by their names in Choices.def.
  std::map<std::string, int> choices;
  /// Otherwise only the finished kernel is verified.
  bool verifiesEachPass = false;
  bool fpFusion = true;
  /// Stops after the first variant, which is of use only to look at.
  bool buildsOnlyBest = false;
};

/// One way to run a kernel, ready for `Target::lower`.
struct GpuVariant {
  /// In the tilegpu dialect. Its function is named `entry.symbol`.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  EntryPoint entry;
  /// For `--report`: each fast path taken, and the reason for each one not taken.
  std::vector<std::string> notes;
};

/// Turns a kernel in the tile dialect into its variants for one chip, best first, with symbols that
/// start with `symbol`. Leaves `kernel` as it is. Errors go to the context's diagnostic handler.
mlir::FailureOr<std::vector<GpuVariant>> buildGpuVariants(mlir::ModuleOp kernel, const Chip &chip,
                                                          llvm::StringRef symbol,
                                                          const PipelineOptions &options);

} // namespace tritonc

#endif

#ifndef TRITONC_DRIVER_PIPELINE_H
#define TRITONC_DRIVER_PIPELINE_H

#include "TileGPU/IR/Chip.h"
#include "tritonc/Plan/EntryPoint.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <map>

namespace tritonc {

struct PipelineOptions {
  unsigned numWarps = 4;
  unsigned numStages = 3;
  /// Overrides of the cost model, by the names that `pipelineChoices` lists.
  std::map<std::string, int> choices;
};

/// A decision of the cost model that a user or the tuner may take instead.
struct PipelineChoice {
  llvm::StringRef name;
  llvm::StringRef meaning;
  std::vector<int> values;
  /// False for those that only a user may take.
  bool isTuned = true;
};
llvm::ArrayRef<PipelineChoice> pipelineChoices();

/// One way to run a kernel, ready for `Target::lower`.
struct GpuVariant {
  /// In the tilegpu dialect. Its function is named `entry.symbol`.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  EntryPoint entry;
  /// For `--report`: each fast path taken, and the reason for each one not taken.
  std::vector<std::string> notes;
};

/// Loads the dialects that the pipeline makes.
void loadGpuDialects(mlir::MLIRContext &context);

/// Turns a kernel in the tile dialect into its variants for one chip, best first, with symbols that
/// start with `symbol`. Leaves `kernel` as it is. Errors go to the context's diagnostic handler.
mlir::FailureOr<std::vector<GpuVariant>> buildGpuVariants(mlir::ModuleOp kernel, const Chip &chip,
                                                          llvm::StringRef symbol,
                                                          const PipelineOptions &options);

} // namespace tritonc

#endif

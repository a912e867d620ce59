#ifndef TRITONC_PIPELINE_SEARCH_H
#define TRITONC_PIPELINE_SEARCH_H

#include "TileGPU/IR/Kernel.h"

#include "mlir/IR/OwningOpRef.h"
#include "mlir/Pass/PassManager.h"

namespace tritonc {

/// A kernel in the tile dialect, to be built for one chip.
struct SearchProblem {
  mlir::ModuleOp source;
  /// What `source` assumes of the arguments.
  HostExpr guard;
  const Chip &chip;
  /// False if the source may read the thread's number.
  bool mayChangeWarps;
  bool verifiesEachPass;
  /// If not 0, tiles are first cut into parts that take no more shared memory than this.
  unsigned partBytes = 0;
};

/// One run of the pipeline.
struct Attempt {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<std::string> remarks;
  /// How and why its choices differ from those that were wanted.
  std::vector<std::string> concessions = {};

  tilegpu::Kernel kernel() const { return tilegpu::Kernel(tile::kernelOf(*module)); }
};

/// Pipeline.cpp's passes for a kernel that its author has scheduled, in place of `addGpuPasses`.
void addExplicitPasses(mlir::OpPassManager &passes);

/// The best attempt that fits the chip, starting from `wanted`.
mlir::FailureOr<Attempt> search(SearchProblem problem, const tilegpu::Choices &wanted);

} // namespace tritonc

#endif

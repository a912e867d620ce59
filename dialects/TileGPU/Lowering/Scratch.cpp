#include "TileGPU/Lowering/Scratch.h"

#include "TileGPU/Lowering/Lowerings.h"

#include "llvm/ADT/TypeSwitch.h"

namespace tritonc::tilegpu {

unsigned scratchBytes(mlir::Operation *op) {
  return llvm::TypeSwitch<mlir::Operation *, unsigned>(op)
      .Case(conversionScratchBytes)
      .Case(reduceScratchBytes)
      .Case(scanScratchBytes)
      .Case(gatherScratchBytes)
      .Case(histogramScratchBytes)
      .Case<tile::AtomicRMWOp, tile::AtomicCASOp, tile::AtomicLoadOp, LocalScatterOp>(
          passOnScratchBytes)
      .Case([](tile::LoadOp load) { return isPolling(load) ? passOnScratchBytes(load) : 0; })
      .Default(0U);
}

} // namespace tritonc::tilegpu

#ifndef TRITONC_INTERPRETER_INTERPRETER_H
#define TRITONC_INTERPRETER_INTERPRETER_H

#include "Emulator/Emulator.h"

#include "llvm/Support/LogicalResult.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace tritonc {
class DiagnosticEngine;
class SourceManager;
} // namespace tritonc

namespace tritonc::interpreter {

/// The same description of a launch serves the interpreter and the emulator. There is one value for
/// each argument of the kernel, and a float is the bit pattern of that argument's type.
using emulator::Launch;

/// Runs the kernel of a module in the tile dialect over the grid. Programs run one at a time, x
/// fastest; one that waits on memory lets the others run.
///
/// The first fault is reported to `diagnostics` and ends the run: an access that is misaligned or
/// outside every buffer, a failed assertion or a deadlock. A broken `tile.hint` is a warning.
llvm::LogicalResult run(mlir::ModuleOp module, const Launch &launch, const SourceManager &sources,
                        DiagnosticEngine &diagnostics);

} // namespace tritonc::interpreter

#endif

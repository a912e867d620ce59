#ifndef TRITONC_DIAGNOSTICS_MLIRDIAGNOSTICS_H
#define TRITONC_DIAGNOSTICS_MLIRDIAGNOSTICS_H

#include "Diagnostics/Diagnostics.h"

#include "mlir/IR/Diagnostics.h"

namespace tritonc {

/// A diagnostic at the source position that `location` names, with a note for each call site.
Diagnostic diagnoseAt(mlir::Location location, Severity severity, const llvm::Twine &message,
                      const SourceManager &sources);

/// While it lives, what passes report with `emitError` and `emitWarning` goes to `engine`, so a
/// late error looks like any other. Remarks are left to other handlers.
class MLIRDiagnosticBridge : public mlir::ScopedDiagnosticHandler {
public:
  MLIRDiagnosticBridge(mlir::MLIRContext &context, const SourceManager &sources,
                       DiagnosticEngine &engine);
};

} // namespace tritonc

#endif

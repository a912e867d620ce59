#include "Diagnostics/MLIRDiagnostics.h"

#include "mlir/IR/Location.h"

using namespace tritonc;

static SourceRange findRange(mlir::Location location, const SourceManager &sources) {
  auto position = location->findInstanceOf<mlir::FileLineColRange>();
  const SourceFile *file = position ? sources.find(position.getFilename()) : nullptr;
  if (!file)
    return {};
  uint32_t begin = file->getOffset({position.getStartLine(), position.getStartColumn()});
  uint32_t end = file->getOffset({position.getEndLine(), position.getEndColumn()});
  return {file, begin, std::max(begin, end)};
}

Diagnostic tritonc::diagnoseAt(mlir::Location location, Severity severity,
                               const llvm::Twine &message, const SourceManager &sources) {
  Diagnostic diagnostic{severity, findRange(location, sources), message.str()};
  while (auto call = location->findInstanceOf<mlir::CallSiteLoc>()) {
    location = call.getCaller();
    if (SourceRange range = findRange(location, sources); range.file)
      diagnostic.addNote(range, "called from here");
  }
  return diagnostic;
}

MLIRDiagnosticBridge::MLIRDiagnosticBridge(mlir::MLIRContext &context, const SourceManager &sources,
                                           DiagnosticEngine &engine)
    : ScopedDiagnosticHandler(&context) {
  context.printOpOnDiagnostic(false);
  setHandler([&sources, &engine](mlir::Diagnostic &reported) {
    if (reported.getSeverity() == mlir::DiagnosticSeverity::Remark)
      return mlir::failure();
    bool isError = reported.getSeverity() == mlir::DiagnosticSeverity::Error;
    Diagnostic diagnostic =
        diagnoseAt(reported.getLocation(), isError ? Severity::Error : Severity::Warning,
                   reported.str(), sources);
    for (mlir::Diagnostic &note : reported.getNotes())
      diagnostic.addNote(findRange(note.getLocation(), sources), note.str());
    engine.report(std::move(diagnostic));
    return mlir::success();
  });
}

#ifndef TRITONC_FRONTEND_COMPUTEDIMPORTS_H
#define TRITONC_FRONTEND_COMPUTEDIMPORTS_H

// Which modules an import may run whose name the source does not spell.

#include "Namespace.h"

namespace tritonc::frontend {

/// Whether a function of this name imports its first argument.
bool isImport(StringRef callee);
/// The other ways in which Python's library runs a module. Its name is taken to be unknown.
bool runsModule(StringRef callee);

/// The parameters that a function hands straight to `import_module`, so that its callers name the
/// module.
SmallVector<StringRef> listImportedParameters(const Function &function);
/// The dotted names of all the modules in a package, at any depth.
std::vector<std::string> listModulesIn(const Namespace &package);

} // namespace tritonc::frontend

#endif

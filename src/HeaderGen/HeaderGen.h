#ifndef TRITONC_HEADERGEN_HEADERGEN_H
#define TRITONC_HEADERGEN_HEADERGEN_H

// The two renderings of a launch plan: C for programs, and JSON for other launchers.

#include "Plan/LaunchPlan.h"

namespace tritonc {

struct HostPlan;

struct GeneratedCode {
  std::string header;
  /// Empty unless the code was split.
  std::string source;
  /// Empty unless those bindings were asked for.
  std::string rust = {};
  std::string tvmFfi = {};
};

struct Bindings {
  /// It needs a split header.
  bool rust = false;
  bool tvmFfi = false;
};

/// `stem` names the files, without a folder. With `split`, the header only declares. The
/// functions of the plan that host functions launch are not declared. A profiled build has `marks`:
/// for each target, those of each entry point by its symbol.
GeneratedCode generateCode(const LaunchPlan &plan, llvm::ArrayRef<HostPlan> hostFunctions,
                           llvm::StringRef stem, bool split, Bindings bindings = {},
                           llvm::ArrayRef<std::map<std::string, std::string>> marks = {});

std::string generateManifest(const LaunchPlan &plan, llvm::ArrayRef<HostPlan> hostFunctions);

/// Why a C function cannot have this name, as in "a C keyword"; empty if it can.
std::string whyNameIsTaken(llvm::StringRef name);

/// Every name that the header declares for a function.
std::vector<std::string> listDeclaredNames(const LaunchPlan &plan, const FunctionPlan &function);
std::vector<std::string> listDeclaredNames(const LaunchPlan &plan, const HostPlan &function);

} // namespace tritonc

#endif

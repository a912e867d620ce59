#ifndef TRITONC_HEADERGEN_STUB_H
#define TRITONC_HEADERGEN_STUB_H

#include "CText.h"

#include "Plan/LaunchPlan.h"

namespace tritonc::headergen {

/// A parameter as C sees it.
struct CParameter {
  const StubParameter *source = nullptr;
  std::string name;
  std::string type;

  std::string declare() const { return type + (type.ends_with('*') ? "" : " ") + name; }
};

/// One function of the plan, with the names that its C code uses.
struct Stub {
  /// `id` is a hash of the plan, which keeps the weak symbols of different headers apart.
  Stub(const LaunchPlan &plan, const FunctionPlan &function, llvm::StringRef id);

  const LaunchPlan &plan;
  const FunctionPlan &function;
  /// What the names of its private definitions start with.
  std::string prefix;
  /// In the order of the slots.
  std::vector<CParameter> slots;
  /// What a launch takes after its stream and grid, as declarations and as names.
  std::vector<std::string> declarations;
  std::vector<std::string> names;
  /// Where in the workspace each slot points, if it does; and last, where the workspace ends.
  std::vector<HostExpr> scratchOffsets = {0};
};

/// The C type in which a parameter is passed.
std::string getCType(const StubParameter &parameter);

/// The value of the parameter's slot, as in `HostValues::arguments`.
std::string widen(const CParameter &slot);

/// The name of a back end's number in the launcher, as in "TRC_CUDA".
std::string getLauncherKind(Backend backend);

/// The array of a plan's images.
std::string getImagesName(llvm::StringRef id);

/// Writes the function's tables, and PREFIX_launch, which checks the arguments and picks an entry
/// point. `marks` is as for `generateCode`.
void writeDispatcher(CodeWriter &out, const Stub &stub, llvm::StringRef id,
                     llvm::ArrayRef<std::map<std::string, std::string>> marks);

/// A function of the public interface.
struct PublicFunction {
  std::string result;
  std::string name;
  std::vector<std::string> parameters;
  /// Writes the statements.
  std::function<void(CodeWriter &)> body;
  std::string comment = {};
  /// It depends on a macro of the including file, so it is defined in the header even when split.
  bool isAlwaysInline = false;
};

/// One of the functions that exist for each back end.
struct Operation {
  const char *suffix;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  const char *comment;
};

/// Writes an operation's statements, given the launcher's name for a back end.
using OperationWriter = std::function<void(CodeWriter &, const Operation &, const std::string &)>;

/// The operations under their plain names, then `others`, then those of each back end.
std::vector<PublicFunction> bindOperations(const LaunchPlan &plan, const std::string &name,
                                           llvm::ArrayRef<Operation> operations,
                                           const OperationWriter &writeBody,
                                           llvm::ArrayRef<PublicFunction> others);

std::vector<PublicFunction> listPublicFunctions(const Stub &stub);

/// As Python's `inspect.cleandoc`.
std::string dedent(llvm::StringRef docstring);

/// The comment above the function's prototypes: docstring, parameters and constraints.
std::string describe(const Stub &stub);

} // namespace tritonc::headergen

#endif

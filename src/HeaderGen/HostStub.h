#ifndef TRITONC_HEADERGEN_HOSTSTUB_H
#define TRITONC_HEADERGEN_HOSTSTUB_H

#include "Stub.h"

#include "Plan/HostPlan.h"

#include <nlohmann/json_fwd.hpp>

#include <deque>

namespace tritonc::headergen {

/// One host function of the plan, with the names that its C code uses.
struct HostStub {
  struct Variable {
    std::string name;
    std::string type;

    std::string declare() const { return type + (type.ends_with('*') ? "" : " ") + name; }
  };

  HostStub(const LaunchPlan &plan, const HostPlan &function, llvm::StringRef id);

  /// The parameters and then the results, as declarations or as names.
  std::vector<std::string> list(bool withTypes) const;

  const LaunchPlan &plan;
  const HostPlan &function;
  /// What the names of its private definitions start with.
  std::string prefix;
  /// One for each of the signature's.
  std::vector<Variable> parameters;
  /// By their number. One that is always None has no entry.
  std::map<size_t, Variable> results;
};

/// A C expression for DLPack's code times 256, plus the bits.
std::string encodeElement(DType type);

/// The most dimensions that any result has, and at least 1.
size_t getMaxResultRank(const std::deque<HostStub> &stubs);

/// Writes PREFIX_plan, PREFIX_call and their tables. `kernels` has a stub for each function of the
/// plan, and their dispatchers come first.
void writeHostDispatcher(CodeWriter &out, const HostStub &stub, const std::deque<Stub> &kernels,
                         llvm::StringRef id);

std::vector<PublicFunction> listPublicFunctions(const HostStub &stub);

/// In the form of a config file.
nlohmann::ordered_json toManifestJson(const Constant &constant);
nlohmann::ordered_json toManifestJson(const HostStub &stub);

/// The comment above the function's prototypes.
std::string describe(const HostStub &stub);

} // namespace tritonc::headergen

#endif

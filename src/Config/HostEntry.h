#ifndef TRITONC_CONFIG_HOSTENTRY_H
#define TRITONC_CONFIG_HOSTENTRY_H

// Which host functions a command builds, and the signature that each gets from its annotations, the
// config file and the flags.

#include "Config/FunctionSpec.h"
#include "Frontend/HostFunction.h"

namespace tritonc {

struct HostSignature;

struct HostEntry {
  /// Of the C function.
  std::string name;
  /// Where the name comes from, for errors about it.
  SourceRange range;
  HostFunction function;
  /// Its object in the config file, which may be empty.
  Json json = {.kind = Json::Kind::Object};
  /// `--signature`.
  std::optional<SourceRange> positionalSignature = {};

  /// What its tuning results are stored under, whatever the flags call it.
  std::string getTunedName() const { return range.getText().str(); }
};

/// Removes the entries of host functions from a config file, and gives those that the flags select.
/// A function with annotations, or one that `--kernel-name` names, needs no entry.
std::vector<HostEntry> takeHostEntries(Program &program, Json &config, const KernelFlags &flags,
                                       SourceManager &sources, DiagnosticEngine &diagnostics);

/// Types or values for the parameters that nothing else gives one, by name.
using FallbackTypes = std::map<std::string, std::variant<SourceRange, Constant>>;

std::optional<HostSignature> readSignature(const HostEntry &entry, DiagnosticEngine &diagnostics,
                                           const FallbackTypes &fallbacks = {});

} // namespace tritonc

#endif

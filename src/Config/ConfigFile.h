#ifndef TRITONC_CONFIG_CONFIGFILE_H
#define TRITONC_CONFIG_CONFIGFILE_H

// The config file as written: checked for form, and not yet compared with any kernel.

#include "Config/Json.h"
#include "Frontend/Frontend.h"
#include "Plan/LaunchPlan.h"

namespace tritonc {

/// `"BLOCK": 128`, `"RELU": [false, true]` or `"BLOCK": {"at_least": "n", "among": [64, 256]}`.
struct ConstantEntry {
  SourceRange name;
  std::vector<Constant> values;
  bool isList = false;
  std::optional<SourceRange> atLeast = {};
};

struct SignatureEntry {
  /// A parameter's name, in which `*` stands for any text.
  SourceRange pattern;
  Binding binding;
};

/// `"partial_ptr": "SPLITS * n"`: a pointer, and how many elements it needs.
struct BufferEntry {
  SourceRange name;
  SourceRange elements;
};

/// `"batch": "i32"`: an integer that the stub takes and the kernel does not.
struct GridArgument {
  SourceRange name;
  ArgumentType type;
};

/// What the file says about one C function. The ranges hold names and Python expressions.
struct ConfigEntry {
  SourceRange name;
  SourceRange kernel;
  std::vector<SignatureEntry> signature;
  /// A signature in the form of `--signature`.
  std::optional<SourceRange> positionalSignature;
  /// With `num_warps` and `num_stages`, if the entry sets them.
  std::vector<ConstantEntry> constants;
  std::vector<SourceRange> grid;
  std::vector<GridArgument> gridArguments;
  /// Each element of `configs`, before its lists multiply out.
  std::vector<std::vector<ConstantEntry>> configs;
  std::optional<SourceRange> where;
  std::vector<SourceRange> key;
  std::optional<std::vector<BufferEntry>> workspace;
  /// The sizes of the caller's arrays, for the hooks that need them.
  std::vector<BufferEntry> buffers;
  /// False if the caller does the work of the configs' `pre_hook`.
  bool runsPreHook = true;
  LaunchFlags launch;
  /// The whole entry, for the parts that only tuning reads.
  Json json;
};

/// Reads the members of a config file's object, which must all be kernels'.
std::optional<std::vector<ConfigEntry>> readEntries(const Json &config,
                                                    DiagnosticEngine &diagnostics);

/// The constant that a JSON value stands for. A list is a tuple, "tl.float16" is a type, and
/// `{"python": "gelu"}` is an expression in the kernel's module.
std::optional<Constant> parseConstant(const Json &value, DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif

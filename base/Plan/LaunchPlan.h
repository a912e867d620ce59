#ifndef TRITONC_PLAN_LAUNCHPLAN_H
#define TRITONC_PLAN_LAUNCHPLAN_H

// Everything that a launcher needs to know about one compiled file, as plain data. The header and
// the manifest are two renderings of it. A launch narrows it down in three steps:
//
//   the device picks a target -> constants and sizes pick a case -> guards pick an entry point
//
// A case is a list of steps, which go to the stream in order.

#include "Plan/Bindings.h"
#include "Plan/EntryPoint.h"

namespace tritonc {

/// A parameter of a C function.
struct StubParameter {
  std::string name;
  /// Its place in `HostValues::arguments`. The kernel's run-time parameters come first, in order,
  /// so that entry points and cases number them alike.
  unsigned slot = 0;
  /// Unused for a listed constant.
  ArgumentType type;
  /// The values that were built for a listed constant. Its slot holds an index into them.
  std::vector<Constant> listed = {};
  /// A pointer that no case writes through.
  bool isReadOnly = false;
  /// For a pointer that the stub carves from the workspace and the caller does not pass: its size.
  std::optional<HostExpr> scratchBytes = {};
};

/// Writes a pattern of 1, 2 or 4 bytes, `count` times. A count below 1 writes nothing.
struct FillStep {
  /// The slot of the pointer.
  unsigned slot = 0;
  HostExpr count;
  unsigned patternBytes = 1;
  uint32_t pattern = 0;

  bool operator==(const FillStep &) const = default;
};

/// Launches a kernel that was compiled with one value for each constant.
struct LaunchStep {
  NamedConstants constants;
  unsigned numWarps = 0;
  unsigned numStages = 0;
  /// The logical grid, if the user gave one.
  std::optional<std::array<HostExpr, 3>> grid;
  std::vector<EntryPoint> entries;
};

using CaseStep = std::variant<FillStep, LaunchStep>;

/// What a call does for some of its constants and sizes.
struct LaunchCase {
  /// Whether the case was built for a launch's constants and sizes, and its config allows them.
  HostExpr condition = 1;
  /// Whether tuning picks its config for the launch. A forced config skips this test.
  HostExpr preference = 1;
  /// Its place in `FunctionPlan::configs`.
  unsigned config = 0;
  std::vector<CaseStep> steps;

  /// The steps of one kind, in order.
  template <typename Kind>
  std::vector<const Kind *> getSteps() const {
    std::vector<const Kind *> found;
    for (const CaseStep &step : steps)
      if (const auto *wanted = std::get_if<Kind>(&step))
        found.push_back(wanted);
    return found;
  }
};

/// How every launch of a function goes to the GPU.
struct LaunchFlags {
  /// All programs are resident at once, so they may wait on each other.
  bool cooperative = false;
  /// What the user said of `startsEarly`.
  std::optional<bool> dependent = {};

  /// The kernel may start before the one ahead of it in the stream has ended, and waits for it.
  bool startsEarly() const { return dependent.value_or(!cooperative); }
};

/// One C function.
struct FunctionPlan {
  std::string name;
  std::string kernel;
  std::string docstring;
  /// In the order of the prototype.
  std::vector<StubParameter> parameters;
  bool hasWorkspace = false;
  /// The grid as the user wrote it; empty if there is none.
  std::string gridText;
  LaunchFlags flags;
  /// It has a tuning space, so callers can list its configs and force one.
  bool isTunable = false;
  /// A description of each config that was built.
  std::vector<std::string> configs;
  /// For each of the plan's targets. A launch takes the first case whose condition and preference
  /// hold.
  std::vector<std::vector<LaunchCase>> cases;

  bool hasFills() const {
    for (const std::vector<LaunchCase> &ofTarget : cases)
      for (const LaunchCase &launchCase : ofTarget)
        if (!launchCase.getSteps<FillStep>().empty())
          return true;
    return false;
  }
};

enum class Backend : uint8_t { Cuda, Hip, Cpu };

inline const char *getName(Backend backend) {
  return std::array{"cuda", "hip", "cpu"}[static_cast<unsigned>(backend)];
}

struct TargetPlan {
  /// "sm_90", "gfx942" or "cpu".
  std::string name;
  Backend backend = Backend::Cpu;
  /// Devices later than the target can run the image.
  bool isPortable = false;
  /// What the driver loads, with every entry point in it. The CPU's code is linked instead.
  std::string image;
  /// The output file that holds the same code, without its folder.
  std::string file;
};

struct LaunchPlan {
  /// The source's file name, without its folder.
  std::string source;
  std::vector<TargetPlan> targets;
  std::vector<FunctionPlan> functions;
};

/// The names of a function's arguments, by slot, for `HostExpr::str`.
inline std::vector<std::string> getSlotNames(const std::vector<StubParameter> &parameters) {
  std::vector<std::string> names(parameters.size());
  for (const StubParameter &parameter : parameters)
    names[parameter.slot] = parameter.name;
  return names;
}

} // namespace tritonc

#endif

#ifndef TRITONC_PLAN_HOSTPLAN_H
#define TRITONC_PLAN_HOSTPLAN_H

// What is left of a host function once it has been evaluated, as plain data. A call goes
//
//   arguments -> slots -> the first case whose condition holds -> its results, regions and steps
//
// Every expression is over the slots.

#include "Diagnostics/SourceManager.h"
#include "Plan/LaunchPlan.h"

namespace tritonc {

/// One number that a call knows.
struct HostSlot {
  enum class Kind : uint8_t {
    Multiprocessors,
    Size,    ///< A name in a tensor's brackets.
    Integer, ///< A parameter.
    Real,    ///< A parameter, as its bits.
    Choice,  ///< An index into a list of dtypes or constants, or whether a tensor is given.
    Stride,
    Address,
    Derived, ///< Set by a `LibraryCall`.
  };

  Kind kind = Kind::Size;
  std::string name;
  int64_t low = 0;
  int64_t high = INT64_MAX;
  int64_t multipleOf = 1;
  /// If not empty, the only values that it may have, in rising order.
  std::vector<int64_t> values = {};
  /// The user has given it a list or a `max`.
  bool isBounded = false;

  /// Whether a value is within the limits.
  HostExpr test(const HostExpr &value) const;
  bool allows(int64_t value) const { return test(value) != 0; }
  int64_t getLeast() const;
  /// As in "2048 or 4096", or "at most 1024".
  std::string describeLimits() const;
};

constexpr unsigned multiprocessorsSlot = 0;
/// A workspace is sized with no device at hand, so it must serve one with this many.
constexpr int64_t maxMultiprocessors = 320;
constexpr int64_t workspaceAlignment = 256;

/// A parameter of the C function.
struct HostParameter {
  enum class Kind : uint8_t { Tensor, Scalar, Listed };

  Kind kind = Kind::Tensor;
  /// A parameter of the Python function, or a part of one: `x`, `ctx.saved_tensors[0]`.
  std::string name;
  /// Its type as the user wrote it.
  std::string text;
  /// Holds a tensor's address, a scalar's value, or an index into `listed`.
  unsigned slot = 0;
  /// A scalar's type, or those that a tensor's elements may have.
  std::vector<DType> types = {};
  std::vector<Constant> listed = {};
  std::vector<HostExpr> shape = {};
  /// Holds an index into `types`. Tensors of one type variable share it.
  std::optional<unsigned> typeSlot = {};
  /// The first of one slot for each axis, unless the tensor must be contiguous.
  std::optional<unsigned> strideSlot = {};
  /// Holds 0 for None, and else 1.
  std::optional<unsigned> givenSlot = {};
};

/// A parameter that is no tensor, as a kernel's stub would have it.
StubParameter asStubParameter(const HostParameter &parameter);

struct HostSignature {
  std::vector<HostSlot> slots = {
      {HostSlot::Kind::Multiprocessors, "device.multiprocessors", 1, INT32_MAX}};
  /// In the order of the prototype.
  std::vector<HostParameter> parameters;
  /// Values that are fixed at compile time, under names like those of parameters.
  NamedConstants constants;
  /// What `forward` saves for `backward` is returned too, and its inputs require gradients.
  bool savesForBackward = false;

  std::vector<std::string> getSlotNames() const;
  /// As in "`hidden`, dimension 1 of `x`,".
  std::string describeSlot(unsigned slot) const;
};

/// A function of the C library on floats, which `HostExpr` lacks. It sets one slot.
struct LibraryCall {
  /// "pow", "sqrt", "exp", "log" or "log2".
  std::string function;
  std::vector<HostExpr> operands;
  unsigned slot = 0;

  int64_t evaluate(const HostValues &values) const;
};

/// One of the values that the function returns.
struct HostResult {
  enum class Kind : uint8_t { None, Tensor, Integer, Real, Boolean };

  Kind kind = Kind::None;
  /// Of a number.
  HostExpr value = 0;
  /// Holds a tensor's address.
  unsigned slot = 0;
  DType type = {};
  /// The elements lie densely, but the axes may be in any order.
  std::vector<HostExpr> shape = {};
  std::vector<HostExpr> strides = {};
  /// Only a last copy writes it, so a caller who has no use for it may leave it out.
  bool isCopy = false;
  /// In bytes, beyond that of its elements.
  unsigned alignment = 1;
  /// If Python returns a view of an argument: the slot of that argument's address.
  std::optional<unsigned> viewOf = {};

  /// Of a tensor; else 0.
  HostExpr getBytes() const;
};

/// A part of the workspace, which serves allocations whose lifetimes do not overlap.
struct WorkspaceRegion {
  /// Holds its address.
  unsigned slot = 0;
  HostExpr bytes = 0;
};

struct HostStep {
  /// Its place among the kernels of the trace, and in a launch plan among the functions.
  unsigned kernel = 0;
  HostExpr condition = 1;
  std::array<HostExpr, 3> grid = {1, 1, 1};
  /// One for each run-time parameter of the kernel. Any float is an fp64.
  std::vector<HostExpr> arguments = {};
  SourceRange range = {};
};

/// Why a call launches nothing.
struct Refusal {
  enum class Kind : uint8_t {
    Raised,   ///< Python would raise an exception.
    NotBuilt, ///< Python would go on, but with a kernel that was not compiled.
    Grid,     ///< The device cannot launch it.
  };

  Kind kind = Kind::Raised;
  std::string message;
  SourceRange range = {};

  /// The message, after the file's name and the line.
  std::string describe() const;
};

/// One path through the function.
struct HostCase {
  /// All must hold. They need not exclude the calls that an earlier case takes.
  std::vector<HostExpr> conditions;
  std::optional<Refusal> refusal = {};
  std::vector<HostResult> results = {};
  std::vector<WorkspaceRegion> regions = {};
  std::vector<HostStep> steps = {};
  /// It stands for some of the values that a size's `min` and `max` allow, which nobody has listed.
  bool isOfRange = false;
  /// Those values make a constant 0, which no kernel is written for.
  bool isOfEmptySize = false;
};

/// A host function on one target.
struct HostProgram {
  /// The signature's, and then its own.
  std::vector<HostSlot> slots;
  std::vector<LibraryCall> libraryCalls;
  /// The last has no conditions.
  std::vector<HostCase> cases;

  std::vector<std::string> getSlotNames() const;
  /// Sets the slots that follow from the signature's.
  void callLibrary(HostValues &values) const;
  /// Whether the case that a call takes, or its workspace, may depend on the device's size.
  bool plansByMultiprocessors() const;
  /// Whether an expression reads a slot, perhaps through library calls.
  bool dependsOn(const HostExpr &expr, unsigned slot) const;
};

/// One host function of a launch plan.
struct HostPlan {
  std::string name;
  /// In Python: `forward`, or `Class.forward`.
  std::string function;
  std::string docstring;
  HostSignature signature;
  /// What each result is in the cases where it is not None.
  std::vector<HostResult::Kind> results = {};
  /// For each of the plan's targets.
  std::vector<HostProgram> programs = {};

  /// The functions of the launch plan that it launches on a target.
  std::vector<unsigned> listKernels(size_t target) const;
  bool callsLibrary() const;
};

/// Whether a function of the launch plan is there only for a host function.
bool isLaunchedByHost(size_t function, llvm::ArrayRef<HostPlan> hostFunctions);

} // namespace tritonc

#endif

#ifndef TRITONC_FRONTEND_LAUNCHVALUE_H
#define TRITONC_FRONTEND_LAUNCHVALUE_H

// Heuristics, hooks and grids are Python that runs at each launch. The evaluator runs them ahead of
// time on LaunchValues: arithmetic builds an expression for the stub, and a branch takes each way
// in turn. The evaluator's operators come here when they meet one.

#include "Evaluator.h"

#include "Plan/LaunchPlan.h"

namespace tritonc::frontend {

/// A value that only a launch knows.
struct LaunchValue {
  enum class Kind : uint8_t {
    Bool,
    Integer,
    Float,
    /// A tensor, or None if the address is 0.
    Pointer,
    /// The logarithm or the root of the integer `expr`. A stub can only round it.
    Log2,
    SquareRoot,
    /// A float of under 32 bits.
    Narrow,
  };

  Kind kind = Kind::Integer;
  HostExpr expr;
  /// Set if it is an argument itself.
  std::optional<StubParameter> parameter = {};
};

/// Answers what the evaluator needs to know of LaunchValues. While it lives, it is its thread's.
class LaunchContext {
public:
  LaunchContext();
  LaunchContext(const LaunchContext &) = delete;
  virtual ~LaunchContext();

  /// Whether a condition holds on the current path.
  virtual bool decide(const HostExpr &condition) = 0;
  /// The value of an expression on the current path. Nothing if it has too many.
  virtual std::optional<int64_t> pin(const HostExpr &expr) = 0;
  /// The form in which a new value is kept.
  virtual HostExpr normalize(const HostExpr &expr) { return expr; }

  /// Takes a path on which Python raises an exception, except in a grid.
  virtual void raiseIf(const HostExpr &condition, StringRef exception, const char *message);
  /// A function of the C library on floats, if the stub may call it.
  virtual std::optional<HostExpr> callLibrary(StringRef name, std::vector<HostExpr> operands) {
    return std::nullopt;
  }
  /// A text that may stand in for a value's own.
  virtual std::optional<std::string> print(const LaunchValue &value) { return std::nullopt; }
  virtual bool isOfHostFunction() const { return false; }

  /// Null outside launch code.
  static LaunchContext *getCurrent();

  /// As in a grid, an exception takes no path of its own unless it is certain.
  bool isTotal = false;
  /// The number of elements behind a pointer, by slot, where the config file gives it.
  std::map<unsigned, HostExpr> elements;
  /// What the current path has filled each pointer's array with, by slot.
  std::map<unsigned, Constant> fills;
};

Value makeLaunchValue(const StubParameter &parameter);
/// A plain number if the expression has only one value.
Value makeLaunchNumber(LaunchValue::Kind kind, const HostExpr &expr);
/// Any number as a float.
std::optional<HostExpr> asHostFloat(const Value &value);
/// An integer or a truth value, whether or not a launch is needed to know it.
std::optional<HostExpr> asHostInteger(const Value &value);
/// Takes a path for each value that a LaunchValue can have. Any other value is left as it is.
Value concretize(const Value &value);
std::string describe(const LaunchValue &value);
std::string printAtLaunch(const Value &value);

/// Python's operators, where an operand is a LaunchValue.
bool isTrueAtLaunch(const LaunchValue &value);
Value applyAtLaunch(ast::Operator op, const Value &operand);
Value applyAtLaunch(ast::Operator op, const Value &left, const Value &right);
/// Nothing if neither is a LaunchValue, and for `in`.
std::optional<Value> compareAtLaunch(ast::Operator op, const Value &left, const Value &right);
std::optional<Value> findLaunchAttribute(const Value &object, StringRef name);
/// Calls the library's functions that a stub has an operator for. Nothing for any other call.
std::optional<Value> callAtLaunch(Evaluator &evaluator, const Value &callee,
                                  const Arguments &arguments);
/// `/` or `%` as a grid means them: as in C on integers, and else as in Python.
Value divideAsInC(ast::Operator op, const Value &left, const Value &right);

} // namespace tritonc::frontend

#endif

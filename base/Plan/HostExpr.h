#ifndef TRITONC_PLAN_HOSTEXPR_H
#define TRITONC_PLAN_HOSTEXPR_H

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tritonc {

/// What a launch knows before it starts.
struct HostValues {
  /// One per run-time parameter: an integer extended to 64 bits by its type, or an address.
  std::vector<int64_t> arguments;
  std::array<int64_t, 3> grid = {1, 1, 1};
  int64_t multiprocessors = 1;
};

/// An integer expression that the host evaluates at each launch. Guards, grids, hidden parameters
/// and tensor maps are written in it; the header generator prints it as C.
///
/// Arithmetic is on 64 bits and total: add, subtract and multiply saturate, and a division by zero
/// gives 0. Comparisons give 0 or 1.
class HostExpr {
public:
  enum class Kind : uint8_t {
    Constant,
    Argument,        ///< Run-time parameter number `value()`.
    GridSize,        ///< The logical grid along axis `value()`.
    Multiprocessors, ///< How many the device has.
    Add,
    Sub,
    Mul,
    Div, ///< Truncates, as in C.
    Rem,
    FloorDiv,
    CeilDiv,
    Min,
    Max,
    BitAnd,
    ShiftLeft,
    BitLength, ///< Of one operand, as Python's `int.bit_length`.
    Equal,
    Less,
    LessEqual,
    And,
    Or,
    Not,
    Select,
    Mod, ///< Has the divisor's sign, as in Python.
    BitOr,
    BitXor,
    SquareRoot, ///< Of one operand, as Python's `math.isqrt`; 0 for a negative one.
    // A float is the bits of an fp64, and these compute as Python does.
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatFloorDiv,
    FloatMod,
    FloatEqual,
    FloatLess,
    FloatOfInteger,
    FloatOfFp32, ///< From the bits of an fp32.
    FloatFloor,  ///< Gives an integer, which saturates; 0 for NaN.
  };

  HostExpr(int64_t constant = 0); // NOLINT(google-explicit-constructor): literals read better.
  static HostExpr argument(unsigned index);
  static HostExpr gridSize(unsigned axis);
  static HostExpr multiprocessors();
  /// Folds constants and identities such as `x * 1` and `1 && x`.
  static HostExpr make(Kind kind, std::vector<HostExpr> operands);

  Kind kind() const;
  int64_t value() const;
  const std::vector<HostExpr> &operands() const;
  std::optional<int64_t> asConstant() const;

  int64_t evaluate(const HostValues &values) const;
  /// Readable text, such as `n % 16 == 0`. Without names, arguments print as `$0`, `$1`.
  std::string str(const std::vector<std::string> &argumentNames = {}) const;
  /// Structural equality.
  bool operator==(const HostExpr &other) const;

private:
  struct Node;
  explicit HostExpr(Node contents);
  std::shared_ptr<const Node> node;
};

HostExpr operator+(const HostExpr &a, const HostExpr &b);
HostExpr operator-(const HostExpr &a, const HostExpr &b);
HostExpr operator*(const HostExpr &a, const HostExpr &b);
HostExpr operator/(const HostExpr &a, const HostExpr &b);
HostExpr operator%(const HostExpr &a, const HostExpr &b);
/// A conjunction, without the terms of `b` that `a` already has.
HostExpr both(const HostExpr &a, const HostExpr &b);
HostExpr equal(const HostExpr &a, const HostExpr &b);
HostExpr less(const HostExpr &a, const HostExpr &b);
HostExpr lessEqual(const HostExpr &a, const HostExpr &b);
HostExpr minimum(const HostExpr &a, const HostExpr &b);
HostExpr maximum(const HostExpr &a, const HostExpr &b);
HostExpr multipleOf(const HostExpr &a, int64_t divisor);

} // namespace tritonc

#endif

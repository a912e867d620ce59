#include "Plan/HostExpr.h"

#include "tritonc/Launcher/Arithmetic.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"

#include <fmt/format.h>

#include <bit>
#include <limits>

namespace tritonc {

using Kind = HostExpr::Kind;

struct HostExpr::Node {
  Kind kind;
  int64_t value;
  std::vector<HostExpr> operands;
};

namespace {

constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
constexpr int64_t highest = std::numeric_limits<int64_t>::max();

int64_t saturatingMultiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (llvm::MulOverflow(a, b, product))
    return (a < 0) != (b < 0) ? lowest : highest;
  return product;
}

int64_t divide(Kind kind, int64_t a, int64_t b) {
  if (b == 0)
    return 0;
  if (b == -1)
    return kind == Kind::Rem ? 0 : saturatingMultiply(a, -1);
  switch (kind) {
  case Kind::Rem:
    return a % b;
  case Kind::FloorDiv:
    return llvm::divideFloorSigned(a, b);
  case Kind::CeilDiv:
    return llvm::divideCeilSigned(a, b);
  default:
    return a / b;
  }
}

/// A product with a power of two; a negative count shifts by nothing.
int64_t shiftLeft(int64_t a, int64_t count) {
  if (count >= 63)
    return saturatingMultiply(saturatingMultiply(a, highest), 2);
  return saturatingMultiply(a, int64_t{1} << std::max<int64_t>(count, 0));
}

/// The meaning of each operator. Launcher/Arithmetic.h has the same in C.
int64_t applyOperator(Kind kind, const std::array<int64_t, 3> &operands) {
  auto [a, b, c] = operands;
  int64_t result = 0;
  switch (kind) {
  case Kind::Add:
    return llvm::AddOverflow(a, b, result) ? (a < 0 ? lowest : highest) : result;
  case Kind::Sub:
    return llvm::SubOverflow(a, b, result) ? (a < 0 ? lowest : highest) : result;
  case Kind::Mul:
    return saturatingMultiply(a, b);
  case Kind::Div:
  case Kind::Rem:
  case Kind::FloorDiv:
  case Kind::CeilDiv:
    return divide(kind, a, b);
  case Kind::Min:
    return std::min(a, b);
  case Kind::Max:
    return std::max(a, b);
  case Kind::BitAnd:
    return a & b;
  case Kind::ShiftLeft:
    return shiftLeft(a, b);
  case Kind::BitLength:
    return std::bit_width(a < 0 ? -static_cast<uint64_t>(a) : static_cast<uint64_t>(a));
  case Kind::Equal:
    return a == b;
  case Kind::Less:
    return a < b;
  case Kind::LessEqual:
    return a <= b;
  case Kind::And:
    return a && b;
  case Kind::Or:
    return a || b;
  case Kind::Not:
    return !a;
  case Kind::Select:
    return a ? b : c;
  case Kind::Mod:
    return trc_mod(a, b);
  case Kind::BitOr:
    return trc_bitor(a, b);
  case Kind::BitXor:
    return trc_bitxor(a, b);
  case Kind::SquareRoot:
    return trc_isqrt(a);
  case Kind::FloatAdd:
    return trc_fadd(a, b);
  case Kind::FloatSub:
    return trc_fsub(a, b);
  case Kind::FloatMul:
    return trc_fmul(a, b);
  case Kind::FloatDiv:
    return trc_fdiv(a, b);
  case Kind::FloatFloorDiv:
    return trc_ffloordiv(a, b);
  case Kind::FloatMod:
    return trc_fmod(a, b);
  case Kind::FloatEqual:
    return trc_feq(a, b);
  case Kind::FloatLess:
    return trc_flt(a, b);
  case Kind::FloatOfInteger:
    return trc_float(a);
  case Kind::FloatOfFp32:
    return trc_float_of_fp32(a);
  case Kind::FloatFloor:
    return trc_floor(a);
  default:
    llvm_unreachable("not an operator");
  }
}

bool isBoolean(const HostExpr &expr) {
  return llvm::is_contained({Kind::Equal, Kind::Less, Kind::LessEqual, Kind::And, Kind::Or,
                             Kind::Not, Kind::FloatEqual, Kind::FloatLess},
                            expr.kind());
}

HostExpr asBoolean(const HostExpr &expr) {
  return isBoolean(expr) ? expr : HostExpr::make(Kind::Not, {equal(expr, 0)});
}

/// Simplifies a binary operator of which at most one operand is constant.
std::optional<HostExpr> foldIdentity(Kind kind, const HostExpr &a, const HostExpr &b) {
  std::optional<int64_t> constant = a.asConstant() ? a.asConstant() : b.asConstant();
  const HostExpr &other = a.asConstant() ? b : a;
  if (kind == Kind::Add && constant == 0)
    return other;
  if (kind == Kind::Mul && constant == 1)
    return other;
  if ((kind == Kind::Mul || kind == Kind::BitAnd) && constant == 0)
    return 0;
  if ((kind == Kind::Sub || kind == Kind::ShiftLeft) && b == 0)
    return a;
  if ((kind == Kind::Div || kind == Kind::FloorDiv || kind == Kind::CeilDiv) && b == 1)
    return a;
  if (kind == Kind::Rem && b == 1)
    return 0;
  if (kind == Kind::And && constant)
    return *constant ? asBoolean(other) : 0;
  if (kind == Kind::Or && constant)
    return *constant ? 1 : asBoolean(other);
  if (a != b)
    return std::nullopt;
  if (kind == Kind::Min || kind == Kind::Max)
    return a;
  if (kind == Kind::Equal || kind == Kind::LessEqual)
    return 1;
  if (kind == Kind::Less || kind == Kind::Sub)
    return 0;
  return std::nullopt;
}

/// How an operator is written. Those with no precedence look like calls.
struct Spelling {
  const char *text;
  int precedence = 0;
};

Spelling spell(Kind kind) {
  static constexpr std::pair<Kind, Spelling> spellings[] = {{Kind::Add, {"+", 5}},
                                                            {Kind::Sub, {"-", 5}},
                                                            {Kind::Mul, {"*", 6}},
                                                            {Kind::Div, {"/", 6}},
                                                            {Kind::Rem, {"%", 6}},
                                                            {Kind::FloorDiv, {"//", 6}},
                                                            {Kind::CeilDiv, {"cdiv"}},
                                                            {Kind::Min, {"min"}},
                                                            {Kind::Max, {"max"}},
                                                            {Kind::BitAnd, {"bitand"}},
                                                            {Kind::ShiftLeft, {"<<", 4}},
                                                            {Kind::BitLength, {"bit_length"}},
                                                            {Kind::Equal, {"==", 3}},
                                                            {Kind::Less, {"<", 3}},
                                                            {Kind::LessEqual, {"<=", 3}},
                                                            {Kind::And, {"&&", 2}},
                                                            {Kind::Or, {"||", 1}},
                                                            {Kind::Not, {"!"}},
                                                            {Kind::Select, {"select"}},
                                                            {Kind::Mod, {"mod"}},
                                                            {Kind::BitOr, {"bitor"}},
                                                            {Kind::BitXor, {"bitxor"}},
                                                            {Kind::SquareRoot, {"isqrt"}},
                                                            {Kind::FloatAdd, {"fadd"}},
                                                            {Kind::FloatSub, {"fsub"}},
                                                            {Kind::FloatMul, {"fmul"}},
                                                            {Kind::FloatDiv, {"fdiv"}},
                                                            {Kind::FloatFloorDiv, {"ffloordiv"}},
                                                            {Kind::FloatMod, {"fmod"}},
                                                            {Kind::FloatEqual, {"feq"}},
                                                            {Kind::FloatLess, {"flt"}},
                                                            {Kind::FloatOfInteger, {"float"}},
                                                            {Kind::FloatOfFp32, {"float_of_fp32"}},
                                                            {Kind::FloatFloor, {"floor"}}};
  return llvm::find_if(spellings, [&](auto &entry) { return entry.first == kind; })->second;
}

/// Prints `expr`, in parentheses if it binds less tightly than `context`.
std::string print(const HostExpr &expr, const std::vector<std::string> &names, int context) {
  auto index = static_cast<size_t>(expr.value());
  switch (expr.kind()) {
  case Kind::Constant:
    return std::to_string(expr.value());
  case Kind::Argument:
    return index < names.size() ? names[index] : fmt::format("${}", index);
  case Kind::GridSize:
    return fmt::format("grid.{}", "xyz"[index]);
  case Kind::Multiprocessors:
    return "device.multiprocessors";
  default:
    break;
  }
  auto [text, precedence] = spell(expr.kind());
  const std::vector<HostExpr> &operands = expr.operands();
  if (precedence == 0) {
    std::string call = std::string(text) + "(";
    for (const HostExpr &operand : operands)
      call += (&operand == operands.data() ? "" : ", ") + print(operand, names, 0);
    return call + ")";
  }
  bool chains = precedence != spell(Kind::Equal).precedence;
  std::string infix =
      fmt::format("{} {} {}", print(operands[0], names, chains ? precedence : precedence + 1), text,
                  print(operands[1], names, precedence + 1));
  return precedence < context ? "(" + infix + ")" : infix;
}

bool hasTerm(const HostExpr &conjunction, const HostExpr &term) {
  if (conjunction.kind() != Kind::And)
    return conjunction == term;
  return hasTerm(conjunction.operands()[0], term) || hasTerm(conjunction.operands()[1], term);
}

} // namespace

HostExpr::HostExpr(int64_t constant) : node(new Node{Kind::Constant, constant, {}}) {}

HostExpr::HostExpr(Node contents) : node(new Node(std::move(contents))) {}

HostExpr HostExpr::argument(unsigned index) { return HostExpr(Node{Kind::Argument, index, {}}); }

HostExpr HostExpr::gridSize(unsigned axis) { return HostExpr(Node{Kind::GridSize, axis, {}}); }

HostExpr HostExpr::multiprocessors() { return HostExpr(Node{Kind::Multiprocessors, 0, {}}); }

HostExpr HostExpr::make(Kind kind, std::vector<HostExpr> operands) {
  if (kind == Kind::Select && operands[0].asConstant())
    return operands[operands[0].value() ? 1 : 2];
  bool constant = llvm::all_of(operands, [](const HostExpr &e) { return e.asConstant(); });
  if (!constant && operands.size() == 2)
    if (std::optional<HostExpr> folded = foldIdentity(kind, operands[0], operands[1]))
      return *folded;
  HostExpr expr(Node{kind, 0, std::move(operands)});
  return constant ? HostExpr(expr.evaluate({})) : expr;
}

Kind HostExpr::kind() const { return node->kind; }

int64_t HostExpr::value() const { return node->value; }

const std::vector<HostExpr> &HostExpr::operands() const { return node->operands; }

std::optional<int64_t> HostExpr::asConstant() const {
  return kind() == Kind::Constant ? std::optional(value()) : std::nullopt;
}

int64_t HostExpr::evaluate(const HostValues &values) const {
  switch (kind()) {
  case Kind::Constant:
    return value();
  case Kind::Argument:
    return values.arguments.at(value());
  case Kind::GridSize:
    return values.grid.at(value());
  case Kind::Multiprocessors:
    return values.multiprocessors;
  default:
    std::array<int64_t, 3> evaluated{};
    for (auto [index, operand] : llvm::enumerate(operands()))
      evaluated[index] = operand.evaluate(values);
    return applyOperator(kind(), evaluated);
  }
}

std::string HostExpr::str(const std::vector<std::string> &argumentNames) const {
  return print(*this, argumentNames, 0);
}

bool HostExpr::operator==(const HostExpr &other) const {
  return node == other.node ||
         (kind() == other.kind() && value() == other.value() && operands() == other.operands());
}

HostExpr operator+(const HostExpr &a, const HostExpr &b) {
  return HostExpr::make(Kind::Add, {a, b});
}

HostExpr operator-(const HostExpr &a, const HostExpr &b) {
  return HostExpr::make(Kind::Sub, {a, b});
}

HostExpr operator*(const HostExpr &a, const HostExpr &b) {
  return HostExpr::make(Kind::Mul, {a, b});
}

HostExpr operator/(const HostExpr &a, const HostExpr &b) {
  return HostExpr::make(Kind::Div, {a, b});
}

HostExpr operator%(const HostExpr &a, const HostExpr &b) {
  return HostExpr::make(Kind::Rem, {a, b});
}

HostExpr both(const HostExpr &a, const HostExpr &b) {
  if (b.kind() == Kind::And)
    return both(both(a, b.operands()[0]), b.operands()[1]);
  return hasTerm(a, b) ? a : HostExpr::make(Kind::And, {a, b});
}

HostExpr equal(const HostExpr &a, const HostExpr &b) { return HostExpr::make(Kind::Equal, {a, b}); }

HostExpr less(const HostExpr &a, const HostExpr &b) { return HostExpr::make(Kind::Less, {a, b}); }

HostExpr lessEqual(const HostExpr &a, const HostExpr &b) {
  return HostExpr::make(Kind::LessEqual, {a, b});
}

HostExpr minimum(const HostExpr &a, const HostExpr &b) { return HostExpr::make(Kind::Min, {a, b}); }

HostExpr maximum(const HostExpr &a, const HostExpr &b) { return HostExpr::make(Kind::Max, {a, b}); }

HostExpr multipleOf(const HostExpr &a, int64_t divisor) { return equal(a % divisor, 0); }

} // namespace tritonc

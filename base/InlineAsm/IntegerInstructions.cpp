// Integer arithmetic and bit operations. PTX gives every case a result: shifts clamp, and nothing
// traps.

#include "Decoders.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/bit.h"

using llvm::StringRef;

namespace tritonc::ptx {

static int64_t asSigned(uint64_t value) { return static_cast<int64_t>(value); }

static bool isLess(uint64_t a, uint64_t b, Type type) {
  return type.isSigned() ? asSigned(a) < asSigned(b) : a < b;
}

static uint64_t highProduct(uint64_t a, uint64_t b, Type type) {
  if (type.bits < 64)
    return (a * b) >> type.bits;
  llvm::APInt x(64, a), y(64, b);
  return (type.isSigned() ? llvm::APIntOps::mulhs(x, y) : llvm::APIntOps::mulhu(x, y))
      .getZExtValue();
}

/// `add`, `sub`, `mul`, `mad`, and their forms that read or write the carry flag.
static Action decodeSum(Statement &statement, Type type) {
  StringRef opcode = statement.opcode;
  bool carriesIn = opcode.consume_back("c");
  bool carriesOut = statement.take("cc");
  bool subtracts = opcode == "sub";
  bool multiplies = opcode == "mul" || opcode == "mad";
  StringRef half = multiplies ? statement.takeOneOf({"lo", "hi", "wide"}) : "";
  if (type.lanes != 1 || multiplies == half.empty() ||
      !statement.hasOperands(opcode == "mad" ? "rrrr" : "rrr"))
    return {};
  bool high = half == "hi", adds = opcode != "mul";
  bool saturates = type.isSigned() && type.bits == 32 && !multiplies && statement.take("sat");
  Type sum{.bits = half == "wide" ? 64 : type.bits};
  return [=, to = statement.slot(0), a = statement.slot(1), b = statement.slot(2),
          last = statement.operands.back().slot, carry = statement.carry](uint64_t *slots) {
    uint64_t x = type.lane(slots[a]), y = type.lane(slots[b]);
    if (saturates) {
      slots[to] = std::clamp<int64_t>(asSigned(subtracts ? x - y : x + y), INT32_MIN, INT32_MAX);
      return;
    }
    if (multiplies)
      x = high ? highProduct(x, y, type) : x * y;
    x = sum.lane(x);
    y = adds ? sum.lane(slots[last]) : 0;
    uint64_t in = carriesIn ? slots[carry] & 1 : 0;
    uint64_t result = sum.lane(subtracts ? x - y - in : x + y + in);
    bool wrapped = (subtracts ? result > x : result < x) || (in != 0 && result == x);
    if (carriesOut)
      slots[carry] = wrapped ? 1 : 0;
    slots[to] = result;
  };
}

static uint64_t divide(uint64_t a, uint64_t b, Type type) {
  if (b == 0)
    return ~uint64_t{0};
  if (!type.isSigned())
    return a / b;
  return asSigned(b) == -1 ? -a : asSigned(a) / asSigned(b);
}

static uint64_t extractField(const Sources &s, Type type) {
  unsigned start = s[1] & 0xff, length = s[2] & 0xff;
  if (length == 0)
    return 0;
  Type field = type;
  field.bits = std::min(length, type.bits);
  // The source is already extended, so bits past its top repeat its sign.
  if (type.isSigned())
    return field.lane(asSigned(s[0]) >> std::min(start, 63U));
  return start < 64 ? field.lane(s[0] >> start) : 0;
}

static uint64_t insertField(const Sources &s) {
  unsigned start = s[2] & 0xff, length = s[3] & 0xff;
  if (start >= 64)
    return s[1];
  uint64_t field = llvm::maskTrailingOnes<uint64_t>(std::min(length, 64U)) << start;
  return (s[1] & ~field) | ((s[0] << start) & field);
}

static uint64_t lookUpBits(const Sources &s) {
  uint64_t result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    auto term = [&](unsigned source) { return (row >> (2 - source) & 1) ? s[source] : ~s[source]; };
    if (s[3] >> row & 1)
      result |= term(0) & term(1) & term(2);
  }
  return result;
}

/// Each nibble of the selector picks one of eight bytes; its top bit spreads that byte's sign.
static uint64_t permuteBytes(const Sources &s) {
  uint64_t bytes = s[1] << 32 | s[0], result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    unsigned selector = s[2] >> (4 * i);
    uint64_t byte = bytes >> (8 * (selector & 7)) & 0xff;
    if (selector & 8)
      byte = (byte >> 7) * 0xff;
    result |= byte << (8 * i);
  }
  return result;
}

static Formula unaryFormula(Statement &statement, Type type) {
  StringRef opcode = statement.opcode;
  if (opcode == "not")
    return [](const Sources &s) { return ~s[0]; };
  if (opcode == "cnot")
    return [](const Sources &s) { return s[0] == 0 ? 1 : 0; };
  if (opcode == "neg")
    return [](const Sources &s) { return -s[0]; };
  if (opcode == "abs")
    return [](const Sources &s) { return asSigned(s[0]) < 0 ? -s[0] : s[0]; };
  if (opcode == "popc")
    return [](const Sources &s) { return llvm::popcount(s[0]); };
  if (opcode == "clz")
    return [=](const Sources &s) { return type.bits - llvm::bit_width(s[0]); };
  if (opcode == "brev")
    return [=](const Sources &s) { return llvm::reverseBits(s[0]) >> (64 - type.bits); };
  if (opcode != "bfind")
    return {};
  return [=, fromTop = statement.take("shiftamt")](const Sources &s) -> uint32_t {
    int position = llvm::bit_width(isLess(s[0], 0, type) ? ~s[0] : s[0]) - 1;
    return fromTop && position >= 0 ? type.bits - 1 - position : position;
  };
}

static Formula binaryFormula(Statement &statement, Type type) {
  StringRef opcode = statement.opcode;
  if (opcode == "and")
    return [](const Sources &s) { return s[0] & s[1]; };
  if (opcode == "or")
    return [](const Sources &s) { return s[0] | s[1]; };
  if (opcode == "xor")
    return [](const Sources &s) { return s[0] ^ s[1]; };
  if (opcode == "add")
    return [](const Sources &s) { return s[0] + s[1]; };
  if (opcode == "div")
    return [=](const Sources &s) { return divide(s[0], s[1], type); };
  if (opcode == "rem")
    return [=](const Sources &s) { return s[0] - divide(s[0], s[1], type) * s[1]; };
  if (opcode != "min" && opcode != "max")
    return {};
  return [=, least = opcode == "min", relu = statement.take("relu")](const Sources &s) {
    uint64_t result = isLess(s[0], s[1], type) == least ? s[0] : s[1];
    return relu && isLess(result, 0, type) ? 0 : result;
  };
}

static Formula funnelShift(Statement &statement) {
  StringRef direction = statement.takeOneOf({"l", "r"});
  StringRef mode = statement.takeOneOf({"clamp", "wrap"});
  if (direction.empty() || mode.empty())
    return {};
  return [left = direction == "l", wraps = mode == "wrap"](const Sources &s) {
    uint64_t amount = wraps ? s[2] & 31 : std::min<uint64_t>(s[2], 32);
    uint64_t pair = s[1] << 32 | s[0];
    return left ? pair << amount >> 32 : pair >> amount;
  };
}

static Formula byteDotProduct(Type first, std::optional<Type> second) {
  if (!second)
    return {};
  return [a = Type{.kind = first.kind, .bits = 8},
          b = Type{.kind = second->kind, .bits = 8}](const Sources &s) {
    uint64_t sum = s[2];
    for (unsigned i = 0; i < 4; ++i)
      sum += a.lane(s[0], i) * b.lane(s[1], i);
    return sum;
  };
}

static Formula ternaryFormula(Statement &statement, Type type) {
  StringRef opcode = statement.opcode;
  if (opcode == "prmt")
    return permuteBytes;
  if (opcode == "shf")
    return funnelShift(statement);
  if (opcode == "dp4a")
    return byteDotProduct(type, statement.takeType());
  if (opcode == "bfe")
    return [=](const Sources &s) { return extractField(s, type); };
  if (opcode != "sad")
    return {};
  return [=](const Sources &s) {
    return s[2] + (isLess(s[0], s[1], type) ? s[1] - s[0] : s[0] - s[1]);
  };
}

/// The amount is a 32-bit value whatever the type is.
static Action decodeShift(const Statement &statement, Type type) {
  return compute(statement, 2, [=, left = statement.opcode == "shl"](const Sources &s) -> uint64_t {
    uint64_t value = type.lane(s[0]);
    auto amount = static_cast<uint32_t>(s[1]);
    if (!left && type.isSigned())
      return asSigned(value) >> std::min(amount, 63U);
    if (amount >= type.bits)
      return 0;
    return left ? value << amount : value >> amount;
  });
}

Action decodeInteger(Statement &statement) {
  std::optional<Type> type = statement.takeType();
  if (!type || type->isFloat())
    return {};
  StringRef opcode = statement.opcode;
  if (type->lanes == 1 &&
      llvm::is_contained({"add", "addc", "sub", "subc", "mul", "mad", "madc"}, opcode))
    return decodeSum(statement, *type);
  if (opcode == "shl" || opcode == "shr")
    return decodeShift(statement, *type);
  if (opcode == "lop3")
    return compute(statement, 4, lookUpBits);
  if (opcode == "bfi")
    return compute(statement, 4, insertField);
  if (Formula formula = unaryFormula(statement, *type))
    return computeLanes(statement, 1, *type, std::move(formula));
  if (Formula formula = binaryFormula(statement, *type))
    return computeLanes(statement, 2, *type, std::move(formula));
  return computeLanes(statement, 3, *type, ternaryFormula(statement, *type));
}

} // namespace tritonc::ptx

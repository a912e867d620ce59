#ifndef TRITONC_INLINEASM_STATEMENT_H
#define TRITONC_INLINEASM_STATEMENT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>
#include <string>

namespace llvm {
struct fltSemantics;
} // namespace llvm

namespace tritonc::ptx {

/// An index into a program's array of 64-bit values. Registers and literals each have one. Bits
/// above a register's width are arbitrary, so a reader narrows the value by its own type.
using Slot = unsigned;

/// A type suffix, such as `.s32` or `.bf16x2`.
struct Type {
  enum class Kind : uint8_t { Bits, Unsigned, Signed, Float, Predicate };

  static std::optional<Type> parse(llvm::StringRef name);

  bool isFloat() const { return kind == Kind::Float; }
  bool isSigned() const { return kind == Kind::Signed; }
  unsigned bytes() const { return bits * lanes / 8; }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }
  /// Lane number `index` of `value`, extended to 64 bits by its sign if it has one.
  uint64_t lane(uint64_t value, unsigned index = 0) const {
    uint64_t aligned = value << (64 - bits * (index + 1));
    return isSigned() ? static_cast<int64_t>(aligned) >> (64 - bits) : aligned >> (64 - bits);
  }

  Kind kind = Kind::Bits;
  /// The width of one lane.
  unsigned bits = 32;
  unsigned lanes = 1;
  const llvm::fltSemantics *format = nullptr;
};

/// The value of one lane of a float type, which a double holds exactly.
double toDouble(uint64_t bits, Type type);
/// The nearest value of a float type.
uint64_t fromDouble(double value, Type type);

struct Operand {
  enum class Kind : uint8_t {
    Value,   ///< A register or a literal, in `slot`.
    Vector,  ///< `{a, b}` or `a|b`, in `elements`.
    Address, ///< `[slot + offset]`, or `[slot, {elements}]`.
    Name,    ///< A label or a special register.
  };

  Kind kind = Kind::Value;
  Slot slot = 0;
  /// A predicate written with `!`.
  bool negated = false;
  int64_t offset = 0;
  /// A value is also its own only element.
  llvm::SmallVector<Slot, 4> elements;
  std::string name;
};

/// One instruction. Its decoder takes each modifier that it understands, and one that is left over
/// makes the instruction an error: nothing is ever ignored by accident.
struct Statement {
  /// Removes the modifier and says whether it was there.
  bool take(llvm::StringRef modifier);
  bool takeAll(llvm::ArrayRef<llvm::StringRef> required);
  /// Removes the first modifier that is among `choices` and returns it; empty if there is none.
  llvm::StringRef takeOneOf(llvm::ArrayRef<llvm::StringRef> choices);
  /// Removes the modifiers that start with `prefix` and says whether there were any.
  bool takePrefixed(llvm::StringRef prefix);
  /// Removes the first type suffix.
  std::optional<Type> takeType();
  /// Whether the operands match `shape`, a letter each: `r` for a value, `v` for a vector or a
  /// value, `a` for an address and `n` for a name.
  bool hasOperands(llvm::StringRef shape) const;
  Slot slot(unsigned operand) const { return operands[operand].slot; }
  /// Runs a decoder, and keeps what it took only if it succeeds.
  template <typename Decode>
  auto attempt(Decode decode) {
    Statement copy = *this;
    auto action = decode(copy);
    if (action)
      *this = std::move(copy);
    return action;
  }

  std::string text;
  std::string opcode;
  llvm::SmallVector<std::string, 4> modifiers;
  llvm::SmallVector<Operand, 4> operands;
  std::optional<Operand> guard;
  /// Holds the carry flag of `add.cc` and its kin.
  Slot carry = 0;
  /// For a branch, the index of the statement that its label precedes.
  std::optional<unsigned> target;
};

} // namespace tritonc::ptx

#endif

#ifndef TRITONC_SANITIZE_BITS_H
#define TRITONC_SANITIZE_BITS_H

// Integer arithmetic in the tile dialect, written as formulas.

#include "Tile/IR/TileDialect.h"

#include <variant>

namespace tritonc::sanitize {

using Builder = mlir::ImplicitLocOpBuilder;
using Values = llvm::SmallVector<mlir::Value>;

/// A scalar or a tile of integers. Its operators emit ops at the builder's place, or fold.
class Bits {
public:
  /// A number takes the type of the other operand.
  using Operand = std::variant<Bits, uint64_t>;

  /// A float stands for its bit pattern.
  Bits(Builder &builder, mlir::Value value);
  operator mlir::Value() const { return value; }

  Builder &getBuilder() const { return *builder; }
  mlir::Type getType() const { return value.getType(); }
  unsigned getWidth() const { return tile::elementBits(getType()); }
  uint64_t getSignBit() const { return uint64_t(1) << (getWidth() - 1); }

  /// A constant of the same type, from the low bits of `number`.
  Bits like(uint64_t number) const;
  /// These truncate if `width` is less than the present one.
  Bits signExtend(unsigned width) const;
  Bits zeroExtend(unsigned width) const;
  mlir::Value asFloat(mlir::Type format) const;

  template <typename Op>
  Bits apply(const Operand &other) const {
    return {*builder, builder->createOrFold<Op>(value, resolve(other))};
  }
  Bits operator+(const Operand &other) const;
  Bits operator-(const Operand &other) const;
  Bits operator*(const Operand &other) const;
  Bits operator&(const Operand &other) const;
  Bits operator|(const Operand &other) const;
  Bits operator^(const Operand &other) const;
  Bits operator<<(const Operand &other) const;
  /// Shifts zeros in.
  Bits operator>>(const Operand &other) const;
  Bits operator-() const { return like(0) - *this; }
  Bits operator~() const { return *this ^ ~uint64_t(0); }

  Bits compare(mlir::arith::CmpIPredicate predicate, const Operand &other) const;
  Bits equals(const Operand &other) const;
  Bits isZero() const { return equals(like(0)); }
  Bits isNonZero() const;
  /// These four are signed.
  Bits isLess(const Operand &other) const;
  Bits isNegative() const { return isLess(like(0)); }
  Bits min(const Operand &other) const;
  Bits max(const Operand &other) const;

  /// Of a condition.
  Bits select(Bits ifTrue, const Operand &ifFalse) const;
  mlir::Value selectAny(mlir::Value ifTrue, mlir::Value ifFalse) const;

private:
  mlir::Value resolve(const Operand &operand) const;

  Builder *builder;
  mlir::Value value;
};

/// Integers of `width` bits in the shape of `model`, which all equal `number`.
Bits fill(Builder &builder, mlir::Type model, unsigned width, uint64_t number);
/// The same for floats, of the type `type`.
mlir::Value fillFloat(Builder &builder, mlir::Type type, double number);
/// A scalar in the shape of `model`.
mlir::Value splatLike(Builder &builder, mlir::Value scalar, mlir::Type model);
/// The number that every element is, if it is a constant, perhaps cast or reshaped.
std::optional<double> findConstant(mlir::Value value);

using Combiner = llvm::function_ref<Values(mlir::ValueRange, mlir::ValueRange)>;
Values reduce(Builder &builder, mlir::ValueRange inputs, unsigned axis, Combiner combine);
/// Over all axes. Scalars stay as they are.
Values reduceAll(Builder &builder, mlir::ValueRange inputs, Combiner combine);
/// The greatest element, as an unsigned scalar.
Bits findGreatest(Bits tile);
/// Whether any element is not zero, as a scalar.
Bits isAnySet(Bits tile);

/// The type of the elements, if they are floats.
mlir::FloatType formatOf(mlir::Value value);

} // namespace tritonc::sanitize

#endif

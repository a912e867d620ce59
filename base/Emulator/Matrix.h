#ifndef TRITONC_EMULATOR_MATRIX_H
#define TRITONC_EMULATOR_MATRIX_H

#include "Numerics/FloatFormat.h"

#include <vector>

namespace tritonc::emulator {

/// How a matrix instruction reads and writes one element.
class ElementType {
public:
  static ElementType real(numerics::FloatFormat format);
  static ElementType integer(unsigned bits, bool isSigned);
  /// An f32 of which only ten fraction bits count.
  static ElementType tf32();

  unsigned bits() const { return width; }
  /// Element number `index` of a packed array.
  double read(const void *array, unsigned index) const;
  /// Integers wrap.
  void write(void *array, unsigned index, double value) const;

private:
  enum class Kind : uint8_t { Real, Tf32, Signed, Unsigned };
  ElementType(Kind kind, unsigned width) : kind(kind), width(width) {}

  Kind kind;
  unsigned width;
  numerics::FloatFormat format = numerics::FloatFormat::F32;
  /// The value of every bit pattern, for a narrow float.
  const float *values = nullptr;
};

/// The operands of a matrix instruction, gathered from its threads.
struct Matrix {
  Matrix(unsigned rows, unsigned columns) : columns(columns), elements(size_t{rows} * columns) {}

  double &operator()(unsigned row, unsigned column) { return elements[row * columns + column]; }
  /// Adds `a` times `b`. Hardware rounds along the way, in an order that no vendor specifies.
  void addProduct(const Matrix &a, const Matrix &b);

  unsigned columns;
  std::vector<double> elements;
};

} // namespace tritonc::emulator

#endif

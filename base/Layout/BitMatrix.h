#ifndef TRITONC_LAYOUT_BITMATRIX_H
#define TRITONC_LAYOUT_BITMATRIX_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <optional>

namespace tritonc {

/// A linear map over GF(2). Column `i` is the image of input bit `i`, and the image of any input is
/// the XOR of the columns of its set bits: {1, 2, 5} takes 0b110 to 2 ^ 5 = 7.
class BitMatrix {
public:
  BitMatrix() = default;
  explicit BitMatrix(llvm::ArrayRef<uint32_t> columns) : images(columns) {}
  static BitMatrix identity(unsigned bits);

  llvm::ArrayRef<uint32_t> columns() const { return images; }
  unsigned size() const { return images.size(); }
  uint32_t operator[](unsigned bit) const { return images[bit]; }
  void append(uint32_t column) { images.push_back(column); }

  /// Input bits beyond the last column are ignored.
  uint32_t operator()(uint32_t input) const;
  /// The map that applies `inner` first, then this one.
  BitMatrix after(const BitMatrix &inner) const;
  /// Empty unless the map permutes the numbers below `1 << size()`.
  std::optional<BitMatrix> inverse() const;
  /// The output bits that some column sets.
  uint32_t reachedBits() const;
  /// The input bits whose column is zero.
  uint32_t ignoredBits() const;

  bool operator==(const BitMatrix &other) const = default;

private:
  llvm::SmallVector<uint32_t, 8> images;
};

} // namespace tritonc

#endif

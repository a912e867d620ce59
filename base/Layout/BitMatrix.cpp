#include "Layout/BitMatrix.h"

#include "llvm/ADT/STLExtras.h"

namespace tritonc {

BitMatrix BitMatrix::identity(unsigned bits) {
  BitMatrix result;
  for (unsigned bit = 0; bit < bits; ++bit)
    result.append(1U << bit);
  return result;
}

uint32_t BitMatrix::operator()(uint32_t input) const {
  uint32_t output = 0;
  for (unsigned bit = 0; bit < size(); ++bit)
    if (input >> bit & 1)
      output ^= images[bit];
  return output;
}

BitMatrix BitMatrix::after(const BitMatrix &inner) const {
  BitMatrix result;
  for (uint32_t column : inner.columns())
    result.append((*this)(column));
  return result;
}

std::optional<BitMatrix> BitMatrix::inverse() const {
  // Column operations that turn this matrix into the identity turn the identity into its inverse.
  BitMatrix work = *this;
  BitMatrix result = identity(size());
  for (unsigned bit = 0; bit < size(); ++bit) {
    unsigned pivot = bit;
    while (pivot < size() && !(work[pivot] >> bit & 1))
      ++pivot;
    if (pivot == size())
      return std::nullopt;
    std::swap(work.images[bit], work.images[pivot]);
    std::swap(result.images[bit], result.images[pivot]);
    for (unsigned other = 0; other < size(); ++other) {
      if (other != bit && (work[other] >> bit & 1)) {
        work.images[other] ^= work[bit];
        result.images[other] ^= result[bit];
      }
    }
  }
  if (work != identity(size()))
    return std::nullopt;
  return result;
}

uint32_t BitMatrix::reachedBits() const {
  uint32_t bits = 0;
  for (uint32_t column : images)
    bits |= column;
  return bits;
}

uint32_t BitMatrix::ignoredBits() const {
  uint32_t bits = 0;
  for (unsigned bit = 0; bit < size(); ++bit)
    if (images[bit] == 0)
      bits |= 1U << bit;
  return bits;
}

} // namespace tritonc

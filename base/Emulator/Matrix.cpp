#include "Emulator/Matrix.h"
#include "Numerics/MatrixProduct.h"

#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <map>
#include <mutex>

using tritonc::numerics::FloatFormat;

namespace tritonc::emulator {

static const float *valueTable(FloatFormat format) {
  static std::mutex mutex;
  static std::map<FloatFormat, std::vector<float>> tables;
  std::scoped_lock lock(mutex);
  std::vector<float> &table = tables[format];
  while (table.size() >> numerics::bitWidth(format) == 0)
    table.push_back(static_cast<float>(numerics::decode(format, table.size())));
  return table.data();
}

ElementType ElementType::real(FloatFormat format) {
  ElementType type(Kind::Real, numerics::bitWidth(format));
  type.format = format;
  type.values = type.width <= 16 ? valueTable(format) : nullptr;
  return type;
}

ElementType ElementType::integer(unsigned bits, bool isSigned) {
  return {isSigned ? Kind::Signed : Kind::Unsigned, bits};
}

ElementType ElementType::tf32() { return {Kind::Tf32, 32}; }

template <typename Word>
static Word readWord(const void *array, unsigned index) {
  Word word;
  std::memcpy(&word, static_cast<const char *>(array) + index * sizeof word, sizeof word);
  return word;
}

double ElementType::read(const void *array, unsigned index) const {
  if (width == 64)
    return readWord<double>(array, index);
  uint32_t word = width == 32   ? readWord<uint32_t>(array, index)
                  : width == 16 ? readWord<uint16_t>(array, index)
                                : readWord<uint8_t>(array, index);
  switch (kind) {
  case Kind::Real:
    return values ? values[word] : llvm::bit_cast<float>(word);
  case Kind::Tf32:
    return llvm::bit_cast<float>(word & 0xffffe000);
  case Kind::Signed:
    return llvm::SignExtend32(word, width);
  case Kind::Unsigned:
    break;
  }
  return word;
}

void ElementType::write(void *array, unsigned index, double value) const {
  uint64_t word = 0;
  if (kind == Kind::Signed || kind == Kind::Unsigned)
    word = static_cast<int64_t>(value);
  else if (width == 32)
    word = llvm::bit_cast<uint32_t>(static_cast<float>(value));
  else
    word = numerics::encode(format, value);
  std::memcpy(static_cast<char *>(array) + index * width / 8, &word, width / 8);
}

void Matrix::addProduct(const Matrix &a, const Matrix &b) {
  numerics::addProduct(elements.data(), a.elements.data(), b.elements.data(),
                       {elements.size() / columns, a.columns, columns});
}

} // namespace tritonc::emulator

#include "Elements.h"

#include "Numerics/FloatFormat.h"

#include <cmath>
#include <cstring>
#include <numbers>

namespace tritonc::autotune {
namespace {

using numerics::FloatFormat;

/// Random elements are drawn from a table of this many, which is much faster than making each.
constexpr size_t tableSize = 1 << 12;

struct FloatTraits {
  DType::Scalar scalar;
  FloatFormat format;
  double tolerance;
  /// What the format's values are multiplied by.
  double scale = 1;
};

// An f32 result often comes from tf32 or f16 products, whose rounding depends on the blocking.
constexpr FloatTraits floatTraits[] = {{DType::Fp64, FloatFormat::F64, 1e-6},
                                       {DType::Fp32, FloatFormat::F32, 1e-2},
                                       {DType::Fp16, FloatFormat::F16, 1e-2},
                                       {DType::Bf16, FloatFormat::BF16, 3e-2},
                                       {DType::Fp8E4Nv, FloatFormat::E4M3FN, 0.15},
                                       {DType::Fp8E5, FloatFormat::E5M2, 0.3},
                                       {DType::Fp8E4B8, FloatFormat::E4M3FNUZ, 0.15},
                                       {DType::Fp8E5B16, FloatFormat::E5M2FNUZ, 0.3},
                                       {DType::Fp8E4B15, FloatFormat::E4M3FN, 0.15, 0x1p-8}};

/// Converts between numbers and the bits of one type.
class Codec {
public:
  explicit Codec(DType type) : type(type), width(type.getByteWidth()) {
    for (const FloatTraits &candidate : floatTraits)
      if (type == candidate.scalar)
        traits = &candidate;
  }

  uint64_t encode(double value) const {
    return traits ? numerics::encode(traits->format, value / traits->scale)
                  : numerics::toInteger(value, type.getBitWidth(), type.isSigned());
  }

  double decode(uint64_t bits) const {
    if (traits)
      return numerics::decode(traits->format, bits) * traits->scale;
    return type.isSigned() ? static_cast<double>(llvm::SignExtend64(bits, type.getBitWidth()))
                           : static_cast<double>(bits);
  }

  double tolerance() const { return traits ? traits->tolerance : 0; }

  uint64_t read(llvm::StringRef bytes, size_t index) const {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes.data() + index * width, width);
    return bits;
  }

  DType type;
  size_t width;

private:
  const FloatTraits *traits = nullptr;
};

/// SplitMix64. The standard library's distributions differ between implementations.
class Random {
public:
  explicit Random(uint64_t seed) : state(seed) {}

  uint64_t next() {
    uint64_t bits = state += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  double normal() {
    auto uniform = [&] { return static_cast<double>((next() >> 11) + 1) * 0x1p-53; };
    double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

private:
  uint64_t state;
};

/// Bytes take any value. Wider integers are often indices or lengths, so they stay small.
uint64_t randomElement(const Codec &codec, Random &random) {
  if (codec.type.isFloat())
    return codec.encode(random.normal());
  return random.next() % (codec.type.isBool() ? 2 : codec.width == 1 ? 256 : 16);
}

} // namespace

std::string makeContents(const Buffer &buffer) {
  if (buffer.fill == Buffer::Fill::File)
    return buffer.contents;
  Codec codec(buffer.element);
  Random random(uint64_t{buffer.slot} << 48);
  std::vector<uint64_t> table(tableSize, codec.encode(buffer.constant));
  if (buffer.fill == Buffer::Fill::Random)
    for (uint64_t &bits : table)
      bits = randomElement(codec, random);

  // Each store is of 8 bytes, and the next overwrites its excess.
  std::string bytes(buffer.bytes() + sizeof(uint64_t), '\0');
  for (size_t offset = 0; offset < buffer.bytes(); offset += codec.width) {
    uint64_t bits = random.next();
    if (buffer.fill == Buffer::Fill::Range)
      bits = codec.encode(static_cast<double>(
          buffer.low +
          static_cast<int64_t>(bits % static_cast<uint64_t>(buffer.high - buffer.low))));
    else
      bits = table[bits % tableSize];
    std::memcpy(&bytes[offset], &bits, sizeof bits);
  }
  bytes.resize(buffer.bytes());
  return bytes;
}

bool agree(const Buffer &buffer, llvm::StringRef first, llvm::StringRef second) {
  if (first == second)
    return true;
  Codec codec(buffer.element);
  double tolerance = buffer.tolerance.value_or(codec.tolerance());
  if (tolerance == 0)
    return false;

  // A sum that nearly cancels is as inexact as its terms, so errors are also measured against the
  // typical element. An integer's tolerance is an absolute one.
  auto size = static_cast<size_t>(buffer.size);
  std::vector<double> sample;
  for (size_t index = 0; index < size; index += size / tableSize | 1)
    if (double value = std::abs(codec.decode(codec.read(first, index))); std::isnormal(value))
      sample.push_back(value);
  llvm::sort(sample);
  double typical = sample.empty() ? 0 : sample[sample.size() * 3 / 4];

  for (size_t index = 0; index < size; ++index) {
    uint64_t x = codec.read(first, index), y = codec.read(second, index);
    if (x == y)
      continue;
    double a = codec.decode(x), b = codec.decode(y);
    double scale = codec.type.isFloat() ? std::min(std::abs(a), std::abs(b)) + typical : 1;
    if (!(std::abs(a - b) <= tolerance * scale && std::isfinite(a - b)) &&
        !(std::isnan(a) && std::isnan(b)))
      return false;
  }
  return true;
}

} // namespace tritonc::autotune

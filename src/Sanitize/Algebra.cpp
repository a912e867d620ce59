#include "Algebra.h"

#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace tritonc::sanitize {

/// Any odd numbers with well-spread bits would do.
static constexpr uint64_t firstFactor = 0x9E3779B97F4A7C15;
static constexpr uint64_t secondFactor = 0xC2B2AE3D27D4EB4F;

static uint64_t invertOdd(uint64_t odd) {
  return APInt(64, odd).multiplicativeInverse().getZExtValue();
}

static uint64_t patternOfOne(FloatType format) {
  return APFloat(format.getFloatSemantics(), 1).bitcastToAPInt().getZExtValue();
}

/// Permutes the numbers of all but two bits, and keeps 0. The inverse has the factors' inverses, in
/// the other order.
static Bits scatter(Bits x, uint64_t first, uint64_t second) {
  uint64_t half = x.getWidth() / 2 - 1;
  uint64_t mask = x.getSignBit() / 2 - 1;
  for (uint64_t factor : {first, second})
    x = ((x ^ (x >> half)) * factor) & mask;
  return x ^ (x >> half);
}

static Bits swapWithZero(Bits x, uint64_t other) {
  return (x.isZero() | x.equals(other)).select(x ^ other, x);
}

// Both go through `magnitude ^ one`, which is 0 for 1.0. Its last bit, inverted, is the payload's,
// and the rest is scattered. That would give the payload 0 to the float after 1.0, so this trades
// places with 0.0. Negative zero gets the one payload that is its own negative.
Bits embed(Bits pattern, FloatType format) {
  uint64_t one = patternOfOne(format);
  uint64_t sign = pattern.getSignBit();
  Bits distance = swapWithZero(pattern & (sign - 1), one + 1) ^ one;
  Bits size = (scatter(distance >> 1U, firstFactor, secondFactor) << 1U) | (~distance & 1U);
  return pattern.isNegative().select(-size | sign, size);
}

Bits unembed(Bits payload, FloatType format) {
  uint64_t one = patternOfOne(format);
  uint64_t sign = payload.getSignBit();
  Bits size = payload.isNegative().select(-payload, payload) & (sign - 1);
  Bits upper = scatter(size >> 1U, invertOdd(secondFactor), invertOdd(firstFactor));
  Bits distance = (upper << 1U) | (~size & 1U);
  return swapWithZero(distance ^ one, one + 1) | (payload & sign);
}

Bits embedConstant(Builder &builder, Type model, FloatType format, double number) {
  unsigned width = format.getWidth();
  if (width < 32 && std::isfinite(number))
    format = builder.getF32Type();
  // Sums may start from -0.0.
  Bits pattern(builder, fillFloat(builder, format, number == 0 ? 0 : number));
  return {builder, splatLike(builder, embed(pattern, format).signExtend(width), model)};
}

Bits reciprocal(Bits x) {
  unsigned width = x.getWidth();
  if (width < 32)
    return reciprocal(x.signExtend(32)).signExtend(width);
  Builder &builder = x.getBuilder();
  Bits power = x & -x;
  Bits zeros(builder, builder.createOrFold<math::CtPopOp>(Value(power - 1U)));
  Bits odd = x >> (zeros & (width - 1));
  // An odd number is its own inverse modulo 8, and a step of Newton's doubles the right bits.
  Bits inverse = odd;
  for (unsigned right = 3; right < width; right *= 2)
    inverse = inverse * (x.like(2) - odd * inverse);
  return inverse * power;
}

/// The sum of `signs[k % 4] * (4x)^k / k!`. The factor 4^k / k! is a multiple of 2^k, so the series
/// ends, and it obeys every identity that the formal one does.
static Bits sumSeries(Bits x, std::array<int64_t, 4> signs) {
  SmallVector<uint64_t> coefficients;
  uint64_t oddPart = 1;
  for (unsigned k = 0; k < x.getWidth(); ++k) {
    oddPart *= k == 0 ? 1 : k >> std::countr_zero(k);
    unsigned twos = k + std::popcount(k);
    coefficients.push_back(twos < 64 ? signs[k % 4] * (invertOdd(oddPart) << twos) : 0);
  }
  Bits sum = x.like(0);
  for (uint64_t coefficient : llvm::reverse(coefficients))
    sum = sum * x + coefficient;
  return sum;
}

Bits exponential(Bits x) { return sumSeries(x, {1, 1, 1, 1}); }
Bits sine(Bits x) { return sumSeries(x, {0, 1, 0, -1}); }
Bits cosine(Bits x) { return sumSeries(x, {1, 0, -1, 0}); }

Bits opaqueFunction(StringRef name, ArrayRef<Bits> operands) {
  uint64_t tag = llvm::xxh3_64bits(name);
  Bits state = operands[0].like(tag >> 32);
  for (Bits operand : operands) {
    state = ((state + operand) * firstFactor) ^ tag;
    // A quadratic with an even square term and an odd linear one is a bijection.
    state = state * (state + state + secondFactor);
  }
  return state;
}

/// Runs `step` for each counter from 0 to `end`, on a value that it carries.
static Bits repeat(Bits end, Bits initial, function_ref<Bits(Bits counter, Bits carried)> step) {
  Builder &builder = end.getBuilder();
  Value first = end.like(0);
  Value stride = end.like(1);
  auto body = [&](OpBuilder &, Location, Value counter, ValueRange carried) {
    scf::YieldOp::create(builder, Values{step({builder, counter}, {builder, carried[0]})});
  };
  auto loop = scf::ForOp::create(builder, first, Value(end), stride, Values{initial}, body);
  return {builder, loop.getResult(0)};
}

// `tile.dot` multiplies no integers but signed bytes, so this is long multiplication in base 256
// with digits from -128 to 127. Loops keep the code to one dot.
Bits multiplyMatrices(Bits lhs, Bits rhs, Bits sum) {
  Builder &builder = sum.getBuilder();
  unsigned width = sum.getWidth();
  unsigned places = width / 8;
  unsigned digits = lhs.getWidth() == 8 ? 1 : std::min(places, lhs.getWidth() / 8 + 1);
  auto toDigits = [&](Bits x) {
    constexpr uint64_t bias = 0x8080808080808080;
    return (x.signExtend(width) + bias) ^ bias;
  };
  auto shiftFor = [&](Bits place, Bits x) {
    return Bits(builder, splatLike(builder, (place * 8U).zeroExtend(width), x.getType()));
  };
  lhs = toDigits(lhs);
  rhs = toDigits(rhs);
  Bits count = fill(builder, builder.getI32Type(), 32, digits);
  return repeat(count, sum, [&](Bits i, Bits outer) {
    Value left = (lhs >> shiftFor(i, lhs)).signExtend(8);
    return repeat(count.min(i.like(places) - i), outer, [&](Bits j, Bits inner) {
      Value right = (rhs >> shiftFor(j, rhs)).signExtend(8);
      Value zero = fill(builder, sum.getType(), 32, 0);
      Bits part(builder,
                tile::DotOp::create(builder, zero.getType(), left, right, zero, ValueRange()));
      Bits wide = part.signExtend(width);
      return inner + (wide << shiftFor(i + j, wide));
    });
  });
}

} // namespace tritonc::sanitize

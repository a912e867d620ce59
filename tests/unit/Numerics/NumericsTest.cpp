#include "Numerics/FloatFormat.h"
#include "Numerics/MathLibrary.h"

#include "llvm/ADT/APFloat.h"

#include <catch2/catch.hpp>

#include <bit>
#include <cmath>
#include <random>

using namespace tritonc::numerics;
using llvm::APFloat;
using enum FloatFormat;

namespace {

const std::pair<FloatFormat, const llvm::fltSemantics *> narrowFormats[] = {
    {F16, &APFloat::IEEEhalf()},
    {BF16, &APFloat::BFloat()},
    {E4M3FN, &APFloat::Float8E4M3FN()},
    {E5M2, &APFloat::Float8E5M2()},
    {E4M3FNUZ, &APFloat::Float8E4M3FNUZ()},
    {E5M2FNUZ, &APFloat::Float8E5M2FNUZ()}};

const std::pair<Rounding, llvm::RoundingMode> roundings[] = {
    {Rounding::NearestEven, APFloat::rmNearestTiesToEven},
    {Rounding::TowardZero, APFloat::rmTowardZero},
    {Rounding::Down, APFloat::rmTowardNegative},
    {Rounding::Up, APFloat::rmTowardPositive}};

uint64_t bitsOf(const APFloat &value) { return value.bitcastToAPInt().getZExtValue(); }

double call(const char *name, FloatFormat format, std::initializer_list<double> values) {
  std::vector<uint64_t> arguments;
  for (double value : values)
    arguments.push_back(encode(format, value));
  const LibraryFunction *function = findLibraryFunction(name);
  REQUIRE(function);
  REQUIRE(function->arity == arguments.size());
  return decode(format, function->call(arguments.data()));
}

} // namespace

TEST_CASE("every narrow value, midpoint and neighbour converts as APFloat does") {
  for (auto [format, semantics] : narrowFormats) {
    unsigned width = bitWidth(format);
    unsigned mismatches = 0;
    for (uint64_t bits = 0; bits < 1u << width; ++bits) {
      APFloat reference(*semantics, llvm::APInt(width, bits));
      double value = decode(format, bits);
      mismatches += reference.isNaN() ? !std::isnan(value) : value != reference.convertToDouble();
      double middle = (value + decode(format, bits + 1)) / 2;
      if (!std::isfinite(middle))
        continue;
      for (double x : {value, middle, std::nextafter(middle, 0), std::nextafter(middle, 1e300)})
        for (auto [rounding, mode] : roundings) {
          APFloat expected(x);
          bool losesInfo;
          expected.convert(*semantics, mode, &losesInfo);
          mismatches += encode(format, x, rounding) != bitsOf(expected);
        }
    }
    CHECK(mismatches == 0);
  }
}

TEST_CASE("fp8 saturates and wider formats overflow") {
  CHECK(encode(E4M3FN, 1e9) == 0x7e);
  CHECK(encode(E5M2, -HUGE_VAL) == 0xfb);
  CHECK(encode(E4M3FNUZ, -0.0) == 0);
  CHECK(encode(E5M2FNUZ, NAN) == 0x80);
  CHECK(encode(F16, 65520) == 0x7c00);
  CHECK(encode(F16, 1e9, Rounding::TowardZero) == 0x7bff);
}

TEST_CASE("integers round once and saturate") {
  uint64_t justAboveTie = (uint64_t(1) << 62) + (uint64_t(1) << 38) + 1;
  CHECK(decode(F32, encodeInteger(F32, justAboveTie, true)) == 0x1p62 + 0x1p39);
  CHECK(decode(F64, encodeInteger(F64, uint64_t(1) << 63, true)) == -0x1p63);
  CHECK(toInteger(-1e30, 32, true) == 0x80000000);
  CHECK(toInteger(300, 8, false) == 255);
  CHECK(toInteger(-2.5, 8, true, Rounding::NearestEven) == 0xfe);
  CHECK(toInteger(NAN, 32, true) == 0);
}

TEST_CASE("multiply-add rounds once") {
  std::mt19937 random(1);
  unsigned mismatches = 0;
  for (int i = 0; i < 100000; ++i) {
    uint16_t a = random(), b = random(), c = random();
    auto make = [](uint16_t bits) { return APFloat(APFloat::BFloat(), llvm::APInt(16, bits)); };
    APFloat expected = make(a);
    expected.fusedMultiplyAdd(make(b), make(c), APFloat::rmNearestTiesToEven);
    mismatches += !expected.isNaN() && multiplyAdd(BF16, a, b, c) != bitsOf(expected);
  }
  CHECK(mismatches == 0);
}

TEST_CASE("library functions") {
  CHECK(call("fadd_ru", F32, {1, 1e-30}) == 1 + 0x1p-23);
  CHECK(call("dadd_rd", F64, {1, -1e-30}) == 1 - 0x1p-53);
  CHECK(call("sinpif", F32, {3}) == 0);
  CHECK(call("cospi", F64, {3}) == -1);
  CHECK(call("cyl_bessel_i0", F64, {1}) == Approx(1.2660658777520084).epsilon(1e-14));
  for (double x : {-2.0, -0.3, 1e-9, 0.6, 2.5})
    CHECK(call("erfinv", F64, {std::erf(x)}) == Approx(x).epsilon(1e-12));
  CHECK(call("erfcinv", F64, {std::erfc(20.0)}) == Approx(20).epsilon(1e-14));
  CHECK(!findLibraryFunction("no_such_function"));
}

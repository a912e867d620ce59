#include "tritonc/Numerics/MathLibrary.h"

#include "SpecialFunctions.h"
#include "tritonc/Numerics/FloatFormat.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cfenv>
#include <cmath>
#include <numbers>
#include <string>

namespace tritonc::numerics {
namespace {

using Table = llvm::StringMap<LibraryFunction>;
using Arguments = const uint64_t *;
using Reals = const double *;
using enum FloatFormat;

struct RealFunction {
  const char *name;
  unsigned arity;
  double (*compute)(Reals);
};

double norm4(Reals x) { return std::hypot(std::hypot(x[0], x[1]), std::hypot(x[2], x[3])); }

/// By their f64 names. The f32 function ends in `f` and rounds the same result.
const RealFunction realFunctions[] = {
    {"acos", 1, [](Reals x) { return std::acos(*x); }},
    {"acosh", 1, [](Reals x) { return std::acosh(*x); }},
    {"asin", 1, [](Reals x) { return std::asin(*x); }},
    {"asinh", 1, [](Reals x) { return std::asinh(*x); }},
    {"atan", 1, [](Reals x) { return std::atan(*x); }},
    {"atan2", 2, [](Reals x) { return std::atan2(x[0], x[1]); }},
    {"atanh", 1, [](Reals x) { return std::atanh(*x); }},
    {"cbrt", 1, [](Reals x) { return std::cbrt(*x); }},
    {"ceil", 1, [](Reals x) { return std::ceil(*x); }},
    {"copysign", 2, [](Reals x) { return std::copysign(x[0], x[1]); }},
    {"cos", 1, [](Reals x) { return std::cos(*x); }},
    {"cosh", 1, [](Reals x) { return std::cosh(*x); }},
    {"cospi", 1, [](Reals x) { return cosPi(*x); }},
    {"cyl_bessel_i0", 1, [](Reals x) { return besselI(0, *x); }},
    {"cyl_bessel_i1", 1, [](Reals x) { return besselI(1, *x); }},
    {"erf", 1, [](Reals x) { return std::erf(*x); }},
    {"erfc", 1, [](Reals x) { return std::erfc(*x); }},
    {"erfcinv", 1, [](Reals x) { return erfcInverse(*x); }},
    {"erfcx", 1, [](Reals x) { return erfcScaled(*x); }},
    {"erfinv", 1, [](Reals x) { return erfInverse(*x); }},
    {"exp", 1, [](Reals x) { return std::exp(*x); }},
    {"exp10", 1, [](Reals x) { return std::pow(10.0, *x); }},
    {"exp2", 1, [](Reals x) { return std::exp2(*x); }},
    {"expm1", 1, [](Reals x) { return std::expm1(*x); }},
    {"fabs", 1, [](Reals x) { return std::fabs(*x); }},
    {"fdim", 2, [](Reals x) { return std::fdim(x[0], x[1]); }},
    {"floor", 1, [](Reals x) { return std::floor(*x); }},
    {"fmax", 2, [](Reals x) { return std::fmax(x[0], x[1]); }},
    {"fmin", 2, [](Reals x) { return std::fmin(x[0], x[1]); }},
    {"fmod", 2, [](Reals x) { return std::fmod(x[0], x[1]); }},
    {"hypot", 2, [](Reals x) { return std::hypot(x[0], x[1]); }},
    {"j0", 1, [](Reals x) { return ::j0(*x); }},
    {"j1", 1, [](Reals x) { return ::j1(*x); }},
    {"lgamma", 1, [](Reals x) { return std::lgamma(*x); }},
    {"log", 1, [](Reals x) { return std::log(*x); }},
    {"log10", 1, [](Reals x) { return std::log10(*x); }},
    {"log1p", 1, [](Reals x) { return std::log1p(*x); }},
    {"log2", 1, [](Reals x) { return std::log2(*x); }},
    {"logb", 1, [](Reals x) { return std::logb(*x); }},
    {"nearbyint", 1, [](Reals x) { return std::nearbyint(*x); }},
    {"norm3d", 3, [](Reals x) { return std::hypot(std::hypot(x[0], x[1]), x[2]); }},
    {"norm4d", 4, norm4},
    {"normcdf", 1, [](Reals x) { return std::erfc(-*x / std::numbers::sqrt2) / 2; }},
    {"normcdfinv", 1, [](Reals x) { return -std::numbers::sqrt2 * erfcInverse(2 * *x); }},
    {"pow", 2, [](Reals x) { return std::pow(x[0], x[1]); }},
    {"rcbrt", 1, [](Reals x) { return 1 / std::cbrt(*x); }},
    {"remainder", 2, [](Reals x) { return std::remainder(x[0], x[1]); }},
    {"rhypot", 2, [](Reals x) { return 1 / std::hypot(x[0], x[1]); }},
    {"rint", 1, [](Reals x) { return std::nearbyint(*x); }},
    {"rnorm3d", 3, [](Reals x) { return 1 / std::hypot(std::hypot(x[0], x[1]), x[2]); }},
    {"rnorm4d", 4, [](Reals x) { return 1 / norm4(x); }},
    {"round", 1, [](Reals x) { return std::round(*x); }},
    {"rsqrt", 1, [](Reals x) { return 1 / std::sqrt(*x); }},
    {"saturate", 1, [](Reals x) { return *x > 0 ? std::fmin(*x, 1.0) : 0.0; }},
    {"sin", 1, [](Reals x) { return std::sin(*x); }},
    {"sinh", 1, [](Reals x) { return std::sinh(*x); }},
    {"sinpi", 1, [](Reals x) { return sinPi(*x); }},
    {"sqrt", 1, [](Reals x) { return std::sqrt(*x); }},
    {"tan", 1, [](Reals x) { return std::tan(*x); }},
    {"tanh", 1, [](Reals x) { return std::tanh(*x); }},
    {"tgamma", 1, [](Reals x) { return std::tgamma(*x); }},
    {"trunc", 1, [](Reals x) { return std::trunc(*x); }},
    {"y0", 1, [](Reals x) { return ::y0(*x); }},
    {"y1", 1, [](Reals x) { return ::y1(*x); }},
};

/// The operations that come in all four roundings, as `fadd_rz` and `dadd_rz`.
const RealFunction basicOperations[] = {
    {"add", 2, [](Reals x) { return x[0] + x[1]; }},
    {"sub", 2, [](Reals x) { return x[0] - x[1]; }},
    {"mul", 2, [](Reals x) { return x[0] * x[1]; }},
    {"div", 2, [](Reals x) { return x[0] / x[1]; }},
    {"rcp", 1, [](Reals x) { return 1 / *x; }},
    {"sqrt", 1, [](Reals x) { return std::sqrt(*x); }},
};
const RealFunction fusedMultiplyAdd = {"fma", 3,
                                       [](Reals x) { return std::fma(x[0], x[1], x[2]); }};

struct RoundingName {
  const char *suffix;
  Rounding rounding;
  int processorMode;
};

constexpr RoundingName roundings[] = {{"_rn", Rounding::NearestEven, FE_TONEAREST},
                                      {"_rz", Rounding::TowardZero, FE_TOWARDZERO},
                                      {"_rd", Rounding::Down, FE_DOWNWARD},
                                      {"_ru", Rounding::Up, FE_UPWARD}};

/// Two roundings in one direction equal one. To nearest, a double is wide enough for the same to
/// hold of the basic operations on floats.
LibraryFunction onFloats(const RealFunction &function, FloatFormat format,
                         const RoundingName &mode = roundings[0]) {
  return {function.arity, [&function, format, &mode](Arguments arguments) {
            double values[4];
            for (unsigned i = 0; i < function.arity; ++i)
              values[i] = decode(format, arguments[i]);
            if (mode.rounding == Rounding::NearestEven)
              return encode(format, function.compute(values));
            std::fesetround(mode.processorMode);
            volatile double result = function.compute(values);
            std::fesetround(FE_TONEAREST);
            return encode(format, result, mode.rounding);
          }};
}

int32_t asInt(uint64_t bits) { return static_cast<int32_t>(bits); }
uint64_t low32(uint64_t bits) { return static_cast<uint32_t>(bits); }

void addFloatFunctions(Table &table, FloatFormat format) {
  bool single = format == F32;
  std::string suffix = single ? "f" : "";
  auto add = [&](const std::string &name, unsigned arity, auto call) {
    table[name] = {arity, call};
  };
  auto real = [format](uint64_t bits) { return decode(format, bits); };

  for (const RealFunction &function : realFunctions)
    table[function.name + suffix] = onFloats(function, format);
  for (const RoundingName &mode : roundings) {
    for (const RealFunction &operation : basicOperations)
      table[(single ? "f" : "d") + std::string(operation.name) + mode.suffix] =
          onFloats(operation, format, mode);
    table["fma" + suffix + mode.suffix] = onFloats(fusedMultiplyAdd, format, mode);
  }
  for (const std::string &name : {"fma" + suffix, "fma" + suffix + "_rn"})
    add(name, 3, [=](Arguments x) { return multiplyAdd(format, x[0], x[1], x[2]); });

  add("nextafter" + suffix, 2, [=](Arguments x) {
    return encode(format, single ? std::nextafter(float(real(x[0])), float(real(x[1])))
                                 : std::nextafter(real(x[0]), real(x[1])));
  });
  for (const char *name : {"ldexp", "scalbn"})
    add(name + suffix, 2,
        [=](Arguments x) { return encode(format, std::ldexp(real(x[0]), asInt(x[1]))); });
  add("powi" + suffix, 2,
      [=](Arguments x) { return encode(format, std::pow(real(x[0]), asInt(x[1]))); });
  add("jn" + suffix, 2, [=](Arguments x) {
    return encode(format, asInt(x[0]) < 0 ? NAN : ::jn(asInt(x[0]), real(x[1])));
  });
  add("yn" + suffix, 2, [=](Arguments x) {
    return encode(format, asInt(x[0]) < 0 ? NAN : ::yn(asInt(x[0]), real(x[1])));
  });
  add("ilogb" + suffix, 1, [=](Arguments x) { return low32(std::ilogb(real(*x))); });
  add("llrint" + suffix, 1,
      [=](Arguments x) { return toInteger(real(*x), 64, true, Rounding::NearestEven); });
  add("llround" + suffix, 1,
      [=](Arguments x) { return toInteger(std::round(real(*x)), 64, true); });

  std::string letter = single ? "f" : "d";
  add("isnan" + letter, 1, [=](Arguments x) { return std::isnan(real(*x)); });
  add("isinf" + letter, 1, [=](Arguments x) { return std::isinf(real(*x)); });
  add("signbit" + letter, 1, [=](Arguments x) { return *x >> (bitWidth(format) - 1); });
  add(single ? "finitef" : "isfinited", 1, [=](Arguments x) { return std::isfinite(real(*x)); });
}

void addConversions(Table &table) {
  struct Integer {
    std::string name;
    unsigned bits;
    bool isSigned;
  };
  const Integer integers[] = {
      {"int", 32, true}, {"uint", 32, false}, {"ll", 64, true}, {"ull", 64, false}};

  for (const RoundingName &mode : roundings) {
    Rounding rounding = mode.rounding;
    table[std::string("double2float") + mode.suffix] = {
        1, [=](Arguments x) { return convert(F64, F32, *x, rounding); }};
    for (FloatFormat format : {F32, F64}) {
      std::string real = format == F32 ? "float" : "double";
      for (const auto &[name, bits, isSigned] : integers) {
        table[real + "2" + name + mode.suffix] = {
            1,
            [=](Arguments x) { return toInteger(decode(format, *x), bits, isSigned, rounding); }};
        table[name + "2" + real + mode.suffix] = {
            1, [=](Arguments x) {
              return encodeInteger(format, isSigned ? llvm::SignExtend64(*x, bits) : *x, isSigned,
                                   rounding);
            }};
      }
    }
  }
  for (const char *name : {"int_as_float", "float_as_int", "uint_as_float", "float_as_uint",
                           "longlong_as_double", "double_as_longlong"})
    table[name] = {1, [](Arguments x) { return *x; }};
}

uint64_t permuteBytes(Arguments x) {
  uint64_t bytes = x[0] | x[1] << 32;
  uint64_t result = 0;
  for (unsigned i = 0; i < 4; ++i)
    result |= (bytes >> 8 * (x[2] >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

struct BitFunction {
  const char *name;
  unsigned arity;
  uint64_t (*compute)(Arguments);
};

int64_t wide(uint64_t bits) { return asInt(bits); }
uint64_t firstSet(Arguments x) { return *x ? std::countr_zero(*x) + 1 : 0; }

const BitFunction bitFunctions[] = {
    {"abs", 1, [](Arguments x) { return low32(std::abs(wide(*x))); }},
    {"llabs", 1, [](Arguments x) { return *x >> 63 ? -*x : *x; }},
    {"brev", 1, [](Arguments x) { return llvm::reverseBits(*x) >> 32; }},
    {"brevll", 1, [](Arguments x) { return llvm::reverseBits(*x); }},
    {"byte_perm", 3, permuteBytes},
    {"clz", 1, [](Arguments x) { return low32(std::countl_zero(*x) - 32); }},
    {"clzll", 1, [](Arguments x) { return low32(std::countl_zero(*x)); }},
    {"ffs", 1, firstSet},
    {"ffsll", 1, firstSet},
    {"popc", 1, [](Arguments x) { return low32(std::popcount(*x)); }},
    {"popcll", 1, [](Arguments x) { return low32(std::popcount(*x)); }},
    {"hadd", 2, [](Arguments x) { return low32((wide(x[0]) + wide(x[1])) >> 1); }},
    {"rhadd", 2, [](Arguments x) { return low32((wide(x[0]) + wide(x[1]) + 1) >> 1); }},
    {"uhadd", 2, [](Arguments x) { return (x[0] + x[1]) >> 1; }},
    {"urhadd", 2, [](Arguments x) { return (x[0] + x[1] + 1) >> 1; }},
    {"mul24", 2,
     [](Arguments x) {
       return low32(llvm::SignExtend64<24>(x[0]) * llvm::SignExtend64<24>(x[1]));
     }},
    {"umul24", 2, [](Arguments x) { return low32((x[0] & 0xffffff) * (x[1] & 0xffffff)); }},
    {"mulhi", 2, [](Arguments x) { return low32(wide(x[0]) * wide(x[1]) >> 32); }},
    {"umulhi", 2, [](Arguments x) { return x[0] * x[1] >> 32; }},
    {"mul64hi", 2,
     [](Arguments x) { return uint64_t(__int128_t(int64_t(x[0])) * int64_t(x[1]) >> 64); }},
    {"umul64hi", 2, [](Arguments x) { return uint64_t(__uint128_t(x[0]) * x[1] >> 64); }},
    {"sad", 3, [](Arguments x) { return low32(std::abs(wide(x[0]) - wide(x[1])) + x[2]); }},
    {"usad", 3, [](Arguments x) { return low32(std::abs(int64_t(x[0] - x[1])) + x[2]); }},
    {"hiloint2double", 2, [](Arguments x) { return x[0] << 32 | x[1]; }},
    {"double2hiint", 1, [](Arguments x) { return *x >> 32; }},
    {"double2loint", 1, [](Arguments x) { return low32(*x); }},
    {"rcp64h", 1,
     [](Arguments x) { return encode(F64, 1 / decode(F64, *x >> 32 << 32)) >> 32 << 32; }},
};

Table buildTable() {
  Table table;
  addFloatFunctions(table, F32);
  addFloatFunctions(table, F64);
  addConversions(table);
  for (const BitFunction &function : bitFunctions)
    table[function.name] = {function.arity, function.compute};
  for (std::string name :
       {"sinf", "cosf", "tanf", "tanhf", "logf", "log2f", "log10f", "expf", "exp10f", "powf"})
    table.insert({"fast_" + name, table.lookup(name)});
  table.insert({"fast_fdividef", table.lookup("fdiv_rn")});
  table.insert({"frsqrt_rn", table.lookup("rsqrtf")});
  return table;
}

} // namespace

const LibraryFunction *findLibraryFunction(llvm::StringRef name) {
  static const Table table = buildTable();
  auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

} // namespace tritonc::numerics

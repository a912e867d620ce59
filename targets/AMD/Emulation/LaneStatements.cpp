// The instructions of inline assembly that compute on one lane's registers.

#include "Assembly.h"

#include "Numerics/FloatFormat.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using tritonc::numerics::FloatFormat;

namespace tritonc::amd::emulation {

/// The result's old value, then the sources.
using Words = std::array<uint32_t, 4>;

namespace {
struct Formula {
  unsigned sources = 0;
  std::function<uint32_t(const Words &)> compute;
};
} // namespace

static Formula onIntegers(llvm::StringRef mnemonic) {
  return llvm::StringSwitch<Formula>(mnemonic)
      .Cases({"v_mov_b32", "s_mov_b32"}, {1, [](auto &x) { return x[1]; }})
      .Case("v_not_b32", {1, [](auto &x) { return ~x[1]; }})
      .Case("v_and_b32", {2, [](auto &x) { return x[1] & x[2]; }})
      .Case("v_or_b32", {2, [](auto &x) { return x[1] | x[2]; }})
      .Case("v_xor_b32", {2, [](auto &x) { return x[1] ^ x[2]; }})
      .Cases({"v_add_u32", "v_add_nc_u32"}, {2, [](auto &x) { return x[1] + x[2]; }})
      .Cases({"v_sub_u32", "v_sub_nc_u32"}, {2, [](auto &x) { return x[1] - x[2]; }})
      .Case("v_lshlrev_b32", {2, [](auto &x) { return x[2] << x[1] % 32; }})
      .Case("v_lshrrev_b32", {2, [](auto &x) { return x[2] >> x[1] % 32; }})
      .Case("v_ffbl_b32", {1, [](auto &x) { return x[1] ? std::countr_zero(x[1]) : -1; }})
      .Case("v_bcnt_u32_b32", {2, [](auto &x) { return std::popcount(x[1]) + x[2]; }})
      .Case("v_perm_b32", {3, [](auto &x) { return permuteBytes(x[1], x[2], x[3]); }})
      .Default({});
}

static std::function<double(double, double)> findArithmetic(llvm::StringRef name) {
  return llvm::StringSwitch<std::function<double(double, double)>>(name)
      .Case("add", std::plus())
      .Case("sub", std::minus())
      .Case("mul", std::multiplies())
      .Default(nullptr);
}

static Formula onFloats(Statement &statement) {
  using enum FloatFormat;
  llvm::StringRef name = statement.mnemonic;
  if (name == "v_pack_b32_f16")
    return {2, [upper = statement.take("op_sel").value_or(0)](auto &x) {
              return (x[1] >> 16 * (upper & 1) & 0xffff) | x[2] >> 8 * (upper & 2) << 16;
            }};
  if (name == "v_fma_f32")
    return {3, [](auto &x) { return multiplyAdd(F32, x[1], x[2], x[3]); }};
  bool isPair = name.consume_front("v_pk_");
  if (isPair ? !name.consume_back("_f16") : !name.consume_front("v_") || !name.consume_back("_f32"))
    return {};
  if (auto apply = findArithmetic(name); apply && isPair)
    return {2, [=](auto &x) {
              auto half = [&](unsigned shift) {
                return encode(F16, apply(decode(F16, x[1] >> shift), decode(F16, x[2] >> shift)));
              };
              return half(0) | half(16) << 16;
            }};
  if (auto apply = findArithmetic(name))
    return {2, [=](auto &x) { return encode(F32, apply(decode(F32, x[1]), decode(F32, x[2]))); }};
  Handler approximation =
      isPair ? Handler() : decodeApproximate(name == "exp" ? "exp2" : name, F32);
  if (!approximation)
    return {};
  return {1, [=](auto &x) {
            std::array<uint64_t, 2> slots = {0, x[1]};
            approximation(slots.data());
            return slots[0];
          }};
}

constexpr std::array<double, 8> fp4Sizes = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

static double fromFp4(unsigned code) { return (code & 8 ? -1 : 1) * fp4Sizes[code & 7]; }

/// Counts the midpoints that it has passed. A tie goes to the even code, and a NaN to the largest.
static uint32_t toFp4(double x) {
  unsigned code = 0;
  for (; code + 1 < fp4Sizes.size(); ++code)
    if (double middle = (fp4Sizes[code] + fp4Sizes[code + 1]) / 2;
        std::abs(x) < middle || (std::abs(x) == middle && code % 2 == 0))
      break;
  return code | (std::signbit(x) ? 8 : 0);
}

/// Only a scale's exponent counts.
static double scaleOf(uint32_t bits) {
  int exponent = static_cast<int>(bits >> 23 & 0xff);
  return exponent == 0xff ? NAN : std::ldexp(1.0, exponent - 127);
}

/// `v_cvt_scalef32_pk_TO_FROM` converts a pair. `op_sel` says where the narrow one is in its word.
static Formula scaledConversion(Statement &statement) {
  using enum FloatFormat;
  llvm::StringRef types = statement.mnemonic;
  if (statement.architecture != Architecture::Cdna4 || !types.consume_front("v_cvt_scalef32_pk_"))
    return {};
  unsigned place = statement.take("op_sel").value_or(0);
  if (types == "fp4_f32")
    return {3, [shift = 8 * (place >> 2)](auto &x) {
              auto code = [&](uint32_t bits) { return toFp4(decode(F32, bits) / scaleOf(x[3])); };
              return (x[0] & ~(0xffU << shift)) | (code(x[1]) | code(x[2]) << 4) << shift;
            }};
  auto [to, from] = types.split('_');
  if (!llvm::is_contained({"f16", "bf16"}, to) || !llvm::is_contained({"fp4", "fp8", "bf8"}, from))
    return {};
  return {2, [place, wide = to == "f16" ? F16 : BF16, isFp4 = from == "fp4",
              narrow = from == "fp8" ? E4M3FN : E5M2](auto &x) {
            auto half = [&](unsigned index) {
              double value = isFp4 ? fromFp4(x[1] >> (8 * (place & 3) + 4 * index))
                                   : decode(narrow, x[1] >> (16 * (place & 1) + 8 * index));
              return encode(wide, value * scaleOf(x[2]));
            };
            return half(0) | half(1) << 16;
          }};
}

/// Those on masks of lanes and on the condition code.
static Handler decodeScalar(const Statement &statement) {
  auto is = [&](llvm::StringRef mnemonic, size_t operands) {
    return statement.mnemonic == mnemonic && statement.operands.size() == operands;
  };
  llvm::SmallVector<unsigned, 4> at = statement.operands;
  unsigned condition = statement.condition;
  if (is("s_ff1_i32_b64", 2))
    return [=](uint64_t *s) { s[at[0]] = s[at[1]] ? std::countr_zero(s[at[1]]) : ~0U; };
  if (is("s_cmp_eq_u64", 2))
    return [=](uint64_t *s) { s[condition] = s[at[0]] == s[at[1]] ? 1 : 0; };
  if (is("s_cmp_eq_u32", 2))
    return [=](uint64_t *s) { s[condition] = word(s, at[0]) == word(s, at[1]) ? 1 : 0; };
  if (is("s_cselect_b32", 3))
    return [=](uint64_t *s) { s[at[0]] = word(s, at[s[condition] ? 1 : 2]); };
  return {};
}

Handler decodeLaneStatement(Statement &statement) {
  Formula formula = onIntegers(statement.mnemonic);
  for (auto *find : {scaledConversion, onFloats})
    if (!formula.compute)
      formula = find(statement);
  if (!formula.compute || statement.operands.size() != 1 + formula.sources)
    return decodeScalar(statement);
  return [compute = formula.compute, operands = statement.operands](uint64_t *slots) {
    Words words = {};
    for (auto [value, slot] : llvm::zip(words, operands))
      value = word(slots, slot);
    slots[operands.front()] = compute(words);
  };
}

} // namespace tritonc::amd::emulation

// MFMA and WMMA.

#include "AMD/Emulation/LaneMaps.h"
#include "Decoders.h"

#include "Emulator/Matrix.h"

#include "llvm/Support/Regex.h"

#include <cmath>
#include <cstring>

using llvm::StringRef;
using tritonc::emulator::ElementType;
using tritonc::emulator::Matrix;
using tritonc::numerics::FloatFormat;

namespace tritonc::amd::emulation {

static ElementType elementType(StringRef name, Architecture architecture) {
  if (name == "xf32")
    return ElementType::tf32();
  if (name.starts_with("i"))
    return ElementType::integer(name == "i32" ? 32 : 8, /*isSigned=*/true);
  return ElementType::real(llvm::StringSwitch<FloatFormat>(name)
                               .Case("f64", FloatFormat::F64)
                               .Case("f32", FloatFormat::F32)
                               .Case("f16", FloatFormat::F16)
                               .Case("bf16", FloatFormat::BF16)
                               .Default(fp8Format(architecture, name == "bf8")));
}

namespace {

struct Operand {
  ElementType type;
  unsigned slot;
};

/// A factor's block scales.
struct Scales {
  /// On CDNA4, group `n` of the wave has the scales of the `n`th 32 elements, in the byte that the
  /// selector names. On CDNA5, the group that it names has them all.
  double at(Thread::Group wave, const LaneMap &map, unsigned line, unsigned depth) const {
    unsigned selected = word(wave.front().slots, selector), block = depth / run;
    bool isSpread = map.architecture == Architecture::Cdna4;
    uint8_t byte = wave[line + (isSpread ? block : selected) * map.side].slots[slot] >>
                   (8 * (isSpread ? selected : block));
    if (format && word(wave.front().slots, *format) == kE4M3)
      return decode(FloatFormat::E4M3FN, byte);
    return byte == 255 ? NAN : std::ldexp(1.0, byte - 127);
  }

  static constexpr uint32_t kE8M0 = 0, kE4M3 = 2;
  unsigned slot, selector;
  /// Without it they are E8M0.
  std::optional<unsigned> format = {};
  unsigned run = 32;
};

struct Factor {
  double read(const Thread &thread, unsigned index) const {
    if (bits != 4)
      return type.read(thread.slots + slot, index);
    static constexpr double e2m1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    uint64_t nibble = thread.slots[slot + index / 16] >> (4 * (index % 16));
    return (nibble & 8) != 0 ? -e2m1[nibble & 7] : e2m1[nibble & 7];
  }

  /// Of no account for four bits.
  ElementType type;
  unsigned bits;
  unsigned slot;
  std::optional<Scales> scales = {};
};

struct Product {
  /// Calls `visit(row, depth, value)` for A's elements, or with a column for B's.
  template <typename Visit>
  void gather(Thread::Group wave, const Factor &factor, Visit visit) const {
    LaneMap own = map;
    own.factorBits = factor.bits;
    for (auto [lane, thread] : llvm::enumerate(wave))
      for (unsigned i = 0; i < map.factorElements(); ++i) {
        unsigned line = lane % map.side, depth = own.depthOf(lane, i);
        double scale = factor.scales ? factor.scales->at(wave, map, line, depth) : 1;
        visit(line, depth, factor.read(thread, i) * scale);
      }
  }

  void checkControls(Thread &thread) const {
    for (auto [slot, expected] : controls)
      if (word(thread.slots, slot) != expected)
        thread.fail("the emulator does not model the modifiers of this " + thread.site().name);
  }

  void checkCopies(Thread::Group wave) const {
    for (unsigned lane = 0; lane < map.side; ++lane)
      for (const Factor &factor : {a, b})
        if (std::memcmp(wave[lane].slots + factor.slot, wave[lane + map.side].slots + factor.slot,
                        map.depth * map.factorBits / 8) != 0)
          wave[lane].fail("the halves of a wave give " + wave[lane].site().name +
                          " different operands");
  }

  void run(Thread::Group wave) const {
    checkControls(wave.front());
    if (map.architecture == Architecture::Rdna3)
      checkCopies(wave);
    Matrix left(map.side, map.depth), right(map.depth, map.side), sums(map.side, map.side);
    gather(wave, a, [&](unsigned row, unsigned depth, double x) { left(row, depth) = x; });
    gather(wave, b, [&](unsigned column, unsigned depth, double x) { right(depth, column) = x; });
    for (auto [lane, thread] : llvm::enumerate(wave))
      for (unsigned i = 0; i < map.sumElements(); ++i)
        sums(map.rowOf(lane, i), lane % map.side) = c.type.read(thread.slots + c.slot, i);
    sums.addProduct(left, right);
    for (auto [lane, thread] : llvm::enumerate(wave))
      for (unsigned i = 0; i < map.sumElements(); ++i)
        c.type.write(thread.slots, i, sums(map.rowOf(lane, i), lane % map.side));
  }

  LaneMap map;
  Factor a, b;
  Operand c;
  /// The scalar operands, and the one value of each that is modelled.
  llvm::SmallVector<std::pair<unsigned, uint32_t>> controls;
};

} // namespace

/// A factor of a scaled instruction, whose format is an operand. Those of six bits are left out.
static Factor inFormat(Factor factor, Thread &thread, unsigned formatSlot) {
  uint32_t format = word(thread.slots, formatSlot);
  uint32_t scaleFormat = factor.scales && factor.scales->format
                             ? word(thread.slots, *factor.scales->format)
                             : Scales::kE8M0;
  if ((format != 0 && format != 1 && format != 4) ||
      (scaleFormat != Scales::kE8M0 && scaleFormat != Scales::kE4M3))
    thread.fail("the emulator does not model this format of " + thread.site().name);
  unsigned bits = format == 4 ? 4 : 8;
  if (bits > factor.bits)
    thread.fail("a factor of " + thread.site().name + " is too short for its format");
  if (format == 1)
    factor.type = ElementType::real(FloatFormat::E5M2);
  factor.bits = bits;
  return factor;
}

static Handler inFormats(const Product &general, unsigned aFormat, unsigned bFormat) {
  return [=](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group wave) {
      Product product = general;
      product.a = inFormat(general.a, wave.front(), aFormat);
      product.b = inFormat(general.b, wave.front(), bFormat);
      product.run(wave);
    });
  };
}

/// `wmma.scale(aFormat, a, bFormat, b, cModifier, c, aGroup, aScaleFormat, aScales, bGroup, ...)`
static Handler decodeScaledWmma(const Intrinsic &intrinsic) {
  constexpr unsigned kElements = 64;
  auto factor = [&](unsigned side) {
    unsigned index = 1 + 2 * side, scales = 6 + 3 * side;
    return Factor{ElementType::real(FloatFormat::E4M3FN), 8 * intrinsic.bytesOf(index) / kElements,
                  intrinsic.argument(index),
                  Scales{intrinsic.argument(scales + 2), intrinsic.argument(scales),
                         intrinsic.argument(scales + 1), intrinsic.is("wmma.scale16") ? 16U : 32U}};
  };
  return inFormats({.map = {Architecture::Cdna5, 16, 2 * kElements, 8},
                    .a = factor(0),
                    .b = factor(1),
                    .c = {ElementType::real(FloatFormat::F32), intrinsic.argument(5)},
                    .controls = {{intrinsic.argument(4), 0},
                                 {intrinsic.argument(12), 0},
                                 {intrinsic.argument(13), 0}}},
                   intrinsic.argument(0), intrinsic.argument(2));
}

/// `mfma.scale(a, b, c, aFormat, bFormat, aByte, aScales, bByte, bScales)`. Where both scales are
/// the constant 0, LLVM picks an instruction that has none.
static Handler decodeScaledMfma(const Intrinsic &intrinsic) {
  constexpr unsigned kElements = 32;
  bool hasScales = llvm::any_of(std::array{6, 8}, [&](unsigned index) {
    auto *constant = llvm::dyn_cast<llvm::Constant>(intrinsic.call.getArgOperand(index));
    return !constant || !constant->isNullValue();
  });
  auto factor = [&](unsigned index) {
    return Factor{ElementType::real(FloatFormat::E4M3FN), 8 * intrinsic.bytesOf(index) / kElements,
                  intrinsic.argument(index),
                  hasScales ? std::optional(Scales{intrinsic.argument(6 + 2 * index),
                                                   intrinsic.argument(5 + 2 * index)})
                            : std::nullopt};
  };
  unsigned side = intrinsic.name.contains("16x16") ? 16 : 32;
  Product general{.map = {Architecture::Cdna4, side, 64 / side * kElements, 8},
                  .a = factor(0),
                  .b = factor(1),
                  .c = {ElementType::real(FloatFormat::F32), intrinsic.argument(2)},
                  .controls = {}};
  return inFormats(general, intrinsic.argument(3), intrinsic.argument(4));
}

Handler decodeMatrix(const Intrinsic &intrinsic) {
  if (intrinsic.is("mfma.scale") && intrinsic.architecture == Architecture::Cdna4)
    return decodeScaledMfma(intrinsic);
  if (intrinsic.name.starts_with("wmma.scale") &&
      intrinsic.name.contains(".f32.16x16x128.f8f6f4") &&
      intrinsic.architecture == Architecture::Cdna5)
    return decodeScaledWmma(intrinsic);
  static const llvm::Regex pattern("^(mfma|wmma)[.](f32|i32|f64)[.](16x16|32x32)x([0-9]+)[.]?"
                                   "(f16|bf16|f32|xf32|f64|i8|iu8|fp8|bf8)[.]?(fp8|bf8)?");
  llvm::SmallVector<StringRef> parts;
  Architecture architecture = intrinsic.architecture;
  if (!pattern.match(intrinsic.name, &parts) || (parts[1] == "wmma") != isRdna(architecture))
    return {};
  // The integer WMMA says before each factor whether it is signed. CDNA5's others may have a
  // modifier before each operand.
  bool hasSigns = parts[5] == "iu8";
  llvm::SmallVector<unsigned, 3> arguments;
  for (const llvm::Use &argument : intrinsic.call.args())
    if (arguments.size() < 3 && !argument->getType()->isIntegerTy(1) &&
        !argument->getType()->isIntegerTy(16))
      arguments.push_back(argument.getOperandNo());
  auto factor = [&](StringRef name, unsigned index) {
    ElementType type = elementType(name, architecture);
    return Factor{type, type.bits(), intrinsic.argument(arguments[index])};
  };
  Product product{.map = {architecture, parts[3] == "16x16" ? 16U : 32U, 0, 0},
                  .a = factor(parts[5], 0),
                  .b = factor(parts[6].empty() ? parts[5] : parts[6], 1),
                  .c = {elementType(parts[2], architecture), intrinsic.argument(arguments[2])},
                  .controls = {}};
  LaneMap &map = product.map;
  parts[4].getAsInteger(10, map.depth);
  map.factorBits = product.a.bits;
  // This leaves out the forms that multiply several blocks at once.
  if (8 * intrinsic.bytesOf(arguments[0]) != map.factorElements() * map.factorBits ||
      8 * intrinsic.bytesOf() != map.sumElements() * product.c.type.bits())
    return {};
  for (unsigned index = 0; index < intrinsic.call.arg_size(); ++index)
    if (!llvm::is_contained(arguments, index))
      product.controls.emplace_back(intrinsic.argument(index),
                                    hasSigns && index < arguments[2] ? 1 : 0);
  return [product](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group wave) { product.run(wave); });
  };
}

} // namespace tritonc::amd::emulation

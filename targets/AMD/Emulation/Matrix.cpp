// MFMA and WMMA.

#include "AMD/Emulation/LaneMaps.h"
#include "Decoders.h"

#include "tritonc/Emulator/Matrix.h"

#include "llvm/Support/Regex.h"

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

struct Product {
  void checkControls(Thread &thread) const {
    for (auto [slot, expected] : controls)
      if (word(thread.slots, slot) != expected)
        thread.fail("the emulator does not model the modifiers of this " + thread.site().name);
  }

  void checkCopies(Thread::Group wave) const {
    for (unsigned lane = 0; lane < map.side; ++lane)
      for (const Operand &factor : {a, b})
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
    for (auto [lane, thread] : llvm::enumerate(wave)) {
      for (unsigned i = 0; i < map.factorElements(); ++i) {
        left(lane % map.side, map.depthOf(lane, i)) = a.type.read(thread.slots + a.slot, i);
        right(map.depthOf(lane, i), lane % map.side) = b.type.read(thread.slots + b.slot, i);
      }
      for (unsigned i = 0; i < map.sumElements(); ++i)
        sums(map.rowOf(lane, i), lane % map.side) = c.type.read(thread.slots + c.slot, i);
    }
    sums.addProduct(left, right);
    for (auto [lane, thread] : llvm::enumerate(wave))
      for (unsigned i = 0; i < map.sumElements(); ++i)
        c.type.write(thread.slots, i, sums(map.rowOf(lane, i), lane % map.side));
  }

  LaneMap map;
  Operand a, b, c;
  /// The scalar operands, and the one value of each that is modelled.
  llvm::SmallVector<std::pair<unsigned, uint32_t>> controls;
};

} // namespace

Handler decodeMatrix(const Intrinsic &intrinsic) {
  static const llvm::Regex pattern("^(mfma|wmma)[.](f32|i32|f64)[.](16x16|32x32)x([0-9]+)[.]?"
                                   "(f16|bf16|f32|xf32|f64|i8|iu8|fp8|bf8)[.]?(fp8|bf8)?");
  llvm::SmallVector<StringRef> parts;
  Architecture architecture = intrinsic.architecture;
  if (!pattern.match(intrinsic.name, &parts) || (parts[1] == "wmma") != isRdna(architecture))
    return {};
  // The integer WMMA says before each factor whether it is signed.
  bool hasSigns = parts[5] == "iu8";
  std::array<unsigned, 3> arguments = {0, 1, 2};
  if (hasSigns)
    arguments = {1, 3, 4};
  auto operand = [&](StringRef type, unsigned index) {
    return Operand{elementType(type, architecture), intrinsic.argument(arguments[index])};
  };
  Product product{.map = {architecture, parts[3] == "16x16" ? 16U : 32U, 0, 0},
                  .a = operand(parts[5], 0),
                  .b = operand(parts[6].empty() ? parts[5] : parts[6], 1),
                  .c = operand(parts[2], 2),
                  .controls = {}};
  LaneMap &map = product.map;
  parts[4].getAsInteger(10, map.depth);
  map.factorBits = product.a.type.bits();
  // This leaves out the forms that multiply several blocks at once.
  if (8 * intrinsic.bytesOf(arguments[0]) != map.factorElements() * map.factorBits ||
      8 * intrinsic.bytesOf() != map.sumElements() * product.c.type.bits())
    return {};
  for (unsigned index = 0; index < intrinsic.call.arg_size(); ++index)
    if (!llvm::is_contained(arguments, index))
      product.controls.emplace_back(intrinsic.argument(index), index < arguments[2] ? 1 : 0);
  return [product](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group wave) { product.run(wave); });
  };
}

} // namespace tritonc::amd::emulation

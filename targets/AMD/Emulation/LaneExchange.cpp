// Instructions that pass values between the lanes of a wave. Sixteen lanes are a row, and four a
// bank. All lanes must be active.

#include "Decoders.h"

#include <fmt/format.h>

namespace tritonc::amd::emulation {

/// Each lane's result is what `choose` picks, given the wave and the lane's number.
template <typename Choose>
static Handler perLane(Choose choose) {
  return [choose](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group wave) {
      for (unsigned lane = 0; lane < wave.size(); ++lane)
        wave[lane].slots[0] = choose(wave, lane);
    });
  };
}

std::optional<unsigned> dppSource(Thread &thread, unsigned control, bool isRdna) {
  unsigned lane = thread.lane(), row = lane & ~15U, column = lane & 15, amount = control & 15;
  auto when = [](bool valid, unsigned source) {
    return valid ? std::optional(source) : std::nullopt;
  };
  if (control < 0x100) // quad_perm
    return (lane & ~3U) | (control >> (2 * (lane & 3)) & 3);
  switch (control < 0x140 || control >= 0x150 ? control & ~15U : control) {
  case 0x100: // row_shl
    return when(column + amount < 16, lane + amount);
  case 0x110: // row_shr
    return when(column >= amount, lane - amount);
  case 0x120: // row_ror
    return row | ((column - amount) & 15);
  case 0x140: // row_mirror
    return lane ^ 15;
  case 0x141: // row_half_mirror
    return lane ^ 7;
  case 0x150: // row_share
    return row | amount;
  default:
    break;
  }
  if (!isRdna && control == 0x142) // row_bcast:15
    return when(row != 0, row - 1);
  if (!isRdna && control == 0x143) // row_bcast:31
    return when(lane >= 32, 31);
  if (isRdna && (control & ~15U) == 0x160) // row_xmask
    return lane ^ amount;
  thread.fail(
      fmt::format("the emulator does not know the DPP control {:#x} on this chip", control));
}

/// `update.dpp(old, value, control, rows, banks, zeroIfInvalid)`
static uint64_t moveWithDpp(Thread::Group wave, unsigned lane) {
  const uint64_t *slots = wave[lane].slots;
  if ((slots[4] >> (lane / 16) & slots[5] >> (lane / 4 % 4) & 1) == 0)
    return slots[1];
  if (std::optional<unsigned> source = dppSource(wave[lane], word(slots, 3), wave.size() == 32))
    return wave[*source].slots[2];
  return (slots[6] & 1) != 0 ? 0 : slots[1];
}

/// `ds.swizzle(value, pattern)`: five bits each to AND, OR and XOR with the lane's number.
static uint64_t swizzle(Thread::Group wave, unsigned lane) {
  uint32_t pattern = word(wave[lane].slots, 2);
  if (pattern >> 15 != 0)
    wave[lane].fail("the emulator models only the bit-mask mode of ds_swizzle");
  unsigned within = ((lane & pattern) | pattern >> 5) ^ pattern >> 10;
  return wave[(lane & 32) | (within & 31)].slots[1];
}

/// `permlanex16(old, value, low, high, ...)`: a nibble for each lane picks from the other row.
static uint64_t readOtherRow(Thread::Group wave, unsigned lane) {
  const uint64_t *slots = wave[lane].slots;
  uint64_t selectors = slots[4] << 32 | word(slots, 3);
  return wave[(~lane & 16) | (selectors >> (4 * (lane % 16)) & 15)].slots[2];
}

/// The first operand's upper `distance` lanes of every pair trade with the second's lower ones.
static Handler swapRows(unsigned distance) {
  return [distance](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group wave) {
      for (auto [lane, thread] : llvm::enumerate(wave)) {
        const uint64_t *partner = wave[lane ^ distance].slots;
        bool isUpper = (lane & distance) != 0;
        thread.slots[0] = isUpper ? partner[3] : thread.slots[2];
        thread.slots[1] = isUpper ? thread.slots[3] : partner[2];
      }
    });
  };
}

static uint64_t ballot(Thread::Group wave, unsigned) {
  uint64_t votes = 0;
  for (auto [lane, thread] : llvm::enumerate(wave))
    votes |= (thread.slots[1] & 1) << lane;
  return votes;
}

Handler decodeLaneExchange(const Intrinsic &intrinsic) {
  using Wave = Thread::Group;
  if (intrinsic.slots.count != intrinsic.slots.results.size() + intrinsic.slots.arguments.size())
    return {};
  if (intrinsic.is("update.dpp"))
    return perLane(moveWithDpp);
  if (intrinsic.is("ds.swizzle"))
    return perLane(swizzle);
  if (intrinsic.is("ds.bpermute"))
    return perLane([](Wave wave, unsigned lane) {
      return wave[wave[lane].slots[1] / 4 % wave.size()].slots[2];
    });
  if (intrinsic.is("readlane"))
    return perLane(
        [](Wave wave, unsigned) { return wave[wave[0].slots[2] % wave.size()].slots[1]; });
  if (intrinsic.is("readfirstlane"))
    return perLane([](Wave wave, unsigned) { return wave[0].slots[1]; });
  if (intrinsic.is("ballot"))
    return perLane(ballot);
  if (intrinsic.is("permlanex16") && isRdna(intrinsic.architecture))
    return perLane(readOtherRow);
  if (intrinsic.architecture != Architecture::Cdna4)
    return {};
  if (intrinsic.is("permlane16.swap"))
    return swapRows(16);
  return intrinsic.is("permlane32.swap") ? swapRows(32) : Handler();
}

} // namespace tritonc::amd::emulation

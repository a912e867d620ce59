// Each target has its own entry points, so a launcher must know which image the driver will take
// from a fatbin. That is the newest cubin of the device's major version that can run on it, or else
// the newest PTX. Both are "the newest image that serves later chips", so long as exactly those
// images come with their PTX.

#include "NVIDIA/Portability.h"

#include "NVIDIA/Chips.h"

#include "llvm/Support/Regex.h"

using namespace llvm;

namespace tritonc::nvidia {

/// Jetson Orin. Its cubins run on no other chip, not even of its major version.
static constexpr unsigned kOrin = 87;

SmallVector<Reach, 3> reachesOf(const Chip &chip) {
  SmallVector<Reach, 3> reaches = {Reach::LaterChips};
  if (computeCapability(chip) >= 100)
    reaches.push_back(Reach::Family);
  if (computeCapability(chip) >= 90)
    reaches.push_back(Reach::OwnChip);
  return reaches;
}

std::string architectureOf(const Chip &chip, Reach reach) {
  return chip.name.str() + std::array{"", "f", "a"}[to_underlying(reach)];
}

static StringRef declaredArchitecture(StringRef ptx) {
  return ptx.split("\n.target ").second.take_until([](char c) { return c == '\n' || c == ','; });
}

Reach reachOf(StringRef ptx) {
  StringRef name = declaredArchitecture(ptx);
  if (name.ends_with("f"))
    return Reach::Family;
  return name.ends_with("a") ? Reach::OwnChip : Reach::LaterChips;
}

std::string withReach(StringRef ptx, const Chip &chip, Reach reach) {
  StringRef old = declaredArchitecture(ptx);
  std::string head(ptx.begin(), old.begin());
  if (reach == Reach::Family)
    head = Regex("\\.version 8\\.7").sub(".version 8.8", head);
  return head + architectureOf(chip, reach) + std::string(old.end(), ptx.end());
}

/// Whether no lowering for the chip has an instruction that later ones lack.
static bool isAlwaysPortable(const Chip &chip) {
  return !chip.mmaGroupWarps() && !chip.tradesRegisters;
}

bool servesLaterChips(const DeviceImage &image, ArrayRef<DeviceImage> all) {
  unsigned capability = computeCapability(*image.chip);
  // sm_90 has no variants for less shared memory, so an earlier target does better.
  bool yields = capability == kOrin || capability == 90;
  auto isEarlier = [&](const DeviceImage &other) {
    return computeCapability(*other.chip) < capability;
  };
  return reachOf(image.assembly) == Reach::LaterChips && !(yields && any_of(all, isEarlier));
}

unsigned leastSharedBytes(const Chip &chip) {
  unsigned least = chip.sharedBytes;
  if (computeCapability(chip) != 90)
    for (const Chip &later : chips())
      if (computeCapability(later) > computeCapability(chip))
        least = std::min(least, later.sharedBytes);
  return least;
}

const Chip *nearestChip(unsigned capability) {
  for (const Chip &chip : reverse(chips())) {
    unsigned own = computeCapability(chip);
    bool serves = own != kOrin && (isAlwaysPortable(chip) || own / 10 == capability / 10);
    if (own == capability || (own < capability && serves))
      return &chip;
  }
  return nullptr;
}

} // namespace tritonc::nvidia

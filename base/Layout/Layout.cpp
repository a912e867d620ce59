#include "Layout/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

namespace tritonc {

unsigned indexBitsOf(Shape shape) {
  unsigned bits = 0;
  for (int64_t side : shape)
    bits += llvm::Log2_64(side);
  return bits;
}

AxisBits::AxisBits(Shape shape, unsigned axis)
    : shift(indexBitsOf(shape.drop_front(axis + 1))), count(llvm::Log2_64(shape[axis])) {}

uint32_t Layout::registerMask() const {
  return ((1U << indexBits) - 1) & ~lanes.reachedBits() & ~warps.reachedBits() &
         ~blocks.reachedBits();
}

BitMatrix Layout::registers() const {
  BitMatrix result;
  for (uint32_t left = registerMask(); left; left &= left - 1)
    result.append(left & -left);
  return result;
}

unsigned Layout::registerCount() const { return 1U << std::popcount(registerMask()); }

unsigned Layout::registerOf(uint32_t index) const {
  unsigned number = 0;
  unsigned weight = 1;
  for (uint32_t left = registerMask(); left; left &= left - 1, weight *= 2)
    if (index & left & -left)
      number |= weight;
  return number;
}

unsigned Layout::runLength(AxisBits axis) const {
  return 1U << std::countr_one(axis.coordinate(registerMask()));
}

bool Layout::isValid() const {
  uint32_t seen = 0;
  for (uint32_t column :
       llvm::concat<const uint32_t>(lanes.columns(), warps.columns(), blocks.columns())) {
    if (std::popcount(column) > 1 || (column & seen) || column >> indexBits)
      return false;
    seen |= column;
  }
  return true;
}

Layout Layout::mapped(const BitMatrix &move, unsigned newIndexBits) const {
  BitMatrix moved = move.after(blocks);
  return {newIndexBits, move.after(lanes), move.after(warps),
          moved.reachedBits() ? moved : BitMatrix()};
}

BitMatrix dropBits(unsigned indexBits, uint32_t dropped) {
  BitMatrix result;
  unsigned kept = 0;
  for (unsigned bit = 0; bit < indexBits; ++bit)
    result.append(dropped >> bit & 1 ? 0 : 1U << kept++);
  return result;
}

uint32_t broadcastBits(Shape source, Shape result) {
  uint32_t bits = 0;
  for (unsigned axis = 0; axis < source.size(); ++axis)
    if (source[axis] != result[axis])
      bits |= AxisBits(result, axis).mask();
  return bits;
}

BitMatrix transposeBits(Shape source, llvm::ArrayRef<int32_t> order) {
  llvm::SmallVector<uint32_t> columns(indexBitsOf(source));
  unsigned next = 0;
  for (int32_t axis : llvm::reverse(order)) {
    AxisBits bits(source, axis);
    for (unsigned bit = 0; bit < bits.count; ++bit)
      columns[bits.shift + bit] = 1U << next++;
  }
  return BitMatrix(columns);
}

/// All index bits: those of `first`, then those of the other axes from the last one back.
static llvm::SmallVector<uint32_t> bitsFromAxis(Shape shape, unsigned first) {
  AxisBits axis(shape, first);
  llvm::SmallVector<uint32_t> bits;
  for (unsigned bit = 0; bit < axis.count; ++bit)
    bits.push_back(axis.index(1U << bit));
  for (unsigned bit = 0, end = indexBitsOf(shape); bit < end; ++bit)
    if (!(axis.mask() >> bit & 1))
      bits.push_back(1U << bit);
  return bits;
}

Layout blockedLayout(Shape shape, unsigned axis, unsigned run, Threads threads) {
  llvm::SmallVector<uint32_t> bits = bitsFromAxis(shape, axis);
  unsigned laneBits = llvm::Log2_32(threads.warpSize);
  unsigned warpBits = llvm::Log2_32(threads.warps);
  Layout layout{static_cast<unsigned>(bits.size()), {}, {}};
  unsigned spare = layout.indexBits - std::min(layout.indexBits, laneBits + warpBits);
  unsigned next = std::min({llvm::Log2_32(run), AxisBits(shape, axis).count, spare});
  auto take = [&] { return next < bits.size() ? bits[next++] : 0; };
  for (unsigned bit = 0; bit < laneBits; ++bit)
    layout.lanes.append(take());
  for (unsigned bit = 0; bit < warpBits; ++bit)
    layout.warps.append(take());
  return layout;
}

BitMatrix SharedLayout::plainOffsets(Shape shape, unsigned elementBytes) const {
  llvm::SmallVector<uint32_t> bits = bitsFromAxis(shape, innerAxis);
  // The bits that pick a panel come last.
  std::rotate(bits.begin() + llvm::Log2_32(panelBytes / elementBytes),
              bits.begin() + AxisBits(shape, innerAxis).count, bits.end());
  llvm::SmallVector<uint32_t> columns(bits.size());
  for (auto [position, bit] : llvm::enumerate(bits))
    columns[llvm::Log2_32(bit)] = 1U << position;
  return BitMatrix(columns);
}

BitMatrix SharedLayout::offsets(Shape shape, unsigned elementBytes) const {
  BitMatrix plain = plainOffsets(shape, elementBytes);
  if (!isSwizzled())
    return plain;
  BitMatrix result;
  for (uint32_t offset : plain.columns()) {
    uint32_t bytes = offset * elementBytes;
    uint32_t row = (bytes / 128) % (panelBytes / 16);
    result.append((bytes ^ (row * 16)) / elementBytes);
  }
  return result;
}

llvm::SmallVector<int64_t> SharedLayout::box(Shape shape, unsigned elementBytes) const {
  constexpr int64_t kMaxSide = 256;
  llvm::SmallVector<int64_t> sides(shape.size(), 1);
  sides[innerAxis] = panelBytes / elementBytes;
  // A box lands in consecutive bytes, so the axes outside one that is cut have to be cut to 1.
  for (unsigned axis = shape.size(); axis-- > 0;) {
    if (axis == innerAxis)
      continue;
    sides[axis] = std::min(shape[axis], kMaxSide);
    if (shape[axis] > kMaxSide)
      break;
  }
  return sides;
}

} // namespace tritonc

#ifndef TRITONC_LAYOUT_LAYOUT_H
#define TRITONC_LAYOUT_LAYOUT_H

#include "Layout/BitMatrix.h"

namespace tritonc {

using Shape = llvm::ArrayRef<int64_t>;

/// The bits of a tile's row-major flat index that hold the coordinate along one axis.
struct AxisBits {
  AxisBits(Shape shape, unsigned axis);

  uint32_t mask() const { return ((1U << count) - 1) << shift; }
  /// The flat index of a coordinate, which wraps around.
  uint32_t index(uint32_t coordinate) const { return (coordinate << shift) & mask(); }
  uint32_t coordinate(uint32_t index) const { return (index & mask()) >> shift; }

  unsigned shift = 0;
  unsigned count = 0;
};

/// The number of bits in a tile's flat index.
unsigned indexBitsOf(Shape shape);

/// Which thread holds which element of a tile.
///
/// Sides are powers of two, so the row-major flat index is a string of bits. Each lane bit and each
/// warp bit sets one of them, or none, in which case threads hold copies. The other index bits, in
/// ascending order, number a thread's registers. For a 16x16 tile (index `rrrrcccc`) with
///
///     lanes = {0b0000'1000, 0b0001'0000, 0b0010'0000, 0b0100'0000, 0b1000'0000}, warps = {0}
///
/// a lane holds 8 neighbours of one row, two lanes share a row, and both warps hold the whole tile.
/// The flat index knows no shape, so a reshape keeps the layout, and two layouts that place
/// elements alike are equal.
///
/// A tile that a cluster holds together also has a bit for each bit of a block's rank. With none,
/// each block has a tile of its own.
struct Layout {
  unsigned indexBits = 0;
  BitMatrix lanes;
  BitMatrix warps;
  BitMatrix blocks = {};

  uint32_t registerMask() const;
  /// From register number to flat index.
  BitMatrix registers() const;
  unsigned registerCount() const;
  /// The register that holds a flat index, in whichever thread has it.
  unsigned registerOf(uint32_t index) const;
  /// How many neighbours along an axis, from an aligned start, one thread holds.
  unsigned runLength(AxisBits axis) const;
  /// No two lane, warp or block bits set the same index bit, and none sets several.
  bool isValid() const;

  /// Where elements lie once `move` has moved or dropped their index bits.
  Layout mapped(const BitMatrix &move, unsigned newIndexBits) const;

  bool operator==(const Layout &other) const = default;
};

/// Closes up the index bits outside `dropped`: the index map of a reduction, and the one from a
/// broadcast's result to its source.
BitMatrix dropBits(unsigned indexBits, uint32_t dropped);
/// The index bits of a broadcast's result that its source lacks.
uint32_t broadcastBits(Shape source, Shape result);
/// From a transpose's source index to its result index.
BitMatrix transposeBits(Shape source, llvm::ArrayRef<int32_t> order);

struct Threads {
  unsigned warpSize = 32;
  unsigned warps = 4;
};

/// Gives each thread `run` neighbours along `axis`, then spreads lanes and warps along that axis
/// and on through the others, last first. Shortens the run rather than leave threads idle.
Layout blockedLayout(Shape shape, unsigned axis, unsigned run, Threads threads);

/// How a tile lies in shared memory.
///
/// Lines run along `innerAxis`. The tile is cut into panels `panelBytes` wide, stored one after
/// another. Within a panel of 32, 64 or 128 bytes, each 16-byte chunk's number is XORed with the
/// number of its 128-byte row, so that eight lines' chunks fall in different banks. This is the
/// pattern that TMA writes and matrix units read.
struct SharedLayout {
  unsigned innerAxis = 0;
  unsigned panelBytes = 0;

  /// From flat index to offset, in elements.
  BitMatrix offsets(Shape shape, unsigned elementBytes) const;
  /// The same without the XOR: the address that hardware expects to be given.
  BitMatrix plainOffsets(Shape shape, unsigned elementBytes) const;
  /// The sides of the pieces in which TMA moves the tile: one panel wide, and no side
  /// longer than 256.
  llvm::SmallVector<int64_t> box(Shape shape, unsigned elementBytes) const;
  bool isSwizzled() const { return panelBytes >= 32 && panelBytes <= 128; }
  /// The pattern repeats after this many bytes, so a buffer must be aligned to it.
  unsigned alignment() const { return isSwizzled() ? 8 * panelBytes : 128; }

  bool operator==(const SharedLayout &other) const = default;
};

} // namespace tritonc

#endif

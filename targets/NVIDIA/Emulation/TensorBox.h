// The part of a tensor that one TMA instruction moves. It is a list of rows, which lie one after
// another in shared memory and are then swizzled by address. The mode says which rows:
//
//   Tile      those of a box at the coordinates, innermost dimension first
//   FourRows  four of a matrix: the coordinates are a column, and then the rows
//   Im2col    the channels of each pixel that a window passes, from the coordinates on

#ifndef TRITONC_NVIDIA_EMULATION_TENSORBOX_H
#define TRITONC_NVIDIA_EMULATION_TENSORBOX_H

#include "Decoders.h"

namespace tritonc::nvidia::emulation {

enum class BoxMode : uint8_t { Tile, FourRows, Im2col };

struct BoxOperands {
  BoxMode mode;
  unsigned rank;
  /// The map and the coordinates.
  ptx::Operand tensor;
  Address shared;
  /// For im2col, the place in the window.
  llvm::SmallVector<Slot, 4> offsets = {};
};

class TensorBox {
public:
  /// Takes the thread's values of the operands, and fails it if they do not suit the map.
  TensorBox(Thread &thread, const BoxOperands &operands);

  /// Calls `visit` with each chunk's shared address, and with the part of it that the tensor has.
  void forEachChunk(llvm::function_ref<void(uint32_t, emulator::Range)> visit) const;
  /// The bytes of a chunk that are not padding.
  unsigned payloadBytes() const { return map.isPaddedFp4() ? chunkBytes / 2 : chunkBytes; }
  uint32_t chunks() const { return rows.size() * chunksPerRow; }

  const emulator::BoundTensorMap &map;
  llvm::SmallVector<int64_t, 5> starts;
  uint32_t sharedStart;

private:
  void checkMap(Thread &thread, const BoxOperands &operands) const;
  /// `indices` are for all dimensions but the innermost.
  void addRow(llvm::ArrayRef<int64_t> indices);
  void addTile();
  void addPixels(Thread &thread, llvm::ArrayRef<Slot> offsets);

  unsigned chunksPerRow;
  /// The address of each row's element 0, if the tensor has that row.
  std::vector<std::optional<uint64_t>> rows;
};

} // namespace tritonc::nvidia::emulation

#endif

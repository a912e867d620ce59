#include "TensorBox.h"

#include <fmt/format.h>

using tritonc::emulator::BoundTensorMap;

namespace tritonc::nvidia::emulation {

/// The hardware moves padded fp4 in rows of this many.
constexpr unsigned fp4Row = 128;

static llvm::Error mapError(const std::string &problem) {
  return llvm::createStringError("a tensor map " + problem);
}

static llvm::Error verifyTraversals(const BoundTensorMap &map) {
  int limit = 1 << (16 / map.traversals.size() - 1);
  for (auto [traversal, extent] : llvm::zip(map.traversals, llvm::drop_begin(map.extents))) {
    if (std::min(traversal.lower, traversal.upper) < -limit ||
        std::max(traversal.lower, traversal.upper) >= limit ||
        traversal.lower >= extent + traversal.upper)
      return mapError(fmt::format("has the corners {} and {}", traversal.lower, traversal.upper));
    if (traversal.step < 1 || traversal.step > 8)
      return mapError(fmt::format("has a step of {}", traversal.step));
  }
  return llvm::Error::success();
}

llvm::Error verifyTensorMap(const BoundTensorMap &map) {
  size_t rank = map.extents.size();
  if (rank == 0 || rank > 5 || map.strideBytes.size() != rank ||
      map.box.size() != (map.isIm2col() ? 2 : rank))
    return mapError("needs 1 to 5 dimensions, each with an extent, a stride and a box size");
  if (map.isIm2col() && map.traversals.size() + 2 != rank)
    return mapError("for im2col needs corners for all but its first and last dimension");
  unsigned alignment = map.isPaddedFp4() ? 32 : chunkBytes;
  if (map.base % alignment != 0)
    return mapError(fmt::format("has a base that is not a multiple of {}", alignment));
  for (size_t i = 0; i < rank; ++i) {
    if (map.extents[i] < 1 || map.extents[i] > int64_t{1} << 32)
      return mapError(fmt::format("has an extent of {}", map.extents[i]));
    if (i > 0 && (map.strideBytes[i] % alignment != 0 || map.strideBytes[i] >> 40 != 0))
      return mapError(fmt::format("has a stride of {} bytes", map.strideBytes[i]));
  }
  for (auto [i, side] : llvm::enumerate(map.box))
    if (side < 1 || side > (map.isIm2col() && i == 1 ? 1024 : 256))
      return mapError(fmt::format("has a box side of {}", side));
  unsigned rowBytes = map.box[0] * map.elementBytes;
  // The driver also takes rows shorter than the swizzle, but their layout is not documented.
  if (!llvm::is_contained({0U, 32U, 64U, 128U}, map.swizzleBytes) || rowBytes == 0 ||
      rowBytes % chunkBytes != 0 || (map.swizzleBytes != 0 && rowBytes != map.swizzleBytes))
    return mapError(
        fmt::format("has box rows of {} bytes and a swizzle of {}", rowBytes, map.swizzleBytes));
  if (map.isPaddedFp4() && (rowBytes != fp4Row || map.extents[0] % fp4Row != 0))
    return mapError("of padded fp4 needs box rows of 128, and rows that are a multiple of that");
  if (map.fillsWithNan && !llvm::is_contained({"f16", "bf16", "f32", "f64"}, map.elementType))
    return mapError("can fill only floats of 16 bits or more with NaN");
  return map.isIm2col() ? verifyTraversals(map) : llvm::Error::success();
}

static const BoundTensorMap &findMap(Thread &thread, uint64_t address) {
  const emulator::Grid &grid = thread.grid();
  for (const BoundTensorMap &map :
       llvm::concat<const BoundTensorMap>(grid.tensorMaps, grid.launch.tensorMaps))
    if (reinterpret_cast<uint64_t>(&map) == address)
      return map;
  thread.fail(thread.site().name + " is not given one of the kernel's tensor maps");
}

void TensorBox::checkMap(Thread &thread, const BoxOperands &operands) const {
  const std::string &name = thread.site().name;
  if (operands.rank != map.extents.size())
    thread.fail(fmt::format("{} has a tensor map of {} dimensions", name, map.extents.size()));
  if (map.isIm2col() != (operands.mode == BoxMode::Im2col))
    thread.fail(
        fmt::format("{} has a tensor map for {}", name, map.isIm2col() ? "im2col" : "tiles"));
  if (operands.mode == BoxMode::FourRows && map.box[1] != 1)
    thread.fail(fmt::format("{} of four rows needs a box of one row, not {}", name, map.box[1]));
  if (starts[0] * map.elementBytes % (map.isPaddedFp4() ? fp4Row : chunkBytes) != 0)
    thread.fail(fmt::format("misaligned access: {} starts {} bytes into a row", name,
                            starts[0] * map.elementBytes));
}

TensorBox::TensorBox(Thread &thread, const BoxOperands &operands)
    : map(findMap(thread, thread.slots[operands.tensor.slot])),
      chunksPerRow(map.box[0] * map.elementBytes / chunkBytes) {
  for (Slot coordinate : operands.tensor.elements)
    starts.push_back(static_cast<int32_t>(thread.slots[coordinate]));
  checkMap(thread, operands);
  if (operands.mode == BoxMode::Tile)
    addTile();
  else if (operands.mode == BoxMode::Im2col)
    addPixels(thread, operands.offsets);
  else
    for (int64_t row : llvm::drop_begin(starts))
      addRow(row);
  emulator::Range range = operands.shared.range(thread.slots, chunks() * chunkBytes);
  range.alignment = 128;
  emulator::locateShared(thread, range);
  sharedStart = range.address;
}

void TensorBox::addRow(llvm::ArrayRef<int64_t> indices) {
  std::optional<uint64_t> &address = rows.emplace_back(map.base);
  for (auto [i, index] : llvm::enumerate(indices)) {
    if (index < 0 || index >= map.extents[i + 1])
      return address.reset();
    *address += static_cast<uint64_t>(index) * map.strideBytes[i + 1];
  }
}

void TensorBox::addTile() {
  llvm::SmallVector<int64_t, 4> indices(llvm::drop_begin(starts));
  size_t i = 0;
  do {
    addRow(indices);
    for (i = 0; i < indices.size() && ++indices[i] == starts[i + 1] + map.box[i + 1]; ++i)
      indices[i] = starts[i + 1];
  } while (i < indices.size());
}

/// The window's corner moves like an odometer, whose last wheel counts the images.
void TensorBox::addPixels(Thread &thread, llvm::ArrayRef<Slot> offsets) {
  llvm::SmallVector<int64_t, 4> corner(llvm::drop_begin(starts));
  auto isInside = [&](size_t i) {
    return corner[i] >= map.traversals[i].lower &&
           corner[i] < map.extents[i + 1] + map.traversals[i].upper;
  };
  if (!llvm::all_of(llvm::seq(offsets.size()), isInside))
    thread.fail("out-of-bounds access: " + thread.site().name +
                " starts outside its map's corners");
  while (rows.size() < map.box[1]) {
    llvm::SmallVector<int64_t, 4> pixel = corner;
    for (auto [index, offset] : llvm::zip(pixel, offsets))
      index += static_cast<uint16_t>(thread.slots[offset]);
    addRow(pixel);
    size_t i = 0;
    for (; i < offsets.size(); ++i) {
      corner[i] += map.traversals[i].step;
      if (isInside(i))
        break;
      corner[i] = map.traversals[i].lower;
    }
    corner.back() += i == offsets.size() ? 1 : 0;
  }
}

void TensorBox::forEachChunk(llvm::function_ref<void(uint32_t, emulator::Range)> visit) const {
  // In bytes of shared memory.
  int64_t first = starts[0] * map.elementBytes, end = map.extents[0] * map.elementBytes;
  unsigned padding = chunkBytes / payloadBytes();
  uint32_t shared = sharedStart;
  for (std::optional<uint64_t> row : rows) {
    for (int64_t chunk = 0, at = first; chunk < chunksPerRow;
         ++chunk, at += chunkBytes, shared += chunkBytes) {
      emulator::Range global{Space::Global, row.value_or(0) + at / padding, 0, payloadBytes()};
      if (row && at >= 0 && at < end)
        global.bytes = std::min<int64_t>(chunkBytes, end - at) / padding;
      visit(swizzle(shared, map.swizzleBytes), global);
    }
  }
}

} // namespace tritonc::nvidia::emulation

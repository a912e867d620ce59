// `cp.async.bulk.tensor` and `cp.reduce.async.bulk.tensor`, by which TMA moves a `TensorBox`.

#include "State.h"
#include "TensorBox.h"

#include "llvm/ADT/StringMap.h"

#include <fmt/format.h>

#include <cstring>

using llvm::StringRef;
using tritonc::emulator::Accessor;
using tritonc::emulator::Path;

namespace tritonc::nvidia::emulation {

/// The hardware may touch a map's base to fill a box with zeros.
static bool isNearBuffer(Thread &thread, uint64_t address) {
  constexpr uint64_t slack = 1 << 16;
  return llvm::any_of(thread.grid().launch.buffers, [&](const auto &buffer) {
    return address + slack - reinterpret_cast<uint64_t>(buffer.data) < buffer.bytes + 2 * slack;
  });
}

/// Into the block of the cluster that has `rank`.
static void loadBox(Thread &thread, const TensorBox &box, unsigned rank, Mbarrier &barrier) {
  Accessor engine(thread, Path::Engine, barrier.stamp());
  if (!isNearBuffer(thread, box.map.base))
    thread.fail("out-of-bounds access: " + thread.site().name +
                " has a tensor map whose base is in no buffer");
  // These 16 bits, repeated, are a NaN of every width.
  std::array<uint16_t, chunkBytes / 2> fill;
  fill.fill(box.map.fillsWithNan ? 0x7ff7 : 0);
  box.forEachChunk([&](uint32_t shared, emulator::Range global) {
    auto data = fill;
    if (global.bytes != 0)
      std::memcpy(data.data(), emulator::load(engine, global), global.bytes);
    emulator::store(engine, {Space::Shared, emulator::inBlock(shared, rank), box.payloadBytes()},
                    data.data());
  });
  barrier.expectBytes(thread, -int64_t{box.chunks()} * box.payloadBytes());
}

/// With `cta_group::2` the mbarrier may be in the other block of the destination's pair. A
/// multicast then signals, for each destination, the block of its pair that has that parity.
static Action decodeBoxLoad(Statement &statement, BoxOperands operands) {
  bool multicasts = statement.take("multicast::cluster"),
       hasOffsets = operands.mode == BoxMode::Im2col;
  unsigned group = statement.takeOneOf({"cta_group::1", "cta_group::2"}) == "cta_group::2" ? 2 : 1;
  const auto &given = statement.operands;
  if (!statement.take("mbarrier::complete_tx::bytes") ||
      !statement.hasOperands(std::string(hasOffsets ? "aaav" : "aaa") + (multicasts ? "r" : "")) ||
      (hasOffsets && given[3].elements.size() + 2 != operands.rank))
    return {};
  if (hasOffsets)
    operands.offsets = given[3].elements;
  return [operands, multicasts, group, signal = Address(given[2], Space::Shared),
          mask = given.back().slot](uint64_t *slots) {
    Thread &thread = Thread::current();
    TensorBox box(thread, operands);
    uint32_t barrier = signal.range(slots, 8).address;
    if (!multicasts)
      return loadBox(thread, box, box.sharedStart >> emulator::sharedRankShift,
                     Mbarrier::beside(thread, barrier, box.sharedStart, group));
    unsigned parity = (barrier >> emulator::sharedRankShift) % group;
    for (unsigned ranks = slots[mask] & 0xffff; ranks != 0; ranks &= ranks - 1) {
      unsigned rank = llvm::countr_zero(ranks);
      loadBox(thread, box, rank,
              Mbarrier::at(thread, emulator::inBlock(barrier, rank - rank % group + parity)));
    }
  };
}

/// For each type of element that a reduction takes, what combines `$1` into `$0`.
using Reductions = llvm::StringMap<ptx::Program>;

static Reductions takeReduction(Statement &statement) {
  StringRef operation = statement.takeOneOf({"add", "min", "max", "and", "or", "xor"});
  bool isBitwise = llvm::is_contained({"and", "or", "xor"}, operation);
  llvm::SmallVector<StringRef> types = {"u32", "s32", "u64"};
  if (operation == "add")
    types.append({"f16", "bf16", "f32"});
  else
    types.push_back("s64");
  if (operation == "min" || operation == "max")
    types.append({"f16", "bf16"});
  Reductions reductions;
  if (!operation.empty())
    for (StringRef type : types)
      reductions[type] = llvm::cantFail(ptx::Program::compile(
          (operation + "." + (isBitwise ? "b64" : type) + " $0, $0, $1;").str(), 2,
          ptx::decodeScalar));
  return reductions;
}

static const ptx::Program &reductionFor(Thread &thread, const Reductions &reductions,
                                        const emulator::BoundTensorMap &map) {
  std::string type =
      map.elementType.empty() ? fmt::format("u{}", 8 * map.elementBytes) : map.elementType;
  auto found = reductions.find(type);
  if (found == reductions.end())
    thread.fail(
        fmt::format("{} cannot do this reduction on a tensor map of {}", thread.site().name, type));
  return found->second;
}

static void storeBox(Thread &thread, const TensorBox &box, const ptx::Program *combine) {
  if (*llvm::min_element(box.starts) < 0)
    thread.fail("out-of-bounds access: " + thread.site().name + " has a negative coordinate");
  if (box.map.isPaddedFp4())
    thread.fail(thread.site().name + " cannot store padded fp4");
  State::PerThread &self = State::own(thread);
  self.storeStamp = self.bulkStores.issue(thread);
  self.storeSite = &thread.site();
  if (!self.landing)
    self.landing = thread.block->cluster.newActor();
  Accessor reader(thread, Path::Engine, self.storeStamp);
  Accessor writer(thread, Path::Engine, {*self.landing, self.storeStamp.time});
  box.forEachChunk([&](uint32_t from, emulator::Range global) {
    if (global.bytes == 0)
      return;
    // The engine writes a whole chunk even where the row ends inside it.
    global.bytes = chunkBytes;
    PendingChunk chunk{.time = self.storeStamp.time,
                       .reduction = combine ? thread.instruction : nullptr,
                       .combine = combine,
                       .elementBytes = box.map.elementBytes};
    std::memcpy(chunk.data.data(), emulator::load(reader, {Space::Shared, from, chunkBytes}),
                chunkBytes);
    chunk.to = combine ? emulator::locateGlobal(thread, global)
                       : emulator::beginStore(writer, global, chunk.data.data());
    self.pendingChunks.push_back(chunk);
  });
}

static Action decodeBoxStore(Statement &statement, const BoxOperands &operands) {
  bool reduces = statement.take("reduce");
  Reductions reductions = reduces ? takeReduction(statement) : Reductions();
  if (!statement.hasOperands("aa") ||
      (reduces && (reductions.empty() || operands.mode != BoxMode::Tile)))
    return {};
  return [operands, reductions](uint64_t *) {
    Thread &thread = Thread::current();
    TensorBox box(thread, operands);
    storeBox(thread, box,
             reductions.empty() ? nullptr : &reductionFor(thread, reductions, box.map));
  };
}

Action decodeTensorCopy(Statement &statement) {
  if (statement.opcode != "cp" || !statement.takeAll({"async", "bulk", "tensor", "global"}))
    return {};
  takeCacheHints(statement);
  bool stores = statement.take("bulk_group");
  BoxMode mode = BoxMode::Tile;
  if (statement.take(stores ? "tile::scatter4" : "tile::gather4"))
    mode = BoxMode::FourRows;
  else if (!stores && statement.take("im2col"))
    mode = BoxMode::Im2col;
  else
    statement.take("tile");
  StringRef dimensions = statement.takeOneOf({"1d", "2d", "3d", "4d", "5d"});
  if (dimensions.empty() || takeSpace(statement) != Space::Shared || statement.operands.size() < 2)
    return {};
  BoxOperands operands{mode, static_cast<unsigned>(dimensions[0] - '0'),
                       statement.operands[stores ? 0 : 1],
                       Address(statement.operands[stores ? 1 : 0], Space::Shared)};
  size_t coordinates = operands.tensor.elements.size();
  if (mode == BoxMode::FourRows ? operands.rank != 2 || coordinates != 5
                                : coordinates != operands.rank)
    return {};
  return stores ? decodeBoxStore(statement, operands) : decodeBoxLoad(statement, operands);
}

} // namespace tritonc::nvidia::emulation

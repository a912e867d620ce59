// `cp.async`, by which a thread copies up to 16 bytes to shared memory, and `cp.async.bulk.tensor`,
// by which TMA moves a box of a tensor map. In shared memory a box is dense, innermost
// dimension first, and then swizzled by address.

#include "State.h"

#include <fmt/format.h>

#include <cstring>

using tritonc::emulator::Accessor;
using tritonc::emulator::BoundTensorMap;
using tritonc::emulator::Path;

namespace tritonc::nvidia::emulation {

constexpr unsigned chunkBytes = 16;
using Chunk = std::array<char, chunkBytes>;

/// Removes `.L2::cache_hint` with its operand, and any prefetch size.
static void takeCacheHints(Statement &statement) {
  if (statement.take("L2::cache_hint") && !statement.operands.empty())
    statement.operands.pop_back();
  statement.takePrefixed("L2::");
}

static Action decodeThreadCopy(Statement &statement) {
  llvm::StringRef level = statement.takeOneOf({"ca", "cg"});
  takeCacheHints(statement);
  if (level.empty() || takeSpace(statement) != Space::Shared || !statement.take("global") ||
      !(statement.hasOperands("aar") || statement.hasOperands("aarr")))
    return {};
  return [to = Address(statement.operands[0], Space::Shared),
          from = Address(statement.operands[1], Space::Global), size = statement.slot(2),
          sourceSize = statement.operands.back().slot, anySize = level == "ca"](uint64_t *slots) {
    Thread &thread = Thread::current();
    uint32_t bytes = word(slots, size), sourceBytes = word(slots, sourceSize);
    if (!(bytes == 16 || (anySize && (bytes == 4 || bytes == 8))) || sourceBytes > bytes)
      thread.fail(
          fmt::format("{} cannot copy {} of {} bytes", thread.site().name, sourceBytes, bytes));
    Accessor copier(thread, Path::Queued, State::own(thread).copies.issue(thread));
    Chunk data = {};
    if (sourceBytes != 0) {
      emulator::Range source = from.range(slots, bytes);
      source.bytes = sourceBytes;
      std::memcpy(data.data(), emulator::load(copier, source), sourceBytes);
    }
    emulator::store(copier, to.range(slots, bytes), data.data());
  };
}

static Action decodeArriveAfterCopies(Statement &statement) {
  takeSpace(statement);
  if (!statement.take("arrive") || !statement.take("b64") || !statement.hasOperands("a"))
    return {};
  return [address = Address(statement.operands[0], Space::Shared),
          counts = statement.take("noinc")](uint64_t *slots) {
    Thread &thread = Thread::current();
    Mbarrier &barrier = Mbarrier::at(thread, address.range(slots, 8).address);
    if (!counts)
      barrier.expectArrival();
    barrier.handover().release(State::own(thread).copies.cut(thread));
    barrier.arrive(thread, 1);
  };
}

llvm::Error verifyTensorMap(const BoundTensorMap &map) {
  auto failure = [](const std::string &problem) {
    return llvm::createStringError("a tensor map " + problem);
  };
  size_t rank = map.box.size();
  if (rank == 0 || rank > 5 || map.extents.size() != rank || map.strideBytes.size() != rank)
    return failure("needs 1 to 5 dimensions, each with an extent, a stride and a box size");
  if (map.base % chunkBytes != 0)
    return failure("has a base that is not a multiple of 16");
  for (size_t i = 0; i < rank; ++i) {
    if (map.extents[i] < 1 || map.extents[i] > int64_t{1} << 32)
      return failure(fmt::format("has an extent of {}", map.extents[i]));
    if (i > 0 && (map.strideBytes[i] % chunkBytes != 0 || map.strideBytes[i] >> 40 != 0))
      return failure(fmt::format("has a stride of {} bytes", map.strideBytes[i]));
    if (map.box[i] < 1 || map.box[i] > 256)
      return failure(fmt::format("has a box side of {}", map.box[i]));
  }
  unsigned rowBytes = map.box[0] * map.elementBytes;
  // The driver also takes rows shorter than the swizzle, but their layout is not documented.
  if (!llvm::is_contained({0U, 32U, 64U, 128U}, map.swizzleBytes) || rowBytes == 0 ||
      rowBytes % chunkBytes != 0 || (map.swizzleBytes != 0 && rowBytes != map.swizzleBytes))
    return failure(
        fmt::format("has box rows of {} bytes and a swizzle of {}", rowBytes, map.swizzleBytes));
  return llvm::Error::success();
}

namespace {

/// The operands of a tensor copy, with one thread's values.
class BoxCopy {
public:
  BoxCopy(Thread &thread, const ptx::Operand &tensor, const Address &shared)
      : map(findMap(thread, thread.slots[tensor.slot])) {
    for (Slot coordinate : tensor.elements)
      starts.push_back(static_cast<int32_t>(thread.slots[coordinate]));
    if (starts.size() != map.box.size())
      thread.fail(
          fmt::format("{} has a tensor map of {} dimensions", thread.site().name, map.box.size()));
    if (starts[0] * map.elementBytes % chunkBytes != 0)
      thread.fail(fmt::format("misaligned access: {} starts {} bytes into a row",
                              thread.site().name, starts[0] * map.elementBytes));
    bytes = map.elementBytes;
    for (unsigned side : map.box)
      bytes *= side;
    emulator::Range range = shared.range(thread.slots, bytes);
    range.alignment = 128;
    emulator::locateShared(thread, range);
    sharedStart = range.address;
  }

  /// Calls `visit` with each chunk's shared address, and with the part of it that the tensor has.
  void forEachChunk(llvm::function_ref<void(uint32_t, emulator::Range)> visit) const {
    for (uint32_t offset = 0; offset < bytes; offset += chunkBytes) {
      emulator::Range global{Space::Global, map.base, chunkBytes};
      uint32_t rest = offset / map.elementBytes;
      for (size_t i = 0; i < starts.size(); ++i) {
        int64_t index = starts[i] + rest % map.box[i];
        rest /= map.box[i];
        global.address += static_cast<uint64_t>(index) * map.strideBytes[i];
        if (index < 0 || index >= map.extents[i])
          global.bytes = 0;
        else if (i == 0)
          global.bytes = std::min<int64_t>(chunkBytes, (map.extents[0] - index) * map.elementBytes);
      }
      visit(swizzle(sharedStart + offset, map.swizzleBytes), global);
    }
  }

  const BoundTensorMap &map;
  llvm::SmallVector<int64_t, 5> starts;
  uint32_t bytes;
  uint32_t sharedStart;

private:
  static const BoundTensorMap &findMap(Thread &thread, uint64_t address) {
    for (const BoundTensorMap &map : thread.grid().tensorMaps)
      if (reinterpret_cast<uint64_t>(&map) == address)
        return map;
    thread.fail(thread.site().name + " is not given one of the kernel's tensor maps");
  }
};

} // namespace

/// The hardware may touch a map's base to fill a box with zeros.
static bool isNearBuffer(Thread &thread, uint64_t address) {
  constexpr uint64_t slack = 1 << 16;
  return llvm::any_of(thread.grid().launch.buffers, [&](const auto &buffer) {
    return address + slack - reinterpret_cast<uint64_t>(buffer.data) < buffer.bytes + 2 * slack;
  });
}

/// With a `rank`, the box and the signal go to the same addresses in that block of the cluster.
static void loadBox(Thread &thread, const BoxCopy &copy, uint32_t barrierAddress,
                    std::optional<unsigned> rank) {
  auto there = [&](uint32_t address) { return rank ? emulator::inBlock(address, *rank) : address; };
  Mbarrier &barrier = Mbarrier::at(thread, there(barrierAddress));
  Accessor engine(thread, Path::Engine, barrier.stamp());
  if (!isNearBuffer(thread, copy.map.base))
    thread.fail("out-of-bounds access: " + thread.site().name +
                " has a tensor map whose base is in no buffer");
  copy.forEachChunk([&](uint32_t shared, emulator::Range global) {
    Chunk data = {};
    if (global.bytes != 0)
      std::memcpy(data.data(), emulator::load(engine, global), global.bytes);
    emulator::store(engine, {Space::Shared, there(shared), chunkBytes}, data.data());
  });
  barrier.expectBytes(thread, -int64_t{copy.bytes});
}

static Action decodeBoxLoad(Statement &statement) {
  bool multicasts = statement.take("multicast::cluster");
  if (!statement.take("mbarrier::complete_tx::bytes") ||
      !statement.hasOperands(multicasts ? "aaar" : "aaa"))
    return {};
  return [multicasts, shared = Address(statement.operands[0], Space::Shared),
          tensor = statement.operands[1], signal = Address(statement.operands[2], Space::Shared),
          mask = statement.operands.back().slot](uint64_t *slots) {
    Thread &thread = Thread::current();
    BoxCopy copy(thread, tensor, shared);
    uint32_t barrier = signal.range(slots, 8).address;
    if (!multicasts)
      return loadBox(thread, copy, barrier, std::nullopt);
    for (unsigned ranks = slots[mask] & 0xffff; ranks != 0; ranks &= ranks - 1)
      loadBox(thread, copy, barrier, llvm::countr_zero(ranks));
  };
}

static Action decodeBoxStore(Statement &statement) {
  if (!statement.hasOperands("aa"))
    return {};
  return [tensor = statement.operands[0],
          shared = Address(statement.operands[1], Space::Shared)](uint64_t *) {
    Thread &thread = Thread::current();
    BoxCopy copy(thread, tensor, shared);
    if (*llvm::min_element(copy.starts) < 0)
      thread.fail("out-of-bounds access: " + thread.site().name + " has a negative coordinate");
    State::PerThread &self = State::own(thread);
    self.storeStamp = self.bulkStores.issue(thread);
    self.storeSite = &thread.site();
    if (!self.landing)
      self.landing = thread.block->cluster.newActor();
    Accessor writer(thread, Path::Engine, {*self.landing, self.storeStamp.time});
    copy.forEachChunk([&](uint32_t from, emulator::Range global) {
      if (global.bytes == 0)
        return;
      // The engine writes a whole chunk even where the row ends inside it.
      global.bytes = chunkBytes;
      PendingChunk chunk{self.storeStamp.time, nullptr, {}};
      std::memcpy(chunk.data.data(),
                  emulator::load({thread, Path::Engine, self.storeStamp},
                                 {Space::Shared, from, chunkBytes}),
                  chunkBytes);
      chunk.to = emulator::beginStore(writer, global, chunk.data.data());
      self.pendingChunks.push_back(chunk);
    });
  };
}

static Action decodeBoxCopy(Statement &statement) {
  statement.take("tile");
  takeCacheHints(statement);
  bool stores = statement.take("bulk_group");
  llvm::StringRef rank = statement.takeOneOf({"1d", "2d", "3d", "4d", "5d"});
  if (rank.empty() || !statement.take("global") || takeSpace(statement) != Space::Shared ||
      statement.operands.size() < 2 ||
      statement.operands[stores ? 0 : 1].elements.size() != static_cast<size_t>(rank[0] - '0'))
    return {};
  return stores ? decodeBoxStore(statement) : decodeBoxLoad(statement);
}

static Action decodeGrouping(Statement &statement, bool bulk) {
  auto queue = bulk ? &State::PerThread::bulkStores : &State::PerThread::copies;
  if (statement.operands.empty() && statement.take("commit_group"))
    return [=](uint64_t *) { (State::own(Thread::current()).*queue).commit(); };
  if (!bulk && statement.operands.empty() && statement.take("wait_all"))
    return [](uint64_t *) {
      Queue &copies = State::own(Thread::current()).copies;
      copies.commit();
      copies.wait(Thread::current(), 0);
    };
  if (!statement.hasOperands("r") || !statement.take("wait_group"))
    return {};
  return [queue, pending = statement.slot(0),
          lands = bulk && !statement.take("read")](uint64_t *slots) {
    Thread &thread = Thread::current();
    uint32_t reached = (State::own(thread).*queue).wait(thread, word(slots, pending));
    if (lands)
      landStores(thread, reached);
  };
}

Action decodeCopy(Statement &statement) {
  if (statement.opcode != "cp" || !statement.take("async"))
    return {};
  bool bulk = statement.take("bulk");
  if (Action action = decodeGrouping(statement, bulk))
    return action;
  if (bulk)
    return statement.take("tensor") ? decodeBoxCopy(statement) : Action();
  return statement.take("mbarrier") ? decodeArriveAfterCopies(statement)
                                    : decodeThreadCopy(statement);
}

} // namespace tritonc::nvidia::emulation

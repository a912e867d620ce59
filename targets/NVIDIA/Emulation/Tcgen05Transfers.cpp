// `tcgen05.ld` and `.st`, between a warp's registers and its quarter of the lanes of tensor memory,
// and `tcgen05.cp`, from shared memory. Thread `t` has in register `r`:
//
//   Shape      Lane                       Column
//   32x32b     t                          r
//   16x32bx2   t % 16                     r, and an offset more if t >= 16
//   16x64b     t / 4 + 8 * (t % 2)        2 * r + t / 2 % 2
//   16x128b    t / 4 + 8 * (r % 2)        4 * (r / 2) + t % 4
//   16x256b    t / 4 + 8 * (r / 2 % 2)    8 * (r / 4) + 2 * (t % 4) + r % 2
//
// With `.pack::16b` or `.unpack::16b`, column `c` stands for the low halves of 2c and 2c + 1.
//
// A load's registers may be used at once: the hardware respects that dependence, and only the
// memory needs the wait.

#include "MatrixDescriptor.h"
#include "Tcgen05.h"

#include <fmt/format.h>

#include <cstring>

using llvm::StringRef;

namespace tritonc::nvidia::emulation {
namespace {

using Kind = TensorAccess::Kind;

enum class Shape : uint8_t { Rows32, Rows16Twice, Bits64, Bits128, Bits256 };

struct RegisterTransfer {
  /// The first two shapes give each half of the warp a strip of its own.
  unsigned strips() const { return shape <= Shape::Rows16Twice ? 2 : 1; }
  unsigned columns() const { return registers.size() * 2 / strips() * (packs ? 2 : 1); }

  /// Within the thread's strip.
  TensorAddress placeOf(unsigned t, unsigned r) const {
    switch (shape) {
    case Shape::Bits64:
      return {t / 4 + 8 * (t % 2), 2 * r + t / 2 % 2};
    case Shape::Bits128:
      return {t / 4 + 8 * (r % 2), 4 * (r / 2) + t % 4};
    case Shape::Bits256:
      return {t / 4 + 8 * (r / 2 % 2), 8 * (r / 4) + 2 * (t % 4) + r % 2};
    default:
      return {t % 16, r};
    }
  }

  /// Calls `visit` with each register of the threads, and its first cell.
  template <typename Visit>
  void forEachRegister(Thread::Group threads, TensorMemory::Strip strip, Visit visit) const {
    for (unsigned t = 0; t < threads.size(); ++t) {
      for (unsigned r = 0; r < registers.size(); ++r) {
        TensorAddress place = placeOf(t, r);
        visit(threads[t].slots[registers[r]],
              strip.lane(place.lane) + place.column * (packs ? 2 : 1));
      }
    }
  }

  void load(const TensorAccess &access, Thread::Group threads, TensorAddress start) const {
    TensorMemory::Strip strip =
        tensorMemoryOf(*access.thread->block).read(access, start, columns());
    forEachRegister(threads, strip, [&](uint64_t &value, const uint32_t *cell) {
      value = packs ? (cell[0] & 0xffff) | cell[1] << 16 : cell[0];
    });
  }

  void store(const TensorAccess &access, Thread::Group threads, TensorAddress start) const {
    TensorMemory &memory = tensorMemoryOf(*access.thread->block);
    bool changes = false;
    auto put = [&](uint32_t &cell, uint32_t value) {
      changes |= std::exchange(cell, value) != value;
    };
    forEachRegister(threads, memory.locate(*access.thread, start, columns()),
                    [&](uint32_t value, uint32_t *cell) {
                      put(cell[0], packs ? value & 0xffff : value);
                      if (packs)
                        put(cell[1], value >> 16);
                    });
    memory.write(access, start, columns(), !changes);
  }

  void reduce(uint64_t *slots) const {
    llvm::SmallVector<uint64_t, 8> values(reduction->slotCount(), slots[registers.front()]);
    for (Slot slot : registers) {
      values[1] = slots[slot];
      reduction->run(values.data());
    }
    slots[reduced] = values[0];
  }

  void run(Thread::Group warp) const {
    Thread &first = warp.front();
    requireUniform(warp, address.slot);
    State::PerWarp &queues = State::warp(first);
    TensorAccess access(first, loads ? Kind::Load : Kind::Store,
                        (loads ? queues.tensorLoads : queues.tensorStores).cut(first));
    uint32_t base = word(first.slots, address.slot) + address.offset;
    uint32_t second =
        shape == Shape::Rows16Twice ? word(first.slots, halfOffset) : stripLanes << 16;
    unsigned reach = first.index / warpSize % groupWarps * warpSize, size = warpSize / strips();
    for (unsigned strip = 0; strip < strips(); ++strip) {
      auto start = TensorAddress::fromBits(base + strip * second);
      if (start.lane != reach && start.lane != reach + stripLanes)
        first.fail(fmt::format("out of a warp's reach: {} at lanes {} to {} of tensor memory, but "
                               "warp {} has the two halves of lanes {} to {}",
                               first.site().name, start.lane, start.lane + stripLanes - 1,
                               first.index / warpSize, reach, reach + warpSize - 1));
      Thread::Group threads = warp.slice(size_t{strip} * size, size);
      loads ? load(access, threads, start) : store(access, threads, start);
    }
    if (reduction)
      for (Thread &thread : warp)
        reduce(thread.slots);
  }

  bool loads;
  Shape shape;
  bool packs;
  llvm::SmallVector<Slot, 4> registers;
  ptx::Operand address;
  Slot halfOffset;
  /// For `.red`: what combines `$1` into `$0`, and the register for a thread's result.
  std::optional<ptx::Program> reduction;
  Slot reduced = 0;
};

} // namespace

/// Removes the modifiers of `tcgen05.ld.red`, which spell a scalar instruction.
static std::optional<ptx::Program> takeReduction(Statement &statement) {
  std::string text = statement.take("abs") ? "abs.f32 $0, $0; abs.f32 $1, $1; " : "";
  text += statement.takeOneOf({"min", "max"});
  text += statement.take("NaN") ? ".NaN." : ".";
  text += statement.takeOneOf({"f32", "u32", "s32"});
  return llvm::expectedToOptional(
      ptx::Program::compile(text + " $0, $0, $1;", 2, ptx::decodeScalar));
}

Action decodeRegisterTransfer(Statement &statement, bool loads) {
  static constexpr std::array<StringRef, 5> shapes = {"32x32b", "16x32bx2", "16x64b", "16x128b",
                                                      "16x256b"};
  const auto *name = llvm::find(shapes, statement.takeOneOf(shapes));
  if (name == shapes.end())
    return {};
  RegisterTransfer transfer{.loads = loads,
                            .shape = static_cast<Shape>(name - shapes.begin()),
                            .packs = statement.take(loads ? "pack::16b" : "unpack::16b")};
  auto &operands = statement.operands;
  if (loads && statement.take("red")) {
    transfer.reduction = takeReduction(statement);
    if (!transfer.reduction || transfer.strips() != 2 || operands.size() < 3 ||
        operands[1].elements.size() != 1)
      return {};
    transfer.reduced = operands[1].elements.front();
    operands.erase(&operands[1]);
  } else if (!statement.take("b32")) {
    return {};
  }
  std::string offset = transfer.shape == Shape::Rows16Twice ? "r" : "";
  if (!statement.hasOperands(loads ? "va" + offset : "a" + offset + "v"))
    return {};
  transfer.registers = (loads ? operands.front() : operands.back()).elements;
  transfer.address = operands[loads ? 1 : 0];
  transfer.halfOffset = (loads ? operands.back() : operands[1]).slot;
  size_t count = transfer.registers.size();
  size_t each = transfer.shape == Shape::Bits256 ? 4 : transfer.shape == Shape::Bits128 ? 2 : 1;
  if (!llvm::has_single_bit(count) || count < each || count > 128 ||
      !statement.take("x" + std::to_string(count / each)))
    return {};
  return [transfer](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group warp) { transfer.run(warp); });
  };
}

Action decodeTransferWait(Statement &statement, bool loads) {
  if (!statement.operands.empty())
    return {};
  return
      [queue = loads ? &State::PerWarp::tensorLoads : &State::PerWarp::tensorStores](uint64_t *) {
        Thread::current().meetWarp([&](Thread::Group warp) {
          emulator::Stamp done = (State::warp(warp.front()).*queue).cut(warp.front());
          for (Thread &thread : warp)
            thread.history.learn(done);
        });
      };
}

/// Row `r` of a matrix in shared memory goes to lane `r`, or with `.warpx4` to that of each warp.
Action decodeSharedToTensor(Statement &statement, unsigned groupSize) {
  StringRef shape = statement.takeOneOf({"128x256b", "128x128b", "32x128b"});
  unsigned rows = shape == "32x128b" ? warpSize : tensorLanes, chunks = shape == "128x256b" ? 2 : 1;
  if (shape.empty() || (rows == warpSize && !statement.take("warpx4")) ||
      !statement.hasOperands("ar"))
    return {};
  return [=, to = statement.operands[0], from = statement.slot(1)](uint64_t *slots) {
    constexpr unsigned chunkColumns = chunkBytes / 4;
    Thread &thread = Thread::current();
    TensorAddress start = tensorAddress(slots, to);
    if (start.lane != 0)
      thread.fail(fmt::format("misaligned access: {} starts at lane {} of tensor memory",
                              thread.site().name, start.lane));
    TensorAccess access(thread, Kind::Copy, State::own(thread).tensorPipe.cut(thread),
                        State::own(thread).tensorProducts);
    for (emulator::Block *block : blocksOfGroup(thread, groupSize)) {
      auto source =
          MatrixDescriptor::ofTcgen05(thread, *block, slots[from], /*swizzlesPairs=*/false);
      TensorMemory::Strip strip = {};
      for (unsigned lane = 0; lane < tensorLanes; ++lane) {
        if (lane % stripLanes == 0)
          strip = tensorMemoryOf(*block).write(access, start.plus(lane, 0), chunks * chunkColumns);
        for (unsigned chunk = 0; chunk < chunks; ++chunk)
          std::memcpy(
              &strip.lane(lane % stripLanes)[chunk * chunkColumns],
              emulator::load({thread, emulator::Path::Engine, access.done},
                             {Space::Shared, source.alongK(lane % rows, chunk), chunkBytes}),
              chunkBytes);
      }
    }
  };
}

} // namespace tritonc::nvidia::emulation

// Instructions that pass values between the lanes of a warp.

#include "Decoders.h"

#include <fmt/format.h>

using llvm::StringRef;

namespace tritonc::nvidia::emulation {

/// Runs `work` once the lanes named by the statement's last operand have met.
static Action amongMembers(const Statement &statement,
                           std::function<void(Thread::Group, uint32_t members)> work) {
  return [mask = statement.operands.back().slot, work = std::move(work)](uint64_t *slots) {
    uint32_t members = word(slots, mask);
    Thread::current().meetLanes(members, [&](Thread::Group warp) {
      work(warp, members & llvm::maskTrailingOnes<uint32_t>(warp.size()));
    });
  };
}

template <typename Visit>
static void forEachLane(uint32_t members, Visit visit) {
  for (; members != 0; members &= members - 1)
    visit(llvm::countr_zero(members));
}

enum class ShuffleMode : uint8_t { Up, Down, Butterfly, Index };

/// The lane to read, if it is in range. `control` holds a segment mask over a bound.
static std::optional<int> shuffleSource(ShuffleMode mode, int lane, int operand, uint32_t control) {
  int segment = static_cast<int>(control >> 8 & 31), first = lane & segment;
  int bound = first | (static_cast<int>(control & 31) & ~segment);
  if (mode == ShuffleMode::Up)
    return lane - operand >= bound ? std::optional(lane - operand) : std::nullopt;
  int source = mode == ShuffleMode::Down        ? lane + operand
               : mode == ShuffleMode::Butterfly ? lane ^ operand
                                                : first | (operand & ~segment);
  return source <= bound ? std::optional(source) : std::nullopt;
}

static Action decodeShuffle(Statement &statement) {
  static constexpr std::array<StringRef, 4> modes = {"up", "down", "bfly", "idx"};
  const auto *name = llvm::find(modes, statement.takeOneOf(modes));
  if (name == modes.end() || !statement.take("b32") || !statement.hasOperands("vrrrr"))
    return {};
  return amongMembers(statement, [mode = static_cast<ShuffleMode>(name - modes.begin()),
                                  to = statement.operands[0].elements, from = statement.slot(1),
                                  operand = statement.slot(2), control = statement.slot(3)](
                                     Thread::Group warp, uint32_t members) {
    std::array<uint64_t, warpSize> values;
    forEachLane(members, [&](int lane) { values[lane] = warp[lane].slots[from]; });
    forEachLane(members, [&](int lane) {
      uint64_t *slots = warp[lane].slots;
      std::optional<int> source =
          shuffleSource(mode, lane, static_cast<int>(slots[operand] & 31), word(slots, control));
      if (source && (members >> *source & 1) == 0)
        warp[lane].fail(fmt::format("a shuffle reads lane {}, which takes no part", *source));
      slots[to.back()] = source ? 1 : 0;
      slots[to.front()] = values[source.value_or(lane)];
    });
  });
}

static Action decodeVote(Statement &statement) {
  StringRef mode = statement.takeOneOf({"all", "any", "uni", "ballot"});
  if (mode.empty() || !statement.takeType() || !statement.hasOperands("rrr"))
    return {};
  return amongMembers(statement, [mode, to = statement.slot(0), vote = statement.operands[1]](
                                     Thread::Group warp, uint32_t members) {
    uint32_t ayes = 0;
    forEachLane(members, [&](int lane) {
      if (((warp[lane].slots[vote.slot] & 1) != 0) != vote.negated)
        ayes |= 1U << lane;
    });
    bool carried = mode == "any" ? ayes != 0 : ayes == members || (mode == "uni" && ayes == 0);
    forEachLane(members,
                [&](int lane) { warp[lane].slots[to] = mode == "ballot" ? ayes : carried; });
  });
}

/// The modifiers spell a scalar instruction, as `min.s32` does in `redux.sync.min.s32`.
static Action decodeReduction(Statement &statement) {
  std::string step = llvm::join(std::exchange(statement.modifiers, {}), ".") + " $0, $0, $1;";
  std::optional<ptx::Program> program =
      llvm::expectedToOptional(ptx::Program::compile(step, 2, ptx::decodeScalar));
  if (!program || !statement.hasOperands("rrr"))
    return {};
  return amongMembers(statement, [program, to = statement.slot(0),
                                  from = statement.slot(1)](Thread::Group warp, uint32_t members) {
    llvm::SmallVector<uint64_t, 8> registers(program->slotCount());
    registers[0] = warp[llvm::countr_zero(members)].slots[from];
    forEachLane(members & (members - 1), [&](int lane) {
      registers[1] = warp[lane].slots[from];
      program->run(registers.data());
    });
    forEachLane(members, [&](int lane) { warp[lane].slots[to] = registers[0]; });
  });
}

static Action decodeElection(Statement &statement) {
  if (!statement.hasOperands("vr") || statement.operands[0].elements.size() != 2)
    return {};
  return amongMembers(statement,
                      [to = statement.operands[0].elements](Thread::Group warp, uint32_t members) {
                        int leader = llvm::countr_zero(members);
                        forEachLane(members, [&](int lane) {
                          warp[lane].slots[to[0]] = leader;
                          warp[lane].slots[to[1]] = lane == leader ? 1 : 0;
                        });
                      });
}

Action decodeWarpExchange(Statement &statement) {
  auto *decode = llvm::StringSwitch<Action (*)(Statement &)>(statement.opcode)
                     .Case("shfl", decodeShuffle)
                     .Case("vote", decodeVote)
                     .Case("redux", decodeReduction)
                     .Case("elect", decodeElection)
                     .Default(nullptr);
  return decode && statement.take("sync") ? decode(statement) : Action();
}

} // namespace tritonc::nvidia::emulation

// Special registers, address conversions, and hints that have no effect on results.

#include "Decoders.h"

#include "Emulator/CountedTime.h"

#include <fmt/format.h>

using llvm::StringRef;

namespace tritonc::nvidia::emulation {

using Reader = std::function<uint64_t(const Thread &)>;

/// Blocks and clusters extend along x only.
static Reader vectorRegister(StringRef name, unsigned axis) {
  auto cluster = [axis](const Thread &t) { return axis == 0 ? t.grid().clusterBlocks : 1; };
  return llvm::StringSwitch<Reader>(name)
      .Case("%tid", [=](const Thread &t) { return axis == 0 ? t.index : 0; })
      .Case("%ntid", [=](const Thread &t) { return axis == 0 ? t.grid().blockThreads : 1; })
      .Case("%ctaid", [=](const Thread &t) { return t.block->id[axis]; })
      .Case("%nctaid", [=](const Thread &t) { return t.grid().blocks[axis]; })
      .Case("%cluster_ctaid", [=](const Thread &t) { return t.block->id[axis] % cluster(t); })
      .Case("%cluster_nctaid", cluster)
      .Case("%clusterid", [=](const Thread &t) { return t.block->id[axis] / cluster(t); })
      .Case("%nclusterid", [=](const Thread &t) { return t.grid().blocks[axis] / cluster(t); })
      .Default(nullptr);
}

static Reader specialRegister(StringRef spelling) {
  auto [name, axis] = spelling.split('.');
  if (axis == "x" || axis == "y" || axis == "z")
    return vectorRegister(name, axis[0] - 'x');
  return llvm::StringSwitch<Reader>(spelling)
      .Case("%laneid", [](const Thread &t) { return t.lane(); })
      .Case("%warpid", [](const Thread &t) { return t.index / warpSize; })
      .Case("%cluster_ctarank", [](const Thread &t) { return t.block->rank; })
      .Case("%cluster_nctarank", [](const Thread &t) { return t.grid().clusterBlocks; })
      .Case("%smid", [](const Thread &t) { return t.block->id[0] % emulator::multiprocessors; })
      .Cases({"%clock", "%clock64", "%globaltimer"},
             [](const Thread &) { return emulator::countedTime(); })
      .Case("%nsmid", [](const Thread &) { return emulator::multiprocessors; })
      .Default(nullptr);
}

static Action decodeMapToBlock(Statement &statement) {
  bool isGeneric = takeSpace(statement) == Space::Generic;
  if (!statement.takeType() || !statement.hasOperands("rrr"))
    return {};
  return [isGeneric, to = statement.slot(0), from = statement.slot(1),
          rank = statement.slot(2)](uint64_t *slots) {
    Thread &thread = Thread::current();
    if (word(slots, rank) >= thread.grid().clusterBlocks)
      thread.fail(fmt::format("the cluster has no block {}", word(slots, rank)));
    slots[to] = emulator::inBlock(word(slots, from), word(slots, rank)) |
                (isGeneric ? emulator::sharedWindow : 0);
  };
}

static Action decodeAddressConversion(Statement &statement) {
  bool toGeneric = !statement.take("to");
  Space space = statement.take("param") ? Space::Global : takeSpace(statement);
  if (space == Space::Generic || !statement.take("u64") || !statement.hasOperands("rr"))
    return {};
  return [=, to = statement.slot(0), from = statement.slot(1)](uint64_t *slots) {
    slots[to] = space == Space::Global
                    ? slots[from]
                    : word(slots, from) | (toGeneric ? emulator::sharedWindow : 0);
  };
}

Action decodeSpecial(Statement &statement) {
  StringRef opcode = statement.opcode;
  if (opcode == "mov" && statement.hasOperands("rn") && statement.takeType()) {
    Reader read = specialRegister(statement.operands[1].name);
    if (!read)
      return {};
    return [read, to = statement.slot(0)](uint64_t *slots) { slots[to] = read(Thread::current()); };
  }
  if (opcode == "mapa")
    return decodeMapToBlock(statement);
  if (opcode == "cvta")
    return decodeAddressConversion(statement);
  if (opcode == "trap")
    return [](uint64_t *) { Thread::current().fail("the kernel trapped"); };
  // A cache policy is only ever handed to an access, and no other grid runs beside this one.
  if (!llvm::is_contained({"prefetch", "createpolicy", "nanosleep", "pmevent", "griddepcontrol"},
                          opcode))
    return {};
  statement.modifiers.clear();
  return [](uint64_t *) {};
}

} // namespace tritonc::nvidia::emulation

// Loads, stores and atomics. Every address is checked against the launch's buffers.

#include "Tile/Analysis/IndexAnalysis.h"
#include "Translator.h"

#include <cstring>

using namespace mlir;

namespace tritonc::interpreter {
namespace {

using emulator::GlobalBuffer;

int64_t offsetIn(const GlobalBuffer &buffer, uint64_t address) {
  return static_cast<int64_t>(address - reinterpret_cast<uintptr_t>(buffer.data));
}

bool holds(const GlobalBuffer &buffer, uint64_t address, unsigned bytes) {
  auto offset = static_cast<uint64_t>(offsetIn(buffer, address));
  return offset <= buffer.bytes && bytes <= buffer.bytes - offset;
}

const GlobalBuffer *findBuffer(const Launch &launch, uint64_t address, unsigned bytes) {
  for (const GlobalBuffer &buffer : launch.buffers)
    if (holds(buffer, address, bytes))
      return &buffer;
  return nullptr;
}

/// Says where an address lies, from the argument that the pointer was derived from.
std::string describeAddress(const Launch &launch, Value pointer, uint64_t address, int64_t bytes) {
  auto root = dyn_cast_or_null<BlockArgument>(tile::rootPointer(pointer));
  const GlobalBuffer *buffer =
      root ? findBuffer(launch, launch.values.arguments[root.getArgNumber()], 0) : nullptr;
  if (!buffer)
    return fmt::format("address {:#x}", address);
  int64_t offset = offsetIn(*buffer, address);
  if (offset % bytes != 0)
    return fmt::format("byte {} of `{}`", offset, buffer->name);
  return fmt::format("element {} of `{}`, which has {}", offset / bytes, buffer->name,
                     buffer->bytes / bytes);
}

/// Every memory op reads an element, may replace it, and may give its old value.
struct Access {
  StringRef noun;
  Value pointer;
  Value mask = {};
  /// The result where the mask is clear.
  Value other = {};
  /// The new value of element `index`; null for a read.
  std::function<uint64_t(Program &, size_t index, uint64_t old)> update = nullptr;
};

void emitAccess(Translator &translator, Operation *op, const Access &access) {
  Slot pointers = translator.slot(access.pointer);
  Slot mask = translator.slot(access.mask);
  Slot other = translator.slot(access.other);
  Slot result = op->getNumResults() ? translator.slot(op->getResult(0)) : Slot();
  ElementType type = pointeeOf(access.pointer.getType());
  unsigned bytes = type.bytes();

  translator.emitStep([=](Program &program) {
    const Launch &launch = program.device.launch;
    const GlobalBuffer *buffer = nullptr;
    for (auto [i, address] : llvm::enumerate(program[pointers])) {
      uint64_t old = other ? program[other][i] : 0;
      if (!mask || program[mask][i]) {
        if (!buffer || !holds(*buffer, address, bytes))
          buffer = findBuffer(launch, address, bytes);
        if (!buffer || (address & (bytes - 1)))
          return program.fault(op,
                               fmt::format("{} {} of {}", buffer ? "misaligned" : "out-of-bounds",
                                           access.noun.str(),
                                           describeAddress(launch, access.pointer, address, bytes)),
                               access.pointer.getType(), i);
        char *memory = static_cast<char *>(buffer->data) + offsetIn(*buffer, address);
        old = 0;
        std::memcpy(&old, memory, bytes);
        if (uint64_t value = access.update ? access.update(program, i, old) : old; value != old) {
          std::memcpy(memory, &value, bytes);
          ++program.device.changes;
        }
      }
      if (result)
        program[result][i] = type.bits == 1 ? old != 0 : old;
    }
    return Outcome::Continue;
  });
}

uint64_t combine(tile::AtomicKind kind, const ElementType &type, uint64_t old, uint64_t value) {
  using enum tile::AtomicKind;
  switch (kind) {
  case Add:
    return type.truncate(old + value);
  case FAdd:
    return type.encode(type.decode(old) + type.decode(value));
  case And:
    return old & value;
  case Or:
    return old | value;
  case Xor:
    return old ^ value;
  case Max:
    return type.toSigned(value) > type.toSigned(old) ? value : old;
  case Min:
    return type.toSigned(value) < type.toSigned(old) ? value : old;
  case UMax:
    return std::max(old, value);
  case UMin:
    return std::min(old, value);
  case Exchange:
    break;
  }
  return value;
}

std::optional<Access> accessOf(const Translator &translator, Operation *op) {
  if (auto load = dyn_cast<tile::LoadOp>(op))
    return Access{"load", load.getPointer(), load.getMask(), load.getOther()};
  if (auto load = dyn_cast<tile::AtomicLoadOp>(op))
    return Access{"atomic load", load.getPointer(), load.getMask()};
  if (auto store = dyn_cast<tile::StoreOp>(op)) {
    Slot values = translator.slot(store.getValue());
    auto update = [=](Program &program, size_t i, uint64_t) { return program[values][i]; };
    return Access{"store", store.getPointer(), store.getMask(), {}, update};
  }
  if (auto atomic = dyn_cast<tile::AtomicRMWOp>(op)) {
    Slot values = translator.slot(atomic.getValue());
    ElementType type(atomic.getType());
    auto update = [=, kind = atomic.getKind()](Program &program, size_t i, uint64_t old) {
      return combine(kind, type, old, program[values][i]);
    };
    return Access{"atomic update", atomic.getPointer(), atomic.getMask(), {}, update};
  }
  if (auto swap = dyn_cast<tile::AtomicCASOp>(op)) {
    Slot expected = translator.slot(swap.getExpected());
    Slot values = translator.slot(swap.getValue());
    auto update = [=](Program &program, size_t i, uint64_t old) {
      return old == program[expected][i] ? program[values][i] : old;
    };
    return Access{"atomic update", swap.getPointer(), {}, {}, update};
  }
  return std::nullopt;
}

} // namespace

bool translateMemory(Translator &translator, Operation *op) {
  std::optional<Access> access = accessOf(translator, op);
  if (access)
    emitAccess(translator, op, *access);
  // A program's accesses happen in order, so a barrier has nothing to do.
  return access || isa<tile::BarrierOp>(op);
}

} // namespace tritonc::interpreter

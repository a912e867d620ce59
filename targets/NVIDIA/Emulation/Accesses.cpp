// Loads, stores and atomics.

#include "State.h"

#include <cstring>

using llvm::StringRef;
using tritonc::ptx::Type;

namespace tritonc::nvidia::emulation {

Space takeSpace(Statement &statement) {
  if (!statement.takeOneOf({"shared", "shared::cta", "shared::cluster"}).empty())
    return Space::Shared;
  return statement.take("global") ? Space::Global : Space::Generic;
}

emulator::Order takeOrdering(Statement &statement) {
  StringRef kind = statement.takeOneOf({"relaxed", "acquire", "release", "acq_rel"});
  StringRef scope = statement.takeOneOf({"cta", "cluster", "gpu", "sys"});
  return {.acquires = kind == "acquire" || kind == "acq_rel",
          .releases = kind == "release" || kind == "acq_rel",
          .spansDevice = scope != "cta" && scope != "cluster"};
}

void takeCacheHints(Statement &statement) {
  if (statement.take("L2::cache_hint") && !statement.operands.empty())
    statement.operands.pop_back();
  statement.takePrefixed("L2::");
}

namespace {

/// The modifiers that all accesses have.
struct Shape {
  uint32_t bytes() const { return count * type.bytes(); }

  Space space;
  Type type;
  unsigned count;
  /// Another thread's writes may change what it reads.
  bool isFlag;
  emulator::Order order;
};

} // namespace

static std::optional<Shape> takeShape(Statement &statement) {
  size_t before = statement.modifiers.size();
  emulator::Order order = takeOrdering(statement);
  statement.takeOneOf({"volatile", "cv"});
  bool isFlag = statement.modifiers.size() != before;
  takeCacheHints(statement);
  statement.takePrefixed("L1::");
  statement.takeOneOf({"ca", "cg", "cs", "lu", "wb", "wt"});
  statement.takeOneOf({"nc", "weak"});
  StringRef vector = statement.takeOneOf({"v2", "v4", "v8"});
  std::optional<Type> type = statement.takeType();
  if (!type || type->bytes() == 0)
    return std::nullopt;
  return Shape{takeSpace(statement), *type, vector.empty() ? 1U : vector[1] - '0', isFlag, order};
}

bool readsFlag(const Statement &statement) {
  if (statement.opcode != "ld" && statement.opcode != "atom")
    return false;
  Statement copy = statement;
  std::optional<Shape> shape = takeShape(copy);
  return shape && shape->space != Space::Shared && (shape->isFlag || statement.opcode == "atom");
}

static Action decodeLoad(const Statement &statement, Shape shape) {
  if (!statement.hasOperands("va") || statement.operands[0].elements.size() != shape.count)
    return {};
  return [shape, to = statement.operands[0].elements,
          from = Address(statement.operands[1], shape.space)](uint64_t *slots) {
    emulator::Range range = from.range(slots, shape.bytes());
    const char *data = shape.isFlag ? emulator::loadFlag(Thread::current(), range, shape.order)
                                    : emulator::load(Thread::current(), range);
    for (Slot slot : to) {
      uint64_t value = 0;
      std::memcpy(&value, data, shape.type.bytes());
      slots[slot] = shape.type.isSigned() ? shape.type.lane(value) : value;
      data += shape.type.bytes();
    }
  };
}

static std::array<char, 64> joinElements(const uint64_t *slots, llvm::ArrayRef<Slot> from,
                                         Type type) {
  std::array<char, 64> data;
  for (auto [index, slot] : llvm::enumerate(from))
    std::memcpy(&data[index * type.bytes()], &slots[slot], type.bytes());
  return data;
}

/// A store to any block of the cluster, which that block awaits at an mbarrier.
static Action decodeAsyncStore(Statement &statement, Shape shape) {
  if (!statement.take("mbarrier::complete_tx::bytes") || !statement.hasOperands("ava") ||
      statement.operands[1].elements.size() != shape.count || shape.space == Space::Global)
    return {};
  return [shape, to = Address(statement.operands[0], Space::Shared),
          from = statement.operands[1].elements,
          signal = Address(statement.operands[2], Space::Shared)](uint64_t *slots) {
    Thread &thread = Thread::current();
    if (thread.grid().clusterBlocks == 1)
      thread.fail(thread.site().name + " needs a cluster of several blocks");
    emulator::Range range = to.range(slots, shape.bytes());
    Mbarrier &barrier = Mbarrier::beside(thread, signal.range(slots, 8).address, range.address);
    emulator::store({thread, emulator::Path::Queued, barrier.stamp()}, range,
                    joinElements(slots, from, shape.type).data());
    barrier.expectBytes(thread, -int64_t{range.bytes});
  };
}

static Action decodeStore(Statement &statement, Shape shape) {
  if (statement.take("async"))
    return decodeAsyncStore(statement, shape);
  if (!statement.hasOperands("av") || statement.operands[1].elements.size() != shape.count)
    return {};
  return [shape, to = Address(statement.operands[0], shape.space),
          from = statement.operands[1].elements](uint64_t *slots) {
    std::array<char, 64> data = joinElements(slots, from, shape.type);
    emulator::Range range = to.range(slots, shape.bytes());
    if (shape.isFlag)
      emulator::storeFlag(Thread::current(), range, data.data(), shape.order);
    else
      emulator::store(Thread::current(), range, data.data());
  };
}

/// The PTX that makes `$0`, the old value, into the new one, given the operands `$1` and `$2`.
static std::string updateProgram(StringRef operation, StringRef type, Space space) {
  if (operation == "exch")
    return "mov.b64 $0, $1;";
  if (operation == "cas")
    return ("{ .reg .pred p; setp.eq." + type + " p, $0, $1; selp.b64 $0, $2, $0, p; }").str();
  bool flushes = operation == "add" && type == "f32" && space != Space::Shared;
  return (operation + (flushes ? ".ftz." : ".") + type + " $0, $0, $1;").str();
}

static Action decodeAtomic(Statement &statement, Shape shape, StringRef typeName) {
  StringRef operation =
      statement.takeOneOf({"add", "min", "max", "and", "or", "xor", "exch", "cas"});
  statement.take("noftz");
  bool returns = statement.opcode == "atom";
  std::string operands = std::string(returns ? "vav" : "av") + (operation == "cas" ? "r" : "");
  if (operation.empty() || !statement.hasOperands(operands))
    return {};
  auto values = statement.operands[returns ? 2 : 1].elements;
  auto olds = returns ? statement.operands[0].elements : llvm::SmallVector<Slot, 4>();
  std::optional<ptx::Program> program = llvm::expectedToOptional(
      ptx::Program::compile(updateProgram(operation, typeName, shape.space), 3, ptx::decodeScalar));
  if (!program || values.size() != shape.count || (returns && olds.size() != shape.count))
    return {};
  return [=, address = Address(statement.operands[returns ? 1 : 0], shape.space),
          last = statement.operands.back().slot](uint64_t *slots) {
    emulator::Range range = address.range(slots, shape.bytes());
    char *data = emulator::beginUpdate(Thread::current(), range);
    llvm::SmallVector<char, 16> old(data, data + range.bytes);
    for (unsigned i = 0; i < shape.count; ++i, data += shape.type.bytes()) {
      llvm::SmallVector<uint64_t, 8> registers = {0, slots[values[i]], slots[last]};
      registers.resize(program->slotCount());
      std::memcpy(registers.data(), data, shape.type.bytes());
      if (returns)
        slots[olds[i]] = registers[0];
      program->run(registers.data());
      std::memcpy(data, registers.data(), shape.type.bytes());
    }
    emulator::finishUpdate(Thread::current(), range, old.data(), shape.order,
                           returns ? emulator::OldValue::Used : emulator::OldValue::NotRead);
  };
}

namespace {

/// `ldmatrix` or `stmatrix`. Lane `8 * m + r` gives the address of row `r` of matrix `m`, and lane
/// `4 * r + c` holds that row's 16-bit elements `2 * c` and `2 * c + 1`, or its column's.
struct MatrixTransfer {
  using Row = std::array<uint16_t, 8>;

  char *element(Thread::Group warp, unsigned matrix, unsigned row, unsigned column) const {
    if (transposes)
      std::swap(row, column);
    return reinterpret_cast<char *>(&warp[4 * row + column / 2].slots[registers[matrix]]) +
           2 * (column % 2);
  }

  void run(Thread::Group warp) const {
    // A result may overwrite its own address register.
    std::array<emulator::Range, warpSize> rows;
    for (unsigned lane = 0; lane < 8 * registers.size(); ++lane)
      rows[lane] = address.range(warp[lane].slots, sizeof(Row));
    for (unsigned lane = 0; lane < 8 * registers.size(); ++lane) {
      Row row;
      if (loads)
        std::memcpy(row.data(), emulator::load(warp[lane], rows[lane]), sizeof row);
      for (auto [column, value] : llvm::enumerate(row)) {
        char *place = element(warp, lane / 8, lane % 8, column);
        loads ? std::memcpy(place, &value, 2) : std::memcpy(&value, place, 2);
      }
      if (!loads)
        emulator::store(warp[lane], rows[lane], row.data());
    }
    // The access is one act of the whole warp, so every lane is past it.
    synchronize(warp);
  }

  bool loads;
  bool transposes;
  llvm::SmallVector<Slot, 4> registers;
  Address address;
};

} // namespace

static Action decodeMatrixTransfer(Statement &statement) {
  bool loads = statement.opcode == "ldmatrix";
  StringRef count = statement.takeOneOf({"x1", "x2", "x4"});
  takeSpace(statement);
  if (!statement.takeAll({"sync", "aligned", "m8n8", "b16"}) || count.empty() ||
      !statement.hasOperands(loads ? "va" : "av"))
    return {};
  MatrixTransfer transfer{loads, statement.take("trans"),
                          statement.operands[loads ? 0 : 1].elements,
                          Address(statement.operands[loads ? 1 : 0], Space::Shared)};
  if (transfer.registers.size() != static_cast<size_t>(count[1] - '0'))
    return {};
  return [transfer](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group warp) { transfer.run(warp); });
  };
}

Action decodeAccess(Statement &statement) {
  StringRef opcode = statement.opcode;
  if (opcode == "ldmatrix" || opcode == "stmatrix")
    return decodeMatrixTransfer(statement);
  if (!llvm::is_contained({"ld", "st", "atom", "red"}, opcode))
    return {};
  const auto *typeName = llvm::find_if(statement.modifiers, Type::parse);
  std::string type = typeName == statement.modifiers.end() ? "" : *typeName;
  std::optional<Shape> shape = takeShape(statement);
  if (!shape)
    return {};
  if (opcode == "ld")
    return decodeLoad(statement, *shape);
  return opcode == "st" ? decodeStore(statement, *shape) : decodeAtomic(statement, *shape, type);
}

} // namespace tritonc::nvidia::emulation

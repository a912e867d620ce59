#include "TensorMemory.h"

#include <fmt/format.h>

namespace tritonc::nvidia::emulation {

using Kind = TensorAccess::Kind;

/// Fewer than the scheduler grants, so that this report comes before its own.
constexpr unsigned timeoutsUntilStuck = 4;

/// From the top down, so that code which takes its base for 0 is found out.
std::optional<unsigned> TensorMemory::findRoom(unsigned columns) const {
  for (unsigned end = tensorColumns; end != 0; end -= columns)
    if (llvm::all_of(allocations, [&](const Allocation &other) {
          return other.first >= end || other.first + other.columns <= end - columns;
        }))
      return end - columns;
  return std::nullopt;
}

unsigned TensorMemory::allocate(Thread &thread, unsigned columns) {
  if (columns < 32 || columns > tensorColumns || !llvm::has_single_bit(columns))
    thread.fail(fmt::format(
        "invalid allocation: {} columns of tensor memory are not a power of two from 32 to 512",
        columns));
  if (relinquishSite)
    thread.fail("invalid allocation: the block may allocate no more tensor memory",
                {relinquishSite, "it gave up its permit here"});
  if (columns > lastColumns)
    thread.fail(fmt::format("invalid allocation: {} columns of tensor memory are more than the "
                            "block asked for before",
                            columns),
                {lastSite, fmt::format("it asked for {} here", lastColumns)});
  lastSite = &thread.site();
  lastColumns = columns;
  std::optional<unsigned> first;
  while (!(first = findRoom(columns))) {
    if (thread.timeouts >= timeoutsUntilStuck)
      thread.fail(fmt::format("deadlock: {} columns of tensor memory never become free", columns),
                  {allocations.front().instruction->site,
                   fmt::format("the block holds {} from here", allocations.front().columns)});
    waiting.push_back(&thread);
    thread.sleep(emulator::Wait::Signal);
    std::erase(waiting, &thread);
  }
  thread.timeouts = 0;
  allocations.push_back({&thread, thread.instruction, *first, columns,
                         std::vector<uint32_t>(size_t{tensorLanes} * columns),
                         std::vector<Accesses>(size_t{tensorLanes / stripLanes} * columns)});
  return *first;
}

void TensorMemory::free(uint32_t address) {
  std::erase_if(allocations, [&](const Allocation &each) { return each.first == address; });
  for (Thread *thread : waiting)
    thread->wake();
}

void TensorMemory::requireAllFreed() const {
  if (allocations.empty())
    return;
  const Allocation &leaked = allocations.front();
  leaked.thread->instruction = leaked.instruction;
  leaked.thread->fail(fmt::format(
      "tensor memory never freed: the block exits with these {} columns", leaked.columns));
}

TensorMemory::Allocation &TensorMemory::find(Thread &thread, TensorAddress address,
                                             unsigned columns) {
  assert(address.lane % stripLanes == 0 && address.lane < tensorLanes);
  for (Allocation &each : allocations)
    if (address.column >= each.first && address.column + columns <= each.first + each.columns)
      return each;
  emulator::Note note;
  if (!allocations.empty())
    note = {allocations.back().instruction->site,
            fmt::format("this allocates columns {} to {}", allocations.back().first,
                        allocations.back().first + allocations.back().columns - 1)};
  thread.fail(fmt::format("out-of-bounds access: {} at columns {} to {} of tensor memory, which "
                          "are in no one allocation",
                          thread.site().name, address.column, address.column + columns - 1),
              std::move(note));
}

TensorMemory::Strip TensorMemory::locate(Thread &thread, TensorAddress address, unsigned columns) {
  Allocation &owner = find(thread, address, columns);
  return {&owner.cells[address.lane * owner.columns + address.column - owner.first], owner.columns};
}

template <typename Visit>
void TensorMemory::forEachColumn(Thread &thread, TensorAddress address, unsigned columns,
                                 Visit visit) {
  Allocation &owner = find(thread, address, columns);
  address.column -= owner.first;
  Accesses *accesses = &owner.accesses[address.lane / stripLanes * owner.columns + address.column];
  for (unsigned i = 0; i < columns; ++i)
    visit(accesses[i], address.plus(0, i));
}

static bool areOneInstruction(const TensorAccess &a, const TensorAccess &b) {
  return a.done.actor == b.done.actor && a.done.time == b.done.time;
}

/// Whether the two run in the order in which they were issued. The PTX ISA promises it for a copy
/// and a product, and for products into one accumulator. Triton and CUTLASS also overwrite a
/// product's A with the next product, and its scales with the next copy. So a product between two
/// copies orders those.
static bool arePipelined(const TensorAccess &earlier, const TensorAccess &later) {
  switch (earlier.kind) {
  case Kind::Copy:
    return later.kind == Kind::Factor || later.kind == Kind::Sum ||
           (later.kind == Kind::Copy && later.thread == earlier.thread &&
            later.accumulator != earlier.accumulator);
  case Kind::Factor:
    return later.kind == Kind::Copy ||
           (later.kind == Kind::Sum && !areOneInstruction(earlier, later));
  case Kind::Sum:
    return later.kind == Kind::Sum && later.accumulator == earlier.accumulator;
  default:
    return false;
  }
}

static std::string describe(TensorAddress place) {
  return fmt::format("lane {}, column {} of an allocation of tensor memory", place.lane,
                     place.column);
}

[[noreturn]] static void report(const TensorAccess &earlier, const TensorAccess &later,
                                TensorAddress place) {
  auto verb = [](const TensorAccess &access) {
    return access.kind == Kind::Free ? "frees" : access.writes() ? "writes" : "reads";
  };
  const char *fault = "tensor-memory race", *lack = "no barrier orders the two";
  if (later.thread->history.follows(earlier.issued)) {
    fault = "asynchronous operation not awaited";
    lack = earlier.kind == Kind::Load ? "no tcgen05.wait::ld is ordered before the later access"
           : earlier.kind == Kind::Store
               ? "no tcgen05.wait::st is ordered before the later access"
               : "no wait for its commit is ordered before the later access";
  }
  later.thread->fail(
      fmt::format("{}: {} {} {}", fault, later.site->name, verb(later), describe(place)),
      {earlier.site, fmt::format("{} in {} {} it here, and {}", earlier.site->name,
                                 earlier.thread->describe(), verb(earlier), lack)});
}

static void checkOrder(const TensorAccess &earlier, const TensorAccess &later,
                       TensorAddress place) {
  if (!later.thread->history.follows(arePipelined(earlier, later) ? earlier.issued : earlier.done))
    report(earlier, later, place);
}

void TensorMemory::checkFree(Thread &thread, uint32_t address, unsigned columns) {
  if (llvm::none_of(allocations, [&](const Allocation &each) {
        return each.first == address && each.columns == columns;
      }))
    thread.fail(fmt::format(
        "invalid allocation: {} columns at address {:#x} of tensor memory are not one to free",
        columns, address));
  TensorAccess access(thread, Kind::Free, {});
  for (unsigned lane = 0; lane < tensorLanes; lane += stripLanes)
    forEachColumn(thread, {lane, address}, columns, [&](Accesses &accesses, TensorAddress place) {
      for (const TensorAccess &earlier : accesses)
        checkOrder(earlier, access, place);
    });
}

void TensorMemory::requireWritten(Thread &thread, TensorAddress address, unsigned columns) {
  forEachColumn(thread, address, columns, [&](Accesses &accesses, TensorAddress place) {
    if (accesses.empty())
      thread.reportUnwritten(
          fmt::format("unwritten tensor memory: {} reads {}, which nothing has written",
                      thread.site().name, describe(place)));
  });
}

TensorMemory::Strip TensorMemory::read(const TensorAccess &access, TensorAddress address,
                                       unsigned columns) {
  requireWritten(*access.thread, address, columns);
  forEachColumn(*access.thread, address, columns, [&](Accesses &accesses, TensorAddress place) {
    // Who follows this read follows the earlier ones of its queue.
    llvm::erase_if(accesses, [&](const TensorAccess &earlier) {
      if (earlier.writes())
        checkOrder(earlier, access, place);
      return !earlier.writes() && earlier.done.actor == access.done.actor;
    });
    accesses.push_back(access);
  });
  return locate(*access.thread, address, columns);
}

TensorMemory::Strip TensorMemory::write(const TensorAccess &access, TensorAddress address,
                                        unsigned columns, bool changesNothing) {
  forEachColumn(*access.thread, address, columns, [&](Accesses &accesses, TensorAddress place) {
    // Who follows a read follows the writes that it read.
    bool wasRead = llvm::any_of(accesses, [](const TensorAccess &each) { return !each.writes(); });
    llvm::erase_if(accesses, [&](const TensorAccess &earlier) {
      if (changesNothing && earlier.site == access.site)
        return earlier.done.actor == access.done.actor;
      if (!wasRead || !earlier.writes())
        checkOrder(earlier, access, place);
      return true;
    });
    accesses.push_back(access);
  });
  return locate(*access.thread, address, columns);
}

} // namespace tritonc::nvidia::emulation

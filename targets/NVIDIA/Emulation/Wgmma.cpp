// `wgmma`: four warps multiply 64 rows, asynchronously, with B and perhaps A in shared memory.
//
// Its result registers are not valid until a wait. So the instruction keeps the sums aside and
// fills the registers with numbered signalling NaNs. Another `wgmma` can accumulate on those, and a
// wait that they pass through swaps them for the sums if their group is done. Any other use is
// reported.

#include "Fragments.h"
#include "MatrixDescriptor.h"
#include "State.h"

#include <fmt/format.h>

using tritonc::emulator::ElementType;
using tritonc::emulator::Matrix;

namespace tritonc::nvidia::emulation {

constexpr unsigned groupThreads = groupWarps * warpSize;
constexpr uint32_t placeholderBase = 0x7f900000, placeholderCount = 1 << 20;
/// Consumed products are kept a while, for code that uses a copy of the registers.
constexpr unsigned keptProducts = 8;

static Product *findProduct(Thread &thread, uint32_t word) {
  if (word - placeholderBase >= placeholderCount)
    return nullptr;
  for (Product &product : State::group(thread).products)
    if (word - product.firstPlaceholder < product.registers)
      return &product;
  return nullptr;
}

static uint32_t consume(Thread &thread, Product &product, uint32_t placeholder) {
  product.consumed = true;
  return product.values[thread.index % groupThreads * product.registers + placeholder -
                        product.firstPlaceholder];
}

void rejectWgmmaPlaceholder(Thread &thread, uint32_t word) {
  if (word - placeholderBase >= placeholderCount)
    return;
  const Product *product = findProduct(thread, word);
  thread.fail("asynchronous operation not awaited: this uses the result of a wgmma",
              {product ? product->site : nullptr,
               "it starts here, and its result has passed through no wait that covers it"});
}

namespace {

/// A or B. `side` is M or N.
struct Factor {
  /// Calls `put` with the index along the side, the index along K and the value of each element.
  template <typename Put>
  void read(Thread::Group threads, emulator::Stamp stamp, unsigned k, Put put) const {
    uint64_t bits = threads.front().slots[fragment.registers.front()];
    for (Thread &thread : threads)
      if (thread.slots[fragment.registers.front()] != bits)
        thread.fail("the threads of a warp group give a wgmma different descriptors");
    auto descriptor = MatrixDescriptor::ofWgmma(threads.front(), bits);
    bool transposed = transpose && word(threads.front().slots, *transpose) != 0;
    unsigned perChunk = 128 / fragment.type.bits();
    unsigned lines = transposed ? k : side, chunks = (transposed ? side : k) / perChunk;
    for (unsigned line = 0; line < lines; ++line) {
      for (unsigned chunk = 0; chunk < chunks; ++chunk) {
        // A warp reads its own rows of A. All read B, which is checked for each in turn.
        unsigned warp = fragment.role == Fragment::Role::A
                            ? (transposed ? chunk * perChunk : line) / 16
                            : (line + chunk) % groupWarps;
        const char *data = emulator::load(
            {threads[warp * warpSize], emulator::Path::Engine, stamp},
            {Space::Shared,
             transposed ? descriptor.acrossK(line, chunk) : descriptor.alongK(line, chunk), 16});
        for (unsigned i = 0, along = chunk * perChunk; i < perChunk; ++i, ++along)
          put(transposed ? along : line, transposed ? line : along, fragment.type.read(data, i));
      }
    }
  }

  bool isNegated(const uint64_t *slots) const { return scale && word(slots, *scale) != 1; }

  /// For a matrix in shared memory, the one register is its descriptor.
  Fragment fragment;
  unsigned side;
  std::optional<Slot> scale = {};
  std::optional<Slot> transpose = {};
};

class GroupProduct {
public:
  void run(Thread::Group threads) const {
    Thread &first = threads.front();
    emulator::Stamp stamp = State::own(first).products.issue(first);
    bool accumulates = (first.slots[scaleSum] & 1) != 0;
    bool readsRegisters = a.fragment.registers.size() > 1;
    Matrix left(shape.m, shape.k), right(shape.k, shape.n), sums(shape.m, shape.n);
    if (readsRegisters)
      a.fragment.gather(threads, left);
    else
      a.read(threads, stamp, shape.k, [&](unsigned m, unsigned k, double x) { left(m, k) = x; });
    b.read(threads, stamp, shape.k, [&](unsigned n, unsigned k, double x) { right(k, n) = x; });
    readsRegisters |= accumulates && takeRunningSums(threads);
    if (readsRegisters && !State::own(first).registersFenced)
      first.fail("missing wgmma.fence: " + first.site().name + " reads registers without one");
    if (accumulates)
      sum.gather(threads, sums);
    if (a.isNegated(first.slots) != b.isNegated(first.slots))
      for (double &element : left.elements)
        element = -element;
    sums.addProduct(left, right);
    if (saturates)
      for (double &element : sums.elements)
        element = std::clamp<double>(element, INT32_MIN, INT32_MAX);
    sum.scatter(threads, sums);
    setAside(threads, stamp);
  }

  ProductShape shape;
  Fragment sum;
  Factor a, b;
  Slot scaleSum;
  bool saturates;

private:
  /// Swaps placeholders for their values, and says whether any accumulator was a plain value.
  bool takeRunningSums(Thread::Group threads) const {
    bool anyPlain = false;
    for (Thread &thread : threads) {
      for (Slot slot : sum.registers) {
        Product *earlier = findProduct(thread, word(thread.slots, slot));
        if (earlier)
          thread.slots[slot] = consume(thread, *earlier, word(thread.slots, slot));
        anyPlain |= !earlier;
      }
    }
    return anyPlain;
  }

  void setAside(Thread::Group threads, emulator::Stamp stamp) const {
    State::WarpGroup &group = State::group(threads.front());
    group.products.remove_if([consumed = 0U](const Product &product) mutable {
      return product.consumed && ++consumed > keptProducts;
    });
    uint32_t registers = sum.registers.size();
    if (group.nextPlaceholder + registers > placeholderCount)
      group.nextPlaceholder = 0;
    Product &product = group.products.emplace_front(Product{placeholderBase + group.nextPlaceholder,
                                                            registers,
                                                            stamp,
                                                            &threads.front().site(),
                                                            false,
                                                            {}});
    group.nextPlaceholder += registers;
    product.values.reserve(size_t{registers} * groupThreads);
    for (Thread &thread : threads)
      for (auto [index, slot] : llvm::enumerate(sum.registers))
        product.values.push_back(
            std::exchange(thread.slots[slot], product.firstPlaceholder + index));
  }
};

} // namespace

/// After `d, a, b, scale-d`, floats have a sign for each factor, and 16-bit floats then have a
/// transposition for each that is in shared memory.
static bool takeImmediates(const Statement &statement, bool isInteger, Factor &a, Factor &b) {
  llvm::SmallVector<std::optional<Slot> *> fields;
  if (!isInteger)
    fields = {&a.scale, &b.scale};
  if (a.fragment.type.bits() == 16) {
    if (a.fragment.registers.size() == 1)
      fields.push_back(&a.transpose);
    fields.push_back(&b.transpose);
  }
  if (!statement.hasOperands("vvrr" + std::string(fields.size(), 'r')))
    return false;
  for (auto [index, field] : llvm::enumerate(fields))
    *field = statement.slot(4 + index);
  return true;
}

static Action decodeProduct(Statement &statement) {
  bool isInteger = llvm::is_contained(statement.modifiers, "s32");
  std::optional<ProductShape> shape = takeProductShape(statement);
  std::optional<ElementType> sum = takeElementType(statement), a = takeElementType(statement),
                             b = takeElementType(statement);
  if (!shape || !b || statement.operands.size() < 4 || shape->m != 64 || shape->n % 8 != 0 ||
      shape->n > 256 || a->bits() != b->bits() || shape->k * a->bits() != 256)
    return {};
  using enum Fragment::Role;
  GroupProduct product{.shape = *shape,
                       .sum = {C, *sum, statement.operands[0].elements},
                       .a = {{A, *a, statement.operands[1].elements}, shape->m},
                       .b = {{B, *b, statement.operands[2].elements}, shape->n},
                       .scaleSum = statement.slot(3),
                       .saturates = statement.take("satfinite")};
  if (!takeImmediates(statement, isInteger, product.a, product.b) ||
      !product.sum.holds(shape->m * shape->n, groupThreads) ||
      !(product.a.fragment.registers.size() == 1 ||
        product.a.fragment.holds(shape->m * shape->k, groupThreads)))
    return {};
  return [product](uint64_t *) {
    Thread::current().meetWarps(groupWarps, [&](Thread::Group threads) { product.run(threads); });
  };
}

static void awaitProducts(Thread &thread, unsigned pending,
                          llvm::MutableArrayRef<uint64_t> outputs) {
  State::own(thread).products.wait(thread, pending);
  State::own(thread).registersFenced = false;
  for (uint64_t &output : outputs) {
    Product *product = findProduct(thread, output);
    if (product && thread.history.follows(product->stamp))
      output = consume(thread, *product, output);
    else if (pending == 0)
      rejectWgmmaPlaceholder(thread, output);
  }
}

Action decodeWgmma(Statement &statement, unsigned outputs) {
  if (statement.opcode != "wgmma" || !statement.takeAll({"sync", "aligned"}))
    return {};
  if (statement.take("mma_async"))
    return decodeProduct(statement);
  if (statement.hasOperands("r") && statement.take("wait_group"))
    return [outputs, pending = statement.slot(0)](uint64_t *slots) {
      awaitProducts(Thread::current(), word(slots, pending), {slots, outputs});
    };
  if (statement.operands.empty() && statement.take("commit_group"))
    return [](uint64_t *) { State::own(Thread::current()).products.commit(); };
  if (statement.operands.empty() && statement.take("fence"))
    return [](uint64_t *) { State::own(Thread::current()).registersFenced = true; };
  return {};
}

} // namespace tritonc::nvidia::emulation

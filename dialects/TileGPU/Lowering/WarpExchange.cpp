// A shuffle lets each lane offer one word and take one. That is enough to move an index bit from
// one lane bit to another, or from a lane bit into the registers.
//
// A bit `a` that goes from the registers to the lanes is harder: lanes want different registers of
// the same source. It is paired with a bit `b` that goes the other way. In round `t` a lane offers
// its register `a = t ^ b` and asks for the element `b = t ^ a`, so offers and wishes match, and
// selects before and after put the words in order. If no such `b` is left, the source holds copies
// along some lane bit, and each copy offers a different register.

#include "TileGPU/Lowering/WarpExchange.h"

#include "TileGPU/Lowering/RegisterOrder.h"

using llvm::ArrayRef;

namespace tritonc::tilegpu {

static Registers shuffleWords(llvm::IRBuilder<> &builder, ArrayRef<llvm::Value *> elements,
                              llvm::function_ref<llvm::Value *(llvm::Value *)> shuffle) {
  Registers words = packWords(builder, elements);
  for (llvm::Value *&word : words)
    word = builder.CreateTrunc(shuffle(builder.CreateZExt(word, builder.getInt32Ty())),
                               word->getType());
  return unpackWords(builder, words, elements[0]->getType());
}

Registers shuffleElements(ThreadEmitter &emitter, ArrayRef<llvm::Value *> elements,
                          llvm::Value *lane) {
  return shuffleWords(emitter.builder, elements,
                      [&](llvm::Value *word) { return emitter.primitives.shuffle(word, lane); });
}

Registers shuffleElementsXor(ThreadEmitter &emitter, ArrayRef<llvm::Value *> elements,
                             unsigned laneMask) {
  return shuffleWords(emitter.builder, elements, [&](llvm::Value *word) {
    return emitter.primitives.shuffleXor(word, laneMask);
  });
}

namespace {
/// A register bit that the selects flip in the threads that have `threadBit` set.
struct Flip {
  uint32_t indexBit;
  uint32_t threadBit;
};

struct Exchange {
  llvm::SmallVector<Flip, 4> before, after;
  /// From the index of a result register to that of the source register which is shuffled into it.
  IndexBits offered;
  /// The source lane is `laneOfThread(thread id) ^ laneOfIndex(result register's index)`.
  IndexBits laneOfThread, laneOfIndex;
};
} // namespace

/// The bit of the thread id that sets an index bit, or 0.
static uint32_t threadBitOf(const Layout &layout, uint32_t indexBit) {
  uint32_t threadBit = 1;
  for (uint32_t column :
       llvm::concat<const uint32_t>(layout.lanes.columns(), layout.warps.columns())) {
    if (column == indexBit)
      return threadBit;
    threadBit <<= 1;
  }
  return 0;
}

static std::optional<Exchange> planExchange(const Layout &from, const Layout &to) {
  for (auto [source, result] : llvm::zip(from.warps.columns(), to.warps.columns()))
    if (source && source != result)
      return std::nullopt;

  Exchange plan;
  plan.offered.resize(to.indexBits);
  plan.laneOfIndex.resize(to.indexBits);
  plan.laneOfThread.resize(to.lanes.size() + to.warps.size());
  auto feedLane = [&](uint32_t threadBit, uint32_t laneBit) {
    plan.laneOfThread[llvm::Log2_32(threadBit)] ^= laneBit;
  };
  for (uint32_t bit : bitsOf(from.lanes.reachedBits())) {
    if (uint32_t threadBit = threadBitOf(to, bit))
      feedLane(threadBit, threadBitOf(from, bit));
    else
      plan.laneOfIndex[llvm::Log2_32(bit)] = threadBitOf(from, bit);
  }

  uint32_t copies = from.lanes.ignoredBits();
  uint32_t partners = from.lanes.reachedBits() & to.registerMask();
  IndexBits unplaced;
  for (uint32_t bit : bitsOf(from.registerMask())) {
    uint32_t threadBit = threadBitOf(to, bit);
    if (!threadBit)
      plan.offered[llvm::Log2_32(bit)] = bit;
    else if ((threadBit & copies) || threadBit >> to.lanes.size())
      plan.before.push_back({bit, threadBit});
    else
      unplaced.push_back(bit);
    copies &= ~threadBit;
  }
  for (uint32_t bit : unplaced) {
    uint32_t threadBit = threadBitOf(to, bit);
    uint32_t laneBit = copies & -copies;
    copies &= ~laneBit;
    if (!laneBit) {
      uint32_t partner = partners & -partners;
      if (!partner)
        return std::nullopt;
      partners &= ~partner;
      laneBit = threadBitOf(from, partner);
      plan.offered[llvm::Log2_32(partner)] = bit;
      plan.after.push_back({partner, threadBit});
    }
    plan.before.push_back({bit, laneBit});
    feedLane(threadBit, laneBit);
  }
  // Along the other bits that hold copies, a lane reads its own.
  for (uint32_t laneBit : bitsOf(from.lanes.ignoredBits()))
    if (!(BitMatrix(plan.laneOfThread).reachedBits() & laneBit))
      feedLane(laneBit, laneBit);
  return plan;
}

std::optional<unsigned> swapsWithinWarp(const Layout &from, const Layout &to) {
  std::optional<Exchange> plan = planExchange(from, to);
  return plan ? std::optional<unsigned>(plan->after.size()) : std::nullopt;
}

/// The words of each group of elements that travels together, by the index of its first element.
using Parcels = llvm::MapVector<uint32_t, Registers>;

static void applyFlips(ThreadEmitter &emitter, ArrayRef<Flip> flips, Parcels &parcels) {
  llvm::IRBuilder<> &builder = emitter.builder;
  for (Flip flip : flips) {
    llvm::Value *flipped =
        builder.CreateIsNotNull(builder.CreateAnd(emitter.threadId(), flip.threadBit));
    Parcels old = parcels;
    for (auto &[index, words] : parcels)
      for (auto [word, other] : llvm::zip_equal(words, old[index ^ flip.indexBit]))
        word = builder.CreateSelect(flipped, other, word);
  }
}

Registers exchangeWithinWarp(ThreadEmitter &emitter, const Layout &from, const Layout &to,
                             ArrayRef<llvm::Value *> registers) {
  if (from == to)
    return Registers(registers);
  llvm::IRBuilder<> &builder = emitter.builder;
  Exchange plan = *planExchange(from, to);
  llvm::Type *element = registers[0]->getType();
  IndexBits together = bitsOf(from.registerMask() & to.registerMask());
  together.truncate(
      std::min<size_t>(together.size(), llvm::Log2_32(llvm::divideCeil(4, storageBytes(element)))));
  unsigned width = 1U << together.size();

  RegisterOrder sourceOrder(from, together);
  Registers sources = sourceOrder.arrange(registers);
  Parcels offers;
  for (unsigned first = 0; first < sources.size(); first += width)
    offers[sourceOrder.indexAt(first)] = packWords(builder, ArrayRef(sources).slice(first, width));
  applyFlips(emitter, plan.before, offers);

  BitMatrix offered(plan.offered), laneOfThread(plan.laneOfThread), laneOfIndex(plan.laneOfIndex);
  bool staysInLane =
      !laneOfIndex.reachedBits() && llvm::all_of(llvm::seq(laneOfThread.size()), [&](unsigned bit) {
        return laneOfThread[bit] == (bit < to.lanes.size() ? 1U << bit : 0);
      });
  llvm::Value *lane = emitter.apply(laneOfThread, emitter.threadId());
  RegisterOrder resultOrder(to, together);
  Parcels taken;
  for (unsigned first = 0; first < resultOrder.size(); first += width) {
    uint32_t index = resultOrder.indexAt(first);
    Registers words = offers[offered(index)];
    if (!staysInLane)
      words = shuffleElements(emitter, words, builder.CreateXor(lane, laneOfIndex(index)));
    taken[index] = words;
  }
  applyFlips(emitter, plan.after, taken);

  Registers results;
  for (auto &[index, words] : taken)
    results.append(unpackWords(builder, words, element));
  return resultOrder.restore(results);
}

} // namespace tritonc::tilegpu

// Changes of layout: within each warp where that is possible and cheap, else through shared memory.
// A large tile goes through in rounds, each of which fixes some index bits, so that a conversion
// does not take the shared memory that a pipeline needs.

#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/SharedTransfer.h"
#include "TileGPU/Lowering/TransferPlan.h"
#include "TileGPU/Lowering/WarpExchange.h"

using namespace mlir;

namespace tritonc::tilegpu {

static constexpr unsigned kMaxScratchBytes = 32 * 1024;
/// With more, the selects cost more than a trip through shared memory.
static constexpr unsigned kMaxSwaps = 2;

namespace {
struct Conversion {
  explicit Conversion(ConvertLayoutOp op)
      : from(layoutOf(op.getSource().getType())), to(layoutOf(op.getType())),
        elementBytes(llvm::divideCeil(tile::elementBits(op.getType()), 8)) {}

  bool staysWithinWarp() const { return swapsWithinWarp(from, to).value_or(~0U) <= kMaxSwaps; }
  uint32_t allBits() const { return (1U << from.indexBits) - 1; }
  unsigned bytesWithout(uint32_t bits) const {
    return elementBytes << std::popcount(allBits() & ~bits);
  }

  /// The index bits that number the rounds. The best leave all warps busy in every round, and
  /// the lowest register bits are kept for vectors.
  uint32_t roundBits() const {
    uint32_t vectors = 0;
    for (const Layout *layout : {&from, &to})
      vectors |= layout->registers()(16 / elementBytes - 1);
    uint32_t usable = allBits() & ~from.lanes.reachedBits() & ~to.lanes.reachedBits();
    uint32_t common = from.registerMask() & to.registerMask();
    uint32_t chosen = 0;
    for (uint32_t wish :
         {common & ~(common & -common), to.registerMask() & ~vectors, ~vectors, ~0U})
      for (uint32_t bit : llvm::reverse(bitsOf(usable & wish)))
        if (bytesWithout(chosen) > kMaxScratchBytes)
          chosen |= bit;
    return chosen;
  }

  Layout from, to;
  unsigned elementBytes;
};
} // namespace

unsigned conversionScratchBytes(ConvertLayoutOp op) {
  Conversion conversion(op);
  return conversion.staysWithinWarp() ? 0 : conversion.bytesWithout(conversion.roundBits());
}

/// Whether this warp holds any of the elements whose index has `round` in the bits `roundBits`.
static llvm::Value *takesPart(ThreadEmitter &emitter, const Layout &layout, uint32_t roundBits,
                              uint32_t round) {
  uint32_t bits = roundBits & layout.warps.reachedBits();
  if (!bits)
    return emitter.builder.getTrue();
  return emitter.builder.CreateICmpEQ(emitter.builder.CreateAnd(emitter.firstIndex(layout), bits),
                                      emitter.builder.getInt32(round & bits));
}

static Registers convertThroughShared(ThreadEmitter &emitter, ConvertLayoutOp op,
                                      const Conversion &conversion) {
  const auto &[from, to, elementBytes] = conversion;
  Registers sources = emitter.get(op.getSource());
  uint32_t roundBits = conversion.roundBits();
  RegisterOrder wanted = RegisterOrder::wantedFor(op, to);
  bool storesMatrices = emitter.primitives.hasMatrixStore() && !from.lanes.ignoredBits();
  SharedTile scratch{emitter.scratchOf(op),
                     chooseOffsets({from, elementBytes, storesMatrices},
                                   {to, elementBytes, emitter.primitives.hasMatrixLoad(),
                                    wanted.bits(), /*allowsColumns=*/false, emitter.chip.readBanks},
                                   conversion.allBits() & ~roundBits)};

  BitMatrix rounds(bitsOf(roundBits));
  BitMatrix resultIndices = to.registers();
  Registers results(to.registerCount(), nullptr);
  for (unsigned number = 0; number < 1U << rounds.size(); ++number) {
    uint32_t round = rounds(number);
    if (number)
      emitter.barrier();
    emitter.ifThen(takesPart(emitter, from, roundBits, round), [&] {
      // Only the registers with no round bit set are written, so this round's go in their place.
      Registers moved;
      for (unsigned source = 0; source < sources.size(); ++source)
        moved.push_back(sources[source ^ from.registerOf(round)]);
      writeShared(emitter, scratch, from, moved);
    });
    emitter.barrier();

    Registers read = readShared(emitter, scratch, to, sources[0]->getType(), wanted.bits());
    llvm::Value *isReader = takesPart(emitter, to, roundBits, round);
    for (auto [position, result] : llvm::enumerate(results))
      if (!((resultIndices(position) ^ round) & roundBits & to.registerMask()))
        result = result ? emitter.builder.CreateSelect(isReader, read[position], result)
                        : read[position];
  }
  return results;
}

static void lowerConvertLayout(ThreadEmitter &emitter, ConvertLayoutOp op) {
  Conversion conversion(op);
  emitter.set(op, conversion.staysWithinWarp()
                      ? exchangeWithinWarp(emitter, conversion.from, conversion.to,
                                           emitter.get(op.getSource()))
                      : convertThroughShared(emitter, op, conversion));
}

void addConversionLowerings(ThreadEmitter &emitter) {
  emitter.on<ConvertLayoutOp>(lowerConvertLayout);
}

} // namespace tritonc::tilegpu

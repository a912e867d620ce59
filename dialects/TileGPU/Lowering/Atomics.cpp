// Atomic accesses to global memory.
//
// A program is one thread of execution to its author, and many to the chip. So an element that
// several threads hold is updated by the first of them, which passes the old value on. And the
// ordering covers the whole program: all warps meet before a release, and after an acquire.

#include "Tile/IR/Atomics.h"
#include "TileGPU/Lowering/GlobalAccesses.h"
#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/SharedTransfer.h"
#include "TileGPU/Lowering/WarpExchange.h"

using namespace mlir;

namespace tritonc::tilegpu {

using tile::Ordering;

static bool isHeldBySeveralWarps(Operation *op) {
  Type type = op->getResult(0).getType();
  if (isa<RankedTensorType>(type))
    return layoutOf(type).warps.ignoredBits();
  return warpsOf(op) != 1;
}

unsigned passOnScratchBytes(Operation *op) {
  if (op->use_empty() || !isHeldBySeveralWarps(op))
    return 0;
  Type type = op->getResult(0).getType();
  return tile::elementCount(type) * llvm::divideCeil(tile::elementBits(type), 8);
}

Registers passOn(ThreadEmitter &emitter, Operation *op, Registers registers) {
  Layout layout = emitter.layoutOf(op->getResult(0));
  if (passOnScratchBytes(op)) {
    SharedTile scratch{emitter.scratchOf(op), BitMatrix::identity(layout.indexBits)};
    writeShared(emitter, scratch, layout, registers);
    emitter.barrier();
    return readShared(emitter, scratch, layout, registers[0]->getType());
  }
  if (uint32_t copies = layout.lanes.ignoredBits())
    return shuffleElements(emitter, registers,
                           emitter.builder.CreateAnd(emitter.laneId(), ~copies));
  return registers;
}

/// `emitVector` does the access for the vector at a position, and gives the old elements.
template <typename Op>
static void lowerAtomic(ThreadEmitter &emitter, Op op, const GlobalVectors &vectors,
                        llvm::function_ref<Registers(const AtomicAccess &, unsigned)> emitVector) {
  bool releases = tile::releases(op), acquires = tile::acquires(op);
  // An ordered instruction brings its own fences, so several relaxed ones share a pair instead.
  bool sharesFences = vectors.order().size() > vectors.width();
  Ordering each = Ordering::Relaxed;
  if (!sharesFences && acquires)
    each = releases ? Ordering::AcqRel : Ordering::Acquire;
  else if (!sharesFences && releases)
    each = Ordering::Release;

  if (releases)
    emitter.barrier();
  if (releases && sharesFences)
    emitter.primitives.fence(op.getScope());
  Layout layout = emitter.layoutOf(op.getResult());
  llvm::Value *acts = emitter.isFirstReplica(layout);
  Registers old;
  for (unsigned first = 0; first < vectors.order().size(); first += vectors.width()) {
    llvm::Value *predicate = conjoin(emitter.builder, acts, vectors.maskAt(first));
    old.append(emitVector({vectors.pointerAt(first), predicate, each, op.getScope()}, first));
  }
  if (acquires && sharesFences)
    emitter.primitives.fence(op.getScope());
  if (acquires && !passOnScratchBytes(op))
    emitter.barrier();
  if (!op->use_empty())
    emitter.set(op.getResult(), passOn(emitter, op, vectors.order().restore(old)));
}

static void lowerUpdate(ThreadEmitter &emitter, tile::AtomicRMWOp op) {
  llvm::Type *element = emitter.registerType(op.getType());
  unsigned maxWidth = emitter.primitives.atomicWidth(op.getKind(), element);
  // An update that reads nothing back has nothing to acquire from.
  bool needsOld = !op->use_empty() || tile::acquires(op);
  if (maxWidth == 0 || (storageBytes(element) == 1 && needsOld))
    return emitter.fail(op, "this atomic update is not supported for " +
                                Twine(element->getScalarSizeInBits()) + "-bit elements on " +
                                emitter.chip.name);
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask(), maxWidth);
  Registers values = vectors.order().arrange(emitter.get(op.getValue()));
  lowerAtomic(emitter, op, vectors, [&](const AtomicAccess &access, unsigned first) {
    return emitter.primitives.atomicUpdate(
        access, op.getKind(), ArrayRef(values).slice(first, vectors.width()), needsOld);
  });
}

static llvm::IntegerType *bitsTypeOf(llvm::Type *element) {
  return llvm::Type::getIntNTy(element->getContext(), 8 * storageBytes(element));
}

static void lowerCompareExchange(ThreadEmitter &emitter, tile::AtomicCASOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Type *element = emitter.registerType(op.getType());
  if (storageBytes(element) < 2)
    return emitter.fail(op, "`tl.atomic_cas` needs elements of 16 bits or more");
  GlobalVectors vectors(emitter, op, op.getPointer(), nullptr, 1);
  Registers expected = vectors.order().arrange(emitter.get(op.getExpected()));
  Registers values = vectors.order().arrange(emitter.get(op.getValue()));
  lowerAtomic(emitter, op, vectors, [&](const AtomicAccess &access, unsigned position) {
    llvm::Value *from = builder.CreateBitOrPointerCast(expected[position], bitsTypeOf(element));
    llvm::Value *to = builder.CreateBitOrPointerCast(values[position], bitsTypeOf(element));
    llvm::Value *old = emitter.primitives.atomicCompareExchange(access, from, to);
    return Registers{builder.CreateBitOrPointerCast(old, element)};
  });
}

static void lowerAtomicLoad(ThreadEmitter &emitter, tile::AtomicLoadOp op) {
  llvm::Type *element = emitter.registerType(op.getType());
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask(), 1);
  lowerAtomic(emitter, op, vectors, [&](const AtomicAccess &access, unsigned) {
    llvm::Value *bits = emitter.primitives.atomicLoad(access, bitsTypeOf(element));
    return unpackWords(emitter.builder, packWords(emitter.builder, bits), element);
  });
}

void addAtomicLowerings(ThreadEmitter &emitter) {
  emitter.on<tile::AtomicRMWOp>(lowerUpdate);
  emitter.on<tile::AtomicCASOp>(lowerCompareExchange);
  emitter.on<tile::AtomicLoadOp>(lowerAtomicLoad);
}

} // namespace tritonc::tilegpu

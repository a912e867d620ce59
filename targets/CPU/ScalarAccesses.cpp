// The accesses that go one element at a time: scalars, volatile loads and atomics.

#include "CPU/ProgramEmitter.h"
#include "Tile/IR/Atomics.h"

using namespace mlir;

namespace tritonc::cpu {
namespace {

using Ordering = llvm::AtomicOrdering;

void forEachActiveElement(ProgramEmitter &emitter, Value pointers, Value mask,
                          ProgramEmitter::PositionBody active,
                          ProgramEmitter::PositionBody inactive = nullptr) {
  emitter.forEach(pointers.getType(), 1, [&](const Position &position) {
    emitter.emitIf(
        mask ? emitter.read(mask, position) : emitter.builder.getTrue(), [&] { active(position); },
        [&] { inactive ? inactive(position) : void(); });
  });
}

/// An op that gives an element for each address that the mask lets through.
void emitPerElement(ProgramEmitter &emitter, Operation *op, Value mask, Value other,
                    llvm::function_ref<llvm::Value *(llvm::Value *, const Position &)> access) {
  Buffer result = emitter.define(op->getResult(0));
  llvm::Value *zero = llvm::Constant::getNullValue(emitter.elements.registerType(result.type));
  auto active = [&](const Position &at) {
    llvm::Value *stored = access(emitter.read(op->getOperand(0), at), at);
    emitter.write(result, at, emitter.elements.fromMemory(stored, result.type));
  };
  forEachActiveElement(emitter, op->getOperand(0), mask, active, [&](const Position &at) {
    emitter.write(result, at, other ? emitter.read(other, at) : zero);
  });
}

void emitScalarLoads(ProgramEmitter &emitter, Operation *op, Value mask, Value other,
                     Ordering ordering) {
  Type type = op->getResult(0).getType();
  emitPerElement(emitter, op, mask, other, [&](llvm::Value *address, const Position &) {
    llvm::LoadInst *load = emitter.builder.CreateAlignedLoad(
        emitter.elements.memoryType(type), address, llvm::Align(elementBytes(type)));
    load->setAtomic(ordering);
    return load;
  });
}

void emitScalarStore(ProgramEmitter &emitter, tile::StoreOp op) {
  forEachActiveElement(emitter, op.getPointer(), op.getMask(), [&](const Position &at) {
    llvm::Value *value = emitter.elements.toMemory(emitter.read(op.getValue(), at));
    emitter.builder.CreateStore(value, emitter.read(op.getPointer(), at));
  });
}

/// Gives the old bits, and whether they were replaced. Every ordering is sequentially consistent,
/// which costs nothing more on x86.
std::pair<llvm::Value *, llvm::Value *> compareAndSwap(llvm::IRBuilder<> &builder,
                                                       llvm::Value *address, llvm::Value *expected,
                                                       llvm::Value *value) {
  llvm::Type *type = value->getType();
  llvm::Type *bits = type->isPointerTy() ? type : builder.getIntNTy(type->getScalarSizeInBits());
  llvm::Value *outcome = builder.CreateAtomicCmpXchg(
      address, builder.CreateBitCast(expected, bits), builder.CreateBitCast(value, bits), {},
      Ordering::SequentiallyConsistent, Ordering::SequentiallyConsistent);
  return {builder.CreateBitCast(builder.CreateExtractValue(outcome, 0), type),
          builder.CreateExtractValue(outcome, 1)};
}

llvm::Value *addFloat(ProgramEmitter &emitter, FloatType type, llvm::Value *address,
                      llvm::Value *term) {
  llvm::IRBuilder<> &builder = emitter.builder;
  FloatType wide = type.getWidth() < 32 ? Float32Type::get(type.getContext()) : type;
  llvm::LoadInst *guess = builder.CreateLoad(term->getType(), address);
  guess->setAtomic(Ordering::Monotonic);
  llvm::AllocaInst *seen = emitter.variable(guess);
  emitter.emitRepeat([&] {
    llvm::Value *old = emitter.valueOf(seen);
    llvm::Value *sum = builder.CreateFAdd(emitter.elements.convert(old, type, wide),
                                          emitter.elements.convert(term, type, wide));
    auto [found, replaced] =
        compareAndSwap(builder, address, old, emitter.elements.convert(sum, wide, type));
    builder.CreateStore(found, seen);
    return builder.CreateNot(replaced);
  });
  return emitter.valueOf(seen);
}

void emitUpdate(ProgramEmitter &emitter, tile::AtomicRMWOp op) {
  using RMW = llvm::AtomicRMWInst;
  constexpr std::array operations = {RMW::Add, RMW::FAdd, RMW::And,  RMW::Or,   RMW::Xor,
                                     RMW::Max, RMW::Min,  RMW::UMax, RMW::UMin, RMW::Xchg};
  auto update = [&](llvm::Value *address, const Position &at) -> llvm::Value * {
    llvm::Value *value = emitter.elements.toMemory(emitter.read(op.getValue(), at));
    if (op.getKind() == tile::AtomicKind::FAdd)
      return addFloat(emitter, cast<FloatType>(getElementTypeOrSelf(op.getType())), address, value);
    return emitter.builder.CreateAtomicRMW(operations[static_cast<size_t>(op.getKind())], address,
                                           value, {}, Ordering::SequentiallyConsistent);
  };
  emitPerElement(emitter, op, op.getMask(), {}, update);
}

void emitSwap(ProgramEmitter &emitter, tile::AtomicCASOp op) {
  emitPerElement(emitter, op, {}, {}, [&](llvm::Value *address, const Position &at) {
    llvm::Value *expected = emitter.elements.toMemory(emitter.read(op.getExpected(), at));
    llvm::Value *value = emitter.elements.toMemory(emitter.read(op.getValue(), at));
    return compareAndSwap(emitter.builder, address, expected, value).first;
  });
}

} // namespace

bool emitScalarAccess(ProgramEmitter &emitter, Operation *op) {
  if (auto load = dyn_cast<tile::LoadOp>(op))
    emitScalarLoads(emitter, op, load.getMask(), load.getOther(),
                    tile::isFreshLoad(load) ? Ordering::Acquire : Ordering::NotAtomic);
  else if (auto store = dyn_cast<tile::StoreOp>(op))
    emitScalarStore(emitter, store);
  else if (auto atomic = dyn_cast<tile::AtomicLoadOp>(op))
    emitScalarLoads(emitter, op, atomic.getMask(), {}, Ordering::SequentiallyConsistent);
  else if (auto update = dyn_cast<tile::AtomicRMWOp>(op))
    emitUpdate(emitter, update);
  else if (auto swap = dyn_cast<tile::AtomicCASOp>(op))
    emitSwap(emitter, swap);
  else // One thread runs the whole program, so a barrier has nothing to do.
    return isa<tile::BarrierOp>(op);
  return true;
}

} // namespace tritonc::cpu

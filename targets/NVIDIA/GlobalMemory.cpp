// Loads, stores and atomics, as predicated instructions. Branches around them would end basic
// blocks, and keep ptxas from issuing all of a tile's loads before the first use.

#include "NVIDIA/Primitives.h"
#include "NVIDIA/PtxInstruction.h"
#include "TileGPU/Lowering/Packing.h"

#include <fmt/format.h>

using llvm::ArrayRef;
using llvm::Value;

namespace tritonc::nvidia {

using tile::AtomicKind;
using tile::Cache;
using tile::Eviction;
using tile::Ordering;
using Values = Primitives::Values;

static std::string vectorSuffix(size_t count) {
  return count > 1 ? fmt::format(".v{}", count) : "";
}

/// Such as `.v4.b32`.
static std::string typeSuffix(ArrayRef<Value *> words) {
  return fmt::format("{}.b{}", vectorSuffix(words.size()),
                     words[0]->getType()->getIntegerBitWidth());
}

/// An instruction takes a cache operator or an eviction priority, not both.
static std::string cacheSuffix(const tilegpu::GlobalAccess &access, ArrayRef<Cache> allowed) {
  if (llvm::is_contained(allowed, access.cache))
    return "." + tile::stringifyCache(access.cache).str();
  if (access.eviction == Eviction::Normal)
    return "";
  return access.eviction == Eviction::First ? ".L1::evict_first" : ".L1::evict_last";
}

/// PTX has no 8-bit registers.
static Values inRegisters(llvm::IRBuilderBase &builder, ArrayRef<Value *> words) {
  if (words[0]->getType()->isIntegerTy(8))
    return {builder.CreateZExt(words[0], builder.getInt16Ty())};
  return Values(words);
}

static Values load(llvm::IRBuilderBase &builder, const std::string &opcode, Value *pointer,
                   Value *predicate, ArrayRef<Value *> otherwise) {
  Values words = PtxInstruction(builder, opcode + typeSuffix(otherwise))
                     .results(inRegisters(builder, otherwise))
                     .address(pointer)
                     .emit(predicate);
  words[0] = builder.CreateTrunc(words[0], otherwise[0]->getType());
  return words;
}

Values Primitives::loadGlobal(const tilegpu::GlobalAccess &access, ArrayRef<Value *> otherwise) {
  std::string opcode =
      access.isVolatile
          ? "ld.volatile.global"
          : "ld.global" + cacheSuffix(access, {Cache::CA, Cache::CG, Cache::CS, Cache::CV});
  return load(builder, opcode, access.pointer, access.predicate, otherwise);
}

void Primitives::storeGlobal(const tilegpu::GlobalAccess &access, ArrayRef<Value *> words) {
  std::string hint = cacheSuffix(access, {Cache::WB, Cache::CG, Cache::CS, Cache::WT});
  PtxInstruction(builder, "st.global" + hint + typeSuffix(words))
      .address(access.pointer)
      .operand(inRegisters(builder, words))
      .emit(access.predicate);
}

void Primitives::prefetchGlobal(const tilegpu::GlobalAccess &access) {
  PtxInstruction(builder, "prefetch.global.L2").address(access.pointer).emit(access.predicate);
}

//===--- Atomics ----------------------------------------------------------===//

static const char *nameOf(tile::Scope scope) {
  static constexpr const char *names[] = {"cta", "gpu", "sys"};
  return names[static_cast<unsigned>(scope)];
}

/// Such as `atom.relaxed.gpu.global`.
static std::string atomicOpcode(const char *instruction, const tilegpu::AtomicAccess &access) {
  static constexpr const char *orderings[] = {"relaxed", "acquire", "release", "acq_rel"};
  return fmt::format("{}.{}.{}.global", instruction,
                     orderings[static_cast<unsigned>(access.ordering)], nameOf(access.scope));
}

/// The operation and type, such as `add.noftz.v2.f16x2`.
static std::string updateSuffix(AtomicKind kind, llvm::Type *element, size_t count) {
  unsigned bits = 8 * tilegpu::storageBytes(element);
  if (kind == AtomicKind::FAdd && bits == 16)
    return fmt::format("add.noftz{}.{}{}", vectorSuffix(count / 2),
                       element->isHalfTy() ? "f16" : "bf16", count > 1 ? "x2" : "");
  if (kind == AtomicKind::FAdd)
    return fmt::format("add{}.f{}", vectorSuffix(count), bits);
  static constexpr const char *inKindOrder[] = {"add.u", "add.f", "and.b", "or.b",  "xor.b",
                                                "max.s", "min.s", "max.u", "min.u", "exch.b"};
  return inKindOrder[static_cast<unsigned>(kind)] + std::to_string(bits);
}

/// Whether one instruction does the update.
static bool isNative(AtomicKind kind, llvm::Type *element, unsigned capability) {
  if (kind == AtomicKind::FAdd && element->isFloatingPointTy())
    return !element->isBFloatTy() || capability >= 90;
  return tilegpu::storageBytes(element) >= 4;
}

unsigned Primitives::atomicWidth(AtomicKind kind, llvm::Type *element) const {
  unsigned bytes = tilegpu::storageBytes(element);
  if (!isNative(kind, element, capability))
    return bytes == 2 || kind == AtomicKind::Exchange ? 1 : 0;
  if (kind != AtomicKind::FAdd || bytes == 8)
    return 1;
  return (capability >= 90 ? 16 : 4) / bytes;
}

static Value *applyUpdate(llvm::IRBuilderBase &builder, AtomicKind kind, Value *old, Value *value) {
  switch (kind) {
  case AtomicKind::Add:
    return builder.CreateAdd(old, value);
  case AtomicKind::FAdd:
    return builder.CreateFAdd(old, value);
  case AtomicKind::And:
    return builder.CreateAnd(old, value);
  case AtomicKind::Or:
    return builder.CreateOr(old, value);
  case AtomicKind::Xor:
    return builder.CreateXor(old, value);
  case AtomicKind::Max:
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, old, value);
  case AtomicKind::Min:
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, old, value);
  case AtomicKind::UMax:
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, old, value);
  case AtomicKind::UMin:
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, old, value);
  case AtomicKind::Exchange:
    break;
  }
  return value;
}

/// Updates a 16-bit element by swapping until no other thread has come between.
static Value *updateInLoop(llvm::IRBuilderBase &builder, Primitives &primitives,
                           const tilegpu::AtomicAccess &access, AtomicKind kind, Value *value) {
  tilegpu::AtomicAccess relaxed = access;
  relaxed.ordering = Ordering::Relaxed;
  Value *guess = primitives.atomicLoad(relaxed, builder.getInt16Ty());
  llvm::BasicBlock *before = builder.GetInsertBlock();
  auto *retry = llvm::BasicBlock::Create(builder.getContext(), "retry", before->getParent());
  auto *done = llvm::BasicBlock::Create(builder.getContext(), "done", before->getParent());
  builder.CreateBr(retry);

  builder.SetInsertPoint(retry);
  llvm::PHINode *expected = builder.CreatePHI(guess->getType(), 2);
  Value *old = builder.CreateBitCast(expected, value->getType());
  Value *updated = builder.CreateBitCast(applyUpdate(builder, kind, old, value), guess->getType());
  Value *found = primitives.atomicCompareExchange(access, expected, updated);
  expected->addIncoming(guess, before);
  expected->addIncoming(found, retry);
  builder.CreateCondBr(builder.CreateICmpEQ(found, expected), done, retry);
  builder.SetInsertPoint(done);
  return old;
}

Values Primitives::atomicUpdate(const tilegpu::AtomicAccess &access, AtomicKind kind,
                                ArrayRef<Value *> elements, bool needsOld) {
  llvm::Type *element = elements[0]->getType();
  if (kind == AtomicKind::Exchange && !needsOld && tilegpu::storageBytes(element) < 4) {
    Values words = tilegpu::packWords(builder, elements);
    return PtxInstruction(builder, atomicOpcode("st", access) + typeSuffix(words))
        .address(access.pointer)
        .operand(inRegisters(builder, words))
        .emit(access.predicate);
  }
  if (!isNative(kind, element, capability))
    return {updateInLoop(builder, *this, access, kind, elements[0])};

  bool isWide = tilegpu::storageBytes(element) == 8;
  Values operands = isWide
                        ? Values{builder.CreateBitOrPointerCast(elements[0], builder.getInt64Ty())}
                        : tilegpu::packWords(builder, elements);
  bool givesOld = needsOld || kind == AtomicKind::Exchange;
  PtxInstruction instruction(builder, atomicOpcode(givesOld ? "atom" : "red", access) + "." +
                                          updateSuffix(kind, element, elements.size()));
  if (givesOld)
    instruction.results(
        Values(operands.size(), llvm::Constant::getNullValue(operands[0]->getType())));
  Values old = instruction.address(access.pointer).operand(operands).emit(access.predicate);
  if (!needsOld)
    return {};
  return isWide ? Values{builder.CreateBitOrPointerCast(old[0], element)}
                : tilegpu::unpackWords(builder, old, element);
}

Value *Primitives::atomicCompareExchange(const tilegpu::AtomicAccess &access, Value *expected,
                                         Value *value) {
  return PtxInstruction(builder, atomicOpcode("atom", access) + ".cas" + typeSuffix(value))
      .results(llvm::Constant::getNullValue(value->getType()))
      .address(access.pointer)
      .operand(expected)
      .operand(value)
      .emit(access.predicate)[0];
}

Value *Primitives::atomicLoad(const tilegpu::AtomicAccess &access, llvm::IntegerType *type) {
  return load(builder, atomicOpcode("ld", access), access.pointer, access.predicate,
              llvm::Constant::getNullValue(type))[0];
}

void Primitives::fence(tile::Scope scope) {
  PtxInstruction(builder, llvm::Twine("fence.acq_rel.") + nameOf(scope)).emit(builder.getTrue());
}

} // namespace tritonc::nvidia

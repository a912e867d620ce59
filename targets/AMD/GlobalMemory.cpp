// An AMD instruction has no predicate: lanes are switched off by a branch around it. A buffer
// instruction avoids that, and 64-bit arithmetic in every lane. It adds a 32-bit offset to a base
// that the wave shares, and leaves out the lanes whose offset is past the buffer's size.

#include "AMD/Primitives.h"

#include "TileGPU/Lowering/Packing.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace tritonc::tilegpu;
using llvm::AtomicOrdering;

namespace tritonc::amd {

static constexpr unsigned kResourceAddressSpace = 8;
static constexpr uint32_t kOutOfRange = 0x80000000;

/// Gives what `body` does where the predicate holds. Without a result, `otherwise` is null.
llvm::Value *Primitives::onlyIf(llvm::Value *predicate, llvm::Value *otherwise,
                                llvm::function_ref<llvm::Value *()> body) {
  if (predicate == builder.getTrue())
    return body();
  llvm::BasicBlock *before = builder.GetInsertBlock();
  auto *after = llvm::BasicBlock::Create(builder.getContext(), "accessed", before->getParent(),
                                         before->getNextNode());
  auto *taken =
      llvm::BasicBlock::Create(builder.getContext(), "access", before->getParent(), after);
  builder.CreateCondBr(predicate, taken, after);
  builder.SetInsertPoint(taken);
  llvm::Value *result = body();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
  if (!otherwise)
    return nullptr;
  llvm::PHINode *merged = builder.CreatePHI(otherwise->getType(), 2);
  merged->addIncoming(result, taken);
  merged->addIncoming(otherwise, before);
  return merged;
}

llvm::Value *bufferResource(llvm::IRBuilderBase &builder, const Chip &chip, llvm::Value *base) {
  // The last word of the resource: a data format, which must be valid though it is not used, and
  // on RDNA also the mode in which offsets are checked against the size in bytes.
  uint32_t flags = chip.warpSize == 32 ? 0x31027000 : 0x27000;
  return builder.CreateIntrinsic(
      llvm::Intrinsic::amdgcn_make_buffer_rsrc,
      {builder.getPtrTy(kResourceAddressSpace), base->getType()},
      {base, builder.getInt16(0), builder.getInt64(kOutOfRange - 1), builder.getInt32(flags)});
}

llvm::Value *bufferOffset(llvm::IRBuilderBase &builder, const BufferAddress &address,
                          llvm::Value *predicate) {
  return builder.CreateNUWAdd(
      builder.CreateSelect(predicate, address.offset, builder.getInt32(kOutOfRange)),
      builder.getInt32(address.constant));
}

/// The resource, the lane's offset, a scalar offset and cache flags.
Primitives::Values Primitives::bufferOperands(const GlobalAccess &access) {
  return {bufferResource(builder, chip, access.buffer->base),
          bufferOffset(builder, *access.buffer, access.predicate), builder.getInt32(0),
          builder.getInt32(0)};
}

static llvm::Align alignmentOf(ArrayRef<llvm::Value *> words) {
  return llvm::Align(words.size() * storageBytes(words.front()->getType()));
}

static bool isVolatile(const GlobalAccess &access) {
  return access.isVolatile || access.cache == tile::Cache::CV || access.cache == tile::Cache::WT;
}

static bool isStreaming(const GlobalAccess &access) {
  return access.cache == tile::Cache::CS || access.cache == tile::Cache::CG;
}

static bool usesBuffer(const GlobalAccess &access) {
  return access.buffer && !isVolatile(access) && !isStreaming(access);
}

static llvm::Value *withCacheHint(llvm::Instruction *instruction, const GlobalAccess &access) {
  llvm::LLVMContext &context = instruction->getContext();
  auto *one = llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(context, APInt(32, 1)));
  if (isStreaming(access))
    instruction->setMetadata(llvm::LLVMContext::MD_nontemporal, llvm::MDNode::get(context, one));
  return instruction;
}

Primitives::Values Primitives::loadGlobal(const GlobalAccess &access,
                                          ArrayRef<llvm::Value *> otherwise) {
  llvm::Value *fill = packVector(builder, otherwise);
  if (!usesBuffer(access))
    return unpackVector(builder, onlyIf(access.predicate, fill, [&] {
                          return withCacheHint(
                              builder.CreateAlignedLoad(fill->getType(), access.pointer,
                                                        alignmentOf(otherwise), isVolatile(access)),
                              access);
                        }));
  llvm::Value *loaded = builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_raw_ptr_buffer_load,
                                                {fill->getType()}, bufferOperands(access));
  auto *constant = dyn_cast<llvm::Constant>(fill);
  bool fillsWithZero = constant && constant->isNullValue();
  return unpackVector(
      builder, fillsWithZero ? loaded : builder.CreateSelect(access.predicate, loaded, fill));
}

void Primitives::storeGlobal(const GlobalAccess &access, ArrayRef<llvm::Value *> words) {
  llvm::Value *value = packVector(builder, words);
  if (usesBuffer(access)) {
    Values operands = {value};
    operands.append(bufferOperands(access));
    builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_raw_ptr_buffer_store, {value->getType()},
                            operands);
    return;
  }
  onlyIf(access.predicate, nullptr, [&] {
    return withCacheHint(
        builder.CreateAlignedStore(value, access.pointer, alignmentOf(words), isVolatile(access)),
        access);
  });
}

//===--- Atomics ----------------------------------------------------------===//

llvm::SyncScope::ID Primitives::scopeOf(tile::Scope scope) {
  static constexpr StringLiteral inEnumOrder[] = {"workgroup", "agent", ""};
  return builder.getContext().getOrInsertSyncScopeID(inEnumOrder[static_cast<unsigned>(scope)]);
}

static AtomicOrdering orderingOf(tile::Ordering ordering) {
  using enum AtomicOrdering;
  static constexpr AtomicOrdering inEnumOrder[] = {Monotonic, Acquire, Release, AcquireRelease};
  return inEnumOrder[static_cast<unsigned>(ordering)];
}

/// The part of an ordering that applies to a read.
static AtomicOrdering readOrderingOf(tile::Ordering ordering) {
  return llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(orderingOf(ordering));
}

unsigned Primitives::atomicWidth(tile::AtomicKind kind, llvm::Type *element) const {
  if (element->isIntegerTy(1))
    return 0;
  return kind == tile::AtomicKind::FAdd && element->is16bitFPTy() ? 2 : 1;
}

Primitives::Values Primitives::atomicUpdate(const AtomicAccess &access, tile::AtomicKind kind,
                                            ArrayRef<llvm::Value *> elements, bool) {
  using Update = llvm::AtomicRMWInst;
  static constexpr Update::BinOp inEnumOrder[] = {
      Update::Add, Update::FAdd, Update::And,  Update::Or,   Update::Xor,
      Update::Max, Update::Min,  Update::UMax, Update::UMin, Update::Xchg};
  llvm::Value *value = packVector(builder, elements);
  return unpackVector(
      builder, onlyIf(access.predicate, llvm::Constant::getNullValue(value->getType()), [&] {
        // LLVM loops on a compare-and-swap where the instruction would flush denormals, or do
        // nothing in fine-grained memory.
        return builder.CreateAtomicRMW(inEnumOrder[static_cast<unsigned>(kind)], access.pointer,
                                       value, alignmentOf(elements), orderingOf(access.ordering),
                                       scopeOf(access.scope));
      }));
}

llvm::Value *Primitives::atomicCompareExchange(const AtomicAccess &access, llvm::Value *expected,
                                               llvm::Value *value) {
  return onlyIf(access.predicate, llvm::Constant::getNullValue(value->getType()), [&] {
    llvm::Value *outcome = builder.CreateAtomicCmpXchg(
        access.pointer, expected, value, alignmentOf(value), orderingOf(access.ordering),
        readOrderingOf(access.ordering), scopeOf(access.scope));
    return builder.CreateExtractValue(outcome, 0);
  });
}

llvm::Value *Primitives::atomicLoad(const AtomicAccess &access, llvm::IntegerType *type) {
  return onlyIf(access.predicate, llvm::Constant::getNullValue(type), [&] {
    llvm::LoadInst *load =
        builder.CreateAlignedLoad(type, access.pointer, llvm::Align(storageBytes(type)));
    load->setAtomic(readOrderingOf(access.ordering), scopeOf(access.scope));
    return load;
  });
}

void Primitives::fence(tile::Scope scope) {
  builder.CreateFence(AtomicOrdering::AcquireRelease, scopeOf(scope));
}

} // namespace tritonc::amd

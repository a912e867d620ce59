#ifndef TRITONC_AMD_PRIMITIVES_H
#define TRITONC_AMD_PRIMITIVES_H

#include "AMD/Chips.h"
#include "TileGPU/Lowering/GpuPrimitives.h"

namespace tritonc::amd {

/// The most instructions that `s_waitcnt` leaves running on CDNA, which by default is all.
struct Counters {
  unsigned global = 63;
  unsigned shared = 15;
};
void waitForCounters(llvm::IRBuilderBase &builder, Counters left);

/// The operands of a buffer instruction. A lane whose predicate fails is out of range.
llvm::Value *bufferResource(llvm::IRBuilderBase &builder, const Chip &chip, llvm::Value *base);
llvm::Value *bufferOffset(llvm::IRBuilderBase &builder, const tilegpu::BufferAddress &address,
                          llvm::Value *predicate);

class Primitives final : public tilegpu::GpuPrimitives {
public:
  Primitives(llvm::IRBuilderBase &builder, const AmdChip &chip) : builder(builder), chip(chip) {}

  void markKernel(llvm::Function &function, mlir::func::FuncOp kernel) override;

  llvm::Value *threadId() override;
  llvm::Value *blockId(unsigned axis) override;
  llvm::Value *blockCount(unsigned axis) override;

  void barrier(const tilegpu::Partition &partition) override;
  void warpBarrier() override;
  llvm::Value *shuffle(llvm::Value *word, llvm::Value *lane) override;
  llvm::Value *shuffleXor(llvm::Value *word, unsigned laneMask) override;

  Values loadColumn(llvm::Value *quarter) override;

  // These are in GlobalMemory.cpp.
  Values loadGlobal(const tilegpu::GlobalAccess &access,
                    llvm::ArrayRef<llvm::Value *> otherwise) override;
  void storeGlobal(const tilegpu::GlobalAccess &access,
                   llvm::ArrayRef<llvm::Value *> words) override;
  unsigned atomicWidth(tile::AtomicKind kind, llvm::Type *element) const override;
  Values atomicUpdate(const tilegpu::AtomicAccess &access, tile::AtomicKind kind,
                      llvm::ArrayRef<llvm::Value *> elements, bool needsOld) override;
  llvm::Value *atomicCompareExchange(const tilegpu::AtomicAccess &access, llvm::Value *expected,
                                     llvm::Value *value) override;
  llvm::Value *atomicLoad(const tilegpu::AtomicAccess &access, llvm::IntegerType *type) override;
  void fence(tile::Scope scope) override;

  llvm::Value *readCycles(bool pinsArithmetic) override;
  llvm::Value *readNanoseconds() override;

  void print(llvm::StringRef format, llvm::ArrayRef<llvm::Value *> arguments) override;
  void failAssertion(llvm::StringRef message, llvm::StringRef file, unsigned line) override;

private:
  void synchronize(llvm::Intrinsic::ID barrier, llvm::StringRef scope);
  llvm::Value *moveWithDpp(llvm::Value *word, unsigned control);
  llvm::Value *callRuntime(llvm::StringRef name, llvm::ArrayRef<llvm::Value *> arguments);
  llvm::Value *appendText(llvm::Value *message, llvm::StringRef text, bool isLast);

  llvm::Value *onlyIf(llvm::Value *predicate, llvm::Value *otherwise,
                      llvm::function_ref<llvm::Value *()> body);
  Values bufferOperands(const tilegpu::GlobalAccess &access);
  llvm::SyncScope::ID scopeOf(tile::Scope scope);

  llvm::IRBuilderBase &builder;
  const AmdChip &chip;
  unsigned threads = 0;
  bool ordersSharedOnly = false;
  /// Whether a release fence would wait for direct loads that may run on.
  bool avoidsRelease = false;
};

} // namespace tritonc::amd

#endif

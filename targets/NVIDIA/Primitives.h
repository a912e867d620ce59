#ifndef TRITONC_NVIDIA_PRIMITIVES_H
#define TRITONC_NVIDIA_PRIMITIVES_H

#include "TileGPU/Lowering/GpuPrimitives.h"

namespace tritonc::nvidia {

class Primitives final : public tilegpu::GpuPrimitives {
public:
  Primitives(llvm::IRBuilderBase &builder, unsigned capability)
      : builder(builder), capability(capability) {}

  void markKernel(llvm::Function &function, mlir::func::FuncOp kernel) override;
  void markTensorMap(llvm::Argument &parameter) override;

  llvm::Value *threadId() override;
  llvm::Value *blockId(unsigned axis) override;
  llvm::Value *blockCount(unsigned axis) override;

  void barrier(const tilegpu::Partition &partition) override;
  void warpBarrier() override;
  llvm::Value *shuffle(llvm::Value *word, llvm::Value *lane) override;
  llvm::Value *shuffleXor(llvm::Value *word, unsigned laneMask) override;
  llvm::Value *reduceWarp(mlir::Operation *combiner, llvm::Value *value) override;

  // These are in GlobalMemory.cpp.
  Values loadGlobal(const tilegpu::GlobalAccess &access,
                    llvm::ArrayRef<llvm::Value *> otherwise) override;
  void storeGlobal(const tilegpu::GlobalAccess &access,
                   llvm::ArrayRef<llvm::Value *> words) override;
  void prefetchGlobal(const tilegpu::GlobalAccess &access) override;
  unsigned atomicWidth(tile::AtomicKind kind, llvm::Type *element) const override;
  Values atomicUpdate(const tilegpu::AtomicAccess &access, tile::AtomicKind kind,
                      llvm::ArrayRef<llvm::Value *> elements, bool needsOld) override;
  llvm::Value *atomicCompareExchange(const tilegpu::AtomicAccess &access, llvm::Value *expected,
                                     llvm::Value *value) override;
  llvm::Value *atomicLoad(const tilegpu::AtomicAccess &access, llvm::IntegerType *type) override;
  void fence(tile::Scope scope) override;

  bool hasMatrixLoad() const override { return true; }
  bool hasMatrixStore() const override { return capability >= 90; }
  Values loadMatrices(llvm::Value *row, unsigned count, bool transposed) override;
  void storeMatrices(llvm::Value *row, llvm::ArrayRef<llvm::Value *> words,
                     bool transposed) override;

  llvm::Value *readCycles(bool pinsArithmetic) override;
  llvm::Value *readNanoseconds() override;

  void print(llvm::StringRef format, llvm::ArrayRef<llvm::Value *> arguments) override;
  void failAssertion(llvm::StringRef message, llvm::StringRef file, unsigned line) override;

private:
  llvm::Value *redux(llvm::Intrinsic::ID id, llvm::Value *word);
  llvm::Value *reduceFloats(llvm::Value *value, bool takesMax, bool keepsNaN);
  llvm::Value *string(llvm::StringRef text);
  void callRuntime(llvm::StringRef name, llvm::Type *result,
                   llvm::ArrayRef<llvm::Value *> arguments);

  llvm::IRBuilderBase &builder;
  unsigned capability;
  unsigned threads = 0;
  llvm::StringMap<llvm::Value *> strings;
};

} // namespace tritonc::nvidia

#endif

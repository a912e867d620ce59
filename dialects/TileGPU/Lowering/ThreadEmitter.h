#ifndef TRITONC_TILEGPU_LOWERING_THREADEMITTER_H
#define TRITONC_TILEGPU_LOWERING_THREADEMITTER_H

#include "Tile/Lowering/ScalarEmitter.h"
#include "TileGPU/IR/Chip.h"
#include "TileGPU/IR/TileGPUDialect.h"
#include "TileGPU/Lowering/GpuPrimitives.h"
#include "TileGPU/Lowering/Packing.h"

#include <functional>

namespace tritonc::tile {
class SourceLines;
} // namespace tritonc::tile

namespace tritonc::tilegpu {

class Recorder;

/// Writes the LLVM function that each thread of a block runs.
///
/// A tile becomes the thread's elements, in the order of `Layout::registers`. A scalar is one value
/// that every thread computes. A memory descriptor is a pointer to shared memory.
///
/// The emitter starts out knowing the ops that mean the same on every GPU. A target adds its own
/// with `on`, then calls `emitKernel` once.
class ThreadEmitter {
public:
  /// `primitives` and `scalars` must emit through `builder`.
  ThreadEmitter(llvm::IRBuilder<> &builder, const Chip &chip, GpuPrimitives &primitives,
                tile::ScalarEmitter &scalars);
  ~ThreadEmitter();

  /// Sets the lowering of `Op`, a callable `void(ThreadEmitter &, Op)`, in place of any earlier
  /// one.
  template <typename Op, typename Lowering>
  void on(Lowering lowering) {
    lowerings[mlir::TypeID::get<Op>()] = [this, lowering](mlir::Operation *op) {
      lowering(*this, mlir::cast<Op>(op));
    };
  }

  /// Adds the kernel's function to `module`. An error reads `file:line:column: error: ...`.
  llvm::Error emitKernel(mlir::func::FuncOp kernel, llvm::Module &module, bool lineInfo);

  llvm::IRBuilder<> &builder;
  const Chip &chip;
  GpuPrimitives &primitives;
  tile::ScalarEmitter &scalars;

  //===--- Values ---------------------------------------------------------===//

  Registers get(mlir::Value value);
  /// The only register of a scalar or a memory descriptor.
  llvm::Value *getScalar(mlir::Value value) { return get(value).front(); }
  void set(mlir::Value value, Registers registers);
  void setScalar(mlir::Value value, llvm::Value *scalar) { set(value, {scalar}); }
  /// The type of each register of a value.
  llvm::Type *registerType(mlir::Type type) const;
  /// A tile's layout. A scalar's is that of one element which all of the partition's threads hold.
  Layout layoutOf(mlir::Value value) const;

  //===--- Threads --------------------------------------------------------===//

  const Partition &partition() const { return current.partition; }
  /// Runs `body` with `partition` as the current one. The caller has branched on the warp.
  void inPartition(const Partition &partition, llvm::function_ref<void()> body);

  /// Like the warp id, counted from the partition's first warp.
  llvm::Value *threadId() const { return current.threadId; }
  llvm::Value *laneId();
  llvm::Value *warpId();
  /// The warp id after a shuffle, from which the assembler can tell that all lanes agree on it.
  llvm::Value *uniformWarpId() const { return current.uniformWarpId; }
  void barrier() { primitives.barrier(partition()); }

  /// The image of an i32 under a linear map.
  llvm::Value *apply(const BitMatrix &map, llvm::Value *input);
  /// `lanes(lane id) ^ warps(warp id)`
  llvm::Value *applyToThread(const BitMatrix &lanes, const BitMatrix &warps);
  /// The flat index of this thread's register 0.
  llvm::Value *firstIndex(const Layout &layout);
  /// Whether this is the first of the threads that hold the same elements.
  llvm::Value *isFirstReplica(const Layout &layout);

  //===--- Memory ---------------------------------------------------------===//

  /// The start of the block's shared memory, aligned to 1024 bytes.
  llvm::Value *sharedBase();
  /// The shared memory that the allocator gave to `op`.
  llvm::Value *scratchOf(mlir::Operation *op);
  /// `pointer` moved by an i32 number of bytes.
  llvm::Value *offsetBy(llvm::Value *pointer, llvm::Value *bytes);
  llvm::Value *offsetBy(llvm::Value *pointer, unsigned bytes);
  /// A variable of the thread, which the optimizer turns into registers.
  llvm::AllocaInst *createVariable(llvm::Type *type);

  //===--- Control --------------------------------------------------------===//

  llvm::Function &function() const { return *llvmFunction; }
  llvm::BasicBlock *createBlock(llvm::StringRef name);
  /// Emits the ops of a block, whose arguments have been set, except for its terminator.
  void emitOps(mlir::Block &block);
  /// Emits a block on the given arguments, and gives the operands of its terminator.
  llvm::SmallVector<Registers> emitBlock(mlir::Block &block, llvm::ArrayRef<Registers> arguments);
  /// The same for a block of scalars, such as a combiner.
  Registers emitScalarBlock(mlir::Block &block, llvm::ArrayRef<llvm::Value *> arguments);

  void ifThen(llvm::Value *condition, llvm::function_ref<void()> body);
  /// The same where one lane goes on to do a whole partition's work for its warp.
  void onOneLane(llvm::Value *isChosen, llvm::function_ref<void()> body);
  /// Gives the values of the branch taken.
  Registers ifThenElse(llvm::Value *condition, llvm::function_ref<Registers()> thenBody,
                       llvm::function_ref<Registers()> elseBody);

  /// Makes `emitKernel` fail. Lowering may go on, but only the first error counts.
  void fail(mlir::Operation *op, const llvm::Twine &message);

private:
  struct PartitionState {
    Partition partition;
    llvm::Value *threadId = nullptr;
    llvm::Value *uniformWarpId = nullptr;
  };

  void emitOp(mlir::Operation &op);
  void declareFunction(mlir::func::FuncOp kernel, llvm::Module &module);

  llvm::DenseMap<mlir::TypeID, std::function<void(mlir::Operation *)>> lowerings;
  llvm::DenseMap<mlir::Value, Registers> values;
  llvm::Function *llvmFunction = nullptr;
  llvm::GlobalVariable *sharedMemory = nullptr;
  std::unique_ptr<tile::SourceLines> sourceLines;
  /// Null unless the kernel is profiled.
  std::unique_ptr<Recorder> recorder;
  PartitionState current;
  std::string firstError;
};

} // namespace tritonc::tilegpu

#endif

#ifndef TRITONC_TILEGPU_LOWERING_GPUPRIMITIVES_H
#define TRITONC_TILEGPU_LOWERING_GPUPRIMITIVES_H

#include "Tile/IR/TileDialect.h"

#include "llvm/IR/IRBuilder.h"

namespace tritonc::tilegpu {

inline constexpr unsigned kGlobalAddressSpace = 1;
inline constexpr unsigned kSharedAddressSpace = 3;

/// The warps that run a piece of code together.
struct Partition {
  unsigned firstWarp = 0;
  unsigned warps = 0;
  /// The hardware barrier that these warps meet at. 0 is for the whole block.
  unsigned barrierId = 0;
};

/// An address as `base + offset + constant` bytes, where the whole warp has one `base` and the rest
/// is an i32 that is not negative.
struct BufferAddress {
  llvm::Value *base = nullptr;
  llvm::Value *offset = nullptr;
  unsigned constant = 0;
};

/// One thread's access to at most 16 aligned bytes of global memory.
struct GlobalAccess {
  llvm::Value *pointer = nullptr;
  /// An i1; the constant true for an access that always happens.
  llvm::Value *predicate = nullptr;
  /// `pointer` again, if the access is marked `tilegpu.buffer_addressing`.
  std::optional<BufferAddress> buffer = {};
  tile::Cache cache = tile::Cache::Default;
  tile::Eviction eviction = tile::Eviction::Normal;
  bool isVolatile = false;
};

/// One thread's atomic access to global memory.
struct AtomicAccess {
  llvm::Value *pointer = nullptr;
  llvm::Value *predicate = nullptr;
  tile::Ordering ordering = tile::Ordering::Relaxed;
  tile::Scope scope = tile::Scope::Device;
};

/// What the shared lowerings need from a vendor. Every method emits at the insertion point of the
/// builder that the implementation was made with.
///
/// Data moves as *words*: one i8, one i16, or one, two or four i32.
class GpuPrimitives {
public:
  using Values = llvm::SmallVector<llvm::Value *>;

  virtual ~GpuPrimitives() = default;

  /// Makes `function` a kernel, with the limits that the launch of `kernel` states.
  virtual void markKernel(llvm::Function &function, mlir::func::FuncOp kernel) = 0;
  /// Makes a pointer parameter stand for a tensor map that is passed by value.
  virtual void markTensorMap(llvm::Argument &parameter) {}

  /// The thread's number in its block. Like the next two, an i32.
  virtual llvm::Value *threadId() = 0;
  virtual llvm::Value *blockId(unsigned axis) = 0;
  virtual llvm::Value *blockCount(unsigned axis) = 0;

  /// Waits for the partition's warps, and orders their shared and global accesses.
  virtual void barrier(const Partition &partition) = 0;
  /// The same for the lanes of one warp.
  virtual void warpBarrier() = 0;
  /// The i32 `word` of lane `lane`.
  virtual llvm::Value *shuffle(llvm::Value *word, llvm::Value *lane) = 0;
  /// The i32 `word` of the lane whose number differs from this one's in the bits `laneMask`.
  virtual llvm::Value *shuffleXor(llvm::Value *word, unsigned laneMask) = 0;
  /// Combines `value` over the whole warp with the binary op `combiner`, if the chip has an
  /// instruction for that. Otherwise emits nothing and gives null.
  virtual llvm::Value *reduceWarp(mlir::Operation *combiner, llvm::Value *value) { return nullptr; }

  /// Gives `otherwise`, which also sets the size, where the predicate is false.
  virtual Values loadGlobal(const GlobalAccess &access,
                            llvm::ArrayRef<llvm::Value *> otherwise) = 0;
  virtual void storeGlobal(const GlobalAccess &access, llvm::ArrayRef<llvm::Value *> words) = 0;
  /// On a chip with `prefetchBytes`.
  virtual void prefetchGlobal(const GlobalAccess &access) {}

  /// The most neighbouring elements that one `atomicUpdate` takes; 0 if the chip cannot do it.
  virtual unsigned atomicWidth(tile::AtomicKind kind, llvm::Type *element) const { return 1; }
  /// The atomics take and give elements, not words, and give zero where the predicate is false.
  /// Without `needsOld` the result is not looked at.
  virtual Values atomicUpdate(const AtomicAccess &access, tile::AtomicKind kind,
                              llvm::ArrayRef<llvm::Value *> elements, bool needsOld) = 0;
  /// On integers of 16 bits or more.
  virtual llvm::Value *atomicCompareExchange(const AtomicAccess &access, llvm::Value *expected,
                                             llvm::Value *value) = 0;
  virtual llvm::Value *atomicLoad(const AtomicAccess &access, llvm::IntegerType *type) = 0;
  /// Acquires and releases.
  virtual void fence(tile::Scope scope) = 0;

  /// Whether a warp can move one, two or four matrices of 8 rows of 16 bytes between registers and
  /// shared memory. Lane `8 * m + r` gives the address of row `r` of matrix `m`. Word `m` of lane
  /// `4 * r + c` is word `c` of that row or, `transposed`, the 16-bit elements `r` of the rows
  /// `2 * c` and `2 * c + 1`.
  virtual bool hasMatrixLoad() const { return false; }
  virtual bool hasMatrixStore() const { return false; }
  virtual Values loadMatrices(llvm::Value *row, unsigned count, bool transposed) { return {}; }
  virtual void storeMatrices(llvm::Value *row, llvm::ArrayRef<llvm::Value *> words,
                             bool transposed) {}

  /// With `Chip::hasColumnLoad`: each 16 lanes read a matrix of 4 rows of 16 16-bit elements, and
  /// lane `c` gets column `c`, as two words. Lane `4 * r + q` gives the address of quarter `q` of
  /// row `r`. With 8 `columnLoadRows`, each 8 lanes read 8 rows of 8, and lane `r` gives row `r`.
  virtual Values loadColumn(llvm::Value *quarter) { return {}; }

  /// The low 32 bits of a clock that the warps of a block share. With `pinsArithmetic`, the
  /// assembler should move nothing across the reading.
  virtual llvm::Value *readCycles(bool pinsArithmetic) = 0;
  /// An i64 from a timer that the whole device shares.
  virtual llvm::Value *readNanoseconds() = 0;

  /// As C's `printf`. Arguments are i32, i64 or double.
  virtual void print(llvm::StringRef format, llvm::ArrayRef<llvm::Value *> arguments) = 0;
  /// Reports a failed assertion and ends the launch.
  virtual void failAssertion(llvm::StringRef message, llvm::StringRef file, unsigned line) = 0;
};

} // namespace tritonc::tilegpu

#endif

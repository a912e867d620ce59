#ifndef TRITONC_TILEGPU_LOWERING_RECORDER_H
#define TRITONC_TILEGPU_LOWERING_RECORDER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace llvm {
class AllocaInst;
class Value;
} // namespace llvm

namespace tritonc::tilegpu {

class ThreadEmitter;

/// On a kernel that records its progress: whether arithmetic must stay between its records. Its
/// last three parameters are the address, the stride and the capacity that "Launcher/Recording.h"
/// describes. With a capacity of 0 it writes nothing.
inline constexpr llvm::StringLiteral kRecordsAttr = "profile.records";
/// On an op: the encoded `Move`s to record around it.
inline constexpr llvm::StringLiteral kRecordsBeforeAttr = "profile.before";
inline constexpr llvm::StringLiteral kRecordsAfterAttr = "profile.after";

/// Writes a warp's track. Every lane counts the records, and one stores those that have room. It
/// takes six registers, and neither shared memory nor a branch.
class Recorder {
public:
  /// Emits the start of the track.
  Recorder(ThreadEmitter &emitter, mlir::func::FuncOp kernel);

  /// Emits the records that `op` has under the name `attribute`.
  void record(mlir::Operation *op, llvm::StringRef attribute);
  /// Emits `body`, which records, for the one lane of the warp for which `isChosen` holds.
  void onOneLane(llvm::Value *isChosen, llvm::function_ref<void()> body);
  void finish();

private:
  struct Record {
    llvm::Value *pointer, *hasRoom, *word, *cycle;
  };

  void store(const Record &made);
  void store(llvm::Value *pointer, llvm::Value *predicate, llvm::ArrayRef<llvm::Value *> words);
  void stamp(unsigned offset, llvm::Value *last);
  llvm::Value *readCount();
  llvm::Value *blockNumber();

  ThreadEmitter &emitter;
  bool pinsArithmetic;
  llvm::Value *memory, *capacity;
  llvm::Value *track;
  /// The records that the warp, and this lane, may store.
  llvm::Value *warpRoom, *room;
  llvm::AllocaInst *count;
  /// Records that follow one another in a block share one address and one test for room.
  struct {
    mlir::Block *block = nullptr;
    llvm::Value *start = nullptr, *hasRoom = nullptr;
    unsigned size = 0;
  } group;
  /// Records whose clocks are read, by the op after which they are stored.
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<Record, 1>> deferred;
};

} // namespace tritonc::tilegpu

#endif

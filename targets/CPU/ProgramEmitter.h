#ifndef TRITONC_CPU_PROGRAMEMITTER_H
#define TRITONC_CPU_PROGRAMEMITTER_H

#include "CPU/ElementEmitter.h"
#include "CPU/InstructionSet.h"
#include "CPU/StoragePlan.h"
#include "Tile/Analysis/IndexAnalysis.h"
#include "Tile/Lowering/SourceLines.h"

#include <map>

namespace tritonc::cpu {

/// Some neighbouring elements of a tile: `lanes` of them along `axis`, from `coordinates` on.
struct Position {
  /// Each is an i64.
  llvm::SmallVector<llvm::Value *, 4> coordinates;
  unsigned axis = 0;
  unsigned lanes = 1;

  Position movedTo(unsigned along, llvm::Value *coordinate) const {
    Position moved = *this;
    moved.coordinates[along] = coordinate;
    return moved;
  }
  Position withLanes(unsigned count) const { return {coordinates, axis, count}; }
  bool operator==(const Position &) const = default;
};

/// The memory of a tile, in row-major order, or of a scalar.
struct Buffer {
  llvm::Value *base = nullptr;
  mlir::Type type;
  /// If not zero, the last axis is cut into panels this wide, which lie one after another.
  int64_t panel = 0;
};

/// A loaded line that stays in its array up to `edge`, and is in `rest` from there on.
struct Loan {
  Buffer array;
  Buffer rest;
  /// An i64 that counts whole vectors' elements. A store into the array takes it to zero.
  llvm::AllocaInst *edge = nullptr;
  /// An i64. From here on all elements are the same, and `rest` holds one vector of them.
  llvm::Value *padding = nullptr;
  mlir::Operation *firstReader = nullptr;
};

/// How many bytes ahead of a stream a prefetch must be to hide the wait for memory.
inline constexpr int64_t prefetchDistance = 2048;
inline constexpr uint64_t cacheLineBytes = 64;

enum class CacheLevel { First, Second };

/// Elements that need not be computed.
using Known = llvm::SmallVector<std::tuple<mlir::Value, Position, llvm::Value *>>;

/// Emits the function that runs one program of a kernel, a `ProgramFunction`. Each op that has a
/// buffer or an effect becomes a loop over rows around a loop over vectors.
class ProgramEmitter {
public:
  struct Inputs {
    mlir::func::FuncOp kernel;
    const StoragePlan &plan;
    const tile::IndexAnalysis &indices;
    const InstructionSet &instructions;
    /// The support code, which tells what math functions there are.
    const llvm::Module &support;
    bool fpFusion;
    /// Null unless line tables are wanted.
    const tile::SourceLines *lines;
  };

  ProgramEmitter(const Inputs &inputs, llvm::Function &function);

  /// Reports failures at their ops.
  mlir::LogicalResult emitKernel();
  uint64_t scratchBytes() const;

  // Values: ProgramEmitter.cpp and Elements.cpp.

  /// The elements at a position: a scalar if they are all the same, else a vector.
  llvm::Value *read(mlir::Value value, const Position &position = {});
  /// As `read`, but a vector whenever there are several lanes.
  llvm::Value *readLanes(mlir::Value value, const Position &position, Known known = {});
  llvm::Value *read(const Buffer &buffer, const Position &position);
  /// The lanes must lie side by side in the buffer.
  void write(const Buffer &buffer, const Position &position, llvm::Value *elements);
  void copy(mlir::Value value, const Buffer &buffer);
  llvm::Value *addressOf(const Buffer &buffer, const Position &position);
  /// The operand that a fused shape op takes its elements from, and where; empty for other ops.
  std::optional<Position> sourcePosition(mlir::OpResult result, const Position &position);

  /// The buffer that an op's result is to be written to.
  Buffer define(mlir::Value result);
  /// A buffer that lasts as long as `owner`, or only for the current op without one.
  Buffer allocate(mlir::Type type, mlir::Value owner = {}, int64_t panel = 0);
  /// Null for a fused or borrowed tile.
  const Buffer *findBuffer(mlir::Value value) const;
  /// Gives a value the buffer's contents: a scalar those of now, and a tile those of when it is
  /// read.
  void bind(mlir::Value value, const Buffer &buffer);
  /// Emits a block, and leaves what its terminator passes on in `destinations`.
  void emitBlock(mlir::Block &block, llvm::ArrayRef<Buffer> destinations);
  /// Runs the scalar region of a reduction, scan or map; on vectors if `lanesFor` allows them.
  llvm::SmallVector<llvm::Value *> call(mlir::Region &region,
                                        llvm::ArrayRef<llvm::Value *> arguments);
  unsigned lanesFor(mlir::Region &region) const;

  // Borrowed loads: Loans.cpp.

  void borrow(mlir::Value value, const Loan &loan);
  Loan &loanOf(mlir::Value value);
  /// Moves a borrowed tile into its own buffer.
  void detach(mlir::Value value);
  /// For the current op's loop over a tile of this type: asks for what lies behind the borrowed
  /// lines that it reads for the last time. `isStreaming` says that the launch is too large for the
  /// caches.
  void prefetchLoans(mlir::Type type, const Position &position, bool isStreaming = false);
  /// The same for a reduction, which waits for memory as a matrix-vector product does. It asks once
  /// for each cache line: `offset` counts the elements since the start of an unrolled round.
  void prefetchForReduction(mlir::Type type, const Position &position, int64_t offset);
  /// Asks for the cache line that is `bytes` past an address.
  void prefetch(llvm::Value *address, int64_t bytes, CacheLevel nearest = CacheLevel::First);

  // Control flow: Loops.cpp.

  using Body = llvm::function_ref<void()>;
  using PositionBody = llvm::function_ref<void(const Position &)>;
  void emitIf(llvm::Value *condition, Body then, Body otherwise = nullptr);
  /// Runs the body again for as long as it gives true.
  void emitRepeat(llvm::function_ref<llvm::Value *()> body);
  void emitLoop(int64_t begin, int64_t end, int64_t step,
                llvm::function_ref<void(llvm::Value *)> body);
  void emitLoop(llvm::Value *begin, llvm::Value *end, int64_t step,
                llvm::function_ref<void(llvm::Value *)> body);
  /// Visits the start of each line along `axis`.
  void forEachLine(mlir::Type type, unsigned axis, PositionBody body);
  /// Visits a line in pieces of at most `maxLanes`.
  void forEachVector(mlir::Type type, const Position &line, unsigned maxLanes, PositionBody body);
  /// Visits a whole tile, or a scalar, in pieces of at most `maxLanes`.
  void forEach(mlir::Type type, unsigned maxLanes, PositionBody body);

  /// A local variable, which ends up in a register.
  llvm::AllocaInst *variable(llvm::Value *initial);
  llvm::Value *valueOf(llvm::AllocaInst *variable);
  llvm::Value *programId(unsigned axis);
  llvm::Value *gridSize(unsigned axis);
  void error(mlir::Operation *op, const llvm::Twine &message);

  const Inputs inputs;
  llvm::IRBuilder<> builder;
  ElementEmitter elements;

private:
  struct Allocation {
    uint64_t offset;
    uint64_t bytes;
  };

  /// While it lives, instructions belong to the source line of an op.
  class AtLine {
  public:
    AtLine(ProgramEmitter &emitter, mlir::Operation *op);
    ~AtLine() { builder.SetCurrentDebugLocation(outer); }

  private:
    llvm::IRBuilderBase &builder;
    llvm::DebugLoc outer;
  };

  void emit(mlir::Operation *op);
  llvm::Value *compute(mlir::OpResult result, const Position &position, Known &known);
  llvm::Value *read(mlir::Value value, const Position &position, Known &known);
  llvm::Value *readLoan(mlir::Value value, const Position &position);
  bool endsLoan(mlir::Value value, mlir::Type type) const;
  void prefetchLoan(mlir::Value value, const Position &position,
                    std::optional<CacheLevel> forStream);
  llvm::Value *readConstant(mlir::arith::ConstantOp op, const Position &position);
  llvm::Value *readPlace(size_t offset, unsigned axis);
  void release(mlir::Operation *op);

  llvm::Function &function;
  llvm::DenseMap<mlir::Value, llvm::Value *> scalars;
  llvm::DenseMap<mlir::Value, Buffer> buffers;
  llvm::MapVector<mlir::Value, Loan> loans;
  /// Where a block's results have to end up, so that their ops can write them there at once.
  llvm::DenseMap<mlir::Value, Buffer> wanted;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<Allocation, 2>> releasedAfter;
  std::map<uint64_t, llvm::SmallVector<uint64_t>> freeOffsets;
  mlir::Operation *current = nullptr;
  uint64_t usedBytes = 0;
  bool failed = false;
};

/// An i1 that tells whether a line of a tile of pointers holds consecutive addresses.
llvm::Value *isContiguous(ProgramEmitter &emitter, mlir::Value pointers, const Position &line);
/// Whether its step is one element for any arguments, short of an overflow.
bool hasUnitStep(ProgramEmitter &emitter, mlir::Value pointers, const Position &line);

/// Two i64s about a line of a mask: it is true before `on`, and false from `off` on.
struct MaskExtent {
  llvm::Value *on;
  llvm::Value *off;
};
MaskExtent extentOf(ProgramEmitter &emitter, mlir::Value mask, const Position &line);

/// The width of the panels in which dots want this tile; zero unless only they read it.
int64_t panelFor(mlir::Value value, const InstructionSet &instructions);

/// Fills a buffer from a source whose vectors run along another axis, `across`.
void writeTurned(ProgramEmitter &emitter, const Buffer &buffer, unsigned across,
                 llvm::function_ref<llvm::Value *(const Position &)> read);

// Each of these emits one family of ops, and returns whether `op` belongs to it.
bool emitCombining(ProgramEmitter &emitter, mlir::Operation *op);
bool emitControlFlow(ProgramEmitter &emitter, mlir::Operation *op);
bool emitDebugging(ProgramEmitter &emitter, mlir::Operation *op);
bool emitDot(ProgramEmitter &emitter, mlir::Operation *op);
bool emitRearrangement(ProgramEmitter &emitter, mlir::Operation *op);
bool emitScalarAccess(ProgramEmitter &emitter, mlir::Operation *op);
bool emitVectorAccess(ProgramEmitter &emitter, mlir::Operation *op);

} // namespace tritonc::cpu

#endif

#ifndef TRITONC_NVIDIA_MATRIX_FRAGMENTS_H
#define TRITONC_NVIDIA_MATRIX_FRAGMENTS_H

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::nvidia {

/// Every instruction sums over this many bytes of each factor.
inline constexpr unsigned kDepthBytes = 32;

/// A place in a batch of matrices.
struct Position {
  uint32_t batch = 0, row = 0, column = 0;
};

/// A stored tile or buffer, seen as a batch of matrices.
struct MatrixAxes {
  MatrixAxes(Shape shape, bool transposed);

  uint32_t indexOf(Position position) const;
  Position positionOf(uint32_t index) const;

  std::optional<AxisBits> batches;
  AxisBits rows, columns;
};

/// A thread's part of a matrix, cut into the operands of instructions. Positions leave out what the
/// thread's lane and warp add, and wrap around in a matrix that is smaller than an instruction.
class Fragments {
public:
  Fragments(tilegpu::ThreadEmitter &emitter, mlir::Value tile, bool transposed);

  /// The four words of a left operand.
  tilegpu::Registers lhsWords(Position corner) const;
  /// The two words of a right operand.
  tilegpu::Registers rhsWords(Position corner) const;
  /// The element at a position that the thread holds.
  llvm::Value *element(Position position) const;
  /// Where the instructions start that cover a result, if each is `columns` wide.
  llvm::SmallVector<Position> corners(unsigned columns) const;
  /// The registers that one of them sums in, in its order.
  llvm::SmallVector<unsigned> sumRegisters(Position corner, unsigned columns) const;

  Layout layout;
  MatrixAxes axes;

private:
  llvm::Value *word(Position first, bool alongRows) const;
  /// How far along the depth a thread's second word lies.
  uint32_t secondWord(const AxisBits &depth) const;

  tilegpu::ThreadEmitter &emitter;
  mlir::Value tile;
  unsigned perWord;
  /// An instruction gives each thread two rows. They are 8 apart, unless the layout permutes rows.
  uint32_t secondRow;
};

/// The name of a factor's or a sum's type in an instruction.
const char *typeName(mlir::Type element, bool isSum);

void lowerMmaSync(tilegpu::ThreadEmitter &emitter, tilegpu::MmaOp op, unsigned capability);
void lowerWgmma(tilegpu::ThreadEmitter &emitter, tilegpu::WarpGroupMmaOp op);
void lowerMmaWait(tilegpu::ThreadEmitter &emitter, tilegpu::MmaWaitOp op);
void lowerTmemMma(tilegpu::ThreadEmitter &emitter, tilegpu::TmemMmaOp op);
void lowerTmemScaledMma(tilegpu::ThreadEmitter &emitter, tilegpu::TmemScaledMmaOp op);
void lowerTmemCopy(tilegpu::ThreadEmitter &emitter, tilegpu::TmemCopyOp op);
/// Where blocks act in pairs on tensor memory, runs `body` only in the first of each.
void onFirstOfPair(tilegpu::ThreadEmitter &emitter, mlir::Operation *op,
                   llvm::function_ref<void()> body);
void addTensorMemoryLowerings(tilegpu::ThreadEmitter &emitter);
/// Orders the thread's next access to tensor memory after its last barrier or wait.
void emitFenceAfterSync(llvm::IRBuilderBase &builder);

} // namespace tritonc::nvidia

#endif

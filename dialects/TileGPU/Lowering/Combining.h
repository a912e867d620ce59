#ifndef TRITONC_TILEGPU_LOWERING_COMBINING_H
#define TRITONC_TILEGPU_LOWERING_COMBINING_H

// What reductions and scans have in common. Both work on several tiles of one layout at once.

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::tilegpu {

/// One element of each operand: a side of the combiner.
using Tuple = Registers;

/// Tiles of which some bits of the axis have been combined away already.
struct Partials {
  Layout layout;
  /// The index bits that are left of the axis.
  uint32_t axis = 0;
  /// One for each register.
  llvm::SmallVector<Tuple, 4> tuples;

  /// The layout and axis once the index bits `dropped` are gone too, with no tuples yet.
  Partials without(uint32_t dropped) const;
  /// This layout with no bit of the axis in the warps. The bits `spread` go to lanes that hold
  /// copies, while there are any, and the others to registers.
  Layout gatheredIntoWarps(uint32_t spread) const;

  /// The registers of one operand.
  Registers operand(unsigned number) const;
  /// Replaces each operand's registers by `move` of them, which gives them in `newLayout`.
  Partials moved(const Layout &newLayout,
                 llvm::function_ref<Registers(unsigned number, const Registers &)> move) const;
};

/// The layout and axis of the operands of a reduction or scan, with no tuples.
Partials shapeOfOperands(mlir::Operation *op, unsigned axis);
/// The shared memory that `Combiner::exchange` needs for tiles with this many index bits.
unsigned exchangeBytes(mlir::Operation *op, unsigned indexBits);

/// Emits the region of a reduction or a scan, and moves its tuples.
class Combiner {
public:
  Combiner(ThreadEmitter &emitter, mlir::Operation *op) : emitter(emitter), op(op) {}

  Partials operands(unsigned axis) const;
  void setResults(const Partials &results) const;

  Tuple combine(const Tuple &earlier, const Tuple &later) const;
  /// The region's op, if it is a single commutative one on both arguments.
  mlir::Operation *commutativeOp() const;
  bool isCostly() const {
    constexpr unsigned kCheapOps = 4;
    return op->getRegion(0).front().getOperations().size() > kCheapOps + 1;
  }

  Tuple select(llvm::Value *condition, const Tuple &ifTrue, const Tuple &ifFalse) const;
  Tuple shuffle(const Tuple &tuple, llvm::Value *lane) const;
  Tuple shuffleXor(const Tuple &tuple, unsigned laneMask) const;
  /// Changes the layout through the op's shared memory, with one barrier.
  Partials exchange(const Partials &partials, const Layout &layout) const;
  /// Changes the layout as `exchangeWithinWarp` does.
  Partials exchangeWithinWarp(const Partials &partials, const Layout &layout) const;

  ThreadEmitter &emitter;

private:
  mlir::Operation *op;
};

} // namespace tritonc::tilegpu

#endif

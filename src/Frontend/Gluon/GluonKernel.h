#ifndef TRITONC_FRONTEND_GLUON_GLUONKERNEL_H
#define TRITONC_FRONTEND_GLUON_GLUONKERNEL_H

// Gluon is Triton with layouts, shared memory and warps of the author's choosing, and most of it is
// Python in Prelude/Gluon. A kernel is a Gluon kernel from its first use of any of these.
//
// A tile's layout is no part of its type here. It is worked out from the op that makes the tile,
// when the program asks for it, and at the end for each op, which is then marked with it.

#include "../Evaluator.h"

namespace tritonc::frontend {

class GluonKernel final : public mlir::OpBuilder::Listener {
public:
  struct TileLayout {
    /// An instance of a layout class, or None to leave it to the compiler.
    Value object = {};
    /// The flat index that each bit of a thread's number adds.
    mlir::DenseI32ArrayAttr bits = nullptr;
  };

  /// Follows what `builder` emits, for as long as it lives.
  GluonKernel(Evaluator &evaluator, TileBuilder &builder);
  ~GluonKernel() override;
  /// Makes the kernel that is being compiled a Gluon kernel.
  static GluonKernel &enter(Evaluator &evaluator);
  /// Null unless it is one.
  static GluonKernel *find(TileBuilder &builder);

  TileLayout layoutOf(mlir::Value tile);
  /// `described` is what the prelude's `describe` gives.
  void setLayout(mlir::Value tile, const Value &described) { layouts[tile] = read(described); }
  /// A loop's body is traced before the loop exists, so its arguments cannot be followed.
  void noteCarried(mlir::Value argument, mlir::Value initial) { carried[argument] = initial; }
  /// Calls a pure function of the prelude, once for equal arguments. An unrolled kernel asks the
  /// same of a few layouts so often that it would exceed the limit on operations.
  Value callOnce(const Value &function, ArrayRef<Value> arguments);
  /// Marks the finished function and its ops. Fails where layouts that must agree do not.
  void finish(mlir::func::FuncOp function);

  /// The kernel's shared memory, in the order in which it was asked for.
  SmallVector<mlir::Value> allocations;
  /// The warps of the partition that is being traced, within a `warp_specialize`.
  std::optional<int64_t> partitionWarps;

private:
  void notifyOperationInserted(mlir::Operation *op, mlir::OpBuilder::InsertPoint) override;
  TileLayout infer(mlir::Value tile);
  TileLayout inferMerged(mlir::Operation *control, unsigned number);
  TileLayout inferRearranged(mlir::Operation *op);
  TileLayout commonLayout(mlir::Operation *op);
  TileLayout read(const Value &described);

  Evaluator &evaluator;
  TileBuilder &builder;
  bool isEntered = false;
  llvm::DenseMap<mlir::Value, TileLayout> layouts;
  llvm::DenseMap<mlir::Value, mlir::Value> carried;
  llvm::DenseMap<mlir::Operation *, SourceRange> positions;
  llvm::StringMap<Value> answers;
};

/// What the prelude imports from `_explicit`.
ArrayRef<Builtin> getGluonBuiltins();

} // namespace tritonc::frontend

#endif

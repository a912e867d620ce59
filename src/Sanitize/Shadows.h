#ifndef TRITONC_SANITIZE_SHADOWS_H
#define TRITONC_SANITIZE_SHADOWS_H

// A value's *shadow* is a few integer tiles of its shape, which say more about each element. It
// moves with the element through shape ops, selects, loops, branches and combiners.

#include "Bits.h"

namespace tritonc::sanitize {

using ValueSet = llvm::DenseSet<mlir::Value>;

/// Which values each value may be computed from.
class DataFlow {
public:
  /// Elements flow wherever `Shadows` moves them, and from an operand to the results if `passes`.
  DataFlow(mlir::func::FuncOp kernel, llvm::function_ref<bool(mlir::OpOperand &)> passes);

  /// These include `values` themselves.
  ValueSet findUsers(llvm::ArrayRef<mlir::Value> values) const;
  ValueSet findSources(llvm::ArrayRef<mlir::Value> values) const;
  ValueSet findBetween(llvm::ArrayRef<mlir::Value> sources,
                       llvm::ArrayRef<mlir::Value> users) const;

private:
  void connect(mlir::ValueRange from, mlir::ValueRange to);
  void connectRegions(mlir::Operation *op);

  llvm::DenseMap<mlir::Value, Values> forward, backward;
};

/// Adds shadows to a kernel. A subclass says what the ops that compute do to them.
class Shadows {
public:
  /// Each shadow has `parts` tiles of `width` bits.
  Shadows(mlir::func::FuncOp kernel, unsigned parts, unsigned width)
      : builder(kernel.getLoc(), kernel.getContext()), parts(parts), width(width) {}
  virtual ~Shadows() = default;

protected:
  /// Only the values of `wanted` get a shadow. That of any other is zero.
  void addShadows(mlir::func::FuncOp kernel, ValueSet wanted);

  /// For each op that does more than move elements. The builder stands behind it.
  virtual void visit(mlir::Operation *op) = 0;
  /// After the shadow of its source has moved.
  virtual void visitGather(tile::GatherOp) {}
  virtual void visitParameter(mlir::Value) {}
  /// For each shadow that leaves a reduction, a scan or a map.
  virtual void leaveCombiner(Values &) {}

  /// Only for the results of the op that is visited.
  bool isWanted(mlir::Value value) const { return wanted.contains(value); }
  bool hasShadow(mlir::Value value) const { return shadows.contains(value); }
  Values getShadow(mlir::Value value);
  void setShadow(mlir::Value value, Values shadow) { shadows[value] = std::move(shadow); }
  Values emptyShadow(mlir::Type model);
  static Values select(Bits condition, mlir::ValueRange ifTrue, mlir::ValueRange ifFalse);

  Builder builder;
  const unsigned parts;

private:
  /// The positions in a list of values that have a shadow.
  using Slots = llvm::SmallVector<unsigned>;

  void walk(llvm::ArrayRef<mlir::Operation *> ops);
  Slots findSlots(llvm::ArrayRef<mlir::ValueRange> lists) const;
  Values gather(mlir::ValueRange values, const Slots &slots);
  void scatter(mlir::ValueRange values, const Slots &slots, mlir::ValueRange flat);
  void addArguments(mlir::Block &block, mlir::ValueRange values, const Slots &slots, unsigned at);
  void walkAndYield(mlir::Block &block, const Slots &slots, unsigned skipped = 0);
  mlir::Operation *extend(mlir::Operation *op, mlir::ValueRange operands, const Slots &results);
  void extendFor(mlir::scf::ForOp loop);
  void extendWhile(mlir::scf::WhileOp loop);
  void extendIf(mlir::scf::IfOp branch);
  void extendCombiner(mlir::Operation *op);
  void move(mlir::Operation *op);

  const unsigned width;
  ValueSet wanted;
  llvm::DenseMap<mlir::Value, Values> shadows;
};

} // namespace tritonc::sanitize

#endif

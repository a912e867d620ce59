// Layouts are assigned once, and never rewritten. Where two meet, there is a conversion.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Layout/LayoutRules.h"
#include "TileGPU/Transforms/Layout/LayoutSearch.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

using Copies = DenseMap<std::pair<Value, Type>, Value>;

struct LayoutWriter {
  void run();
  Value provide(Value value, const Layout &layout, Operation *user, bool staysInPlace = false);

  Kernel &kernel;
  const TileOps &ops;
  LayoutPlan plan;
  Copies provided = Copies(), providedInPlace = Copies();
};

} // namespace

/// `value` in `layout`. What is made for it goes in the value's block, just before the first user.
/// A load stays in its place among the stores, and so must all that it needs.
Value LayoutWriter::provide(Value value, const Layout &layout, Operation *user, bool staysInPlace) {
  RankedTensorType type = withLayout(value.getType(), layout);
  if (value.getType() == type)
    return value;
  Operation *source = value.getDefiningOp();
  staysInPlace |= ops.free.contains(source) && isa<tile::LoadOp>(source);
  Copies &copies = staysInPlace ? providedInPlace : provided;
  if (Value known = copies.lookup({value, type}))
    return known;
  OpBuilder builder(staysInPlace ? source : value.getParentBlock()->findAncestorOpInBlock(*user));
  if (!ops.free.contains(source))
    return copies[{value, type}] = ConvertLayoutOp::create(builder, value.getLoc(), type, value);

  Operation *copy = builder.clone(*source);
  copy->getResult(0).setType(type);
  if (auto constant = dyn_cast<arith::ConstantOp>(copy))
    constant.setValueAttr(cast<DenseElementsAttr>(constant.getValue()).reshape(type));
  for (OpOperand &operand : copy->getOpOperands())
    if (isTile(operand.get().getType()))
      operand.set(provide(operand.get(), operandLayout(source, layout), copy, staysInPlace));
  return copies[{value, type}] = copy->getResult(0);
}

void LayoutWriter::run() {
  for (auto &[value, layout] : plan.layouts)
    value.setType(withLayout(value.getType(), layout));
  for (Operation *op : ops.fixed)
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      if (!isTile(value.getType()))
        continue;
      std::optional<Layout> layout = plan.wantedBy(operand);
      if (!layout && ops.free.contains(value.getDefiningOp())) {
        Shape shape = tile::shapeOf(value.getType());
        auto share = dyn_cast<AllocOp>(op);
        layout = blockedLayout(shape, share ? share.getType().getInnerAxis() : shape.size() - 1,
                               std::max(128 / tile::elementBits(value.getType()), 1U),
                               kernel.threadsOf(op));
      }
      if (layout)
        operand.set(provide(value, *layout, op));
    }
  eraseDeadCode(kernel.function);
}

static void assignLayouts(Kernel &kernel) {
  sortUses(kernel.function);
  TileOps ops(kernel.function);
  LayoutDecisions decisions;
  if (kernel.choices.searchesLayouts)
    decisions = searchLayouts(kernel, ops);
  LayoutWriter{kernel, ops, LayoutPlan(kernel, ops, decisions)}.run();
}

#define GEN_PASS_DEF_ASSIGNLAYOUTS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct AssignLayouts : KernelPass<impl::AssignLayoutsBase<AssignLayouts>, assignLayouts> {};
} // namespace

} // namespace tritonc::tilegpu

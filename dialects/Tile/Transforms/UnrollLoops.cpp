#include "Tile/Transforms/UnrollLoops.h"

#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tritonc::tile {

/// A factor is a hint, and is ignored if the body would outgrow this many ops.
constexpr int64_t kLargestBody = 20000;

static int64_t countOps(scf::ForOp loop) {
  int64_t count = 0;
  loop.walk([&](Operation *) { ++count; });
  return count;
}

/// Upstream's unroller is not used because its bounds are wrong for an empty or a huge range.
scf::ForOp unrollLoop(scf::ForOp loop, int64_t factor) {
  if (factor <= 1 || factor > kLargestBody / countOps(loop) || loop.getUnsignedCmp() ||
      !llvm::isIntN(elementBits(loop.getStep().getType()), factor))
    return nullptr;
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Type type = loop.getInductionVar().getType();
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(builder, builder.getIntegerAttr(type, value));
  };
  Value lower = loop.getLowerBound(), step = loop.getStep();
  Value end = arith::MaxSIOp::create(builder, loop.getUpperBound(), lower);
  Value steps = arith::DivUIOp::create(builder, arith::SubIOp::create(builder, end, lower), step);
  Value groups = arith::DivUIOp::create(builder, steps, constant(factor));
  Value stride = arith::MulIOp::create(builder, step, constant(factor));
  auto startOf = [&](Value group) -> Value {
    return arith::AddIOp::create(builder, lower, arith::MulIOp::create(builder, group, stride));
  };

  auto unrolled = scf::ForOp::create(builder, constant(0), groups, constant(1), loop.getInitArgs(),
                                     [&](OpBuilder &, Location, Value group, ValueRange first) {
                                       SmallVector<Value> carried = first;
                                       Value index = startOf(group);
                                       for (int64_t copy = 0; copy < factor; ++copy) {
                                         IRMapping mapping;
                                         mapping.map(loop.getInductionVar(), index);
                                         mapping.map(loop.getRegionIterArgs(), carried);
                                         for (Operation &op : loop.getBody()->without_terminator())
                                           builder.clone(op, mapping);
                                         for (auto [value, yielded] :
                                              llvm::zip(carried, loop.getYieldedValues()))
                                           value = mapping.lookupOrDefault(yielded);
                                         index = arith::AddIOp::create(builder, index, step);
                                       }
                                       scf::YieldOp::create(builder, carried);
                                     });
  unrolled->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  loop.setLowerBound(startOf(groups));
  loop.getInitArgsMutable().assign(unrolled.getResults());
  loop->setAttr(kNumStagesAttr, builder.getI32IntegerAttr(1));
  return unrolled;
}

#define GEN_PASS_DEF_UNROLLLOOPS
#include "Tile/Transforms/Passes.h.inc"

namespace {

struct UnrollLoops : impl::UnrollLoopsBase<UnrollLoops> {
  void runOnOperation() override {
    getOperation()->walk([](scf::ForOp loop) {
      if (auto hint = dyn_cast_or_null<IntegerAttr>(loop->removeAttr(kUnrollAttr)))
        unrollLoop(loop, hint.getValue().getSExtValue());
    });
  }
};

} // namespace

} // namespace tritonc::tile

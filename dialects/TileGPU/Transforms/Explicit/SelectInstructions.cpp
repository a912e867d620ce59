#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Authors pass their newest product through a wait that leaves it running, only to name it again.
static void dropRunningProduct(MmaWaitOp wait) {
  if (wait.getInputs().size() != 1)
    return;
  Value input = wait.getInputs().front();
  unsigned later = 0;
  for (Operation *op = wait->getPrevNode(); op && later < wait.getPending();
       op = op->getPrevNode()) {
    if (op == input.getDefiningOp() && isa<WarpGroupMmaOp>(op)) {
      OpBuilder builder(wait);
      MmaWaitOp::create(builder, wait.getLoc(), TypeRange(), ValueRange(), ValueRange(),
                        wait.getPending());
      wait.getResult(0).replaceAllUsesWith(input);
      return wait.erase();
    }
    later += collect<WarpGroupMmaOp>(op).size();
  }
}

static void selectInstructions(Kernel &kernel) {
  for (tile::DotOp dot : collect<tile::DotOp>(kernel.function)) {
    if (!instructionFor(dot, kernel.chip))
      continue;
    OpBuilder builder(dot);
    auto product =
        MmaOp::create(builder, dot.getLoc(), dot.getType(), dot.getLhs(), dot.getRhs(),
                      dot.getAccumulator(), dot.getScales(), chooseInstruction(dot, kernel));
    if (Attribute given = dot->getAttr(kGivenLayoutAttr))
      product->setAttr(kGivenLayoutAttr, given);
    dot.replaceAllUsesWith(product.getResult());
    dot.erase();
  }
  for (WarpGroupMmaOp product : collect<WarpGroupMmaOp>(kernel.function))
    if (product.getAccumulator() && tile::isZero(product.getAccumulator()))
      product.getAccumulatorMutable().clear();
  for (MmaWaitOp wait : collect<MmaWaitOp>(kernel.function))
    dropRunningProduct(wait);
}

#define GEN_PASS_DEF_SELECTINSTRUCTIONS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct SelectInstructions
    : KernelPass<impl::SelectInstructionsBase<SelectInstructions>, selectInstructions> {};
} // namespace

} // namespace tritonc::tilegpu

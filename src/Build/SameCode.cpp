#include "SameCode.h"

#include "Tile/IR/TileDialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace tritonc {
namespace {

class Comparison {
public:
  bool matches(Region &a, Region &b) {
    return llvm::equal(a, b, [&](Block &x, Block &y) { return matches(x, y); });
  }

private:
  bool matches(Block &a, Block &b) {
    auto computes = [](Operation &op) { return !op.hasTrait<OpTrait::ConstantLike>(); };
    return pair(a.getArguments(), b.getArguments()) &&
           llvm::equal(llvm::make_filter_range(a, computes), llvm::make_filter_range(b, computes),
                       [&](Operation &x, Operation &y) { return matches(x, y); });
  }

  bool matches(Operation &a, Operation &b) {
    return a.getName() == b.getName() && a.getAttrDictionary() == b.getAttrDictionary() &&
           llvm::equal(a.getOperands(), b.getOperands(),
                       [&](Value x, Value y) { return matches(x, y); }) &&
           llvm::equal(a.getRegions(), b.getRegions(),
                       [&](Region &x, Region &y) { return matches(x, y); }) &&
           pair(a.getResults(), b.getResults());
  }

  bool matches(Value a, Value b) {
    if (Attribute x, y; matchPattern(a, m_Constant(&x)) && matchPattern(b, m_Constant(&y)))
      return x == y;
    return twins.lookup(a) == b;
  }

  bool pair(ValueRange a, ValueRange b) {
    for (auto [x, y] : llvm::zip(a, b))
      twins[x] = y;
    return llvm::equal(a.getTypes(), b.getTypes());
  }

  DenseMap<Value, Value> twins;
};

} // namespace

void foldConstants(ModuleOp module) {
  module.walk([](tile::HintOp hint) {
    hint->replaceAllUsesWith(hint->getOperands().take_front());
    hint.erase();
  });
  RewritePatternSet patterns(module.getContext());
  scf::IfOp::getCanonicalizationPatterns(patterns, module.getContext());
  // What is left unfolded can only make two kernels differ.
  (void)applyPatternsGreedily(module, std::move(patterns));
  module.walk([](tile::AssertOp check) {
    if (matchPattern(check->getOperand(0), m_One()))
      check.erase();
  });
}

bool isSameCode(ModuleOp a, ModuleOp b) {
  return Comparison().matches(tile::kernelOf(a).getBody(), tile::kernelOf(b).getBody());
}

} // namespace tritonc

// Runs single passes on IR text, for tests and for debugging.

#include "AMD/AmdTarget.h"
#include "NVIDIA/NvidiaTarget.h"
#include "Pipeline/Pipeline.h"
#include "Tile/Transforms/Passes.h"
#include "TileGPU/IR/Kernel.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/IR/Module.h"

using namespace tritonc;

static auto allTargets() {
  return llvm::to_vector(llvm::concat<const Target *const>(nvidia::targets(), amd::targets()));
}

namespace {
struct PrintLlvm : mlir::PassWrapper<PrintLlvm, mlir::OperationPass<mlir::ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrintLlvm)

  llvm::StringRef getArgument() const override { return "tilegpu-to-llvm"; }
  llvm::StringRef getDescription() const override {
    return "Print a placed kernel's LLVM IR, for tritonc-emulate; use with -o /dev/null";
  }
  void runOnOperation() override {
    if (llvm::Error error = print()) {
      mlir::emitError(getOperation().getLoc(), llvm::toString(std::move(error)));
      signalPassFailure();
    }
  }

  llvm::Error print() {
    auto kernels = getOperation().getOps<mlir::func::FuncOp>();
    if (!llvm::hasSingleElement(kernels) || !(*kernels.begin())->hasAttr("tilegpu.launch"))
      return llvm::createStringError("expected one kernel, at the placed level");
    const Chip &chip = tilegpu::Kernel(*kernels.begin()).chip;
    auto targets = allTargets();
    const Target *target =
        *llvm::find_if(targets, [&](const Target *each) { return &each->chip() == &chip; });
    llvm::LLVMContext context;
    auto module = target->lower(getOperation(), context, {.lineInfo = true});
    if (!module)
      return module.takeError();
    llvm::outs() << **module;
    return llvm::Error::success();
  }
};
} // namespace

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect, mlir::math::MathDialect,
                  mlir::scf::SCFDialect, mlir::ub::UBDialect>();
  registry.insert<tile::TileDialect, tilegpu::TileGPUDialect>();
  registry.addExtension(+[](mlir::MLIRContext *, tilegpu::TileGPUDialect *dialect) {
    for (const Target *target : allTargets())
      dialect->addChip(target->chip());
  });

  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  tile::registerTilePasses();
  registerGpuPasses();
  mlir::PassRegistration<PrintLlvm>();

  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "tritonc's pass runner\n", registry));
}

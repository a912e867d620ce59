// Runs single passes on IR text, for tests and for debugging.

#include "Tile/Transforms/Passes.h"
#include "TileGPU/IR/TileGPUDialect.h"
#include "tritonc/Build/Targets.h"
#include "tritonc/Driver/Pipeline.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace tritonc;

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect, mlir::math::MathDialect,
                  mlir::scf::SCFDialect, mlir::ub::UBDialect>();
  registry.insert<tile::TileDialect, tilegpu::TileGPUDialect>();
  registry.addExtension(+[](mlir::MLIRContext *, tilegpu::TileGPUDialect *dialect) {
    for (llvm::StringRef name : listTargets())
      if (const Chip *chip = findGenerator(name)->chip)
        dialect->addChip(*chip);
  });

  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  tile::registerTilePasses();
  registerGpuPasses();

  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "tritonc's pass runner\n", registry));
}

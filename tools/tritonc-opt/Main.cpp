// Runs single passes on IR text, for tests and for debugging.

#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect, mlir::math::MathDialect,
                  mlir::scf::SCFDialect>();
  registry.insert<tritonc::tile::TileDialect>();

  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  tritonc::tile::registerTilePasses();

  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "tritonc's pass runner\n", registry));
}

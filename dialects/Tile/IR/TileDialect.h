#ifndef TRITONC_TILE_IR_TILEDIALECT_H
#define TRITONC_TILE_IR_TILEDIALECT_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

#include "Tile/IR/TileDialect.h.inc"
#include "Tile/IR/TileEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Tile/IR/TileTypes.h.inc"

#define GET_OP_CLASSES
#include "Tile/IR/TileOps.h.inc"

namespace tritonc::tile {

/// On a kernel argument, whose position is that of its run-time parameter: the name in the source.
inline constexpr llvm::StringLiteral kNameAttr = "tile.name";
/// On a kernel argument: a power of two that divides the integer, or the address in bytes.
inline constexpr llvm::StringLiteral kDivisibilityAttr = "tile.divisibility";
/// On an integer kernel argument that is not 1, and has no greater divisibility.
inline constexpr llvm::StringLiteral kSettledAttr = "tile.settled";
/// On an integer kernel argument whose type in the source is unsigned.
inline constexpr llvm::StringLiteral kUnsignedAttr = "tile.unsigned";
/// On a loop: the pipeline depth that `tl.range` asked for.
inline constexpr llvm::StringLiteral kNumStagesAttr = "tile.num_stages";
/// On a loop: the unroll factor that `tl.range` asked for.
inline constexpr llvm::StringLiteral kUnrollAttr = "tile.unroll";

/// The sides of a tile; empty for a scalar.
llvm::ArrayRef<int64_t> shapeOf(mlir::Type type);
/// The number of elements; 1 for a scalar.
int64_t elementCount(mlir::Type type);
/// The width of the type's elements: 64 for pointers.
unsigned elementBits(mlir::Type type);
/// `element` in the shape of `type`, which may be a scalar.
mlir::Type withElementType(mlir::Type type, mlir::Type element);
/// Whether every element is a constant with all bits clear.
bool isZero(mlir::Value value);
/// The only function of a module.
mlir::func::FuncOp kernelOf(mlir::ModuleOp module);

} // namespace tritonc::tile

#endif

#ifndef TRITONC_TILEGPU_IR_TILEGPUDIALECT_H
#define TRITONC_TILEGPU_IR_TILEGPUDIALECT_H

#include "Tile/IR/TileDialect.h"
#include "tritonc/Layout/Layout.h"

#include "TileGPU/IR/TileGPUDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "TileGPU/IR/TileGPUAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "TileGPU/IR/TileGPUTypes.h.inc"

#define GET_OP_CLASSES
#include "TileGPU/IR/TileGPUOps.h.inc"

namespace tritonc::tilegpu {

/// On a global access to a tile: its `AccessAttr`.
inline constexpr llvm::StringLiteral kAccessAttr = "tilegpu.access";
/// On an op that uses shared memory: where that starts, in bytes.
inline constexpr llvm::StringLiteral kOffsetAttr = "tilegpu.offset";
/// On a `tile.dot` that no matrix instruction fits. Each thread holds the whole rows of the left
/// operand and the whole columns of the right one that its results need.
inline constexpr llvm::StringLiteral kFmaAttr = "tilegpu.fma";
/// On any other `tile.dot`: its index in `Chip::matrixInstructions`.
inline constexpr llvm::StringLiteral kInstructionAttr = "tilegpu.instruction";
/// On a load or store through `addptr(splat(base), offsets)`: the offsets are in [0, 2^31) bytes.
inline constexpr llvm::StringLiteral kNearAttr = "tilegpu.near";
/// On a load: a second axis along which each thread should hold neighbours.
inline constexpr llvm::StringLiteral kSecondAxisAttr = "tilegpu.second_axis";

/// On the kernel: the warps that compute, which a producer role comes after.
inline constexpr llvm::StringLiteral kWarpsAttr = "tilegpu.warps";
/// On the kernel: all of a block's threads.
inline constexpr llvm::StringLiteral kThreadsAttr = "tilegpu.threads";
/// On the kernel, if limited: the registers that each thread starts with.
inline constexpr llvm::StringLiteral kMaxRegistersAttr = "tilegpu.max_registers";
/// On the kernel, if asked for: the warps that registers must leave room for on one scheduler.
inline constexpr llvm::StringLiteral kResidentWarpsAttr = "tilegpu.resident_warps";
/// On the kernel, if more than one: the blocks in a cluster.
inline constexpr llvm::StringLiteral kClusterAttr = "tilegpu.cluster";
/// On the kernel, if no thread's global accesses wait for another's: barriers order shared memory
/// only.
inline constexpr llvm::StringLiteral kSharedOnlyBarriersAttr = "tilegpu.shared_only_barriers";
/// On the kernel: a block's shared memory.
inline constexpr llvm::StringLiteral kSharedBytesAttr = "tilegpu.shared_bytes";

/// The value of one of the integer attributes above.
unsigned numberOn(mlir::Operation *op, llvm::StringRef name, unsigned absent = 0);
void setNumberOn(mlir::Operation *op, llvm::StringRef name, unsigned value);

/// The layout of a tile that has one.
Layout layoutOf(mlir::Type type);
mlir::RankedTensorType withLayout(mlir::Type type, const Layout &layout);

} // namespace tritonc::tilegpu

#endif

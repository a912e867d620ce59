#ifndef TRITONC_TILEGPU_IR_TILEGPUDIALECT_H
#define TRITONC_TILEGPU_IR_TILEGPUDIALECT_H

#include "Layout/Layout.h"
#include "Plan/HostExpr.h"
#include "Tile/IR/TileDialect.h"
#include "TileGPU/IR/Chip.h"

namespace tritonc {

llvm::hash_code hash_value(const HostExpr &expr); // NOLINT(readability-identifier-naming)

namespace tilegpu {
/// What an op's effects on a memory descriptor are on.
struct SharedMemory : mlir::SideEffects::Resource::Base<SharedMemory> {
  llvm::StringRef getName() final { return "shared memory"; }
};
struct TensorMemory : mlir::SideEffects::Resource::Base<TensorMemory> {
  llvm::StringRef getName() final { return "tensor memory"; }
};
} // namespace tilegpu

} // namespace tritonc

#include "TileGPU/IR/TileGPUDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "TileGPU/IR/TileGPUAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "TileGPU/IR/TileGPUTypes.h.inc"

#define GET_OP_CLASSES
#include "TileGPU/IR/TileGPUOps.h.inc"

namespace tritonc::tilegpu {

// The attributes of a kernel and its arguments, which TileGPUDialect.td describes.
inline constexpr llvm::StringLiteral kChipAttr = "tilegpu.chip";
inline constexpr llvm::StringLiteral kChoicesAttr = "tilegpu.choices";
inline constexpr llvm::StringLiteral kLaunchAttr = "tilegpu.launch";
inline constexpr llvm::StringLiteral kOccupancyAttr = "tilegpu.occupancy";
inline constexpr llvm::StringLiteral kHostAttr = "tilegpu.host";

// Dropping any of the following costs speed, and never changes a result.

/// On a global access to a tile: its `AccessAttr`.
inline constexpr llvm::StringLiteral kAccessAttr = "tilegpu.access";
/// On a load or store through `addptr(splat(base), offsets)`: the offsets are in [0, 2^31) bytes.
inline constexpr llvm::StringLiteral kBufferAddressingAttr = "tilegpu.buffer_addressing";
/// On a load: a second axis along which each thread should hold neighbours.
inline constexpr llvm::StringLiteral kSecondAxisAttr = "tilegpu.second_axis";
/// On an elementwise op: the bits of the flat index that its result does not depend on.
inline constexpr llvm::StringLiteral kRepeatsAttr = "tilegpu.repeats";
/// On a comparison of integers: the bits of the flat index along which the left operand counts up
/// without wrapping, while the right one stays the same.
inline constexpr llvm::StringLiteral kStepsAttr = "tilegpu.steps";
/// On the kernel, if no thread's global accesses wait for another's: barriers order shared memory
/// only.
inline constexpr llvm::StringLiteral kSharedOnlyBarriersAttr = "tilegpu.shared_only_barriers";

/// The value of one of the integer attributes above.
unsigned numberOn(mlir::Operation *op, llvm::StringRef name, unsigned absent = 0);
void setNumberOn(mlir::Operation *op, llvm::StringRef name, unsigned value);

/// Null if the op has none.
AccessAttr accessOf(mlir::Operation *op);

/// A `LaunchAttr` that can be changed.
struct LaunchShape {
  unsigned warps = 1;
  unsigned clusterBlocks = 1;
  unsigned registers = 0;
  unsigned residentWarps = 0;
  unsigned sharedBytes = 0;
  HostExprAttr blocks = nullptr;
};

/// Of the kernel that `op` is or lies in.
LaunchShape launchOf(mlir::Operation *op);
void updateLaunch(mlir::func::FuncOp kernel, llvm::function_ref<void(LaunchShape &)> update);
/// The same; null if the kernel names no chip that is known.
const Chip *chipOf(mlir::Operation *op);
/// The most that a thread of that kernel starts with: its limit, or else its share of the chip's.
unsigned registersAtLaunch(mlir::Operation *op);
/// The warps that run `op` together: those of its partition, or else of the block.
unsigned warpsOf(mlir::Operation *op);

/// Where the scratch of `op` starts, once a `ScratchOp` says so.
std::optional<unsigned> scratchOffsetOf(mlir::Operation *op);
void placeScratch(mlir::Operation *op, unsigned offset);

/// Whether `op`, which may be null, is a product of any kind.
bool isDot(mlir::Operation *op);

/// The layout of a tile that has one.
Layout layoutOf(mlir::Type type);
mlir::RankedTensorType withLayout(mlir::Type type, const Layout &layout);

} // namespace tritonc::tilegpu

#endif

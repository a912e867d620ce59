#ifndef TRITONC_TILEGPU_TRANSFORMS_PASSES_H
#define TRITONC_TILEGPU_TRANSFORMS_PASSES_H

// The steps from a simplified tile kernel to one that threads can run, in their order. They are
// plain functions because each also shapes the launch: guards, hidden parameters and the grid.

#include "TileGPU/Transforms/GpuKernel.h"

namespace tritonc::tilegpu {

/// Widens the operands and sums of dots that the chip's matrix instructions take in no other way.
void legalizeDots(GpuKernel &kernel);

/// Marks the elementwise ops whose neighbouring results are equal, and the comparisons of
/// consecutive integers with one bound.
void markRuns(GpuKernel &kernel);

/// Records what is known about each global access, and turns the loads that may run ahead of a dot
/// into fetches. Raises fetches and stores to boxes under guards. Clears `strategy.roles` if no
/// loop would gain from them.
void planAccesses(GpuKernel &kernel);

/// In a kernel with no dot: marks the loads that read their data for the last time.
void markLastReads(GpuKernel &kernel);

/// Keeps what one loop loads in shared memory, for a later loop that loads it again. Clears
/// `strategy.keepsRows` if it keeps nothing.
void keepRows(GpuKernel &kernel);

/// In a kernel with no dot: starts the loads of loops in earlier iterations. Clears
/// `strategy.earlyLoads` if it starts none.
void advanceLoads(GpuKernel &kernel);

/// Gives vectors to the interior of rows that start or end within one. Clears
/// `strategy.rotatesRows` if it rotates none.
void widenRaggedAccesses(GpuKernel &kernel);

/// Rewrites evenly spaced accesses as a base plus 32-bit offsets, under a guard.
void makeAccessesNear(GpuKernel &kernel);

/// In a kernel with no dot: asks the cache for what later iterations and later programs will load.
void planCaching(GpuKernel &kernel);

/// Cheapens masks, once the index analysis no longer has to read them.
void mergeRangeChecks(GpuKernel &kernel);

/// Turns divisions by what the host knows into multiplications by a reciprocal that it passes.
void divideByLaunchConstants(GpuKernel &kernel);

/// Picks each dot's instructions, and puts the operands that they read from there in shared memory.
void stageOperands(GpuKernel &kernel);

/// Moves all fetches to a producer role, which hands the tiles on through rings.
void splitRoles(GpuKernel &kernel);

/// Without roles: starts each loop's fetches some iterations early, into a ring.
void pipelineLoops(GpuKernel &kernel);

/// Without asynchronous copies: loads the tiles that a loop shares an iteration early.
void prefetchLoads(GpuKernel &kernel);

/// Gives every tile a layout, and adds the conversions between them.
void assignLayouts(GpuKernel &kernel);

/// Orders group products for overlap, and adds their waits and the releases of ring slots.
void scheduleDots(GpuKernel &kernel);

/// Cuts each box store into the pieces that single warps hold.
void shapeBoxStores(GpuKernel &kernel);

struct Occupancy {
  /// Of a kernel with dots: how many run on a multiprocessor together.
  unsigned blocks = 1;
  /// Whether the computing warps are likely to get by without spills.
  bool fitsRegisters = true;
  /// With roles: how many they have beyond that.
  unsigned spareRegisters = 0;
  /// Whether twice the warps could divide the rows of every product among them.
  bool hasRowsForMoreWarps = false;
  /// Whether an innermost loop computes with a product's result.
  bool stopsForArithmetic = false;
  /// Whether the loops end so soon that a producer hardly pays for its threads.
  bool hasShortLoops = false;
};

/// `asked`, or fewer if the tiles are too small to keep them busy, or a group for large products.
unsigned usefulWarps(mlir::func::FuncOp kernel, const Chip &chip, unsigned asked);

/// Divides a multiprocessor among blocks and roles, and sets the depth of rings.
Occupancy planOccupancy(GpuKernel &kernel);

/// With roles: lets each block run many programs, so that loads run ahead across them, and pairs
/// blocks in clusters that share copies.
void makePersistent(GpuKernel &kernel, const Occupancy &occupancy);

/// In a loop over tiles: stores each result, piece by piece, under the next tile's products.
void trailStores(GpuKernel &kernel, const Occupancy &occupancy);

/// Places buffers, rings and scratch by liveness, and gives the bytes needed. May be run again.
unsigned allocateShared(GpuKernel &kernel);

/// Orders accesses by different threads to the same shared or global memory.
void placeBarriers(GpuKernel &kernel);

/// Makes two groups of warps alternate on the matrix unit, so that one's arithmetic runs under the
/// other's products.
void addTurns(GpuKernel &kernel);

/// Completes the tensor maps and the block's size.
void finishEntryPoint(GpuKernel &kernel);

} // namespace tritonc::tilegpu

#endif

#ifndef TRITONC_TILEGPU_LOWERING_LOWERINGS_H
#define TRITONC_TILEGPU_LOWERING_LOWERINGS_H

// The lowerings that every `ThreadEmitter` starts with, one family to a file.

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::tilegpu {

void addControlFlowLowerings(ThreadEmitter &emitter);
void addShapeLowerings(ThreadEmitter &emitter);
void addElementwiseLowerings(ThreadEmitter &emitter);
void addGlobalAccessLowerings(ThreadEmitter &emitter);
void addAtomicLowerings(ThreadEmitter &emitter);
void addSharedMemoryLowerings(ThreadEmitter &emitter);
void addConversionLowerings(ThreadEmitter &emitter);
void addReduceLowerings(ThreadEmitter &emitter);
void addScanLowerings(ThreadEmitter &emitter);
void addLookupLowerings(ThreadEmitter &emitter);
void addDebugLowerings(ThreadEmitter &emitter);

/// Lowers any op that `ScalarEmitter` handles.
void lowerElementwise(ThreadEmitter &emitter, mlir::Operation *op);
void lowerFmaDot(ThreadEmitter &emitter, tile::DotOp op);

/// A block's position along an axis of the physical grid, or that axis's size, counted in programs.
llvm::Value *inPrograms(ThreadEmitter &emitter, mlir::Operation *op, unsigned axis,
                        llvm::Value *blocks);
/// The address of the element of `memory` that has an i32 flat index.
llvm::Value *addressOfElement(ThreadEmitter &emitter, mlir::TypedValue<MemDescType> memory,
                              llvm::Value *index);

/// Whether a load may see another program's write, so that its copies could disagree.
bool isPolling(tile::LoadOp load);
/// There each thread has scalars and branches of its own.
bool isInCombiner(mlir::Operation *op);
/// Gives every copy of an element of the op's result the value that the first one has.
Registers passOn(ThreadEmitter &emitter, mlir::Operation *op, Registers registers);

unsigned passOnScratchBytes(mlir::Operation *op);
unsigned conversionScratchBytes(ConvertLayoutOp op);
unsigned reduceScratchBytes(tile::ReduceOp op);
unsigned scanScratchBytes(tile::ScanOp op);
unsigned gatherScratchBytes(tile::GatherOp op);
unsigned histogramScratchBytes(tile::HistogramOp op);

} // namespace tritonc::tilegpu

#endif

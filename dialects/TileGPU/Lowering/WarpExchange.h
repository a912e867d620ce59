#ifndef TRITONC_TILEGPU_LOWERING_WARPEXCHANGE_H
#define TRITONC_TILEGPU_LOWERING_WARPEXCHANGE_H

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::tilegpu {

/// The `elements` of lane `lane`: a power-of-two number of one type.
Registers shuffleElements(ThreadEmitter &emitter, llvm::ArrayRef<llvm::Value *> elements,
                          llvm::Value *lane);
/// The same for the lane whose number differs from this one's in the bits `laneMask`.
Registers shuffleElementsXor(ThreadEmitter &emitter, llvm::ArrayRef<llvm::Value *> elements,
                             unsigned laneMask);

/// Whether `exchangeWithinWarp` can go between two layouts, and if so how many index bits trade
/// places between registers and lanes. Each such swap costs two selects a word.
std::optional<unsigned> swapsWithinWarp(const Layout &from, const Layout &to);

/// Changes a tile's layout with selects and at most one shuffle for each word of the result.
Registers exchangeWithinWarp(ThreadEmitter &emitter, const Layout &from, const Layout &to,
                             llvm::ArrayRef<llvm::Value *> registers);

} // namespace tritonc::tilegpu

#endif

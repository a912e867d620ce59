#ifndef TRITONC_TILE_ANALYSIS_UNOBSERVEDLANES_H
#define TRITONC_TILE_ANALYSIS_UNOBSERVEDLANES_H

#include "Tile/Analysis/SymbolicValues.h"

namespace tritonc::tile {

/// Whether the elements of `tile` for which `keep` is negative have no effect on the program: all
/// that is computed from them ends in elements that a store's mask leaves out. `keep` depends on
/// one of `lanes`.
bool areUnobserved(mlir::Value tile, const Lanes &lanes, const Polynomial &keep,
                   SymbolicValues &values);

} // namespace tritonc::tile

#endif

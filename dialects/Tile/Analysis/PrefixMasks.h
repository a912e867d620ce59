#ifndef TRITONC_TILE_ANALYSIS_PREFIXMASKS_H
#define TRITONC_TILE_ANALYSIS_PREFIXMASKS_H

#include "Tile/Analysis/IndexAnalysis.h"

namespace tritonc::tile {

/// Whether no true element of the mask follows a false one, within each aligned run along `axis`.
/// `mask` may be null.
bool isPrefix(mlir::Value mask, unsigned axis, int64_t run, const IndexAnalysis &indices);

} // namespace tritonc::tile

#endif

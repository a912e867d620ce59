#ifndef TRITONC_TILEGPU_LOWERING_ANNOTATIONS_H
#define TRITONC_TILEGPU_LOWERING_ANNOTATIONS_H

// Attributes that only make the lowering's code better. Dropping one never changes a result.

#include "llvm/ADT/StringRef.h"

namespace tritonc::tilegpu {

/// On an elementwise op: the bits of the flat index that its result does not depend on.
inline constexpr llvm::StringLiteral kRepeatsAttr = "tilegpu.repeats";
/// On a comparison of integers: the bits of the flat index along which the left operand counts up
/// without wrapping, while the right one stays the same.
inline constexpr llvm::StringLiteral kStepsAttr = "tilegpu.steps";
/// On a load, store or copy: along each aligned run, the mask is true up to some element and then
/// false.
inline constexpr llvm::StringLiteral kRaggedAttr = "tilegpu.ragged";
/// On a ragged access: this many positions at the front may hold the row's end and then its start,
/// and so not be consecutive.
inline constexpr llvm::StringLiteral kRotatedAttr = "tilegpu.rotated";

} // namespace tritonc::tilegpu

#endif

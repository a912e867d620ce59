#ifndef TRITONC_TILEGPU_LOWERING_ANNOTATIONS_H
#define TRITONC_TILEGPU_LOWERING_ANNOTATIONS_H

// Attributes that only make the lowering's code better. Dropping one never changes a result.

#include "llvm/ADT/StringRef.h"

namespace tritonc::tilegpu {

/// On an elementwise op: the bits of the flat index that its result does not depend on.
inline constexpr llvm::StringLiteral kRepeatsAttr = "tilegpu.repeats";

} // namespace tritonc::tilegpu

#endif

#ifndef TRITONC_TILE_IR_LINKEDCALL_H
#define TRITONC_TILE_IR_LINKEDCALL_H

#include "llvm/ADT/StringRef.h"

namespace tritonc::tile {

/// On an `inline_asm`: a module of LLVM IR, as text. The op then calls the function that its own
/// text names, which is as opaque to the passes as assembly.
inline constexpr llvm::StringLiteral kLibraryAttr = "tile.library";

} // namespace tritonc::tile

#endif

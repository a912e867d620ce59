#ifndef TRITONC_AMD_BESSEL_H
#define TRITONC_AMD_BESSEL_H

#include "Support/BitcodeLibrary.h"

namespace tritonc::amd {

enum class Bessel : uint8_t { J, Y };

/// libdevice's `jn` or `yn`, of an i32 `order` and an f32 or f64. Null if ocml cannot be read.
llvm::Value *emitBessel(llvm::IRBuilderBase &builder, BitcodeLibrary &ocml, Bessel kind,
                        llvm::Value *order, llvm::Value *x);

} // namespace tritonc::amd

#endif

#ifndef TRITONC_TILEGPU_TRANSFORMS_MMA_LEGALIZEDOTS_H
#define TRITONC_TILEGPU_TRANSFORMS_MMA_LEGALIZEDOTS_H

#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

/// What `tilegpu-legalize-dots` does. A second run changes nothing.
void legalizeDots(Kernel &kernel);

} // namespace tritonc::tilegpu

#endif

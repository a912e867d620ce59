#ifndef TRITONC_PROFILE_INSTRUMENT_H
#define TRITONC_PROFILE_INSTRUMENT_H

#include "Build/CodeGenerator.h"
#include "TileGPU/Transforms/PlaceMarks.h"

namespace tritonc::profile {

/// Compiles as the GPU generator `plain` does, but for kernels that record their progress. Each
/// entry point ends with the three parameters of a recording, set to record nothing, and each image
/// starts with the marks of its entry points. The compile cache knows nothing of this.
std::unique_ptr<CodeGenerator> instrument(const CodeGenerator &plain, tilegpu::Marking marking,
                                          const SourceManager &sources);

/// Takes the marks off the front of such an image. They are `KernelMarks::str`, by symbol.
std::map<std::string, std::string> takeMarks(std::string &image);

} // namespace tritonc::profile

#endif

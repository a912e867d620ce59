#ifndef TRITONC_BUILD_TARGETS_H
#define TRITONC_BUILD_TARGETS_H

#include "Build/CodeGenerator.h"

namespace tritonc {

/// The generator of that name, which may also be "interpreter" or "emulate:TARGET"; else null.
const CodeGenerator *findGenerator(llvm::StringRef name);

/// The names that `--target` takes, but for "native".
std::vector<llvm::StringRef> listTargets();

/// Reads one name of `--target`. Triton's `cuda:90:32` and `hip:gfx942:64` are accepted too.
llvm::Expected<const CodeGenerator *> parseTarget(llvm::StringRef name);

/// The image of one of a build's NVIDIA targets.
DeviceImage asDeviceImage(const CodeGenerator &target, const Image &image);

/// What a header embeds of a GPU target's image, for its driver to load.
llvm::Expected<std::string> packForHeader(const CodeGenerator &target, const Image &image,
                                          const CodegenOptions &options, bool mayCompress,
                                          bool servesLaterChips);

} // namespace tritonc

#endif

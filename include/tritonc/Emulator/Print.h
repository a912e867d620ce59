#ifndef TRITONC_EMULATOR_PRINT_H
#define TRITONC_EMULATOR_PRINT_H

#include "tritonc/Emulator/Machine.h"

namespace tritonc::emulator {

/// Writes to the launch's output as C's `printf` would. `next` gives the next argument, which has
/// 4 or 8 bytes.
void print(Thread &thread, llvm::StringRef format, llvm::function_ref<uint64_t(unsigned)> next);

} // namespace tritonc::emulator

#endif

#ifndef TRITONC_EMULATOR_PRINT_H
#define TRITONC_EMULATOR_PRINT_H

#include "Emulator/Machine.h"

namespace tritonc::emulator {

/// What C's `printf` would write. `next` gives the next argument, which has
/// 4 or 8 bytes.
std::string formatPrint(Thread &thread, llvm::StringRef format,
                        llvm::function_ref<uint64_t(unsigned)> next);

/// Writes to the launch's output.
void print(const Thread &thread, llvm::StringRef text);

} // namespace tritonc::emulator

#endif

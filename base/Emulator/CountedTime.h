#ifndef TRITONC_EMULATOR_COUNTEDTIME_H
#define TRITONC_EMULATOR_COUNTEDTIME_H

#include <cstdint>

namespace tritonc::emulator {

/// What every clock of the emulated GPU reads: how many instructions other than plain arithmetic
/// all its threads have executed, over all launches.
uint64_t countedTime();

} // namespace tritonc::emulator

#endif

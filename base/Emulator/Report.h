#ifndef TRITONC_EMULATOR_REPORT_H
#define TRITONC_EMULATOR_REPORT_H

#include "Emulator/Machine.h"

#include <list>

namespace tritonc::emulator {

/// Such as "thread 5 of block (1, 0, 0)", for the thread that is `actor` in that cluster.
std::string describeThread(const Grid &grid, uint32_t cluster, Actor actor);
/// Describes a global address by the buffer that is nearest to it.
std::string describeGlobal(const Grid &grid, uint64_t address);

/// One `error`, `warning` or `note` line, then a note for each call that led to the site.
std::string formatLine(const Site &site, llvm::StringRef severity, llvm::StringRef message);

std::string formatReport(const Thread &thread, llvm::StringRef severity, llvm::StringRef message,
                         const Note &note);

/// Says where each thread waits, when none of them can go on.
std::string formatDeadlock(const std::list<Cluster> &clusters);

} // namespace tritonc::emulator

#endif

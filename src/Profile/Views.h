#ifndef TRITONC_PROFILE_VIEWS_H
#define TRITONC_PROFILE_VIEWS_H

#include "Profile/Recording.h"

#include "llvm/ADT/ArrayRef.h"

namespace tritonc::profile {

/// The launches and their gaps, then for each kernel the time by source line and what limits it.
void printTables(const Recording &recording, llvm::raw_ostream &os);

/// In Chrome's format, which Perfetto opens. The recordings follow one another.
std::string writeChromeTrace(llvm::ArrayRef<Recording> recordings);
bool isChromeTrace(llvm::StringRef text);

/// An SVG of each recording's launches, and of the warps of one block of its longest.
std::string drawTimeline(llvm::ArrayRef<Recording> recordings);
bool isTimeline(llvm::StringRef text);

} // namespace tritonc::profile

#endif

#ifndef TRITONC_AUTOTUNE_SKIPPEDVERSIONS_H
#define TRITONC_AUTOTUNE_SKIPPEDVERSIONS_H

#include "Autotune/Autotune.h"
#include "Plan/Guards.h"
#include "Plan/Versions.h"

namespace tritonc::autotune {

/// The earlier versions of the case that a launch takes, which is one of `cases`.
inline std::vector<SkippedVariant> listSkippedVersions(llvm::ArrayRef<PlannedCase> cases,
                                                       const PlannedCase &taken,
                                                       const FunctionSpec &function,
                                                       const HostValues &values) {
  std::vector<SkippedVariant> skipped;
  for (const auto &[version, preference] : cases.take_front(&taken - cases.data())) {
    if (preference != taken.preference || version.constants != taken.specialization.constants ||
        version.configName != taken.specialization.configName)
      continue;
    EntryPoint entry = standInForVersion(version.condition);
    skipped.push_back({entry.label, findUnmetNeed(entry, values, getSlotNames(function.stub), 0)});
  }
  return skipped;
}

} // namespace tritonc::autotune

#endif

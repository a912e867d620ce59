#ifndef TRITONC_PLAN_GUARDS_H
#define TRITONC_PLAN_GUARDS_H

// Why a launch does not take an entry point.

#include "Plan/EntryPoint.h"

namespace tritonc {

/// The conditions that a guard joins with `&&`, in order. One that is always true has none.
std::vector<HostExpr> listConditions(const HostExpr &guard);

/// What an entry point needs and a launch lacks: the first condition of the guard that fails, in
/// terms of `names`, or else shared memory. Empty if the launch can take it.
std::string findUnmetNeed(const EntryPoint &entry, const HostValues &values,
                          const std::vector<std::string> &names, unsigned deviceSharedBytes);

/// An entry point that a launch passed over, on the way to the one that it takes.
struct SkippedVariant {
  std::string label;
  std::string needs;

  std::string str() const { return "skipped `" + label + "`, which needs " + needs; }
};

/// `entries` are those ahead of the one that is taken, each with an `EntryPoint` named `entry`.
template <typename Range>
std::vector<SkippedVariant> listSkipped(const Range &entries, const HostValues &values,
                                        const std::vector<std::string> &names,
                                        unsigned deviceSharedBytes) {
  std::vector<SkippedVariant> skipped;
  for (const auto &each : entries)
    if (std::string needs = findUnmetNeed(each.entry, values, names, deviceSharedBytes);
        !needs.empty())
      skipped.push_back({each.entry.label, needs});
  return skipped;
}

} // namespace tritonc

#endif

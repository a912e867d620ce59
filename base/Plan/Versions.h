#ifndef TRITONC_PLAN_VERSIONS_H
#define TRITONC_PLAN_VERSIONS_H

// A config may be built in several versions, each a case of its own: first some that assume the
// alignments and unit strides of a listed problem, and then one that assumes nothing.

#include "Plan/EntryPoint.h"

namespace tritonc {

/// Stands for an earlier version among the variants that a launch skips.
inline EntryPoint standInForVersion(const HostExpr &condition) {
  EntryPoint entry;
  entry.label = "specialized";
  entry.guard = condition;
  return entry;
}

} // namespace tritonc

#endif

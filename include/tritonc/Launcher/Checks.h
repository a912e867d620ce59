#ifndef TRC_CHECKS_H
#define TRC_CHECKS_H

#include "tritonc/Launcher/Types.h"

/* What a launch and a query for its variant both need, before either has a device. */

enum { TRC_CUDA, TRC_HIP, TRC_CPU, TRC_ANY_GPU };

TRITONC_INLINE bool trc_is_empty(const uint32_t *grid) {
  return grid && (!grid[0] || !grid[1] || !grid[2]);
}

TRITONC_INLINE bool trc_holds(const void *workspace, size_t bytes, int64_t needed) {
  return !needed || (workspace && (uintptr_t)workspace % 16 == 0 && bytes >= (uint64_t)needed);
}

TRITONC_INLINE bool trc_is_valid_grid(int64_t x, int64_t y, int64_t z, int64_t max_rows) {
  return x >= 0 && y >= 0 && z >= 0 && x <= INT32_MAX && y <= max_rows && z <= max_rows;
}

#endif

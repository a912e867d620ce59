#ifndef TRC_CPU_H
#define TRC_CPU_H

#include "tritonc/Launcher/Core.h"

#ifdef _WIN32
#error "The cpu target is for Linux. For Windows, build this header with GPU targets only."
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* An entry point in the object file. It runs the whole grid. */
typedef int32_t trc_cpu_kernel(const int64_t *arguments, uint32_t x, uint32_t y, uint32_t z);

TRITONC_INLINE void trc_cpu_run(trc_launch *launch, trc_cpu_kernel *kernel,
                                const int64_t *arguments) {
  static const tritonc_status statuses[] = {TRITONC_SUCCESS, TRITONC_ERROR_OUT_OF_MEMORY,
                                            TRITONC_ERROR_ASSERTION, TRITONC_ERROR_GRID};
  launch->status = statuses[kernel(arguments, (uint32_t)launch->grid[0], (uint32_t)launch->grid[1],
                                   (uint32_t)launch->grid[2])];
}

#if defined(_OPENMP) || defined(TRITONC_OPENMP)
/* The object refers to OpenMP weakly, which does not make the linker keep the library. */
void trc_openmp(void) __asm__("omp_get_max_threads");
static void (*const trc_keep_openmp)(void) __attribute__((used)) = trc_openmp;
#endif

static const trc_backend trc_cpu_backend __attribute__((unused)) = {
    TRC_CPU, INT32_MAX, INT64_MAX, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL};

#ifdef __cplusplus
}
#endif

#endif

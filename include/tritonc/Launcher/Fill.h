#ifndef TRC_FILL_H
#define TRC_FILL_H

#include "tritonc/Launcher/Core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Few functions fill anything, so the driver is asked for these only when one does. */
TRITONC_INLINE tritonc_status trc_driver_fill(const trc_launch *launch, void *library,
                                              uint64_t address, size_t count, int width,
                                              uint32_t pattern) {
  static const char *const names[2][3] = {
      {"cuMemsetD8Async", "cuMemsetD16Async", "cuMemsetD32Async"},
      {"hipMemsetD8Async", "hipMemsetD16Async", "hipMemsetD32Async"}};
  union {
    void *found;
    int (*bytes)(uint64_t, unsigned char, size_t, void *);
    int (*halves)(uint64_t, unsigned short, size_t, void *);
    int (*words)(uint64_t, unsigned, size_t, void *);
  } fill;
  const int is_hip = launch->backend->kind == TRC_HIP;
  fill.found = trc_find_symbol(library, names[is_hip][width / 2]);
  if (!fill.found)
    return TRITONC_ERROR_OLD_DRIVER;
  const int error = width == 1 ? fill.bytes(address, (unsigned char)pattern, count, launch->stream)
                    : width == 2
                        ? fill.halves(address, (unsigned short)pattern, count, launch->stream)
                        : fill.words(address, pattern, count, launch->stream);
  return error && is_hip ? TRITONC_HIP_ERROR_BASE + error : error;
}

/* Writes the low `width` bytes of `pattern`, `count` times, in the stream's order. `library` is the
 * driver's, or null for the CPU. Returns whether the launch goes on. */
TRITONC_INLINE bool trc_fill(trc_launch *launch, void *library, int64_t address, int64_t count,
                             int width, uint32_t pattern) {
  if (count <= 0)
    return true;
  if (launch->status)
    return false;
  if (library)
    launch->status =
        trc_driver_fill(launch, library, (uint64_t)address, (size_t)count, width, pattern);
  else if (width == 1)
    memset((void *)(intptr_t)address, (int)pattern, (size_t)count);
  else
    for (int64_t i = 0; i < count; ++i)
      memcpy((void *)(intptr_t)(address + i * width), &pattern, (size_t)width);
  return !launch->status;
}

#ifdef __cplusplus
}
#endif

#endif

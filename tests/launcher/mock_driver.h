#ifndef MOCK_DRIVER_H
#define MOCK_DRIVER_H

/* A stand-in for libcuda.so.1 and libamdhip64.so.6. It runs no kernel. It records launches, fails
 * on request, and returns the real drivers' errors for calls that break their rules.
 *
 * MOCK_DEVICES lists the devices, as in "sm_90,sm_80,gfx942". With MOCK_LOG set, each launch prints
 * a line, and with MOCK_PARAMETERS=N, 8 bytes of each of its first N parameters. MOCK_SHARED adds
 * its shared memory, and MOCK_PLACE its device and whether it has a stream. MOCK_VERSION is what
 * cuDriverGetVersion gives. */

#include <stdint.h>

typedef struct {
  int device;
  int is_hip;
} mock_context;

typedef struct {
  mock_context *context;
  int is_capturing;
} mock_stream;

typedef struct {
  const char *symbol;
  const void *image;
  mock_context *context;
  unsigned grid[3], threads, shared_bytes;
  void *stream;
  void **parameters;
  int cooperative, dependent, has_ptx;
} mock_launch;

/* What cuTensorMapEncodeTiled leaves in a map. */
typedef struct {
  void *base;
  uint64_t extents[5], strides[4];
  uint32_t box[5], rank, element_bytes, swizzle_bytes;
  /* What only cuTensorMapEncodeIm2col sets. */
  int8_t lower[3], upper[3], steps[5];
} mock_tensor_map;

typedef struct {
  void (*on_launch)(const mock_launch *);
  /* The call of this function after `fail_after` more of them returns `fail_with`. */
  const char *fail_in;
  int fail_after, fail_with;
  _Atomic int loads, unloads, launches;
} mock_state;

extern mock_state mock;

int cuCtxGetCurrent(mock_context **context);
int cuCtxSetCurrent(mock_context *context);
int hipGetDevice(int *device);

#endif

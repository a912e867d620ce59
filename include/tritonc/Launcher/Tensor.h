#ifndef TRITONC_TENSOR_H
#define TRITONC_TENSOR_H

#include "tritonc/Launcher/Types.h"

/* These have the layout, the member names and the codes of DLPack's. */
enum { TRITONC_DEVICE_CPU = 1, TRITONC_DEVICE_CUDA = 2, TRITONC_DEVICE_ROCM = 10 };
enum {
  TRITONC_INT = 0,
  TRITONC_UINT = 1,
  TRITONC_FLOAT = 2,
  TRITONC_BFLOAT = 4,
  TRITONC_BOOL = 6,
  TRITONC_FLOAT8_E4M3FN = 10,
  TRITONC_FLOAT8_E4M3FNUZ = 11,
  TRITONC_FLOAT8_E5M2 = 12,
  TRITONC_FLOAT8_E5M2FNUZ = 13
};
typedef struct {
  /* 0 is not checked. */
  int32_t device_type;
  int32_t device_id;
} tritonc_device;
typedef struct {
  uint8_t code;
  uint8_t bits;
  /* Always 1. */
  uint16_t lanes;
} tritonc_dtype;
typedef struct {
  void *data;
  tritonc_device device;
  int32_t ndim;
  tritonc_dtype dtype;
  int64_t *shape;
  /* In elements. Null for a contiguous tensor. */
  int64_t *strides;
  uint64_t byte_offset;
} tritonc_tensor;

#endif

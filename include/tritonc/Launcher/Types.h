#ifndef TRITONC_TYPES_H
#define TRITONC_TYPES_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#define TRITONC_INLINE static inline __attribute__((unused))
/* A CUstream, a cudaStream_t or a hipStream_t. The CPU ignores it. */
typedef void *tritonc_stream;
/* 0 for success; tritonc_status_string explains any other value. */
typedef int tritonc_status;
#endif

/* These are outside the guard, since a header with fewer of them may have come first. */
#define TRITONC_SUCCESS 0
#define TRITONC_ERROR_NO_DRIVER (-1)
#define TRITONC_ERROR_OLD_DRIVER (-2)
#define TRITONC_ERROR_NO_DEVICE (-3)
#define TRITONC_ERROR_UNSUPPORTED_DEVICE (-4)
#define TRITONC_ERROR_GRID (-5)
#define TRITONC_ERROR_NOT_DIVISIBLE (-6)
#define TRITONC_ERROR_NOT_ONE (-7)
#define TRITONC_ERROR_CONSTANT_NOT_BUILT (-8)
#define TRITONC_ERROR_SIZE_NOT_BUILT (-9)
#define TRITONC_ERROR_CONFIG_NOT_BUILT (-10)
#define TRITONC_ERROR_WORKSPACE (-11)
#define TRITONC_ERROR_OUT_OF_MEMORY (-12)
#define TRITONC_ERROR_ASSERTION (-13)
#define TRITONC_ERROR_SHARED_MEMORY (-14)
#define TRITONC_ERROR_NULL (-15)
#define TRITONC_ERROR_DTYPE (-16)
#define TRITONC_ERROR_RANK (-17)
#define TRITONC_ERROR_SHAPE (-18)
#define TRITONC_ERROR_STRIDE (-19)
#define TRITONC_ERROR_DEVICE (-20)
#define TRITONC_ERROR_RAISED (-21)
#define TRITONC_HIP_ERROR_BASE 100000
#ifdef _WIN32
#define TRITONC_CUDA_LIBRARY "nvcuda.dll"
#define TRITONC_HIP_6_LIBRARY "amdhip64_6.dll"
#define TRITONC_HIP_7_LIBRARY "amdhip64_7.dll"
#else
#define TRITONC_CUDA_LIBRARY "libcuda.so.1"
#define TRITONC_HIP_6_LIBRARY "libamdhip64.so.6"
#define TRITONC_HIP_7_LIBRARY "libamdhip64.so.7"
#endif

#ifndef TRITONC_STATUS_H
#define TRITONC_STATUS_H

#include "tritonc/Launcher/Types.h"

#include <string.h>

#ifndef _WIN32
#include <dlfcn.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifndef TRITONC_STATUS_LINKAGE
#define TRITONC_STATUS_LINKAGE TRITONC_INLINE
#endif

/* With several back ends, `f` is `f_cuda` if TRITONC_BACKEND is `cuda`, and by default `f_gpu`. */
#define TRITONC_PASTE(name, backend, suffix) name##_##backend##suffix
#define TRITONC_EXPAND(name, backend, suffix) TRITONC_PASTE(name, backend, suffix)
#ifdef TRITONC_BACKEND
#define TRITONC_CHOSEN(name, suffix) TRITONC_EXPAND(name, TRITONC_BACKEND, suffix)
#else
#define TRITONC_CHOSEN(name, suffix) TRITONC_PASTE(name, gpu, suffix)
#endif

#ifdef _WIN32
void *tritonc_find_library(const char *name) __asm__("GetModuleHandleA");
void *tritonc_find_symbol(void *library, const char *name) __asm__("GetProcAddress");
#endif

/* Sets a function pointer from a library that is loaded already, if there is one of that name. */
TRITONC_INLINE void tritonc_find_loaded(const char *library, const char *name, void *function) {
#ifdef _WIN32
  void *handle = tritonc_find_library(library);
  if (handle) {
    void *address = tritonc_find_symbol(handle, name);
    memcpy(function, &address, sizeof address);
  }
#else
  void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle) {
    void *address = dlsym(handle, name);
    memcpy(function, &address, sizeof address);
    dlclose(handle);
  }
#endif
}

/* What a status means. The text is never null, and is not to be freed. */
TRITONC_STATUS_LINKAGE const char *tritonc_status_string(tritonc_status status) {
  static const char *const own[] = {
      "success",
      "no GPU driver was found",
      "the GPU driver is too old: CUDA 12 or ROCm 6 is needed",
      "the GPU driver found no device",
      "unsupported device: the kernel was not built for its architecture",
      "the grid is too large for the device, or negative",
      "misaligned argument: it breaks a promise of the signature, such as :16 for a multiple of 16",
      "an argument is not the 1 that the signature promises with :1",
      "the kernel was not built for this value of a constant",
      "the kernel was not built for these sizes: no value of a constant or no config allows them",
      "the kernel was not built with this config for this device",
      "the workspace is null, too small, or misaligned",
      "out of host memory",
      "an assertion in the kernel failed",
      "the device has too little shared memory for the kernel's tiles",
      "a tensor, its shape or its data is null",
      "a tensor has the wrong dtype",
      "a tensor has the wrong number of dimensions",
      "a tensor has the wrong size",
      "a tensor has the wrong strides",
      "a tensor is on the wrong device",
      "the function rejects its arguments: its Python would raise an exception"};
  const char *text = NULL;
  if (status < TRITONC_ERROR_RAISED)
    return "unknown status";
  if (status <= 0)
    return own[-status];
  if (status < TRITONC_HIP_ERROR_BASE) {
    int (*describe)(int, const char **) = NULL;
    tritonc_find_loaded(TRITONC_CUDA_LIBRARY, "cuGetErrorString", &describe);
    return describe && describe(status, &text) == 0 && text ? text : "CUDA driver error";
  } else {
    const char *(*describe)(int) = NULL;
    tritonc_find_loaded(TRITONC_HIP_6_LIBRARY, "hipGetErrorString", &describe);
    tritonc_find_loaded(TRITONC_HIP_7_LIBRARY, "hipGetErrorString", &describe);
    text = describe ? describe(status - TRITONC_HIP_ERROR_BASE) : NULL;
    return text ? text : "HIP runtime error";
  }
}

#ifdef __cplusplus
}
#endif

#endif

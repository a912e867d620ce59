#include "mock_driver.h"
#include "mock_images.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, NO_DEVICE = 100, INVALID_IMAGE = 200, NO_CONTEXT = 201, NOT_FOUND = 500 };
enum { CAPTURE_UNSUPPORTED = 900 };
enum { MAX_DEVICES = 4 };

typedef struct kernel {
  struct kernel *next;
  struct module *module;
  char *symbol;
  unsigned shared_limit[MAX_DEVICES];
} kernel;

typedef struct module {
  mock_image image;
  int device;
  kernel *kernels;
} module;

mock_state mock;
/* CUDA's, then HIP's. */
static char targets[2][MAX_DEVICES][16];
static int device_counts[2];
static mock_context primaries[2][MAX_DEVICES];
static _Thread_local mock_context *current, *pushed_over;
static _Thread_local int hip_device, capture_mode;

__attribute__((constructor)) static void read_devices(void) {
  const char *list = getenv("MOCK_DEVICES");
  for (; list && *list; list += strcspn(list, ","), list += *list == ',') {
    int is_hip = *list == 'g', device = device_counts[is_hip]++;
    memcpy(targets[is_hip][device], list, strcspn(list, ","));
    primaries[is_hip][device] = (mock_context){device, is_hip};
  }
}

static int injected(const char *name) {
  if (!mock.fail_in || strcmp(mock.fail_in, name) != 0 || mock.fail_after-- != 0)
    return 0;
  return mock.fail_with;
}

static int shared_bytes_of(int device) {
  int capability = atoi(targets[0][device] + 3);
  if (capability == 80 || capability == 87)
    return 163 << 10;
  return (capability < 80 ? 64 : capability >= 90 && capability < 120 ? 227 : 99) << 10;
}

static int driver_version(void) {
  return getenv("MOCK_VERSION") ? atoi(getenv("MOCK_VERSION")) : 13000;
}

static int is_capturing(const mock_stream *stream) {
  return (uintptr_t)stream > 2 && stream->is_capturing;
}

/* Defines a driver function that may be told to fail. Its statements return 0 if they run out. */
#define API(name, parameters, ...)                                                                 \
  int name parameters {                                                                            \
    int error = injected(#name);                                                                   \
    if (error)                                                                                     \
      return error;                                                                                \
    __VA_ARGS__;                                                                                   \
    return 0;                                                                                      \
  }
#define REQUIRE(condition, error)                                                                  \
  if (!(condition))                                                                                \
  return error

static int load(module **result, const void *image) {
  mock_image unpacked = mock_unpack(image);
  REQUIRE(unpacked.code, INVALID_IMAGE);
  *result = malloc(sizeof **result);
  **result = (module){unpacked, hip_device, NULL};
  ++mock.loads;
  return 0;
}

/* Frees the kernels too, so that a sanitizer sees any later use of one. */
static void unload(module *unloaded) {
  for (kernel *next = unloaded->kernels, *dead; (dead = next);) {
    next = dead->next;
    free(dead->symbol);
    free(dead);
  }
  free(unloaded->image.code);
  free(unloaded);
  ++mock.unloads;
}

static int find(kernel **result, module *owner, const char *symbol) {
  REQUIRE(mock_has_symbol(&owner->image, symbol), NOT_FOUND);
  *result = malloc(sizeof **result);
  **result = (kernel){owner->kernels, owner, strdup(symbol), {0}};
  owner->kernels = *result;
  return 0;
}

static int launch(const kernel *function, mock_launch what) {
  if ((uintptr_t)what.stream > 2)
    what.context = ((mock_stream *)what.stream)->context;
  REQUIRE(what.context, NO_CONTEXT);
  REQUIRE(what.grid[0] && what.grid[1] && what.grid[2], INVALID_VALUE);
  REQUIRE(what.threads && what.threads <= 1024, INVALID_VALUE);
  if (what.context->is_hip) {
    REQUIRE(what.context->device == function->module->device, INVALID_VALUE);
  } else {
    unsigned limit = function->shared_limit[what.context->device];
    REQUIRE(what.shared_bytes <= (limit ? limit : 48 << 10), INVALID_VALUE);
  }
  what.symbol = function->symbol;
  what.image = function->module->image.code;
  what.has_ptx = function->module->image.has_ptx;
  ++mock.launches;
  if (getenv("MOCK_LOG"))
    printf("launch %s grid %u %u %u threads %u\n", what.symbol, what.grid[0], what.grid[1],
           what.grid[2], what.threads);
  if (getenv("MOCK_SHARED"))
    printf("shared %u\n", what.shared_bytes);
  if (getenv("MOCK_PLACE"))
    printf("device %d stream %d\n", what.context->device, what.stream != NULL);
  for (int i = 0; getenv("MOCK_PARAMETERS") && i < atoi(getenv("MOCK_PARAMETERS")); ++i)
    printf("%llu\n", *(unsigned long long *)what.parameters[i]);
  fflush(stdout);
  if (mock.on_launch)
    mock.on_launch(&what);
  return 0;
}

static void exchange(int *mode) {
  int previous = capture_mode;
  capture_mode = *mode;
  *mode = previous;
}

#define LAUNCH_PARAMETERS                                                                          \
  kernel *function, unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz,     \
      unsigned shared, void *stream, void **parameters
#define LAUNCH(context, cooperative)                                                               \
  launch(function, (mock_launch){NULL,                                                             \
                                 NULL,                                                             \
                                 context,                                                          \
                                 {x, y, z},                                                        \
                                 bx * by * bz,                                                     \
                                 shared,                                                           \
                                 stream,                                                           \
                                 parameters,                                                       \
                                 cooperative,                                                      \
                                 0})

typedef struct {
  unsigned grid[3], block[3], shared;
  void *stream;
  struct {
    int id, padding, value, more[15];
  } *attributes;
  unsigned count;
} launch_config;

static int launch_with(const launch_config *config, kernel *function, void **parameters) {
  mock_launch what = {.context = current,
                      .threads = config->block[0] * config->block[1] * config->block[2],
                      .shared_bytes = config->shared,
                      .stream = config->stream,
                      .parameters = parameters};
  memcpy(what.grid, config->grid, sizeof what.grid);
  for (unsigned i = 0; i < config->count; ++i) {
    int id = config->attributes[i].id;
    REQUIRE(id == 2 || id == 6, INVALID_VALUE);
    *(id == 2 ? &what.cooperative : &what.dependent) = config->attributes[i].value;
  }
  REQUIRE(!what.dependent || !is_capturing(what.stream) || driver_version() >= 12030,
          CAPTURE_UNSUPPORTED);
  return launch(function, what);
}

int cuTensorMapEncodeTiled(mock_tensor_map *map, int type, uint32_t rank, void *base,
                           const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
                           const uint32_t *steps, int interleave, int swizzle, int promotion,
                           int fill) {
  static const unsigned sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  int error = injected("cuTensorMapEncodeTiled");
  REQUIRE(!error, error);
  REQUIRE(current, NO_CONTEXT);
  REQUIRE((uintptr_t)map % 64 == 0 && base && (uintptr_t)base % 16 == 0, INVALID_VALUE);
  REQUIRE(rank >= 1 && rank <= 5 && !interleave && swizzle <= 3 && promotion <= 3 && !fill,
          INVALID_VALUE);
  *map = (mock_tensor_map){.base = base,
                           .rank = rank,
                           .element_bytes = sizes[type],
                           .swizzle_bytes = swizzle ? 16U << swizzle : 0};
  REQUIRE(box[0] * sizes[type] % 16 == 0, INVALID_VALUE);
  REQUIRE(!swizzle || box[0] * sizes[type] <= map->swizzle_bytes, INVALID_VALUE);
  for (uint32_t i = 0; i < rank; ++i) {
    REQUIRE(extents[i] && extents[i] <= 1ULL << 32 && box[i] && box[i] <= 256 && steps[i] == 1,
            INVALID_VALUE);
    REQUIRE(i + 1 == rank || (strides[i] % 16 == 0 && strides[i] < 1ULL << 40), INVALID_VALUE);
    map->extents[i] = extents[i];
    map->box[i] = box[i];
    if (i + 1 < rank)
      map->strides[i] = strides[i];
  }
  return 0;
}

int cuTensorMapEncodeIm2col(mock_tensor_map *map, int type, uint32_t rank, void *base,
                            const uint64_t *extents, const uint64_t *strides, const int *lower,
                            const int *upper, uint32_t channels, uint32_t pixels,
                            const uint32_t *steps, int interleave, int swizzle, int promotion,
                            int fill) {
  const uint32_t box[5] = {channels, 1, 1, 1, 1}, ones[5] = {1, 1, 1, 1, 1};
  REQUIRE(rank >= 3 && pixels && pixels <= 1024, INVALID_VALUE);
  int error = cuTensorMapEncodeTiled(map, type, rank, base, extents, strides, box, ones, interleave,
                                     swizzle, promotion, fill);
  REQUIRE(!error, error);
  map->box[1] = pixels;
  for (uint32_t i = 0; i < rank; ++i) {
    REQUIRE(steps[i] && steps[i] <= 8, INVALID_VALUE);
    map->steps[i] = (int8_t)steps[i];
    if (i + 2 < rank)
      map->lower[i] = (int8_t)lower[i], map->upper[i] = (int8_t)upper[i];
  }
  return 0;
}

/* clang-format off */
API(cuInit, (unsigned flags), REQUIRE(device_counts[0], NO_DEVICE))
API(cuGetErrorString, (int code, const char **text), *text = "the mock's CUDA error")
API(cuDeviceGetCount, (int *count), *count = device_counts[0])
API(cuDeviceGetAttribute, (int *value, int attribute, int device),
    int capability = atoi(targets[0][device] + 3);
    *value = attribute == 75 ? capability / 10 : attribute == 76 ? capability % 10 :
             attribute == 97 ? shared_bytes_of(device) : 132)
API(cuDriverGetVersion, (int *version), *version = driver_version())
API(cuStreamIsCapturing, (mock_stream *stream, int *status), *status = is_capturing(stream))
API(cuDevicePrimaryCtxRetain, (mock_context **context, int device), *context = &primaries[0][device])
API(cuDevicePrimaryCtxRelease_v2, (int device), )
API(cuCtxGetCurrent, (mock_context **context), *context = current)
API(cuCtxSetCurrent, (mock_context *context), current = context)
API(cuCtxPushCurrent_v2, (mock_context *context), pushed_over = current; current = context)
API(cuCtxPopCurrent_v2, (mock_context **context), *context = current; current = pushed_over)
API(cuCtxGetDevice, (int *device), REQUIRE(current, NO_CONTEXT); *device = current->device)
API(cuStreamGetCtx, (mock_stream *stream, mock_context **context), *context = stream->context)
API(cuThreadExchangeStreamCaptureMode, (int *mode), exchange(mode))
API(cuLibraryLoadData, (module **result, const void *image), return load(result, image))
API(cuLibraryUnload, (module *library), unload(library))
API(cuLibraryGetKernel, (kernel **result, module *owner, const char *name), return find(result, owner, name))
API(cuKernelGetFunction, (kernel **result, kernel *found), REQUIRE(current, NO_CONTEXT); *result = found)
API(cuKernelSetAttribute, (int attribute, int value, kernel *function, int device),
    REQUIRE(attribute == 8 && value <= shared_bytes_of(device), INVALID_VALUE);
    function->shared_limit[device] = value)
API(cuLaunchKernel, (LAUNCH_PARAMETERS), return LAUNCH(current, 0))
API(cuLaunchKernelEx, (const launch_config *config, kernel *function, void **parameters),
    return launch_with(config, function, parameters))

API(hipInit, (unsigned flags), REQUIRE(device_counts[1], NO_DEVICE))
const char *hipGetErrorString(int code) { return "the mock's HIP error"; }
API(hipGetDeviceCount, (int *count), *count = device_counts[1])
API(hipDeviceGetAttribute, (int *value, int attribute, int device), *value = 304)
API(hipGetDevicePropertiesR0600, (char *properties, int device),
    memset(properties, 0, 1472);
    sprintf(properties + 1160, "%s:sramecc+:xnack-", targets[1][device]))
API(hipGetDevice, (int *device), *device = hip_device)
API(hipSetDevice, (int device), hip_device = device)
API(hipStreamGetDevice, (mock_stream *stream, int *device), *device = stream->context->device)
API(hipThreadExchangeStreamCaptureMode, (int *mode), exchange(mode))
API(hipModuleLoadData, (module **result, const void *image), return load(result, image))
API(hipModuleUnload, (module *unloaded), unload(unloaded))
API(hipModuleGetFunction, (kernel **result, module *owner, const char *name), return find(result, owner, name))
API(hipModuleLaunchKernel, (LAUNCH_PARAMETERS), return LAUNCH(&primaries[1][hip_device], 0))
API(hipModuleLaunchCooperativeKernel, (LAUNCH_PARAMETERS), return LAUNCH(&primaries[1][hip_device], 1))

#define BOTH(cuda, hip, ...) API(cuda, __VA_ARGS__) API(hip, __VA_ARGS__)
BOTH(cuMemsetD8Async, hipMemsetD8Async, (void *to, unsigned char value, size_t bytes), memset(to, value, bytes))
BOTH(cuMemsetD16Async, hipMemsetD16Async, (uint16_t *to, uint16_t value, size_t count), while (count--) *to++ = value)
BOTH(cuMemsetD32Async, hipMemsetD32Async, (uint32_t *to, uint32_t value, size_t count), while (count--) *to++ = value)

/* What only `tritonc run` needs. */
#ifndef _WIN32
BOTH(cuDeviceGetName, hipDeviceGetName, (char *name, int size, int device), strcpy(name, "Mock GPU"))
BOTH(cuMemAlloc_v2, hipMalloc, (void **address, size_t bytes), *address = aligned_alloc(256, (bytes | 255) + 1))
BOTH(cuMemFree_v2, hipFree, (void *address), free(address))
BOTH(cuMemcpyHtoD_v2, hipMemcpyHtoD, (void *to, void *from, size_t bytes), memcpy(to, from, bytes))
BOTH(cuMemcpyDtoH_v2, hipMemcpyDtoH, (void *to, void *from, size_t bytes), memcpy(to, from, bytes))
BOTH(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, (void *to, void *from, size_t bytes), memcpy(to, from, bytes))
BOTH(cuCtxSynchronize, hipDeviceSynchronize, (void), )
BOTH(cuEventCreate, hipEventCreateWithFlags, (void **event), *event = &mock)
BOTH(cuEventDestroy_v2, hipEventDestroy, (void), )
BOTH(cuEventRecord, hipEventRecord, (void), )
BOTH(cuEventElapsedTime, hipEventElapsedTime, (float *milliseconds), *milliseconds = 1)
#endif
/* clang-format on */

/* Generated stubs against the mock driver. The argument picks a scenario, since a process opens its
 * driver only once. test_launcher.py lists the devices that each one needs. */

#include "kernels.h"
#include "matmul.h"
#include "mock_driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                                          \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define EXPECT_FAILS(call, code, words)                                                            \
  (EXPECT((call) == (code)), EXPECT(strstr(tritonc_status_string(code), words)))

static _Alignas(256) int32_t data[1024];
static _Thread_local mock_launch last;
static _Thread_local char last_symbol[64];
static _Thread_local int64_t last_values[16];
/* The size of each parameter that `record` is to copy, as digits. */
static _Thread_local const char *sizes = "";

static void record(const mock_launch *launch) {
  last = *launch;
  last.symbol = strcpy(last_symbol, launch->symbol);
  memset(last_values, 0, sizeof last_values);
  for (int i = 0; sizes[i]; ++i)
    memcpy(&last_values[i], launch->parameters[i], sizes[i] - '0');
}

static void launches(void) {
  sizes = "88";
  EXPECT(increment(NULL, data, 1024) == 0);
  EXPECT(last.grid[0] == 4 && last.grid[1] == 1 && last.grid[2] == 1 && last.threads % 128 == 0);
  EXPECT(last_values[0] == (intptr_t)data && last_values[1] == 1024);
  EXPECT(!last.cooperative);
  char aligned[64];
  strcpy(aligned, last.symbol);
  EXPECT(increment(NULL, data + 1, 1001) == 0 && strcmp(last.symbol, aligned) != 0);
  EXPECT(increment_grid(NULL, 7, 8, 9, data, 1024) == 0);
  EXPECT(last.grid[0] == 7 && last.grid[1] == 8 && last.grid[2] == 9);
  EXPECT(mock.loads == 1 && mock.launches == 3);
}

static void scalar_types(void) {
  sizes = "881112244882248";
  /* Both narrow floats lie halfway, and round to the even neighbour. */
  EXPECT(scalars(NULL, NULL, NULL, true, -128, 255, -32768, 65535, INT32_MIN, UINT32_MAX, INT64_MIN,
                 UINT64_MAX, 1 + 3.f / 2048, -1 - 1.f / 256, 0.1f, 0.1) == 0);
  const int64_t expected[] = {
      1,         0x80, 0xFF,   0x8000, 0xFFFF,     0x80000000,        0xFFFFFFFF,
      INT64_MIN, -1,   0x3C02, 0xBF80, 0x3DCCCCCD, 0x3FB999999999999A};
  EXPECT(memcmp(last_values + 2, expected, sizeof expected) == 0);
}

/* These hold with or without a driver. */
static void wrong_arguments(void) {
  float *x = (float *)data;
  EXPECT(increment(NULL, data, 0) == 0 && increment_grid(NULL, 5, 0, 1, data, 9) == 0);
  EXPECT_FAILS(increment(NULL, data, INT64_MAX), TRITONC_ERROR_GRID, "grid");
  EXPECT_FAILS(increment(NULL, data, -1000), TRITONC_ERROR_GRID, "negative");
  EXPECT_FAILS(increment_grid(NULL, 1U << 31, 1, 1, data, 9), TRITONC_ERROR_GRID, "too large");
  EXPECT_FAILS(increment_grid(NULL, 1, 1, 65536, data, 9), TRITONC_ERROR_GRID, "too large");
  EXPECT_FAILS(promised(NULL, x + 1, x, 16, 1), TRITONC_ERROR_NOT_DIVISIBLE, ":16");
  EXPECT_FAILS(promised(NULL, x, x, 17, 1), TRITONC_ERROR_NOT_DIVISIBLE, "multiple of 16");
  EXPECT_FAILS(promised(NULL, x, x, 16, 2), TRITONC_ERROR_NOT_ONE, ":1");
  EXPECT_FAILS(listed(NULL, data, true, "tanh", 1), TRITONC_ERROR_CONSTANT_NOT_BUILT, "constant");
  EXPECT_FAILS(listed(NULL, data, true, NULL, 1), TRITONC_ERROR_CONSTANT_NOT_BUILT, "constant");
  EXPECT_FAILS(listed(NULL, data, true, "relu", 65), TRITONC_ERROR_SIZE_NOT_BUILT, "size");
  EXPECT_FAILS(staged(NULL, data, 8, NULL, 4096), TRITONC_ERROR_WORKSPACE, "workspace");
  EXPECT_FAILS(staged(NULL, data, 100, data, 1535), TRITONC_ERROR_WORKSPACE, "too small");
  EXPECT(mock.launches == 0);
}

static void constants(void) {
  for (int number = 0; number < 8; ++number) {
    char expected[32];
    sprintf(expected, "listed_case%d", number);
    EXPECT(listed(NULL, data, number & 4, number & 2 ? "gelu" : "relu", 16 + (number & 1)) == 0);
    EXPECT(strncmp(last.symbol, expected, strlen(expected)) == 0);
  }
}

static void configs(void) {
  EXPECT(strstr(increment_config(0), "BLOCK=256") && !increment_config(1) && !increment_config(-1));
  EXPECT(increment_force_config(1) == TRITONC_ERROR_CONFIG_NOT_BUILT);
  EXPECT(increment_force_config(0) == 0 && increment(NULL, data, 1024) == 0 && last.grid[0] == 4);
}

static void workspace(void) {
  sizes = "888";
  EXPECT(staged_workspace_size(100) == 512 + 1024);
  EXPECT(staged(NULL, NULL, 100, data, 1536) == 0);
  EXPECT(last_values[1] == (intptr_t)data && last_values[2] == (intptr_t)data + 512);
}

static void launch_options(void) {
  EXPECT(rendezvous_grid(NULL, 4, 1, 1, data, data) == 0 && last.cooperative && !last.dependent);
  EXPECT(increment(NULL, data, 16) == 0 && last.dependent && !last.cooperative);
  EXPECT(increment_early(NULL, data, 16) == 0 && last.dependent);
  EXPECT(increment_late(NULL, data, 16) == 0 && !last.dependent);
}

static void no_early_launch_before_sm_90(void) {
  EXPECT(increment_early(NULL, data, 16) == 0 && !last.dependent);
}

static void capture(bool keeps_dependence) {
  mock_context context = {0, 0};
  mock_stream plain = {&context, 0}, capturing = {&context, 1};
  EXPECT(increment(&capturing, data, 16) == 0 && last.dependent == keeps_dependence);
  EXPECT(increment_early(&capturing, data, 16) == 0 && last.dependent == keeps_dependence);
  EXPECT(increment(&plain, data, 16) == 0 && last.dependent);
  EXPECT(increment(NULL, data, 16) == 0 && last.dependent);
}

static void capture_before_12_3(void) {
  putenv("MOCK_VERSION=12020");
  capture(false);
}

static void capture_from_12_3(void) {
  putenv("MOCK_VERSION=12030");
  capture(true);
}

static void check_maps(const mock_launch *launch) {
  int found = 0;
  record(launch);
  /* The manifest says which parameters are tensor maps. */
  const int indices[] = {MATMUL_MAP_INDICES};
  for (size_t i = 0; i < sizeof indices / sizeof *indices; ++i) {
    const mock_tensor_map *map = launch->parameters[indices[i]];
    found += map->base == data && map->element_bytes == 2 && map->rank == 2 &&
             map->extents[0] == 1024 && map->extents[1] == 4096 && map->strides[0] == 2 * 1040;
  }
  EXPECT(found == 1);
}

static tritonc_status multiply(void) {
  return matmul(NULL, data, data + 4, data + 8, 4096, 2048, 1024, 1040, 2048, 2048);
}

static void tensor_maps(void) {
  mock.on_launch = check_maps;
  EXPECT(multiply() == 0 && last.shared_bytes > 48 << 10);
  mock = (mock_state){.fail_in = "cuTensorMapEncodeTiled", .fail_after = 1, .fail_with = 1};
  EXPECT(multiply() == 1 && mock.launches == 0);
}

static void no_device(void) {
  EXPECT_FAILS(increment(NULL, data, 1), TRITONC_ERROR_NO_DEVICE, "no device");
  EXPECT(increment_load() == TRITONC_ERROR_NO_DEVICE && increment_unload() == 0);
}

static void unsupported_device(void) {
  EXPECT_FAILS(increment(NULL, data, 1), TRITONC_ERROR_UNSUPPORTED_DEVICE, "architecture");
  EXPECT(mock.loads == 0);
}

static void later_device(void) {
  EXPECT(increment(NULL, data, 1) == 0 && last.has_ptx);
  EXPECT(multiply() == TRITONC_ERROR_UNSUPPORTED_DEVICE);
}

static void contexts(void) {
  mock_context first = {0, 0}, second = {1, 0}, *current;
  mock_stream stream = {&second};
  EXPECT(increment(&stream, data, 1) == 0 && last.context == &second && last.stream == &stream);
  EXPECT(cuCtxGetCurrent(&current) == 0 && !current);
  const void *second_image = last.image;

  EXPECT(increment(NULL, data, 1) == 0 && last.context->device == 0 && last.image != second_image);
  EXPECT(cuCtxGetCurrent(&current) == 0 && current == last.context);

  cuCtxSetCurrent(&first);
  EXPECT(increment(NULL, data, 1) == 0 && last.context == &first);
  EXPECT(increment(&stream, data, 1) == 0 && last.image == second_image);
  EXPECT(cuCtxGetCurrent(&current) == 0 && current == &first && mock.loads == 2);
}

static void reloading(void) {
  EXPECT(increment_load() == 0 && increment_load() == 0 && listed_load() == 0 && mock.loads == 1);
  EXPECT(increment_unload() == 0 && increment_unload() == 0 && mock.unloads == 0);
  EXPECT(listed(NULL, data, true, "relu", 1) == 0 && listed_unload() == 0 && mock.unloads == 1);
  EXPECT(increment(NULL, data, 1) == 0 && mock.loads == 2);
}

/* Each failure comes back as it is, leaks nothing, and does not stop the next try. */
static void fail_each(const char *const *calls, tritonc_status (*call)(void), int base) {
  for (; *calls; ++calls) {
    cuCtxSetCurrent(NULL);
    mock.fail_in = *calls, mock.fail_after = 0, mock.fail_with = 719;
    EXPECT_FAILS(call(), base + 719, "the mock's");
    EXPECT(mock.loads == mock.unloads || strstr(*calls, "Launch"));
    EXPECT(call() == 0 && matmul_unload() == 0 && increment_unload() == 0);
    EXPECT(mock.loads == mock.unloads);
  }
}

static void injected_errors(void) {
  static const char *const calls[] = {"cuCtxGetCurrent",     "cuDevicePrimaryCtxRetain",
                                      "cuCtxSetCurrent",     "cuCtxGetDevice",
                                      "cuLibraryLoadData",   "cuLibraryGetKernel",
                                      "cuKernelGetFunction", "cuKernelSetAttribute",
                                      "cuLaunchKernelEx",    NULL};
  fail_each(calls, multiply, 0);
}

static atomic_int working;

static void *launch_many(void *stream) {
  sizes = "88";
  for (int i = 1; i <= 2000; ++i)
    EXPECT(increment(stream, data, i) == 0 && last_values[1] == i && last.stream == stream);
  --working;
  return NULL;
}

static void race(int is_hip) {
  mock_context two[2] = {{0, is_hip}, {1, is_hip}};
  mock_stream streams[2] = {{&two[0]}, {&two[1]}};
  pthread_t workers[16];
  working = 16;
  for (int i = 0; i < 16; ++i)
    EXPECT(pthread_create(&workers[i], NULL, launch_many, i % 3 ? &streams[i % 2] : NULL) == 0);
  for (int i = 0; i < 50 && working; ++i)
    EXPECT(increment_unload() == 0 && listed_load() == 0 && listed_unload() == 0);
  for (int i = 0; i < 16; ++i)
    pthread_join(workers[i], NULL);
  EXPECT(mock.launches == 16 * 2000 && increment_unload() == 0 && mock.loads == mock.unloads);
}

static void threads(void) { race(0); }
static void hip_threads(void) { race(1); }

static mock_context second_hip_device = {1, 1};
static mock_stream hip_stream = {&second_hip_device};

static tritonc_status launch_on_hip(void) { return increment_hip(&hip_stream, data, 1); }

static void hip_devices(void) {
  int current = -1;
  EXPECT(launch_on_hip() == 0 && last.context->device == 1);
  EXPECT(hipGetDevice(&current) == 0 && current == 0);
  const void *second_image = last.image;
  EXPECT(increment(NULL, data, 1) == 0 && last.context->device == 0 && last.image != second_image);
  EXPECT(increment_cuda(NULL, data, 1) == TRITONC_ERROR_NO_DEVICE);
  EXPECT(rendezvous_grid(NULL, 4, 1, 1, data, data) == 0 && last.cooperative);
  /* HIP counts the grid in threads, in 32 bits. */
  EXPECT(increment_grid(NULL, 1 << 24, 1, 1, data, 1) == TRITONC_ERROR_GRID);
}

static void hip_errors(void) {
  static const char *const calls[] = {
      "hipGetDevice",      "hipStreamGetDevice",   "hipSetDevice",          "hipDeviceGetAttribute",
      "hipModuleLoadData", "hipModuleGetFunction", "hipModuleLaunchKernel", NULL};
  fail_each(calls, launch_on_hip, TRITONC_HIP_ERROR_BASE);
}

#ifndef _WIN32
int __sanitizer_install_malloc_and_free_hooks(void (*)(const void *, size_t),
                                              void (*)(const void *));
static int allocations;
static void on_malloc(const void *address, size_t bytes) { ++allocations; }
static void on_free(const void *address) {}

static void no_allocation(void) {
  __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  EXPECT(increment_load() == 0 && matmul_load() == 0 && allocations > 0);
  allocations = 0;
  EXPECT(increment(NULL, data, 1000) == 0 && multiply() == 0 && allocations == 0);
}
#endif

#define SCENARIO(name) {#name, name}
static const struct {
  const char *name;
  void (*run)(void);
} scenarios[] = {
    SCENARIO(launches),
    SCENARIO(scalar_types),
    SCENARIO(wrong_arguments),
    SCENARIO(constants),
    SCENARIO(configs),
    SCENARIO(workspace),
    SCENARIO(launch_options),
    SCENARIO(no_early_launch_before_sm_90),
    SCENARIO(capture_before_12_3),
    SCENARIO(capture_from_12_3),
    SCENARIO(tensor_maps),
    SCENARIO(no_device),
    SCENARIO(unsupported_device),
    SCENARIO(later_device),
    SCENARIO(contexts),
    SCENARIO(reloading),
    SCENARIO(injected_errors),
    SCENARIO(threads),
#ifndef _WIN32
    SCENARIO(no_allocation),
#endif
    SCENARIO(hip_devices),
    SCENARIO(hip_errors),
    SCENARIO(hip_threads),
};

int main(int argc, char **argv) {
  mock.on_launch = record;
  for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(scenarios[i].name, argv[1]) == 0) {
      scenarios[i].run();
      return 0;
    }
  }
  return 2;
}

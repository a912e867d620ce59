#ifndef TRC_CORE_H
#define TRC_CORE_H

#include "tritonc/Launcher/Checks.h"
#include "tritonc/Launcher/System.h"

#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TRC_COOPERATIVE = 1, TRC_DEPENDENT = 2 };
#define TRC_MAX_DEVICES 64

struct trc_backend;

/* An image on one device, and how many functions have it loaded. */
typedef struct {
  void *handle;
  unsigned users;
} trc_module;

/* The code for one target. */
typedef struct {
  const struct trc_backend *backend;
  const char *target;
  /* Later devices can run it too. */
  bool portable;
  const void *code;
  trc_module *modules;
} trc_image;

typedef struct {
  int image;
  const char *symbol;
  uint32_t threads;
  uint32_t shared_bytes;
  uint32_t cluster_blocks;
} trc_entry;

/* A function on one device. */
typedef struct {
  int image;
  int multiprocessors;
  /* The most that a block may have. Entry points that need more are not loaded. */
  uint32_t shared_bytes;
  void **kernels;
} trc_loaded;

typedef struct {
  trc_loaded *loaded[TRC_CPU][TRC_MAX_DEVICES];
  /* The launches that are using `loaded` at this moment. */
  unsigned launches;
  /* The forced config plus one. */
  int forced;
} trc_state;

typedef struct {
  const trc_image *images;
  int image_count;
  const trc_entry *entries;
  int entry_count;
  unsigned flags;
  trc_state *state;
} trc_function;

/* One call of a stub, from trc_begin to trc_end. */
typedef struct {
  const trc_function *function;
  const struct trc_backend *backend;
  tritonc_stream stream;
  tritonc_status status;
  int device;
  /* Not 0 if `enter` changed the thread's device. */
  int restore;
  const trc_loaded *loaded;
  int64_t multiprocessors;
  int64_t grid[3];
  /* The forced config, or -1. */
  int config;
} trc_launch;

typedef struct trc_backend {
  int kind;
  /* The most blocks along y and z, and the most threads along x. */
  int64_t max_rows, max_threads;
  /* Succeeds if the driver has a device. The CPU has none of these functions. */
  tritonc_status (*open)(void);
  /* Makes the stream's device current, and sets `device`. */
  tritonc_status (*enter)(trc_launch *launch);
  void (*leave)(const trc_launch *launch);
  /* How well the image suits the device; 0 if it cannot run there. */
  int (*rank)(const trc_image *image, int device);
  tritonc_status (*count_multiprocessors)(int device, int *count);
  /* Null if code runs only on the chip that it was fitted to. */
  uint32_t (*count_shared_bytes)(int device);
  tritonc_status (*load)(const trc_image *image, void **module);
  tritonc_status (*unload)(void *module);
  tritonc_status (*find)(void *module, const trc_entry *entry, int device, void **kernel);
  tritonc_status (*run)(const trc_launch *launch, const trc_entry *entry, void *kernel,
                        const uint32_t *grid, void **parameters);
} trc_backend;

/* Guards loading and unloading. A launch of a loaded function does not take it. */
TRC_SHARED trc_mutex_type trc_mutex = TRC_MUTEX_INIT;

/* Fills a struct of function pointers from a list of names that ends in an empty one. */
TRITONC_INLINE bool trc_bind(void *library, const char *names, void *functions) {
  char *slot = (char *)functions;
  for (; *names; names += strlen(names) + 1, slot += sizeof(void *)) {
    void *address = trc_find_symbol(library, names);
    if (!address)
      return false;
    memcpy(slot, &address, sizeof address);
  }
  return true;
}
#define TRC_FIELD(field, symbol, parameters) int(*field) parameters;
#define TRC_NAME(field, symbol, parameters) #symbol "\0"

TRITONC_INLINE tritonc_status trc_release(const trc_function *function, trc_loaded *loaded,
                                          int device) {
  const trc_image *image = &function->images[loaded->image];
  trc_module *module = &image->modules[device];
  free(loaded);
  return --module->users ? TRITONC_SUCCESS : image->backend->unload(module->handle);
}

TRITONC_INLINE int trc_pick_image(const trc_launch *launch) {
  int best = -1, best_rank = 0;
  for (int i = 0; i < launch->function->image_count; ++i) {
    const trc_image *image = &launch->function->images[i];
    int rank = image->backend == launch->backend ? image->backend->rank(image, launch->device) : 0;
    if (rank > best_rank) {
      best = i;
      best_rank = rank;
    }
  }
  return best;
}

/* Loads the function on the launch's device. A failure leaves nothing behind. */
TRITONC_INLINE tritonc_status trc_load_device(const trc_launch *launch, trc_loaded **result) {
  const trc_function *function = launch->function;
  const trc_backend *backend = launch->backend;
  const int image = trc_pick_image(launch);
  if (image < 0)
    return TRITONC_ERROR_UNSUPPORTED_DEVICE;
  trc_loaded *loaded =
      (trc_loaded *)calloc(1, sizeof *loaded + (size_t)function->entry_count * sizeof(void *));
  if (!loaded)
    return TRITONC_ERROR_OUT_OF_MEMORY;
  loaded->image = image;
  loaded->shared_bytes =
      backend->count_shared_bytes ? backend->count_shared_bytes(launch->device) : UINT32_MAX;
  loaded->kernels = (void **)(loaded + 1);

  trc_module *module = &function->images[image].modules[launch->device];
  tritonc_status status = backend->count_multiprocessors(launch->device, &loaded->multiprocessors);
  if (!status && !module->users)
    status = backend->load(&function->images[image], &module->handle);
  if (status) {
    free(loaded);
    return status;
  }
  ++module->users;
  bool has_entry = !function->entry_count;
  for (int i = 0; !status && i < function->entry_count; ++i) {
    const trc_entry *entry = &function->entries[i];
    if (entry->image != image || entry->shared_bytes > loaded->shared_bytes)
      continue;
    status = backend->find(module->handle, entry, launch->device, &loaded->kernels[i]);
    has_entry = true;
  }
  if (!has_entry)
    status = TRITONC_ERROR_SHARED_MEMORY;
  if (status)
    trc_release(function, loaded, launch->device);
  else
    __atomic_store_n(result, loaded, __ATOMIC_SEQ_CST);
  return status;
}

/* Sets `loaded` and counts the launch in, so that an unload waits for it. */
TRITONC_INLINE tritonc_status trc_acquire(trc_launch *launch) {
  trc_state *state = launch->function->state;
  trc_loaded **slot = &state->loaded[launch->backend->kind][launch->device];
  __atomic_add_fetch(&state->launches, 1, __ATOMIC_SEQ_CST);
  launch->loaded = __atomic_load_n(slot, __ATOMIC_SEQ_CST);
  if (launch->loaded)
    return TRITONC_SUCCESS;
  __atomic_sub_fetch(&state->launches, 1, __ATOMIC_SEQ_CST);

  trc_lock(&trc_mutex);
  const tritonc_status status = *slot ? TRITONC_SUCCESS : trc_load_device(launch, slot);
  launch->loaded = *slot;
  if (launch->loaded)
    __atomic_add_fetch(&state->launches, 1, __ATOMIC_SEQ_CST);
  trc_unlock(&trc_mutex);
  return status;
}

/* Opens a back end, and returns its first image. */
TRITONC_INLINE int trc_open(trc_launch *launch, int kind) {
  launch->status = TRITONC_ERROR_NO_DRIVER;
  for (int i = 0; i < launch->function->image_count; ++i) {
    const trc_backend *backend = launch->function->images[i].backend;
    if (kind == TRC_ANY_GPU ? backend->kind == TRC_CPU : backend->kind != kind)
      continue;
    const tritonc_status status = backend->open ? backend->open() : TRITONC_SUCCESS;
    if (!status || launch->status == TRITONC_ERROR_NO_DRIVER)
      launch->status = status;
    if (!status) {
      launch->backend = backend;
      return i;
    }
  }
  launch->backend = launch->function->images[0].backend;
  return 0;
}

/* Returns the image to launch from. It names one after a failure too, so that the stub can go on to
 * find an empty grid or a wrong argument, which matter on any machine. */
TRITONC_INLINE int trc_begin(trc_launch *launch, const trc_function *function, int kind,
                             tritonc_stream stream) {
  memset(launch, 0, sizeof *launch);
  launch->function = function;
  launch->stream = stream;
  launch->config = __atomic_load_n(&function->state->forced, __ATOMIC_RELAXED) - 1;
  const int first = trc_open(launch, kind);
  if (launch->status || launch->backend->kind == TRC_CPU)
    return first;
  launch->status = launch->backend->enter(launch);
  if (!launch->status && (launch->device < 0 || launch->device >= TRC_MAX_DEVICES))
    launch->status = TRITONC_ERROR_UNSUPPORTED_DEVICE;
  if (!launch->status)
    launch->status = trc_acquire(launch);
  if (launch->status)
    return first;
  launch->multiprocessors = launch->loaded->multiprocessors;
  return launch->loaded->image;
}

TRITONC_INLINE tritonc_status trc_end(const trc_launch *launch) {
  if (launch->loaded)
    __atomic_sub_fetch(&launch->function->state->launches, 1, __ATOMIC_SEQ_CST);
  if (launch->restore)
    launch->backend->leave(launch);
  return launch->status;
}

TRITONC_INLINE void trc_no_case(trc_launch *launch) {
  launch->status =
      launch->config < 0 ? TRITONC_ERROR_SIZE_NOT_BUILT : TRITONC_ERROR_CONFIG_NOT_BUILT;
}

/* Whether there is something to launch. If not, the status says why. */
TRITONC_INLINE bool trc_check_grid(trc_launch *launch, int64_t x, int64_t y, int64_t z) {
  if (!x || !y || !z) {
    launch->status = TRITONC_SUCCESS;
    return false;
  }
  if (!trc_is_valid_grid(x, y, z, launch->backend->max_rows))
    launch->status = TRITONC_ERROR_GRID;
  return !launch->status;
}

/* Sets the logical grid: the caller's, if `given`. */
TRITONC_INLINE bool trc_set_grid(trc_launch *launch, const uint32_t *given, int64_t x, int64_t y,
                                 int64_t z) {
  launch->grid[0] = given ? given[0] : x;
  launch->grid[1] = given ? given[1] : y;
  launch->grid[2] = given ? given[2] : z;
  return trc_check_grid(launch, launch->grid[0], launch->grid[1], launch->grid[2]);
}

/* Whether the device has the shared memory for an entry point. */
TRITONC_INLINE bool trc_fits(const trc_launch *launch, int index) {
  return launch->loaded &&
         launch->function->entries[index].shared_bytes <= launch->loaded->shared_bytes;
}

/* Launches an entry point on a physical grid. */
TRITONC_INLINE void trc_run(trc_launch *launch, int index, int64_t x, int64_t y, int64_t z,
                            const void *const *parameters) {
  const trc_entry *entry = &launch->function->entries[index];
  const uint32_t grid[3] = {(uint32_t)x, (uint32_t)y, (uint32_t)z};
  if (launch->status || !trc_check_grid(launch, x, y, z))
    return;
  if (x * entry->threads > launch->backend->max_threads)
    launch->status = TRITONC_ERROR_GRID;
  else if (!trc_fits(launch, index))
    launch->status = TRITONC_ERROR_SHARED_MEMORY;
  else
    launch->status = launch->backend->run(launch, entry, launch->loaded->kernels[index], grid,
                                          (void **)(uintptr_t)parameters);
}

TRITONC_INLINE tritonc_status trc_load(const trc_function *function, int kind) {
  trc_launch launch;
  trc_begin(&launch, function, kind, NULL);
  return trc_end(&launch);
}

TRITONC_INLINE tritonc_status trc_unload(const trc_function *function, int kind) {
  trc_state *state = function->state;
  tritonc_status status = TRITONC_SUCCESS;
  trc_lock(&trc_mutex);
  for (int i = 0; i < TRC_CPU * TRC_MAX_DEVICES; ++i) {
    const int backend = i / TRC_MAX_DEVICES, device = i % TRC_MAX_DEVICES;
    trc_loaded *loaded = state->loaded[backend][device];
    if (!loaded || (kind != backend && kind != TRC_ANY_GPU))
      continue;
    __atomic_store_n(&state->loaded[backend][device], (trc_loaded *)NULL, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&state->launches, __ATOMIC_SEQ_CST))
      trc_yield();
    const tritonc_status released = trc_release(function, loaded, device);
    status = status ? status : released;
  }
  trc_unlock(&trc_mutex);
  return status;
}

TRITONC_INLINE tritonc_status trc_force(const trc_function *function, int config, int count) {
  if (config < -1 || config >= count)
    return TRITONC_ERROR_CONFIG_NOT_BUILT;
  __atomic_store_n(&function->state->forced, config + 1, __ATOMIC_RELAXED);
  return TRITONC_SUCCESS;
}

#ifdef __cplusplus
}
#endif

#endif

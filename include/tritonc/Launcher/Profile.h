#ifndef TRC_PROFILE_H
#define TRC_PROFILE_H

#include "tritonc/Launcher/Core.h"
#include "tritonc/Launcher/Recording.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only a build with `--profile` has this. Launches take their memory from one pool, so that
 * recording adds no call of the driver between them. */

typedef struct trc_kept_launch {
  struct trc_kept_launch *next;
  trc_recorded plan;
  const char *marks;
  uint64_t address;
} trc_kept_launch;

#define TRC_PROFILE_API(X)                                                                         \
  X(allocate, cuMemAlloc_v2, hipMalloc, (uint64_t *, size_t))                                      \
  X(release, cuMemFree_v2, hipFree, (uint64_t))                                                    \
  X(clear, cuMemsetD8Async, hipMemsetD8Async, (uint64_t, unsigned char, size_t, void *))           \
  X(download, cuMemcpyDtoH_v2, hipMemcpyDtoH, (void *, uint64_t, size_t))                          \
  X(synchronize, cuCtxSynchronize, hipDeviceSynchronize, (void))
#define TRC_PROFILE_FIELD(field, cuda, hip, parameters) int(*field) parameters;
#define TRC_PROFILE_CUDA_NAME(field, cuda, hip, parameters) #cuda "\0"
#define TRC_PROFILE_HIP_NAME(field, cuda, hip, parameters) #hip "\0"

typedef struct {
  TRC_PROFILE_API(TRC_PROFILE_FIELD)
} trc_profile_driver;

typedef struct {
  /* 0 unless it is recording. */
  size_t bytes;
  uint32_t blocks, records;
  /* Set by the first launch. `pool` stays 0 if that could not allocate it. */
  void *library;
  int device;
  trc_profile_driver driver;
  uint64_t pool;
  size_t used;
  trc_kept_launch *first, *last;
  uint64_t missed;
} trc_profile_state;

TRC_SHARED trc_profile_state trc_profile = TRC_ZERO;
TRC_SHARED trc_mutex_type trc_profile_mutex = TRC_MUTEX_INIT;

TRITONC_INLINE void trc_open_pool(const trc_launch *launch, void *library) {
  const trc_profile_driver *driver = &trc_profile.driver;
  trc_profile.library = library;
  trc_profile.device = launch->device;
  if (!trc_bind(library,
                launch->backend->kind == TRC_HIP ? TRC_PROFILE_API(TRC_PROFILE_HIP_NAME)
                                                 : TRC_PROFILE_API(TRC_PROFILE_CUDA_NAME),
                &trc_profile.driver) ||
      driver->allocate(&trc_profile.pool, trc_profile.bytes)) {
    trc_profile.pool = 0;
  } else if (driver->clear(trc_profile.pool, 0, trc_profile.bytes, NULL) || driver->synchronize()) {
    driver->release(trc_profile.pool);
    trc_profile.pool = 0;
  }
}

/* Null if the launch is not recorded. */
TRITONC_INLINE const trc_kept_launch *trc_keep_launch(const trc_launch *launch, void *library,
                                                      uint64_t blocks, uint32_t warps,
                                                      const char *marks) {
  if (!trc_profile.bytes)
    return NULL;
  if (!trc_profile.library)
    trc_open_pool(launch, library);
  const trc_recorded plan =
      trc_plan_recording(blocks, warps, trc_profile.blocks, trc_profile.records);
  const size_t bytes = trc_recording_bytes(&plan);
  const bool has_room = trc_profile.pool && trc_profile.library == library &&
                        trc_profile.device == launch->device &&
                        bytes <= trc_profile.bytes - trc_profile.used;
  trc_kept_launch *kept = has_room ? (trc_kept_launch *)calloc(1, sizeof *kept) : NULL;
  if (!kept) {
    ++trc_profile.missed;
    return NULL;
  }
  kept->plan = plan;
  kept->plan.marks_bytes = strlen(marks);
  kept->marks = marks;
  kept->address = trc_profile.pool + trc_profile.used;
  trc_profile.used += bytes;
  *(trc_profile.last ? &trc_profile.last->next : &trc_profile.first) = kept;
  return trc_profile.last = kept;
}

/* As trc_run. The kernel's last three parameters are at `recording`, and as they are they make it
 * record nothing. */
TRITONC_INLINE void trc_run_profiled(trc_launch *launch, int index, int64_t x, int64_t y, int64_t z,
                                     const void *const *parameters, int64_t *recording,
                                     void *library, const char *marks) {
  if (launch->status || !trc_check_grid(launch, x, y, z))
    return;
  const trc_entry *entry = &launch->function->entries[index];
  /* Only AMD's gfx9 chips have 64 lanes. */
  const uint32_t warps =
      entry->threads /
      (strncmp(launch->function->images[entry->image].target, "gfx9", 4) ? 32 : 64);
  /* Saving must not free the pool under a launch that is on its way. */
  trc_lock(&trc_profile_mutex);
  const trc_kept_launch *kept =
      trc_keep_launch(launch, library, (uint64_t)(x * y * z), warps, marks);
  if (kept) {
    recording[0] = (int64_t)kept->address;
    recording[1] = kept->plan.stride;
    recording[2] = kept->plan.capacity;
  }
  trc_run(launch, index, x, y, z, parameters);
  trc_unlock(&trc_profile_mutex);
}

TRITONC_INLINE void trc_drop_recording(void) {
  if (trc_profile.pool) {
    trc_profile.driver.synchronize();
    trc_profile.driver.release(trc_profile.pool);
  }
  while (trc_profile.first) {
    trc_kept_launch *kept = trc_profile.first;
    trc_profile.first = kept->next;
    free(kept);
  }
  memset(&trc_profile, 0, sizeof trc_profile);
}

TRITONC_INLINE bool trc_write_launch(FILE *file, const trc_kept_launch *kept) {
  size_t bytes = trc_recording_bytes(&kept->plan);
  char *memory = (char *)malloc(bytes);
  bool succeeded = memory && !trc_profile.driver.download(memory, kept->address, bytes);
  if (succeeded) {
    bytes = trc_pack_recording(&kept->plan, memory);
    succeeded = fwrite(&kept->plan, sizeof kept->plan, 1, file) == 1 &&
                fputs(kept->marks, file) >= 0 && fwrite(memory, bytes, 1, file) == 1;
  }
  free(memory);
  return succeeded;
}

#ifndef TRITONC_PROFILE_DEFINED
#define TRITONC_PROFILE_DEFINED

__attribute__((weak)) void tritonc_profile_start(size_t bytes, uint32_t blocks, uint32_t records) {
  const uint32_t most_blocks = TRC_MOST_BLOCKS, most_records = TRC_MOST_RECORDS;
  blocks = blocks ? blocks : (uint32_t)TRC_DEFAULT_BLOCKS;
  records = records ? records : (uint32_t)TRC_DEFAULT_RECORDS;
  trc_lock(&trc_profile_mutex);
  trc_drop_recording();
  trc_profile.bytes = bytes ? bytes : (size_t)256 << 20;
  trc_profile.blocks = blocks < most_blocks ? blocks : most_blocks;
  trc_profile.records = records < most_records ? records : most_records;
  trc_unlock(&trc_profile_mutex);
}

__attribute__((weak)) bool tritonc_profile_save(const char *path) {
  trc_lock(&trc_profile_mutex);
  const bool is_idle =
      trc_profile.bytes && (!trc_profile.pool || !trc_profile.driver.synchronize());
  FILE *file = is_idle ? fopen(path, "wb") : NULL;
  bool succeeded = file && fputs(TRC_RECORDING_MAGIC, file) >= 0 &&
                   fwrite(&trc_profile.missed, sizeof trc_profile.missed, 1, file) == 1;
  for (const trc_kept_launch *kept = trc_profile.first; succeeded && kept; kept = kept->next)
    succeeded = trc_write_launch(file, kept);
  if (file && fclose(file))
    succeeded = false;
  if (succeeded)
    trc_drop_recording();
  trc_unlock(&trc_profile_mutex);
  return succeeded;
}

#endif

#ifdef __cplusplus
}
#endif

#endif

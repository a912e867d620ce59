#ifndef TRC_RECORDING_H
#define TRC_RECORDING_H

#include "tritonc/Launcher/Types.h"

#include <string.h>

/* What a profiled kernel writes. Each warp of every `stride`th block has a track, which is a
 * trc_track and room for `capacity` records. The other warps only raise one of the end slots, which
 * come first, to the time at which they finish.
 *
 * A saved recording is TRC_RECORDING_MAGIC and the count of launches that had no room, in 64 bits.
 * Then each launch has its trc_recorded, its kernel's marks as JSON, and its memory, packed. */

#define TRC_RECORDING_MAGIC "tritonc recording 1\n"

enum {
  TRC_END_SLOTS = 64,
  TRC_END_SLOT_BYTES = 32,
  /* A kernel asks for room once for this many records, so a track has as many to spare. */
  TRC_RECORD_GROUP = 16,
  TRC_DEFAULT_BLOCKS = 8,
  TRC_MOST_BLOCKS = 1 << 16,
  TRC_DEFAULT_RECORDS = 8192,
  TRC_MOST_RECORDS = 1 << 24
};

typedef struct {
  uint64_t start_nanoseconds;
  uint32_t start_cycle, unused;
  uint64_t end_nanoseconds;
  /* `records` also counts those that had no room. */
  uint32_t end_cycle, records;
} trc_track;

typedef struct {
  uint32_t word, cycle;
} trc_record;

typedef struct {
  uint64_t blocks;
  uint32_t warps, stride, tracks, capacity;
  uint64_t marks_bytes;
} trc_recorded;

TRITONC_INLINE trc_recorded trc_plan_recording(uint64_t blocks, uint32_t warps,
                                               uint32_t traced_blocks, uint32_t capacity) {
  /* A kernel numbers its blocks in 32 bits. An odd stride does not keep meeting one row or column
   * of a grid whose sides are powers of two. */
  const uint64_t last = blocks > UINT32_MAX ? UINT32_MAX : blocks - 1;
  const uint64_t least = last / traced_blocks + 1;
  const uint32_t stride = least > UINT32_MAX ? UINT32_MAX : (uint32_t)least | 1;
  const trc_recorded plan = {blocks,   warps, stride, (uint32_t)(last / stride + 1) * warps,
                             capacity, 0};
  return plan;
}

TRITONC_INLINE size_t trc_track_bytes(uint32_t records) {
  return sizeof(trc_track) + records * sizeof(trc_record);
}

TRITONC_INLINE size_t trc_recording_bytes(const trc_recorded *plan) {
  return (size_t)TRC_END_SLOTS * TRC_END_SLOT_BYTES +
         plan->tracks * trc_track_bytes(plan->capacity + TRC_RECORD_GROUP);
}

/* Drops the room that the tracks have not used, and gives the bytes that are left. */
TRITONC_INLINE size_t trc_pack_recording(const trc_recorded *plan, char *memory) {
  char *to = memory + (size_t)TRC_END_SLOTS * TRC_END_SLOT_BYTES;
  const char *from = to;
  for (uint32_t i = 0; i < plan->tracks; ++i) {
    trc_track track;
    memcpy(&track, from, sizeof track);
    const size_t bytes =
        trc_track_bytes(track.records < plan->capacity ? track.records : plan->capacity);
    memmove(to, from, bytes);
    to += bytes;
    from += trc_track_bytes(plan->capacity + TRC_RECORD_GROUP);
  }
  return (size_t)(to - memory);
}

#endif

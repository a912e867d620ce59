#ifndef TRC_QUERY_H
#define TRC_QUERY_H

#include "tritonc/Launcher/Checks.h"
#include "tritonc/Launcher/Status.h"
#include "tritonc/Launcher/Variant.h"

/* Finds the variant that a launch would take. All of this is inline and has no static data, so it
 * is in a program only if that asks. */

typedef struct {
  /* What the library knows of the stream's device, as `trc_launch` has it. */
  tritonc_status status;
  int image;
  const char *target;
  int64_t multiprocessors, max_rows;
  uint32_t shared_bytes;
  int config;
  /* The case that the launch takes: its grid, and its rows in the table of variants. */
  int64_t grid[3];
  int first, count, taken_config;
} trc_query;

typedef struct {
  bool holds;
  const char *text;
} trc_condition;

typedef struct {
  const char *label, *symbol;
  uint32_t shared_bytes;
  /* Where its guard starts in a list of the conditions' numbers. A -1 ends it. */
  int guard;
} trc_variant;

TRITONC_INLINE void trc_clear_answer(tritonc_variant *answer) { memset(answer, 0, sizeof *answer); }

TRITONC_INLINE void trc_take_case(trc_query *query, int config, int first, int count,
                                  const uint32_t *given, int64_t x, int64_t y, int64_t z) {
  query->taken_config = config;
  query->first = first;
  query->count = count;
  query->grid[0] = given ? given[0] : x;
  query->grid[1] = given ? given[1] : y;
  query->grid[2] = given ? given[2] : z;
}

TRITONC_INLINE const char *trc_find_unmet_need(const trc_query *query, const trc_variant *variant,
                                               const int *guards, const trc_condition *conditions) {
  for (const int *number = guards + variant->guard; *number >= 0; ++number)
    if (!conditions[*number].holds)
      return conditions[*number].text;
  return variant->shared_bytes > query->shared_bytes ? "more shared memory" : NULL;
}

TRITONC_INLINE tritonc_status trc_answer(const trc_query *query, const trc_variant *variants,
                                         const int *guards, const trc_condition *conditions,
                                         tritonc_variant *answer) {
  const int64_t *grid = query->grid;
  if (!query->count)
    return query->config < 0 ? TRITONC_ERROR_SIZE_NOT_BUILT : TRITONC_ERROR_CONFIG_NOT_BUILT;
  if (!grid[0] || !grid[1] || !grid[2])
    return TRITONC_SUCCESS;
  if (!trc_is_valid_grid(grid[0], grid[1], grid[2], query->max_rows))
    return TRITONC_ERROR_GRID;
  if (query->status)
    return query->status;
  answer->target = query->target;
  answer->config = query->taken_config;
  for (int i = query->first; i < query->first + query->count; ++i) {
    const char *needs = trc_find_unmet_need(query, &variants[i], guards, conditions);
    if (!needs) {
      answer->label = variants[i].label;
      answer->symbol = variants[i].symbol;
      return TRITONC_SUCCESS;
    }
    if (answer->skipped_count < TRITONC_MAX_SKIPPED) {
      answer->skipped[answer->skipped_count].label = variants[i].label;
      answer->skipped[answer->skipped_count++].needs = needs;
    }
  }
  return TRITONC_ERROR_SHARED_MEMORY;
}

#endif

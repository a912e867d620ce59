#ifndef TRITONC_VARIANT_H
#define TRITONC_VARIANT_H
#define TRITONC_MAX_SKIPPED 32
/* The code that a launch takes, as a kernel's `_which_variant` tells it. The texts are static. */
typedef struct {
  const char *target;
  /* With a tuning space, the number that `_config` describes; else 0. */
  int config;
  /* Its name in --report, and that of its entry point. Both are null if nothing would be launched.
   */
  const char *label, *symbol;
  /* The variants that were tried first, each with the first thing that it needs and lacks. */
  int skipped_count;
  struct {
    const char *label, *needs;
  } skipped[TRITONC_MAX_SKIPPED];
} tritonc_variant;
#endif

#ifdef WITH_WINDOWS_H
#include <windows.h>
#endif

#include "kernels.h"
#include "rms_norm.h"

int launch_elsewhere(void) { return increment(NULL, NULL, 1); }

int fail_elsewhere(void) { return rms_norm_plan(NULL, NULL, NULL, 0, NULL, NULL); }

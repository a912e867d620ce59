/* With other.c, a program that has split headers and two copies of whole ones. It exits with 1 if
 * there is no driver, and with 2 if the copies do not share their state. */

#include "kernels.h"
#include "rms_norm.h"
#include "vector_add.h"

#ifdef WITH_WINDOWS_H
#include <windows.h>
#endif

int launch_elsewhere(void);
int fail_elsewhere(void);

int main(void) {
  tritonc_status status = vector_add(NULL, NULL, NULL, NULL, 5000);
  if (status)
    return strcmp(tritonc_status_string(status), "no GPU driver was found") == 0 ? 1 : 99;
  if (increment(NULL, NULL, 1) || launch_elsewhere() || increment_unload())
    return 99;
  return fail_elsewhere() && strlen(rms_norm_error()) ? 0 : 2;
}

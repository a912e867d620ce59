#include "scale.h"

#include <stdio.h>

int main(void) {
  int32_t x[] = {1, 2, 3};
  tritonc_status status = scale(NULL, x, 3);
  if (status) {
    fprintf(stderr, "scale: %s\n", tritonc_status_string(status));
    return 1;
  }
  printf("%d %d %d\n", x[0], x[1], x[2]);
  return 0;
}

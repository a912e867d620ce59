/* Calls a CPU entry point, which the linker names `entry`, as in `runner X Y Z ARGUMENT...`. An
 * argument is an integer, or @FILE for raw bytes to update in place. */

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int32_t entry(const int64_t *arguments, uint32_t x, uint32_t y, uint32_t z);

static int64_t map_file(const char *path) {
  const int file = open(path, O_RDWR);
  const size_t bytes = (size_t)lseek(file, 0, SEEK_END);
  return (int64_t)(intptr_t)mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

int main(int count, char **words) {
  int64_t values[count];
  for (int i = 1; i < count; ++i)
    values[i] = words[i][0] == '@' ? map_file(words[i] + 1) : (int64_t)strtoull(words[i], NULL, 10);
  return entry(values + 4, (uint32_t)values[1], (uint32_t)values[2], (uint32_t)values[3]);
}

#ifndef MOCK_IMAGES_H
#define MOCK_IMAGES_H

/* Reads images as the drivers do: an ELF file, a fatbin, or a compressed offload bundle. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifndef _WIN32
#include <zstd.h>
#endif

typedef struct {
  /* A copy, which is null for an invalid image. */
  char *code;
  size_t bytes;
  /* It stays compressed, so its symbols are taken on trust: LZ4 from CUDA 12, or any on Windows. */
  int is_opaque;
  int has_ptx;
} mock_image;

static inline size_t mock_field(const char *at, size_t bytes) {
  uint64_t value = 0;
  memcpy(&value, at, bytes);
  return value;
}

static inline mock_image mock_copy(const char *code, size_t bytes, int is_opaque) {
  return (mock_image){memcpy(malloc(bytes), code, bytes), bytes, is_opaque};
}

static inline mock_image mock_decompress(const char *packed, size_t packed_bytes, size_t bytes) {
#ifndef _WIN32
  if (mock_field(packed, 4) == ZSTD_MAGICNUMBER) {
    char *code = malloc(bytes);
    if (ZSTD_decompress(code, bytes, packed, packed_bytes) == bytes)
      return (mock_image){code, bytes, 0};
    free(code);
    return (mock_image){0};
  }
#endif
  return mock_copy(packed, packed_bytes, 1);
}

static inline mock_image mock_unpack(const char *image) {
  if (memcmp(image, "\177ELF", 4) == 0) {
    size_t segments =
        mock_field(image + 32, 8) + mock_field(image + 54, 2) * mock_field(image + 56, 2);
    size_t sections =
        mock_field(image + 40, 8) + mock_field(image + 58, 2) * mock_field(image + 60, 2);
    return mock_copy(image, sections > segments ? sections : segments, 0);
  }
  if (memcmp(image, "CCOB\2\0", 6) == 0)
    return mock_decompress(image + 24, mock_field(image + 8, 4) - 24, mock_field(image + 12, 4));
  if (mock_field(image, 4) != 0xBA55ED50)
    return (mock_image){0};
  /* The first part is a cubin. Its header has its packed size, if it is packed, and its own. */
  const char *part = image + 16;
  const char *code = part + mock_field(part + 4, 4);
  const size_t bytes = mock_field(part + 8, 8), packed_bytes = mock_field(part + 16, 4);
  mock_image unpacked = packed_bytes ? mock_decompress(code, packed_bytes, mock_field(part + 56, 8))
                                     : mock_copy(code, bytes, 0);
  unpacked.has_ptx = code + bytes < part + mock_field(image + 8, 8);
  return unpacked;
}

static inline int mock_has_symbol(const mock_image *image, const char *symbol) {
  const size_t length = strlen(symbol) + 1;
  for (const char *at = image->code, *end = at + image->bytes;
       (at = memchr(at, *symbol, end - at)) && at + length <= end; ++at)
    if (memcmp(at, symbol, length) == 0)
      return 1;
  return image->is_opaque;
}

#endif

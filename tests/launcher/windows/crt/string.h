/* What generated headers use of the C library, for clang-cl on a machine without Microsoft's. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

int atoi(const char *);
void *calloc(size_t, size_t);
void free(void *);
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
int strcmp(const char *, const char *);
size_t strcspn(const char *, const char *);
size_t strlen(const char *);
int snprintf(char *, size_t, const char *, ...) __asm__("_snprintf");
int vsnprintf(char *, size_t, const char *, va_list) __asm__("_vsnprintf");

#ifdef __cplusplus
}
#endif

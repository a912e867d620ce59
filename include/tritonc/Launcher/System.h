#ifndef TRC_SYSTEM_H
#define TRC_SYSTEM_H

#include "tritonc/Launcher/Status.h"

#ifndef _WIN32
#include <pthread.h>
#include <sched.h>
#endif

#ifdef __cplusplus
/* clang-format off */
#define TRC_ZERO {}
/* clang-format on */
extern "C" {
#else
#define TRC_ZERO {0}
#endif

/* What the launcher needs of Linux or of 64-bit Windows. A TRC_SHARED variable exists once in each
 * program or shared library, and must have an initializer. */

#ifndef _WIN32

#define TRC_SHARED __attribute__((weak, visibility("hidden")))
#define TRC_SHARED_FUNCTION TRC_SHARED
#define TRC_HIDDEN __attribute__((visibility("hidden")))

typedef pthread_mutex_t trc_mutex_type;
typedef pthread_once_t trc_once_type;
#define TRC_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define TRC_ONCE_INIT PTHREAD_ONCE_INIT
#define trc_lock pthread_mutex_lock
#define trc_unlock pthread_mutex_unlock
#define trc_once pthread_once
#define trc_yield sched_yield
#define trc_find_symbol dlsym
#define trc_open_library(name) dlopen(name, RTLD_NOW)
#define trc_find_library(name) dlopen(name, RTLD_NOW | RTLD_NOLOAD)

#else

#define TRC_SHARED __attribute__((selectany))
#define TRC_SHARED_FUNCTION TRITONC_INLINE
#define TRC_HIDDEN

/* Private names for these keep windows.h and its macros out, and do not clash with it. */
typedef void *trc_mutex_type, *trc_once_type;
#define TRC_MUTEX_INIT NULL
#define TRC_ONCE_INIT NULL
void trc_lock(trc_mutex_type *mutex) __asm__("AcquireSRWLockExclusive");
void trc_unlock(trc_mutex_type *mutex) __asm__("ReleaseSRWLockExclusive");
int trc_begin_once(trc_once_type *, unsigned, int *, void **) __asm__("InitOnceBeginInitialize");
int trc_end_once(trc_once_type *, unsigned, void *) __asm__("InitOnceComplete");
int trc_yield(void) __asm__("SwitchToThread");
void *trc_load_library(const char *name, void *file, unsigned flags) __asm__("LoadLibraryExA");
#define trc_find_symbol tritonc_find_symbol
#define trc_find_library tritonc_find_library
/* The program's folder and the system's, but neither the current one nor the PATH. */
#define trc_open_library(name) trc_load_library(name, NULL, 0x1000)

TRITONC_INLINE void trc_once(trc_once_type *once, void (*function)(void)) {
  int is_first = 0;
  if (trc_begin_once(once, 0, &is_first, NULL) && is_first) {
    function();
    trc_end_once(once, 0, NULL);
  }
}

#endif

#ifdef __cplusplus
}
#endif

#endif

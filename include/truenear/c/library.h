/* The versions, limits, errors, progress and logging of the library. truenear.h has the rules of
 * every call. */
#ifndef TRUENEAR_C_LIBRARY_H
#define TRUENEAR_C_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

/* On Windows the build lists the exports, so that the same code serves the static library. */
#if defined(_WIN32)
#define TN_API
#else
#define TN_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A library serves a program if the majors are equal and its minor is at least the program's. */
#define TN_ABI_MAJOR 1
#define TN_ABI_MINOR 1

#define TN_MAX_DIM 65536
/* No value of a row or query may be larger in magnitude, so that no score can overflow. */
#define TN_MAX_MAGNITUDE 1e15F
#define TN_MAX_THREADS 4096
#define TN_MAX_MODEL_BYTES 4000
/* The most hits of a range search of several queries, and the most pairs, outside pages. */
#define TN_MAX_HITS 100000000
/* Of one row's metadata, as it is stored. */
#define TN_MAX_METADATA_BYTES (64 << 20)
#define TN_MAX_COLUMNS 65536
/* How deeply lists and objects may be nested, in metadata and in a `where`. */
#define TN_MAX_DEPTH 64
/* The comparisons and the $and, $or and $not of one `where`. */
#define TN_MAX_CONDITIONS 10000

typedef int32_t tn_status;
enum {
  TN_OK = 0,
  TN_ERROR_INPUT = 1,
  TN_ERROR_BACKEND = 2,
  TN_ERROR_FILE = 3,
  TN_ERROR_MEMORY = 4,
  TN_ERROR_CANCELLED = 5,
  TN_ERROR_INTERNAL = 6
};

/* Called on the calling thread about every 50 ms of a long call, with the share done from 0 to 1.
 * Returning nonzero ends the call with TN_ERROR_CANCELLED. It must not change the gallery. */
typedef struct tn_progress {
  int (*callback)(void* context, double share_done);
  void* context;
} tn_progress;

/* (major << 16) | minor of the library's ABI. */
TN_API uint32_t tn_abi_version(void);
/* The release, such as "0.1.0". */
TN_API const char* tn_version(void);
/* The instruction sets that this CPU has kernels for, best first, by the names that TRUENEAR_ISA
 * takes. It is null past the last. */
TN_API const char* tn_instruction_set(size_t index);
/* The message of this thread's last failed call; valid until its next one. */
TN_API const char* tn_last_error(void);
/* After a TN_ERROR_FILE, the errno that stands for its cause, or 0. ENOENT is a missing file, and
 * EWOULDBLOCK one that another writer holds. */
TN_API int tn_last_errno(void);

typedef int32_t tn_log_level;
enum { TN_LOG_OFF = 0, TN_LOG_ERROR = 1, TN_LOG_WARN = 2, TN_LOG_INFO = 3, TN_LOG_DEBUG = 4 };

/* May be called from any thread, by several at once. It must not use a gallery. */
typedef void (*tn_log_callback)(void* context, tn_log_level level, const char* message);

/* The most detailed level that is logged. It starts at TRUENEAR_LOG, or else TN_LOG_WARN. */
TN_API tn_log_level tn_get_log_level(void);
TN_API tn_status tn_set_log_level(tn_log_level level);
/* Null restores the default, which writes to standard error. A message that another thread is
 * logging at this moment may still reach the callback that was set before. */
TN_API void tn_set_log_callback(tn_log_callback callback, void* context);

#ifdef __cplusplus
}
#endif

#endif

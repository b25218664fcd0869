/* The table of C functions behind every truenear back end, built in or plugged in.
 *
 * A plug-in is a shared library named libtruenear-NAME.so that exports tn_plugin_entry. It does not
 * link to libtruenear, and is never unloaded.
 *
 * A back end narrows a search down; the core scores what is left and orders it. The back end sees
 * each metric as a *merit*, for which higher is always better: the float64 value of
 * docs/exactness.md before it is rounded to float32 for cosine and dot, and minus the float64
 * squared distance for l2 and l2sq.
 *
 * No function may throw or end the process. One that fails calls host->set_error on the same thread
 * and returns the status. Structs with a struct_size only ever gain fields at their end. */
#ifndef TRUENEAR_PLUGIN_H
#define TRUENEAR_PLUGIN_H

#include "truenear.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TN_PLUGIN_ABI 1

/* What the core does for a back end. It lives as long as the process. */
typedef struct tn_host {
  size_t struct_size;
  /* Copies the message of the failure that the caller is about to return. */
  void (*set_error)(const char* message);
  /* Runs task(context, i) for every i below count, on up to `threads` threads, and waits. */
  void (*parallel_for)(size_t count, size_t threads, void (*task)(void* context, size_t index),
                       void* context);
  void (*log)(tn_log_level level, const char* message);
} tn_host;

typedef struct tn_device {
  size_t struct_size;
  const char* description;
  uint64_t memory_bytes; /* its own memory; 0 if it uses the host's */
  /* Rough figures, by which "auto" chooses: a search for one query is taken to last
   * overhead_seconds + rows * dim / values_per_second. A rate of 0 means only when named. */
  double values_per_second;
  double overhead_seconds;
} tn_device;

/* Receives what a back end finds on this machine. Everything passed to it is copied. */
typedef struct tn_probe {
  size_t struct_size;
  const tn_host* host;
  void* context;
  /* Devices are numbered from 0 in the order in which they are added. */
  void (*add_device)(void* context, const tn_device* device);
  /* What the user can do about the failure that probe is about to return. */
  void (*set_remedy)(void* context, const char* remedy);
} tn_probe;

/* How a back end wants its work cut up. The core zeroes it; zero suits a back end that works on the
 * calling thread. */
typedef struct tn_work_shape {
  size_t struct_size;
  /* Nonzero if one call keeps the whole device, or threads of its own, busy. The core then hands
   * over large pieces, and calls from at most this many threads for one search. */
  size_t callers;
  size_t queries;           /* the most that one scanner or multiply call should get */
  uint64_t multiplications; /* about the most for one call; a search is cancelled between calls */
} tn_work_shape;

/* The back end's own types: its state for one gallery, for one run of that gallery's rows, and for
 * one thread's work on some queries. */
typedef struct tn_session tn_session;
typedef struct tn_segment tn_segment;
typedef struct tn_scanner tn_scanner;

typedef struct tn_session_config {
  size_t struct_size;
  const tn_host* host;
  size_t dim;
  tn_metric metric;
  size_t device;
  /* The bytes of a module file to take the kernels from, valid during session_new; or null. */
  const void* module;
  size_t module_size;
} tn_session_config;

/* Rows first_row to first_row + row_count of a segment. first_row is a multiple of 64. Row r of the
 * segment is eligible if bit r % 64 of mask[r / 64] is set; no bit past the block's last row is
 * set in its last word. */
typedef struct tn_block {
  const tn_segment* segment;
  const uint64_t* mask;
  size_t first_row;
  size_t row_count;
} tn_block;

typedef struct tn_candidate {
  double bound;   /* at least the row's merit; may be +infinity, never NaN */
  uint32_t query; /* among the scanner's queries */
  uint32_t block; /* among the request's blocks */
  uint32_t row;   /* in the block's segment */
} tn_candidate;

typedef struct tn_scan_request {
  size_t struct_size;
  const tn_block* blocks;
  size_t block_count;
  /* One for each query; may be -infinity. They rise during calls of report, so report early and
   * read them again. */
  const double* cutoffs;
  /* Call it on the thread that called scan. If it fails, stop and return its status. While a query
   * has no cutoff, a call that ends with its candidates sets one if it can, so the best rows are
   * worth reporting first. A call with no candidates raises all cutoffs now, where the core would
   * wait. */
  tn_status (*report)(void* context, const tn_candidate* candidates, size_t count);
  void* context;
} tn_scan_request;

/* products[i * product_stride + j] = query i . row (first_row + j) of the segment, in true float32
 * arithmetic and any order, for the rows as they were added, whatever the metric. */
typedef struct tn_multiply_request {
  size_t struct_size;
  const tn_segment* segment;
  size_t first_row;
  size_t row_count;
  const float* queries;
  size_t query_count;
  size_t query_stride; /* in floats, at least dim */
  float* products;
  size_t product_stride; /* in floats, at least row_count */
} tn_multiply_request;

enum {
  /* "auto" neither probes nor picks it. */
  TN_BACKEND_ONLY_WHEN_NAMED = 1,
  /* Its candidates get the defined score in its scalar form. */
  TN_BACKEND_ORACLE = 2
};

/* Scanners and multiply calls of one session work at the same time on different threads. None is
 * under way while a segment of its session is made, appended to or freed. */
typedef struct tn_backend {
  size_t struct_size;
  uint32_t abi; /* TN_PLUGIN_ABI */
  uint32_t flags;
  const char* name; /* the NAME of the file: lower-case letters, digits, '-' and '_' */

  /* Called once, before any session: opens vendor libraries and lists the devices. */
  tn_status (*probe)(const tn_probe* probe);

  tn_status (*session_new)(const tn_session_config* config, tn_session** session);
  void (*session_free)(tn_session* session);

  /* rows has room for capacity x dim floats, and stays where it is until segment_free. */
  tn_status (*segment_new)(tn_session* session, const float* rows, size_t capacity,
                           tn_segment** segment);
  /* The rows before first_row are as they were, the next row_count are new, and any after those are
   * gone. Values are finite and within TN_MAX_MAGNITUDE, and no row is zero under cosine. After a
   * failure the rows before first_row must still scan. */
  tn_status (*segment_append)(tn_segment* segment, size_t first_row, size_t row_count,
                              size_t threads);
  void (*segment_free)(tn_segment* segment);

  /* queries holds query_count x dim floats, valid as rows are, until scanner_free. */
  tn_status (*scanner_new)(tn_session* session, const float* queries, size_t query_count,
                           tn_scanner** scanner);
  /* Reports, once each, every pair of a query and an eligible row whose merit is at least the
   * query's cutoff. It may report more eligible pairs, never fewer. */
  tn_status (*scan)(tn_scanner* scanner, const tn_scan_request* request);
  void (*scanner_free)(tn_scanner* scanner);

  /* Names the code that scans this many queries. The string lives as long as the process. */
  const char* (*kernel_name)(const tn_session* session, size_t query_count);

  tn_status (*multiply)(tn_session* session, const tn_multiply_request* request);

  /* From here on, a function may be null or lie past struct_size. */
  void (*work_shape)(const tn_session* session, tn_work_shape* shape);

  /* All three or none: they let a gallery file keep what the back end derives from a full segment.
   * The format's name, of at most 63 characters, must change whenever the bytes' meaning does. */
  const char* cache_format;
  /* Points at the bytes, which the segment owns. */
  void (*segment_cache)(const tn_segment* segment, const void** bytes, size_t* size);
  /* Like segment_new and appending all rows. The bytes are aligned to 64, last as the rows do, and
   * passed their checksum, but their size must be checked. If this fails, the rows are appended. */
  tn_status (*segment_from_cache)(tn_session* session, const float* rows, size_t row_count,
                                  const void* bytes, size_t size, tn_segment** segment);

  /* A quick guess that opens nothing, made before probe. On 0, "auto" does not probe. */
  int32_t (*may_have_device)(void);
} tn_backend;

/* The one symbol that a plug-in exports. It is given the core's TN_PLUGIN_ABI, so that it can serve
 * several, and returns a table that lives as long as the process. It should do nothing else. */
TN_API const tn_backend* tn_plugin_entry(uint32_t core_abi);

#ifdef __cplusplus
}
#endif

#endif

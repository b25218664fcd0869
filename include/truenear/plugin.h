/* The table of C functions behind every truenear back end, built in or plugged in.
 *
 * A plug-in is a shared library named libtruenear-NAME.so, or .dll on Windows, that exports
 * tn_plugin_entry. It does not link to libtruenear, and is never unloaded.
 *
 * A back end narrows a search down; the core scores what is left and orders it. The back end sees
 * each metric as a *merit*, for which higher is always better: the float64 value of
 * docs/exactness.md before it is rounded to float32 for cosine and dot, and minus the float64
 * squared distance for l2 and l2sq, and minus the distance for hamming and jaccard. Queries are
 * always float32; for rows of bits, each of their values is 0 or 1.
 *
 * No function may throw or end the process. One that fails calls host->set_error on the same thread
 * and returns the status. Structs with a struct_size only ever gain fields at their end. */
#ifndef TRUENEAR_PLUGIN_H
#define TRUENEAR_PLUGIN_H

#include "truenear.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TN_PLUGIN_ABI 2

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
  /* Rough costs for one value of one row, as multiples of scanning it for one query of many. Where
   * one is 0, the core does not consider that way. */
  double waiting_cost;   /* the least that a scan costs, however few its queries */
  double rescoring_cost; /* the defined score: very few eligible rows are not scanned at all */
  double append_cost;    /* segment_append: scattered eligible rows get a segment of their own */
  double layout_cost;    /* layout_new */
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
  tn_dtype dtype; /* of the rows; always one of tn_backend::dtypes */
  /* If nonzero, a segment that the device has no room for fails with TN_ERROR_MEMORY, and is not
   * served in a slower way. */
  int32_t must_fit;
} tn_session_config;

/* Rows first_row to first_row + row_count of a segment. first_row is a multiple of 64. Row r of the
 * segment is eligible if bit r % 64 of mask[r / 64] is set; no bit past the block's last row is
 * set in its last word. Where a segment has an order of its own, blocks, masks and candidates all
 * count its rows in that order. */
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
  float excess;   /* about how far the bound is above the merit, or 0; it affects only the speed */
} tn_candidate;

/* Some of 32 rows that follow one another, for one query. Bit i stands for the i-th of them. */
typedef struct tn_undecided {
  uint32_t query;
  uint32_t rows;
} tn_undecided;

typedef struct tn_scan_request {
  size_t struct_size;
  const tn_block* blocks;
  size_t block_count;
  /* One for each query; may be -infinity. They rise during calls of report, so report early and
   * read them again. */
  const double* cutoffs;
  /* Call it on the thread that called scan. If it fails, stop and return its status. While a query
   * has no cutoff, its best rows are worth reporting first. */
  tn_status (*report)(void* context, const tn_candidate* candidates, size_t count);
  void* context;
  /* If nonzero, only this many best rows are wanted for each query. A row may then be left out if
   * so many other eligible rows are certain to get a better float32 score. */
  size_t depth;
  /* Starts as the blocks' rows x dim x queries. A back end that multiplies fewer, or more, writes
   * how many. */
  uint64_t* values_read;
  /* Reports eligible rows without bounds, where the back end's own cannot tell them apart. The core
   * multiplies them in float32, which pays if several queries want a good part of the 32 rows from
   * first_row on. That is a multiple of 32. The rules of report hold for this too. It may be
   * null, and a plug-in that passes a request on with another context must clear or replace it
   * and the next. */
  tn_status (*hand_over)(void* context, uint32_t block, uint32_t first_row,
                         const tn_undecided* undecided, size_t count);
  /* Where rows compete in groups, those of a group with a good row already need a higher cutoff
   * than the query's. This returns a bit for each such row among the 32 from first_row on, again a
   * multiple of 32. Unless that is 0, it writes their cutoff. It may be null too. */
  uint32_t (*outdone)(void* context, uint32_t query, uint32_t block, uint32_t first_row,
                      double* cutoff);
  /* For a back end with tn_work_shape::callers. The queries are cut into *slices* of slice_queries
   * each. It may call report from the tasks of host->parallel_for, on up to this many threads, if
   * no two calls at one time hold candidates of the same slice. */
  size_t threads;
  size_t slice_queries;
  /* A back end adds one for each time that it waits for a device. It may be null. */
  uint64_t* round_trips;
} tn_scan_request;

/* What the core needs to know of a segment that is to take no more rows. The segment owns what this
 * points to. */
typedef struct tn_segment_info {
  size_t struct_size;
  size_t row_count;
  const uint16_t* order; /* null, or for each row in the segment's order, its place as added */
  const void* cache;     /* bytes for segment_from_cache */
  size_t cache_size;
} tn_segment_info;

typedef struct tn_layout_request {
  size_t struct_size;
  const void* rows;       /* valid as for segment_append, and in place until segment_free */
  size_t row_count;       /* from 1,024 to 65,536 */
  size_t gallery_rows;    /* how many rows a query will meet in all */
  const tn_segment* like; /* null, or a layout of the same session to share with */
  size_t threads;
  /* Call it about every millisecond, from any thread. If it fails, stop and return its status. */
  tn_status (*proceed)(void* context);
  void* context;
  const uint64_t* erased; /* null, or as in segment_watch_erased; valid during the call */
} tn_layout_request;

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
 * under way while a segment of its session is made, appended to or freed, unless the back end has
 * layout_new or an append_cost: then any call may run beside calls on other segments. A segment
 * that a scanner has met is neither appended to nor freed until that scanner is. */
typedef struct tn_backend {
  size_t struct_size;
  uint32_t abi; /* TN_PLUGIN_ABI */
  uint32_t flags;
  const char* name; /* the NAME of the file: lower-case letters, digits, '-' and '_' */

  /* Called once, before any session: opens vendor libraries and lists the devices. */
  tn_status (*probe)(const tn_probe* probe);

  tn_status (*session_new)(const tn_session_config* config, tn_session** session);
  void (*session_free)(tn_session* session);

  /* rows has room for `capacity` rows of the session's dtype, and stays where it is until
   * segment_free. */
  tn_status (*segment_new)(tn_session* session, const void* rows, size_t capacity,
                           tn_segment** segment);
  /* The rows before first_row are as they were, the next row_count are new, and any after those are
   * gone. Values are finite and within TN_MAX_MAGNITUDE, and no row is zero under cosine, erased
   * rows apart. After a failure the rows before first_row must still scan. */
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

  /* Needed by the cache and by layouts. The segment is full, or came from one of the two. */
  void (*segment_info)(const tn_segment* segment, tn_segment_info* info);

  /* Both or neither. Back ends that name one format hand their segments to each other, and those
   * that name cpu's read them from a gallery file. The name must change whenever the bytes' meaning
   * does. */
  const char* cache_format;
  /* Makes the segment again. It may have fewer than row_count rows, and never gets more. The bytes
   * are aligned to 64, last as the rows do, and passed their checksum, but their size must be
   * checked. `like` is as in tn_layout_request. If this fails, the rows are appended. */
  tn_status (*segment_from_cache)(tn_session* session, const void* rows, size_t row_count,
                                  const void* bytes, size_t size, const tn_segment* like,
                                  tn_segment** segment);

  /* Makes a *layout*: a segment of just these rows, which takes longer to build than appending them
   * and scans faster. It leaves *segment null if none would. It may run on a background thread,
   * and must not log. */
  tn_status (*layout_new)(tn_session* session, const tn_layout_request* request,
                          tn_segment** segment);
  /* Before a scan whose cutoffs can rise: reports about `count` eligible rows for each query that
   * are likely among its best, each once. The scan that follows reports them again. */
  tn_status (*suggest)(tn_scanner* scanner, const tn_scan_request* request, size_t count);

  /* A quick guess that opens nothing, made before probe. On 0, "auto" does not probe. */
  int32_t (*may_have_device)(void);

  /* Bit t is set if the back end takes rows of the tn_dtype t. All take float32. */
  uint32_t dtypes;

  /* A row that is erased from a file is never eligible again, and may hold anything at any time.
   * A back end for which that matters is given a bit for each row here, after segment_new. The bits
   * last as long as the rows, and are up to date in each segment_append. */
  void (*segment_watch_erased)(tn_segment* segment, const uint64_t* erased);
} tn_backend;

/* The one symbol that a plug-in exports. It is given the core's TN_PLUGIN_ABI, so that it can serve
 * several, and returns a table that lives as long as the process. It should do nothing else. */
#if defined(_WIN32)
__declspec(dllexport)
#endif
    TN_API const tn_backend* tn_plugin_entry(uint32_t core_abi);

#ifdef __cplusplus
}
#endif

#endif

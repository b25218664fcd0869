/* The C ABI of libtruenear: exact similarity search over a gallery of vectors.
 *
 * Errors     Every function that can fail returns a tn_status and leaves its message in
 *            tn_last_error(). A call that fails changes nothing and writes no output.
 * Ownership  Inputs are read during the call, never written and never kept. What the library hands
 *            out through a pointer to a pointer is the caller's until the matching tn_*_free.
 * Threads    Any function may be called on one gallery from many threads at once, except
 *            tn_gallery_free. Each call sees the gallery wholly before or wholly after a change.
 * Growth     Structs with a struct_size, and those that the library allocates, only ever gain
 *            fields at their end. Zero an options struct and set its struct_size; zero is the
 *            default of every field, and a null pointer stands for all defaults. */
#ifndef TRUENEAR_TRUENEAR_H
#define TRUENEAR_TRUENEAR_H

#include <stddef.h>
#include <stdint.h>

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

/* Higher is better for cosine and dot, and lower for the rest. Rows of bits take the last two,
 * which no other rows do. docs/exactness.md defines each. */
typedef int32_t tn_metric;
enum {
  TN_METRIC_COSINE = 0,
  TN_METRIC_DOT = 1,
  TN_METRIC_L2 = 2,
  TN_METRIC_L2SQ = 3,
  TN_METRIC_HAMMING = 4,
  TN_METRIC_JACCARD = 5
};

/* How values are stored. A score has the same bits as for the rows' float32 copy. A row of bits
 * takes (dim + 7) / 8 bytes, each with its first bit highest, and with zeros after the last bit.
 *
 * Rows may be given in any type. A gallery of float16 or bfloat16 rounds them to the nearest; any
 * other value that its type cannot hold is an error. Queries are never rounded. */
typedef int32_t tn_dtype;
enum {
  TN_DTYPE_FLOAT32 = 0,
  TN_DTYPE_FLOAT16 = 1,
  TN_DTYPE_BFLOAT16 = 2,
  TN_DTYPE_INT8 = 3,
  TN_DTYPE_UINT8 = 4,
  TN_DTYPE_BIT = 5
};

/* Vectors in the caller's memory. Value j of row i is data[i * row_stride + j * column_stride];
 * strides count floats and may be zero or negative. Where the call's options name another dtype,
 * `data` points to values of that type, and strides count those, or bytes for bits. */
typedef struct tn_matrix {
  const float* data;
  size_t rows;
  size_t dim;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
} tn_matrix;

/* Describes rows that lie one after another. */
static inline tn_matrix tn_dense(const float* data, size_t rows, size_t dim) {
  const tn_matrix matrix = {data, rows, dim, (ptrdiff_t)dim, 1};
  return matrix;
}

/* The same for rows of any type, which the call's options must name too. */
static inline tn_matrix tn_dense_of(tn_dtype dtype, const void* data, size_t rows, size_t dim) {
  const size_t stride = dtype == TN_DTYPE_BIT ? (dim + 7) / 8 : dim;
  const tn_matrix matrix = {(const float*)data, rows, dim, (ptrdiff_t)stride, 1};
  return matrix;
}

/* A gallery's ids are all of one kind, and so are its labels; the first of each decides.
 * TN_KEYS_NONE is a list in which no entry has a value, such as the labels of unlabelled rows. */
typedef int32_t tn_key_kind;
enum { TN_KEYS_NONE = 0, TN_KEYS_INT64 = 1, TN_KEYS_STRING = 2 };

/* A list of ids or labels. */
typedef struct tn_keys {
  tn_key_kind kind;
  size_t count;
  const int64_t* integers;    /* TN_KEYS_INT64 */
  const char* const* strings; /* TN_KEYS_STRING: UTF-8, NUL-terminated; null means no label */
  const uint8_t* present;     /* optional: 0 where a row has no label */
} tn_keys;

/* A tree of values, as in JSON. A row's metadata is an object with a member for each column that
 * it has, and a `where` is an object of conditions on those. docs/metadata.md has the rules. */
typedef int32_t tn_value_kind;
enum {
  TN_VALUE_NULL = 0,
  TN_VALUE_BOOL = 1,
  TN_VALUE_INT64 = 2,
  TN_VALUE_FLOAT64 = 3,
  TN_VALUE_STRING = 4,
  TN_VALUE_TIMESTAMP = 5,       /* microseconds since the start of 1970 in UTC */
  TN_VALUE_LOCAL_TIMESTAMP = 6, /* the same on a clock whose time zone is not known */
  TN_VALUE_LIST = 7,
  TN_VALUE_OBJECT = 8
};

typedef struct tn_value {
  tn_value_kind kind;
  const char* name; /* of a member of an object: UTF-8, NUL-terminated */
  size_t count;     /* the bytes of a string, or the items of a list or an object */
  union {
    int64_t integer; /* also for a boolean and a timestamp */
    double real;
    const char* text; /* UTF-8, which may hold NUL; the library's own is followed by one */
    const struct tn_value* items;
  } as;
} tn_value;

/* These describe values. `name` is null for any but a member of an object. */
static inline tn_value tn_integer_of(tn_value_kind kind, const char* name, int64_t integer) {
  const tn_value value = {kind, name, 0, {integer}};
  return value;
}
static inline tn_value tn_int64(const char* name, int64_t integer) {
  return tn_integer_of(TN_VALUE_INT64, name, integer);
}
static inline tn_value tn_float64(const char* name, double real) {
  tn_value value = {TN_VALUE_FLOAT64, name, 0, {0}};
  value.as.real = real;
  return value;
}
static inline tn_value tn_string(const char* name, const char* text) {
  tn_value value = {TN_VALUE_STRING, name, 0, {0}};
  while (text[value.count] != 0) ++value.count;
  value.as.text = text;
  return value;
}
static inline tn_value tn_list(const char* name, const tn_value* items, size_t count) {
  tn_value value = {TN_VALUE_LIST, name, count, {0}};
  value.as.items = items;
  return value;
}
static inline tn_value tn_object(const char* name, const tn_value* members, size_t count) {
  tn_value value = tn_list(name, members, count);
  value.kind = TN_VALUE_OBJECT;
  return value;
}

/* Called on the calling thread about every 50 ms of a long call, with the share done from 0 to 1.
 * Returning nonzero ends the call with TN_ERROR_CANCELLED. It must not change the gallery. */
typedef struct tn_progress {
  int (*callback)(void* context, double share_done);
  void* context;
} tn_progress;

/* ---- The library ---- */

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

/* "cosine", "dot", "l2", "l2sq", "hamming" or "jaccard"; null for any other value. */
TN_API const char* tn_metric_name(tn_metric metric);
TN_API tn_status tn_metric_from_name(const char* name, tn_metric* metric);
/* "float32", "float16", "bfloat16", "int8", "uint8" or "bit"; null for any other value. */
TN_API const char* tn_dtype_name(tn_dtype dtype);
TN_API tn_status tn_dtype_from_name(const char* name, tn_dtype* dtype);

/* ---- Logging ---- */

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

/* ---- Back ends ---- */

typedef struct tn_device_info {
  const char* name;        /* what to ask for, such as "cuda:1" */
  const char* description; /* such as the model */
  uint64_t memory_bytes;   /* its own memory; 0 if it uses the host's */
  const char* reason;      /* why it cannot be used; null if it can */
} tn_device_info;

typedef struct tn_backend_info {
  const char* name;
  const char* path;   /* of the plug-in; null for a built-in back end */
  int32_t available;  /* 1 if at least one device can be used */
  const char* reason; /* why not; null if available */
  const char* remedy; /* what to do about it; null if available */
  size_t device_count;
  const tn_device_info* const* devices;
} tn_backend_info;

typedef struct tn_backend_list {
  size_t count;
  const tn_backend_info* const* backends; /* the built-in ones, then plug-ins by name */
} tn_backend_list;

/* Opens and checks every plug-in that can be found. A broken one is listed with its reason. */
TN_API tn_status tn_backends(tn_backend_list** list);
/* Accepts null. */
TN_API void tn_backend_list_free(tn_backend_list* list);

/* ---- Modules ---- */

/* Device code with its function table and sources; see docs/modules.md. Making, saving and
 * inspecting one needs no device. It never changes, so threads may share it. */
typedef struct tn_module tn_module;

typedef struct tn_compile_options {
  size_t struct_size;
  size_t dim; /* the one dimension to serve; 0: any */
  /* "auto", "none", "nvrtc", "nvcc", "hiprtc" or "hipcc"; null: TRUENEAR_COMPILER, or "auto" */
  const char* compiler;
} tn_compile_options;

/* Each group of threads of a kernel works on one tile of rows by queries. */
typedef struct tn_function_info {
  const char* name;
  size_t argument_count;
  const char* const* arguments; /* each "buffer" or "uint32" */
  uint32_t threads;             /* in a group */
  uint32_t tile_rows;
  uint32_t tile_queries;
  uint32_t least_architecture; /* CUDA's compute capability times 10; 0 for any */
} tn_function_info;

typedef struct tn_source_info {
  const char* name;
  const char* text;
} tn_source_info;

/* Set struct_size before the call. What it points to lives as long as the module. */
typedef struct tn_module_info {
  size_t struct_size;
  const char* kind;   /* "cuda", "hip" or "opencl" */
  const char* format; /* "source", "ptx", "cubin", "fatbin" or "hsaco" */
  size_t dim;         /* 0 if it serves any */
  uint32_t kernel_interface;
  int32_t runnable;   /* 0 for a fallback module */
  const char* reason; /* what a fallback module lacks and what to do; null if runnable */
  const char* note;   /* why compiling gave source in place of machine code; otherwise null */
  size_t target_count;
  const char* const* targets; /* such as "sm_90"; none for source */
  size_t function_count;
  const tn_function_info* const* functions;
  size_t source_count;
  const tn_source_info* const* sources;
  size_t code_size;
  const void* code; /* as the driver takes it */
  size_t byte_count;
  const void* bytes; /* what tn_module_save writes */
} tn_module_info;

/* Compiles truenear's kernels for a target such as "cuda:sm_90", "cuda:sm_80,sm_90", "hip:gfx90a"
 * or "opencl". With no compiler the module holds source, and a warning is logged.
 *
 * This and the next two make a fallback module if the kind's back end finds no device, or if
 * TRUENEAR_FORCE_FALLBACK is true. That saves to the same bytes, but cannot run. */
TN_API tn_status tn_module_compile(const char* target, const tn_compile_options* options,
                                   tn_module** module);
/* A module that is cut, altered or of another version is a TN_ERROR_FILE. */
TN_API tn_status tn_module_load(const char* path, tn_module** module);
TN_API tn_status tn_module_from_bytes(const void* bytes, size_t size, tn_module** module);
/* Accepts null. A gallery may outlive the module that it was made with. */
TN_API void tn_module_free(tn_module* module);
/* The file appears whole or not at all. */
TN_API tn_status tn_module_save(const tn_module* module, const char* path);
TN_API tn_status tn_module_describe(const tn_module* module, tn_module_info* info);
/* Finds a function that can run here; a fallback module gives TN_ERROR_BACKEND. */
TN_API tn_status tn_module_function(const tn_module* module, const char* name,
                                    const tn_function_info** function);

/* ---- Galleries ---- */

typedef struct tn_gallery tn_gallery;

typedef struct tn_gallery_options {
  size_t struct_size;
  const char* backend; /* a back end or a device, such as "cuda:1"; null: "auto" */
  const char* model;   /* the name of the embedding model; may be null */
  size_t threads;      /* 0: TRUENEAR_THREADS, or else the cores this process may use */
  /* Kernels to use in place of the plug-in's own; "auto" then means the module's back end. */
  const tn_module* module;
  uint64_t next_id;     /* where default ids start in a new gallery */
  tn_progress progress; /* of opening a file */
  tn_dtype dtype;       /* of a new gallery's rows; hamming and jaccard imply bits */
} tn_gallery_options;

/* Set struct_size before the call. The strings live as long as the gallery. */
typedef struct tn_gallery_info {
  size_t struct_size;
  size_t size; /* rows */
  size_t dim;
  size_t threads; /* the most that one call uses */
  tn_metric metric;
  tn_key_kind id_kind;    /* TN_KEYS_NONE until the first row */
  tn_key_kind label_kind; /* TN_KEYS_NONE until the first label */
  const char* backend;    /* the one in use now; never "auto", under which it may change */
  const char* model;      /* the first that was named; null if none was */
  uint64_t next_id;       /* the id that the next row gets by default */
  size_t removed;         /* rows that are removed but still take up room */
  const char* path;       /* of its file, absolute; null in memory */
  int32_t writable;       /* 0 if its file is open for reading only */
  size_t annex_size;      /* provisional rows, which `size` does not count */
  float threshold;        /* from tn_gallery_set_threshold; NaN if it has none */
  tn_dtype dtype;
} tn_gallery_info;

typedef struct tn_write_options {
  size_t struct_size;
  tn_progress progress;
  /* That made the vectors. It is an error if the gallery names another, and a gallery that names
   * none takes this one on with the rows. */
  const char* model;
  tn_dtype dtype; /* of the values in the call's matrix */
  /* For add and upsert: a list with an object, or a null value, for each row. */
  const tn_value* metadata;
} tn_write_options;

/* Rows copied out of a gallery. */
typedef struct tn_rows {
  size_t count;
  size_t dim;
  const float* vectors; /* count x dim, as float32; null unless asked for */
  tn_keys ids;
  tn_keys labels;
  /* From tn_annex_get: that of the policy that admitted each row, or NaN. Otherwise null. */
  const float* thresholds;
  const void* elements; /* the vectors as the gallery stores them; null unless asked for */
  tn_dtype dtype;
  const tn_value* metadata; /* a list with an object for each row; null unless asked for */
} tn_rows;

/* What tn_gallery_get copies; combine with |. */
enum {
  TN_GET_VECTORS = 1,
  TN_GET_IDS = 2,
  TN_GET_LABELS = 4,
  TN_GET_ELEMENTS = 8,
  TN_GET_METADATA = 16
};

TN_API tn_status tn_gallery_new(size_t dim, tn_metric metric, const tn_gallery_options* options,
                                tn_gallery** gallery);
/* Closes it too. Accepts null. */
TN_API void tn_gallery_free(tn_gallery* gallery);
TN_API tn_status tn_gallery_describe(const tn_gallery* gallery, tn_gallery_info* info);

/* Appends rows. An id that is in the gallery, or twice in the list, is an error. Without ids the
 * rows get consecutive integers above every id that the gallery ever held, starting at 0, and the
 * first of them is stored in *first_id. ids, labels and first_id may be null. */
TN_API tn_status tn_gallery_add(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                                const tn_keys* labels, const tn_write_options* options,
                                int64_t* first_id);
/* Like add, but a row whose id exists replaces it and moves to the end of the gallery's order.
 * If labels is null, replaced rows keep theirs, and likewise their metadata. */
TN_API tn_status tn_gallery_upsert(tn_gallery* gallery, const tn_matrix* vectors,
                                   const tn_keys* ids, const tn_keys* labels,
                                   const tn_write_options* options);
/* An id that is not in the gallery is an error, here and in relabel and get. A removed or replaced
 * row is erased from the file as soon as no reader holds it; see docs/files.md. */
TN_API tn_status tn_gallery_remove(tn_gallery* gallery, const tn_keys* ids,
                                   const tn_write_options* options);
/* Removes the rows that have any of the ids or labels, if either is given, and that pass `where`,
 * if that is. Without `where`, provisional rows with such a label go too. Unless missing_ok, a key
 * that no row has is an error. `removed` may be null, and counts permanent rows. */
TN_API tn_status tn_gallery_remove_matching(tn_gallery* gallery, const tn_keys* ids,
                                            const tn_keys* labels, const tn_value* where,
                                            int32_t missing_ok, const tn_write_options* options,
                                            size_t* removed);
/* One label for each id; an entry without a value takes the label away. */
TN_API tn_status tn_gallery_relabel(tn_gallery* gallery, const tn_keys* ids, const tn_keys* labels,
                                    const tn_write_options* options);

/* `metadata` is a list with an object for each id. Its members are set, or taken away where they
 * are null, and the row's other columns stay. */
TN_API tn_status tn_gallery_update_metadata(tn_gallery* gallery, const tn_keys* ids,
                                            const tn_value* metadata,
                                            const tn_write_options* options);

/* Keeps a threshold for identify with the gallery, and in its file; null takes it away. */
TN_API tn_status tn_gallery_set_threshold(tn_gallery* gallery, const float* threshold,
                                          const tn_write_options* options);

/* Copies the given fields of the given rows, or of all rows in the gallery's order if ids is null.
 */
TN_API tn_status tn_gallery_get(const tn_gallery* gallery, const tn_keys* ids, uint32_t fields,
                                tn_rows** rows);
/* The same for the rows that pass `where`, in the gallery's order. Null passes all. With no fields,
 * this only counts them. */
TN_API tn_status tn_gallery_find(const tn_gallery* gallery, const tn_value* where, uint32_t fields,
                                 tn_rows** rows);
/* Accepts null. */
TN_API void tn_rows_free(tn_rows* rows);
/* An object with a string for each column: "bool", "int64", "float64", "string", "timestamp",
 * "local_timestamp", "strings" or "json". */
TN_API tn_status tn_gallery_columns(const tn_gallery* gallery, tn_value** columns);
/* For a value that the library handed out as the caller's. Accepts null. */
TN_API void tn_value_free(tn_value* value);
/* Stores 1 or 0 in found[i] for each id. Ids of the other kind are not found. */
TN_API tn_status tn_gallery_contains(const tn_gallery* gallery, const tn_keys* ids, uint8_t* found);

/* ---- Transactions ---- */

/* The calling thread's changes up to commit or rollback count as one, and are synced as one. That
 * thread sees them at once; other threads' calls on the gallery wait until it ends, and fail if it
 * makes no call for 10 seconds. A change that fails inside leaves the transaction open, without
 * that change. Transactions do not nest. */
TN_API tn_status tn_gallery_begin(tn_gallery* gallery, const tn_write_options* options);
/* Makes the open transaction the calling thread's, for work that moves between threads. */
TN_API tn_status tn_gallery_adopt_transaction(tn_gallery* gallery);
/* On the transaction's thread. If this fails, the transaction is rolled back. */
TN_API tn_status tn_gallery_commit(tn_gallery* gallery);
TN_API tn_status tn_gallery_rollback(tn_gallery* gallery);

/* ---- Files ---- */

/* A gallery that lives in a file has each change durable before the call returns. A file has one
 * writer at a time, unless all of them share it, and any number of readers, each on the state that
 * it opened or last refreshed. Damage is a TN_ERROR_FILE that says where, from whichever call first
 * meets it. See docs/files.md.
 */

typedef int32_t tn_open_mode;
enum { TN_OPEN_READ = 0, TN_OPEN_WRITE = 1 };

typedef struct tn_file_report {
  size_t rows; /* that are sound */
  size_t damage_count;
  const char* const* damage; /* each says where */
  size_t note_count;
  const char* const* notes;
} tn_file_report;

/* Makes a file, which must not exist yet, and opens it for writing. */
TN_API tn_status tn_gallery_create(const char* path, size_t dim, tn_metric metric,
                                   const tn_gallery_options* options, tn_gallery** gallery);
/* If the options and the file both name a model, it must be the same. */
TN_API tn_status tn_gallery_open(const char* path, tn_open_mode mode,
                                 const tn_gallery_options* options, tn_gallery** gallery);
/* Opens a file as one of several writers. Each call sees every earlier commit. The file is locked
 * only for each change or transaction, which waits up to `timeout` seconds for its turn, and then
 * fails with EWOULDBLOCK. With a `dim` of 0 the file must exist. Otherwise it is made if it is
 * missing, and must have that dimension, this metric and the options' dtype. */
TN_API tn_status tn_gallery_share(const char* path, size_t dim, tn_metric metric, double timeout,
                                  const tn_gallery_options* options, tn_gallery** gallery);
/* Writes a snapshot of any gallery, which replaces the file atomically. It is an error if that has
 * another writer, or is a reader's own and has changed since. A writer's own file is compacted. */
TN_API tn_status tn_gallery_save(const tn_gallery* gallery, const char* path,
                                 const tn_write_options* options);
/* Atomically replaces the file by one with no byte of any removed row, id or label. In memory it
 * frees their room. */
TN_API tn_status tn_gallery_compact(tn_gallery* gallery, const tn_write_options* options);
/* Builds now the layouts that speed up searches, which are otherwise built in the background once
 * searches have cost enough. No answer changes. Searches go on meanwhile, and changes wait. A
 * writer stores the layouts in its file. If it is cancelled, the layouts that were finished stay.
 */
TN_API tn_status tn_gallery_optimize(tn_gallery* gallery, const tn_write_options* options);
/* Brings a reader to the newest state at its path. Does nothing to other galleries. */
TN_API tn_status tn_gallery_refresh(tn_gallery* gallery, const tn_write_options* options);
/* Rolls back this thread's transaction, if any, and lets go of the file and the rows. After that,
 * every call but this and tn_gallery_free fails. */
TN_API tn_status tn_gallery_close(tn_gallery* gallery);

/* Checks every checksum in the file, and the codes against their rows, and fails if there is any
 * damage. report may be null. */
TN_API tn_status tn_verify(const char* path, const tn_write_options* options,
                           tn_file_report** report);
/* Copies the rows that are sound to a new file, and reports the damage. report may be null. */
TN_API tn_status tn_salvage(const char* path, const char* destination,
                            const tn_write_options* options, tn_file_report** report);
/* Accepts null. */
TN_API void tn_file_report_free(tn_file_report* report);

/* ---- Search ---- */

/* A row is eligible if it passes every filter that is not null. An empty only_* list passes
 * nothing, and ids or labels that the gallery does not hold match nothing. An entry of a list of
 * labels without a value matches unlabelled rows. */
typedef struct tn_search_options {
  size_t struct_size;
  const tn_keys* only_ids;
  const tn_keys* only_labels;
  const tn_keys* exclude_ids;
  tn_progress progress;
  /* Nonzero: only each label's best row, so that k counts labels. Unlabelled rows are left out, and
   * a gallery that has rows but no label is an error. */
  int32_t distinct;
  const char* model; /* that made the queries; an error if the gallery names another */
  const tn_keys* exclude_labels;
  tn_dtype dtype; /* of the values in the queries' matrix */
  const tn_value* where;
} tn_search_options;

/* The hits of query i are entries offsets[i] to offsets[i + 1] of scores, ids and labels: best
 * first, equal scores by rising id (strings by their bytes). */
typedef struct tn_result {
  size_t query_count;
  size_t columns; /* top-k: min(k, eligible rows), the hits of every query; range search: 0 */
  const uint64_t* offsets;
  const float* scores;
  tn_keys ids;
  tn_keys labels;
  uint64_t rows_scanned;      /* eligible rows times queries */
  uint64_t rows_rescored;     /* of those, how many needed the defined score */
  size_t threads;             /* how many the call was spread over */
  const char* kernel;         /* the scan kernel that ran */
  const uint8_t* provisional; /* 1 for each hit that is in the annex; null if the annex is empty */
  tn_keys query_ids;          /* from tn_gallery_neighbors; otherwise of count 0 */
  double codes_read;          /* the share of the gallery's codes that a query read, from 0 to 1 */
  uint64_t round_trips;       /* how often the host waited for a device */
  int32_t has_metadata;       /* 0 if tn_result_metadata would give only empty objects */
} tn_result;

/* The k best eligible rows for each query. k is at least 1. */
TN_API tn_status tn_gallery_search(const tn_gallery* gallery, const tn_matrix* queries, size_t k,
                                   const tn_search_options* options, tn_result** result);
/* Every eligible row whose score is as good as the threshold or better. Over TN_MAX_HITS is a
 * TN_ERROR_MEMORY. */
TN_API tn_status tn_gallery_search_range(const tn_gallery* gallery, const tn_matrix* queries,
                                         float threshold, const tn_search_options* options,
                                         tn_result** result);
/* The same for the queries from first_query on, as far as some millions of hits. The result's
 * query_count says how many it answers, which is at least one if any is left. */
TN_API tn_status tn_gallery_search_range_page(const tn_gallery* gallery, const tn_matrix* queries,
                                              size_t first_query, float threshold,
                                              const tn_search_options* options, tn_result** result);
/* Reads the metadata of `count` hits, from entry `first` on, as it was at the search. It is a list
 * with an object for each, or a null value where that has since been erased from the file. */
TN_API tn_status tn_result_metadata(const tn_result* result, size_t first, size_t count,
                                    tn_value** metadata);
/* Accepts null. A result may outlive its gallery. */
TN_API void tn_result_free(tn_result* result);

/* ---- Identities ---- */

/* From here to the dense score matrix, a threshold is a score and is inclusive. It must be finite,
 * within [-1, 1] for cosine and at least 0 for distances. docs/identities.md has the rules. */

typedef int32_t tn_reason;
enum {
  TN_REASON_MATCH = 0,
  TN_REASON_NO_REFERENCES = 1, /* no labelled row is eligible */
  TN_REASON_THRESHOLD = 2,     /* the best label is not as good as the threshold */
  TN_REASON_MARGIN = 3,        /* it leads the runner-up by less than the margin */
  TN_REASON_TAKEN = 4,         /* one_to_one gave its labels to other queries */
  /* The rest are a promotion policy's. */
  TN_REASON_UNLABELLED = 5,
  TN_REASON_OTHER_LABEL = 6, /* another label is nearer */
  TN_REASON_DUPLICATE = 7,
  TN_REASON_FULL = 8 /* the label has its most provisional rows */
};

/* "match", "no_references", "threshold", "margin", "taken", "unlabelled", "other_label",
 * "duplicate" or "full"; null for any other value. */
TN_API const char* tn_reason_name(tn_reason reason);

typedef struct tn_identify_options {
  size_t struct_size;
  const tn_keys* only_ids; /* the filters of tn_search_options */
  const tn_keys* only_labels;
  const tn_keys* exclude_ids;
  tn_progress progress;
  float margin; /* finite and at least 0 */
  /* Nonzero: no two queries get one label. The assignment has the largest total of how far each
   * score is past the threshold, and a runner-up is then the best label that no query was given. */
  int32_t one_to_one;
  /* Nonzero: labels that miss the threshold by more than the margin are not looked for, which is
   * several times as fast. Labels and reasons are the same, but such a candidate or runner-up has
   * no value. */
  int32_t decide_only;
  const char* model; /* as in tn_search_options */
  /* Null, or each query's track, as in tn_pool_tracks. There is then an entry for each track, whose
   * score against a row is the mean of its members' scores (for l2, the root of their mean square).
   * Bits cannot be pooled. */
  const size_t* tracks;
  size_t track_count;
  int32_t uses_own_threshold; /* nonzero: the gallery's, in place of the argument */
  tn_dtype dtype;             /* these three as in tn_search_options */
  const tn_keys* exclude_labels;
  const tn_value* where;
} tn_identify_options;

/* Entry i of each list is about query i. The candidate is the label that was weighed, also where
 * it was refused. Where there is no candidate or runner-up, keys have no value and scores are NaN.
 */
typedef struct tn_matches {
  size_t count;
  tn_keys labels; /* no value where unknown */
  const tn_reason* reasons;
  tn_keys candidate_labels;
  const float* scores;        /* of the candidate's best row */
  tn_keys ids;                /* of that row */
  const uint8_t* provisional; /* 1 if that row is in the annex */
  tn_keys runner_up_labels;
  const float* runner_up_scores;
  uint64_t rows_scanned; /* these five as in tn_result */
  uint64_t rows_rescored;
  size_t threads;
  const char* kernel;
  double codes_read;
  uint64_t round_trips;
} tn_matches;

/* Names each query after the label of its best row. Unlabelled rows are left out, and a gallery
 * that has rows but no label is an error. */
TN_API tn_status tn_gallery_identify(const tn_gallery* gallery, const tn_matrix* queries,
                                     float threshold, const tn_identify_options* options,
                                     tn_matches** matches);
/* Accepts null. */
TN_API void tn_matches_free(tn_matches* matches);

/* Makes one query of each track, the several embeddings of one subject: their mean, taken in
 * float64 and, for cosine, of their unit vectors. Vector i belongs to track tracks[i], which is
 * below track_count, and no track may be empty. `pooled` has room for track_count x dim floats.
 * A mean scores better than its members do, so to identify tracks, use tn_identify_options. */
TN_API tn_status tn_pool_tracks(const tn_matrix* vectors, tn_metric metric, const size_t* tracks,
                                size_t track_count, float* pooled);

/* ---- The annex ---- */

/* The annex holds provisional rows. Search, range search and identify see them; no other call does,
 * and no file, until they are committed. A gallery that is open for reading only has one too. It
 * follows the permanent rows: a row goes, or changes its label, with those that it leans on. */

/* Admits a vector only if the permanent rows alone identify it as its label. The row then names a
 * query only where it meets this threshold too. */
typedef struct tn_promotion_policy {
  size_t struct_size;
  float threshold;
  float margin;
  /* A vector that scores this well against any row of its label, provisional or not, adds nothing.
   * 0: nine tenths of the way from the threshold to a perfect score, which dot does not have.
   * A score of zero itself is written -0.0. */
  float duplicate_threshold;
  size_t most_per_label;  /* provisional rows; 0: 16 */
  int32_t is_already_met; /* nonzero: admits every vector, as when an annex is copied */
} tn_promotion_policy;

/* Entry i of each list is about vector i. */
typedef struct tn_promotions {
  size_t count;
  const tn_reason* reasons; /* TN_REASON_MATCH where it was promoted */
  tn_keys ids;              /* no value where it was not */
} tn_promotions;

/* Without a policy every vector is promoted, and needs a label. Without ids the rows get the next
 * default ids, or "annex-0", "annex-1"... where ids are strings; they keep them when committed.
 * An id that is in the gallery, or was when the open transaction began, is an error. ids, policy
 * and promotions may be null. */
TN_API tn_status tn_annex_promote(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                                  const tn_keys* labels, const tn_promotion_policy* policy,
                                  const tn_write_options* options, tn_promotions** promotions);
/* Accepts null. */
TN_API void tn_promotions_free(tn_promotions* promotions);
/* Like tn_gallery_get, for all provisional rows. */
TN_API tn_status tn_annex_get(const tn_gallery* gallery, uint32_t fields, tn_rows** rows);
/* Makes them all permanent, as one change. It is an error inside a transaction, whose rollback
 * would lose them. */
TN_API tn_status tn_annex_commit(tn_gallery* gallery, const tn_write_options* options);
TN_API tn_status tn_annex_clear(tn_gallery* gallery, const tn_write_options* options);

/* ---- A gallery against itself ---- */

typedef struct tn_survey_options {
  size_t struct_size;
  tn_progress progress;
  /* For calibrate: null, or embeddings of people who are not in the gallery, and their model. */
  const tn_matrix* strangers;
  const char* model;
  tn_dtype dtype; /* of the values in their matrix */
  /* For neighbors. Nonzero: a row's neighbours have other labels than its own, or none. */
  int32_t other_labels;
  /* The filters of tn_search_options, for all but calibrate. Rows that fail one take no part. */
  const tn_keys* only_ids;
  const tn_keys* only_labels;
  const tn_keys* exclude_ids;
  const tn_keys* exclude_labels;
  const tn_value* where;
} tn_survey_options;

/* Each labelled row is left out in turn. Against the other labels it stands for a stranger, and
 * against the rest of its own for someone who is known. */
typedef struct tn_calibration {
  float threshold;
  double false_accept_rate; /* the share of those strangers that the threshold accepts */
  double miss_rate;         /* the share of the known not named rightly; NaN if there are none */
  size_t rows_needed;       /* the fewest strangers that support the target_rate */
  /* The labelled rows, in the gallery's order. */
  size_t count;
  tn_keys ids;
  tn_keys labels;
  const float* own_scores;   /* the best among the label's other rows; NaN if it has none */
  const float* other_scores; /* the best among the rows of other labels */
  tn_keys other_ids;         /* that row */
  tn_keys other_labels;
  /* The rows that look mislabelled, as places in those lists, the most suspect first. */
  size_t suspect_count;
  const size_t* suspects;
  double target_rate; /* that the threshold is for */
  /* The best score of each held-out stranger, or else other_scores. */
  size_t stranger_count;
  const float* stranger_scores;
  /* Pairs of labels that look like one person, and were counted as one. */
  size_t same_person_count;
  tn_keys same_person_left;
  tn_keys same_person_right;
} tn_calibration;

/* The strictest rate that the data supports, down to 0.001. */
#define TN_STRICTEST_RATE (-1.0)

/* Finds the loosest threshold at which a stranger is accepted, as anyone, at no more than the given
 * rate, which lies strictly between 0 and 1. It is an error with fewer than 3 / rate strangers.
 * Without held-out ones, those are the labelled rows, which need at least two labels. */
TN_API tn_status tn_gallery_calibrate(const tn_gallery* gallery, double false_accept_rate,
                                      const tn_survey_options* options,
                                      tn_calibration** calibration);
/* Accepts null. */
TN_API void tn_calibration_free(tn_calibration* calibration);

typedef struct tn_pairs {
  size_t count;
  const float* scores;
  tn_keys left_ids;
  tn_keys right_ids;
  tn_keys left_labels;
  tn_keys right_labels;
} tn_pairs;

/* Zero it, then pass it to each call until `done`. */
typedef struct tn_pair_cursor {
  int32_t done;
  double share_done;
  uint64_t state[4]; /* the library's */
} tn_pair_cursor;

/* Every pair of rows whose score is as good as the threshold, once and with the lower id on the
 * left, best first and then by ids. Over TN_MAX_HITS is a TN_ERROR_MEMORY. With a cursor, each call
 * gives the next page, ordered in itself: a page may be empty, and has at most about a million
 * pairs or one row's. Adding or removing rows between pages is an error. */
TN_API tn_status tn_gallery_pairs(const tn_gallery* gallery, float threshold,
                                  tn_pair_cursor* cursor, const tn_survey_options* options,
                                  tn_pairs** pairs);
/* The rows to drop so that no two of one label are as good as the threshold against each other. In
 * the gallery's order, a row is dropped if it is so near an earlier row of its label that is kept.
 * Each is the left of a pair, whose right is the best such row. `clashes` has in the same way the
 * rows that are kept though they are near a kept row of another label, and may be null. */
TN_API tn_status tn_gallery_duplicates(const tn_gallery* gallery, float threshold,
                                       const tn_survey_options* options, tn_pairs** drops,
                                       tn_pairs** clashes);
/* Accepts null. */
TN_API void tn_pairs_free(tn_pairs* pairs);

/* A search for each row, in the gallery's order, among the others. Every row gets as many hits as
 * the one that has the fewest to choose from, up to k. */
TN_API tn_status tn_gallery_neighbors(const tn_gallery* gallery, size_t k,
                                      const tn_survey_options* options, tn_result** result);
/* The same for the next rows, as far as some millions of hits. The cursor is as for pairs. */
TN_API tn_status tn_gallery_neighbors_page(const tn_gallery* gallery, size_t k,
                                           tn_pair_cursor* cursor, const tn_survey_options* options,
                                           tn_result** result);

/* Entry i of each list is about the i-th row that takes part, in the gallery's order. */
typedef struct tn_clusters {
  size_t count;
  size_t cluster_count;
  tn_keys ids;
  tn_keys labels;
  const int64_t* clusters; /* numbered from 0 by their lowest core id; -1 for noise */
  const uint8_t* core;
} tn_clusters;

/* DBSCAN. A row is a core if at least min_size rows, itself included, are as good as the threshold
 * against it. Any other row joins the lowest-numbered cluster that has a core so near. */
TN_API tn_status tn_gallery_cluster(const tn_gallery* gallery, float threshold, size_t min_size,
                                    const tn_survey_options* options, tn_clusters** clusters);
/* Accepts null. */
TN_API void tn_clusters_free(tn_clusters* clusters);

/* ---- The dense score matrix ---- */

typedef struct tn_scores_options {
  size_t struct_size;
  size_t query_stride; /* floats from one query's scores to the next's; 0: `columns` */
  tn_progress progress;
  const char* model; /* these two as in tn_search_options */
  tn_dtype dtype;
} tn_scores_options;

/* Writes the score of every query against every row, with the accuracy of a float32 matrix product
 * rather than the defined bits: that of query i and row j of the gallery's order goes to
 * scores[i * query_stride + j]. The buffer must not overlap the queries, and after a failure it
 * holds anything.
 *
 * `columns` is how many rows the buffer has room for. If row_count is null it must be the gallery's
 * size. Otherwise *row_count receives the size that this call saw, and the call writes no scores
 * (and succeeds) if that is more than `columns`; so a caller can race with a writer.
 *
 * On cpu the call allocates nothing, once the pool's threads have started and provided that the
 * rows and queries are float32, and each query's values lie one after another. */
TN_API tn_status tn_gallery_scores(const tn_gallery* gallery, const tn_matrix* queries,
                                   float* scores, size_t columns, const tn_scores_options* options,
                                   size_t* row_count);

#ifdef __cplusplus
}
#endif

#endif

/* Making, changing and reading a gallery, and transactions. truenear.h has the rules of every call.
 */
#ifndef TRUENEAR_C_GALLERY_H
#define TRUENEAR_C_GALLERY_H

#include "library.h"
#include "modules.h"
#include "rows.h"
#include "values.h"

#ifdef __cplusplus
extern "C" {
#endif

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

#ifdef __cplusplus
}
#endif

#endif

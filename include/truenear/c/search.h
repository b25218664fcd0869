/* The nearest rows, and the dense matrix of scores. truenear.h has the rules of every call. */
#ifndef TRUENEAR_C_SEARCH_H
#define TRUENEAR_C_SEARCH_H

#include "gallery.h"

#ifdef __cplusplus
extern "C" {
#endif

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

/* Naming queries by their labels, and the annex of provisional rows. truenear.h has the rules of
 * every call. */
#ifndef TRUENEAR_C_IDENTITIES_H
#define TRUENEAR_C_IDENTITIES_H

#include "gallery.h"
#include "search.h"

#ifdef __cplusplus
extern "C" {
#endif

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

#ifdef __cplusplus
}
#endif

#endif

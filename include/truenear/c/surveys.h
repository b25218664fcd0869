/* A gallery against itself: calibration, neighbours, pairs and clusters. truenear.h has the rules
 * of every call. */
#ifndef TRUENEAR_C_SURVEYS_H
#define TRUENEAR_C_SURVEYS_H

#include "gallery.h"
#include "search.h"

#ifdef __cplusplus
extern "C" {
#endif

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

#ifdef __cplusplus
}
#endif

#endif

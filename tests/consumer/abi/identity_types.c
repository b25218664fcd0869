/* The constants and types of truenear.h for identities, the annex and surveys. */
#include "pin.h"

VALUE(TN_REASON_MATCH, 0);
VALUE(TN_REASON_NO_REFERENCES, 1);
VALUE(TN_REASON_THRESHOLD, 2);
VALUE(TN_REASON_MARGIN, 3);
VALUE(TN_REASON_TAKEN, 4);
VALUE(TN_REASON_UNLABELLED, 5);
VALUE(TN_REASON_OTHER_LABEL, 6);
VALUE(TN_REASON_DUPLICATE, 7);
VALUE(TN_REASON_FULL, 8);

TYPE(tn_reason, int32_t);

SIZE(tn_identify_options, 112);
FIELD(tn_identify_options, struct_size, 0, size_t);
FIELD(tn_identify_options, only_ids, 8, const tn_keys*);
FIELD(tn_identify_options, only_labels, 16, const tn_keys*);
FIELD(tn_identify_options, exclude_ids, 24, const tn_keys*);
FIELD(tn_identify_options, progress, 32, tn_progress);
FIELD(tn_identify_options, margin, 48, float);
FIELD(tn_identify_options, one_to_one, 52, int32_t);
FIELD(tn_identify_options, decide_only, 56, int32_t);
FIELD(tn_identify_options, model, 64, const char*);
FIELD(tn_identify_options, tracks, 72, const size_t*);
FIELD(tn_identify_options, track_count, 80, size_t);
FIELD(tn_identify_options, uses_own_threshold, 88, int32_t);
FIELD(tn_identify_options, dtype, 92, tn_dtype);
FIELD(tn_identify_options, exclude_labels, 96, const tn_keys*);
FIELD(tn_identify_options, where, 104, const tn_value*);

SIZE(tn_matches, 248);
FIELD(tn_matches, count, 0, size_t);
FIELD(tn_matches, labels, 8, tn_keys);
FIELD(tn_matches, reasons, 48, const tn_reason*);
FIELD(tn_matches, candidate_labels, 56, tn_keys);
FIELD(tn_matches, scores, 96, const float*);
FIELD(tn_matches, ids, 104, tn_keys);
FIELD(tn_matches, provisional, 144, const uint8_t*);
FIELD(tn_matches, runner_up_labels, 152, tn_keys);
FIELD(tn_matches, runner_up_scores, 192, const float*);
FIELD(tn_matches, rows_scanned, 200, uint64_t);
FIELD(tn_matches, rows_rescored, 208, uint64_t);
FIELD(tn_matches, threads, 216, size_t);
FIELD(tn_matches, kernel, 224, const char*);
FIELD(tn_matches, codes_read, 232, double);
FIELD(tn_matches, round_trips, 240, uint64_t);

SIZE(tn_promotion_policy, 40);
FIELD(tn_promotion_policy, struct_size, 0, size_t);
FIELD(tn_promotion_policy, threshold, 8, float);
FIELD(tn_promotion_policy, margin, 12, float);
FIELD(tn_promotion_policy, duplicate_threshold, 16, float);
FIELD(tn_promotion_policy, most_per_label, 24, size_t);
FIELD(tn_promotion_policy, is_already_met, 32, int32_t);

SIZE(tn_promotions, 56);
FIELD(tn_promotions, count, 0, size_t);
FIELD(tn_promotions, reasons, 8, const tn_reason*);
FIELD(tn_promotions, ids, 16, tn_keys);

SIZE(tn_survey_options, 88);
FIELD(tn_survey_options, struct_size, 0, size_t);
FIELD(tn_survey_options, progress, 8, tn_progress);
FIELD(tn_survey_options, strangers, 24, const tn_matrix*);
FIELD(tn_survey_options, model, 32, const char*);
FIELD(tn_survey_options, dtype, 40, tn_dtype);
FIELD(tn_survey_options, other_labels, 44, int32_t);
FIELD(tn_survey_options, only_ids, 48, const tn_keys*);
FIELD(tn_survey_options, only_labels, 56, const tn_keys*);
FIELD(tn_survey_options, exclude_ids, 64, const tn_keys*);
FIELD(tn_survey_options, exclude_labels, 72, const tn_keys*);
FIELD(tn_survey_options, where, 80, const tn_value*);

SIZE(tn_calibration, 344);
FIELD(tn_calibration, threshold, 0, float);
FIELD(tn_calibration, false_accept_rate, 8, double);
FIELD(tn_calibration, miss_rate, 16, double);
FIELD(tn_calibration, rows_needed, 24, size_t);
FIELD(tn_calibration, count, 32, size_t);
FIELD(tn_calibration, ids, 40, tn_keys);
FIELD(tn_calibration, labels, 80, tn_keys);
FIELD(tn_calibration, own_scores, 120, const float*);
FIELD(tn_calibration, other_scores, 128, const float*);
FIELD(tn_calibration, other_ids, 136, tn_keys);
FIELD(tn_calibration, other_labels, 176, tn_keys);
FIELD(tn_calibration, suspect_count, 216, size_t);
FIELD(tn_calibration, suspects, 224, const size_t*);
FIELD(tn_calibration, target_rate, 232, double);
FIELD(tn_calibration, stranger_count, 240, size_t);
FIELD(tn_calibration, stranger_scores, 248, const float*);
FIELD(tn_calibration, same_person_count, 256, size_t);
FIELD(tn_calibration, same_person_left, 264, tn_keys);
FIELD(tn_calibration, same_person_right, 304, tn_keys);

SIZE(tn_pairs, 176);
FIELD(tn_pairs, count, 0, size_t);
FIELD(tn_pairs, scores, 8, const float*);
FIELD(tn_pairs, left_ids, 16, tn_keys);
FIELD(tn_pairs, right_ids, 56, tn_keys);
FIELD(tn_pairs, left_labels, 96, tn_keys);
FIELD(tn_pairs, right_labels, 136, tn_keys);

SIZE(tn_pair_cursor, 48);
FIELD(tn_pair_cursor, done, 0, int32_t);
FIELD(tn_pair_cursor, share_done, 8, double);
FIELD(tn_pair_cursor, state, 16, uint64_t[4]);

SIZE(tn_clusters, 112);
FIELD(tn_clusters, count, 0, size_t);
FIELD(tn_clusters, cluster_count, 8, size_t);
FIELD(tn_clusters, ids, 16, tn_keys);
FIELD(tn_clusters, labels, 56, tn_keys);
FIELD(tn_clusters, clusters, 96, const int64_t*);
FIELD(tn_clusters, core, 104, const uint8_t*);

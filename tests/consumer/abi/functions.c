/* Every exported function. test_binaries.py compares this list with the library's symbols. */
#include "pin.h"

FUNCTION(tn_abi_version, uint32_t(void));
FUNCTION(tn_version, const char*(void));
FUNCTION(tn_instruction_set, const char*(size_t));
FUNCTION(tn_last_error, const char*(void));
FUNCTION(tn_last_errno, int(void));
FUNCTION(tn_metric_name, const char*(tn_metric));
FUNCTION(tn_metric_from_name, tn_status(const char*, tn_metric*));
FUNCTION(tn_dtype_name, const char*(tn_dtype));
FUNCTION(tn_dtype_from_name, tn_status(const char*, tn_dtype*));
FUNCTION(tn_get_log_level, tn_log_level(void));
FUNCTION(tn_set_log_level, tn_status(tn_log_level));
FUNCTION(tn_set_log_callback, void(tn_log_callback, void*));
FUNCTION(tn_backends, tn_status(tn_backend_list**));
FUNCTION(tn_backend_list_free, void(tn_backend_list*));
FUNCTION(tn_module_compile, tn_status(const char*, const tn_compile_options*, tn_module**));
FUNCTION(tn_module_load, tn_status(const char*, tn_module**));
FUNCTION(tn_module_from_bytes, tn_status(const void*, size_t, tn_module**));
FUNCTION(tn_module_free, void(tn_module*));
FUNCTION(tn_module_save, tn_status(const tn_module*, const char*));
FUNCTION(tn_module_describe, tn_status(const tn_module*, tn_module_info*));
FUNCTION(tn_module_function, tn_status(const tn_module*, const char*, const tn_function_info**));
FUNCTION(tn_gallery_new, tn_status(size_t, tn_metric, const tn_gallery_options*, tn_gallery**));
FUNCTION(tn_gallery_free, void(tn_gallery*));
FUNCTION(tn_gallery_describe, tn_status(const tn_gallery*, tn_gallery_info*));
FUNCTION(tn_gallery_add, tn_status(tn_gallery*, const tn_matrix*, const tn_keys*, const tn_keys*,
                                   const tn_write_options*, int64_t*));
FUNCTION(tn_gallery_upsert, tn_status(tn_gallery*, const tn_matrix*, const tn_keys*, const tn_keys*,
                                      const tn_write_options*));
FUNCTION(tn_gallery_remove, tn_status(tn_gallery*, const tn_keys*, const tn_write_options*));
FUNCTION(tn_gallery_remove_matching,
         tn_status(tn_gallery*, const tn_keys*, const tn_keys*, const tn_value*, int32_t,
                   const tn_write_options*, size_t*));
FUNCTION(tn_gallery_set_threshold, tn_status(tn_gallery*, const float*, const tn_write_options*));
FUNCTION(tn_gallery_relabel,
         tn_status(tn_gallery*, const tn_keys*, const tn_keys*, const tn_write_options*));
FUNCTION(tn_gallery_get, tn_status(const tn_gallery*, const tn_keys*, uint32_t, tn_rows**));
FUNCTION(tn_gallery_find, tn_status(const tn_gallery*, const tn_value*, uint32_t, tn_rows**));
FUNCTION(tn_gallery_update_metadata,
         tn_status(tn_gallery*, const tn_keys*, const tn_value*, const tn_write_options*));
FUNCTION(tn_gallery_columns, tn_status(const tn_gallery*, tn_value**));
FUNCTION(tn_result_metadata, tn_status(const tn_result*, size_t, size_t, tn_value**));
FUNCTION(tn_value_free, void(tn_value*));
FUNCTION(tn_rows_free, void(tn_rows*));
FUNCTION(tn_gallery_contains, tn_status(const tn_gallery*, const tn_keys*, uint8_t*));
FUNCTION(tn_gallery_begin, tn_status(tn_gallery*, const tn_write_options*));
FUNCTION(tn_gallery_adopt_transaction, tn_status(tn_gallery*));
FUNCTION(tn_gallery_commit, tn_status(tn_gallery*));
FUNCTION(tn_gallery_rollback, tn_status(tn_gallery*));
FUNCTION(tn_gallery_create,
         tn_status(const char*, size_t, tn_metric, const tn_gallery_options*, tn_gallery**));
FUNCTION(tn_gallery_open,
         tn_status(const char*, tn_open_mode, const tn_gallery_options*, tn_gallery**));
FUNCTION(tn_gallery_share, tn_status(const char*, size_t, tn_metric, double,
                                     const tn_gallery_options*, tn_gallery**));
FUNCTION(tn_gallery_save, tn_status(const tn_gallery*, const char*, const tn_write_options*));
FUNCTION(tn_gallery_compact, tn_status(tn_gallery*, const tn_write_options*));
FUNCTION(tn_gallery_optimize, tn_status(tn_gallery*, const tn_write_options*));
FUNCTION(tn_gallery_refresh, tn_status(tn_gallery*, const tn_write_options*));
FUNCTION(tn_gallery_close, tn_status(tn_gallery*));
FUNCTION(tn_verify, tn_status(const char*, const tn_write_options*, tn_file_report**));
FUNCTION(tn_salvage,
         tn_status(const char*, const char*, const tn_write_options*, tn_file_report**));
FUNCTION(tn_file_report_free, void(tn_file_report*));
FUNCTION(tn_gallery_search, tn_status(const tn_gallery*, const tn_matrix*, size_t,
                                      const tn_search_options*, tn_result**));
FUNCTION(tn_gallery_search_range, tn_status(const tn_gallery*, const tn_matrix*, float,
                                            const tn_search_options*, tn_result**));
FUNCTION(tn_gallery_search_range_page, tn_status(const tn_gallery*, const tn_matrix*, size_t, float,
                                                 const tn_search_options*, tn_result**));
FUNCTION(tn_result_free, void(tn_result*));
FUNCTION(tn_reason_name, const char*(tn_reason));
FUNCTION(tn_gallery_identify, tn_status(const tn_gallery*, const tn_matrix*, float,
                                        const tn_identify_options*, tn_matches**));
FUNCTION(tn_matches_free, void(tn_matches*));
FUNCTION(tn_pool_tracks, tn_status(const tn_matrix*, tn_metric, const size_t*, size_t, float*));
FUNCTION(tn_annex_promote,
         tn_status(tn_gallery*, const tn_matrix*, const tn_keys*, const tn_keys*,
                   const tn_promotion_policy*, const tn_write_options*, tn_promotions**));
FUNCTION(tn_promotions_free, void(tn_promotions*));
FUNCTION(tn_annex_get, tn_status(const tn_gallery*, uint32_t, tn_rows**));
FUNCTION(tn_annex_commit, tn_status(tn_gallery*, const tn_write_options*));
FUNCTION(tn_annex_clear, tn_status(tn_gallery*, const tn_write_options*));
FUNCTION(tn_gallery_calibrate,
         tn_status(const tn_gallery*, double, const tn_survey_options*, tn_calibration**));
FUNCTION(tn_calibration_free, void(tn_calibration*));
FUNCTION(tn_gallery_pairs, tn_status(const tn_gallery*, float, tn_pair_cursor*,
                                     const tn_survey_options*, tn_pairs**));
FUNCTION(tn_gallery_duplicates,
         tn_status(const tn_gallery*, float, const tn_survey_options*, tn_pairs**, tn_pairs**));
FUNCTION(tn_pairs_free, void(tn_pairs*));
FUNCTION(tn_gallery_neighbors,
         tn_status(const tn_gallery*, size_t, const tn_survey_options*, tn_result**));
FUNCTION(tn_gallery_neighbors_page, tn_status(const tn_gallery*, size_t, tn_pair_cursor*,
                                              const tn_survey_options*, tn_result**));
FUNCTION(tn_gallery_cluster,
         tn_status(const tn_gallery*, float, size_t, const tn_survey_options*, tn_clusters**));
FUNCTION(tn_clusters_free, void(tn_clusters*));
FUNCTION(tn_gallery_scores, tn_status(const tn_gallery*, const tn_matrix*, float*, size_t,
                                      const tn_scores_options*, size_t*));
FUNCTION(tn_plugin_entry, const tn_backend*(uint32_t));

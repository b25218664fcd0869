/* The constants and types of truenear.h. */
#include "pin.h"

VALUE(TN_ABI_MAJOR, 1);
VALUE(TN_MAX_DIM, 65536);
VALUE(TN_MAX_THREADS, 4096);
VALUE(TN_MAX_MODEL_BYTES, 4000);
VALUE(TN_MAX_HITS, 100000000);
VALUE(TN_OK, 0);
VALUE(TN_ERROR_INPUT, 1);
VALUE(TN_ERROR_BACKEND, 2);
VALUE(TN_ERROR_FILE, 3);
VALUE(TN_ERROR_MEMORY, 4);
VALUE(TN_ERROR_CANCELLED, 5);
VALUE(TN_ERROR_INTERNAL, 6);
VALUE(TN_METRIC_COSINE, 0);
VALUE(TN_METRIC_DOT, 1);
VALUE(TN_METRIC_L2, 2);
VALUE(TN_METRIC_L2SQ, 3);
VALUE(TN_METRIC_HAMMING, 4);
VALUE(TN_METRIC_JACCARD, 5);
VALUE(TN_DTYPE_FLOAT32, 0);
VALUE(TN_DTYPE_FLOAT16, 1);
VALUE(TN_DTYPE_BFLOAT16, 2);
VALUE(TN_DTYPE_INT8, 3);
VALUE(TN_DTYPE_UINT8, 4);
VALUE(TN_DTYPE_BIT, 5);
VALUE(TN_KEYS_NONE, 0);
VALUE(TN_KEYS_INT64, 1);
VALUE(TN_KEYS_STRING, 2);
VALUE(TN_LOG_OFF, 0);
VALUE(TN_LOG_ERROR, 1);
VALUE(TN_LOG_WARN, 2);
VALUE(TN_LOG_INFO, 3);
VALUE(TN_LOG_DEBUG, 4);
VALUE(TN_GET_VECTORS, 1);
VALUE(TN_GET_IDS, 2);
VALUE(TN_GET_LABELS, 4);
VALUE(TN_GET_ELEMENTS, 8);
VALUE(TN_GET_METADATA, 16);
VALUE(TN_VALUE_NULL, 0);
VALUE(TN_VALUE_BOOL, 1);
VALUE(TN_VALUE_INT64, 2);
VALUE(TN_VALUE_FLOAT64, 3);
VALUE(TN_VALUE_STRING, 4);
VALUE(TN_VALUE_TIMESTAMP, 5);
VALUE(TN_VALUE_LOCAL_TIMESTAMP, 6);
VALUE(TN_VALUE_LIST, 7);
VALUE(TN_VALUE_OBJECT, 8);
VALUE(TN_OPEN_READ, 0);
VALUE(TN_OPEN_WRITE, 1);

TYPE(tn_status, int32_t);
TYPE(tn_metric, int32_t);
TYPE(tn_key_kind, int32_t);
TYPE(tn_log_level, int32_t);
TYPE(tn_open_mode, int32_t);
TYPE(tn_log_callback, void (*)(void*, tn_log_level, const char*));

SIZE(tn_matrix, 40);
FIELD(tn_matrix, data, 0, const float*);
FIELD(tn_matrix, rows, 8, size_t);
FIELD(tn_matrix, dim, 16, size_t);
FIELD(tn_matrix, row_stride, 24, ptrdiff_t);
FIELD(tn_matrix, column_stride, 32, ptrdiff_t);

SIZE(tn_keys, 40);
FIELD(tn_keys, kind, 0, tn_key_kind);
FIELD(tn_keys, count, 8, size_t);
FIELD(tn_keys, integers, 16, const int64_t*);
FIELD(tn_keys, strings, 24, const char* const*);
FIELD(tn_keys, present, 32, const uint8_t*);

SIZE(tn_progress, 16);
FIELD(tn_progress, callback, 0, int (*)(void*, double));
FIELD(tn_progress, context, 8, void*);

SIZE(tn_device_info, 32);
FIELD(tn_device_info, name, 0, const char*);
FIELD(tn_device_info, description, 8, const char*);
FIELD(tn_device_info, memory_bytes, 16, uint64_t);
FIELD(tn_device_info, reason, 24, const char*);

SIZE(tn_backend_info, 56);
FIELD(tn_backend_info, name, 0, const char*);
FIELD(tn_backend_info, path, 8, const char*);
FIELD(tn_backend_info, available, 16, int32_t);
FIELD(tn_backend_info, reason, 24, const char*);
FIELD(tn_backend_info, remedy, 32, const char*);
FIELD(tn_backend_info, device_count, 40, size_t);
FIELD(tn_backend_info, devices, 48, const tn_device_info* const*);

SIZE(tn_backend_list, 16);
FIELD(tn_backend_list, count, 0, size_t);
FIELD(tn_backend_list, backends, 8, const tn_backend_info* const*);

SIZE(tn_compile_options, 24);
FIELD(tn_compile_options, struct_size, 0, size_t);
FIELD(tn_compile_options, dim, 8, size_t);
FIELD(tn_compile_options, compiler, 16, const char*);

SIZE(tn_function_info, 40);
FIELD(tn_function_info, name, 0, const char*);
FIELD(tn_function_info, argument_count, 8, size_t);
FIELD(tn_function_info, arguments, 16, const char* const*);
FIELD(tn_function_info, threads, 24, uint32_t);
FIELD(tn_function_info, tile_rows, 28, uint32_t);
FIELD(tn_function_info, tile_queries, 32, uint32_t);
FIELD(tn_function_info, least_architecture, 36, uint32_t);

SIZE(tn_source_info, 16);
FIELD(tn_source_info, name, 0, const char*);
FIELD(tn_source_info, text, 8, const char*);

SIZE(tn_module_info, 136);
FIELD(tn_module_info, struct_size, 0, size_t);
FIELD(tn_module_info, kind, 8, const char*);
FIELD(tn_module_info, format, 16, const char*);
FIELD(tn_module_info, dim, 24, size_t);
FIELD(tn_module_info, kernel_interface, 32, uint32_t);
FIELD(tn_module_info, runnable, 36, int32_t);
FIELD(tn_module_info, reason, 40, const char*);
FIELD(tn_module_info, note, 48, const char*);
FIELD(tn_module_info, target_count, 56, size_t);
FIELD(tn_module_info, targets, 64, const char* const*);
FIELD(tn_module_info, function_count, 72, size_t);
FIELD(tn_module_info, functions, 80, const tn_function_info* const*);
FIELD(tn_module_info, source_count, 88, size_t);
FIELD(tn_module_info, sources, 96, const tn_source_info* const*);
FIELD(tn_module_info, code_size, 104, size_t);
FIELD(tn_module_info, code, 112, const void*);
FIELD(tn_module_info, byte_count, 120, size_t);
FIELD(tn_module_info, bytes, 128, const void*);

SIZE(tn_gallery_options, 72);
FIELD(tn_gallery_options, struct_size, 0, size_t);
FIELD(tn_gallery_options, backend, 8, const char*);
FIELD(tn_gallery_options, model, 16, const char*);
FIELD(tn_gallery_options, threads, 24, size_t);
FIELD(tn_gallery_options, module, 32, const tn_module*);
FIELD(tn_gallery_options, next_id, 40, uint64_t);
FIELD(tn_gallery_options, progress, 48, tn_progress);
FIELD(tn_gallery_options, dtype, 64, tn_dtype);

SIZE(tn_gallery_info, 112);
FIELD(tn_gallery_info, struct_size, 0, size_t);
FIELD(tn_gallery_info, size, 8, size_t);
FIELD(tn_gallery_info, dim, 16, size_t);
FIELD(tn_gallery_info, threads, 24, size_t);
FIELD(tn_gallery_info, metric, 32, tn_metric);
FIELD(tn_gallery_info, id_kind, 36, tn_key_kind);
FIELD(tn_gallery_info, label_kind, 40, tn_key_kind);
FIELD(tn_gallery_info, backend, 48, const char*);
FIELD(tn_gallery_info, model, 56, const char*);
FIELD(tn_gallery_info, next_id, 64, uint64_t);
FIELD(tn_gallery_info, removed, 72, size_t);
FIELD(tn_gallery_info, path, 80, const char*);
FIELD(tn_gallery_info, writable, 88, int32_t);
FIELD(tn_gallery_info, annex_size, 96, size_t);
FIELD(tn_gallery_info, threshold, 104, float);
FIELD(tn_gallery_info, dtype, 108, tn_dtype);

SIZE(tn_value, 32);
FIELD(tn_value, kind, 0, tn_value_kind);
FIELD(tn_value, name, 8, const char*);
FIELD(tn_value, count, 16, size_t);
FIELD(tn_value, as.integer, 24, int64_t);
FIELD(tn_value, as.real, 24, double);
FIELD(tn_value, as.text, 24, const char*);
FIELD(tn_value, as.items, 24, const tn_value*);

SIZE(tn_write_options, 48);
FIELD(tn_write_options, struct_size, 0, size_t);
FIELD(tn_write_options, progress, 8, tn_progress);
FIELD(tn_write_options, model, 24, const char*);
FIELD(tn_write_options, dtype, 32, tn_dtype);
FIELD(tn_write_options, metadata, 40, const tn_value*);

SIZE(tn_rows, 136);
FIELD(tn_rows, count, 0, size_t);
FIELD(tn_rows, dim, 8, size_t);
FIELD(tn_rows, vectors, 16, const float*);
FIELD(tn_rows, ids, 24, tn_keys);
FIELD(tn_rows, labels, 64, tn_keys);
FIELD(tn_rows, thresholds, 104, const float*);
FIELD(tn_rows, elements, 112, const void*);
FIELD(tn_rows, dtype, 120, tn_dtype);
FIELD(tn_rows, metadata, 128, const tn_value*);

SIZE(tn_file_report, 40);
FIELD(tn_file_report, rows, 0, size_t);
FIELD(tn_file_report, damage_count, 8, size_t);
FIELD(tn_file_report, damage, 16, const char* const*);
FIELD(tn_file_report, note_count, 24, size_t);
FIELD(tn_file_report, notes, 32, const char* const*);

SIZE(tn_search_options, 88);
FIELD(tn_search_options, struct_size, 0, size_t);
FIELD(tn_search_options, only_ids, 8, const tn_keys*);
FIELD(tn_search_options, only_labels, 16, const tn_keys*);
FIELD(tn_search_options, exclude_ids, 24, const tn_keys*);
FIELD(tn_search_options, progress, 32, tn_progress);
FIELD(tn_search_options, distinct, 48, int32_t);
FIELD(tn_search_options, model, 56, const char*);
FIELD(tn_search_options, exclude_labels, 64, const tn_keys*);
FIELD(tn_search_options, dtype, 72, tn_dtype);
FIELD(tn_search_options, where, 80, const tn_value*);

SIZE(tn_result, 216);
FIELD(tn_result, query_count, 0, size_t);
FIELD(tn_result, columns, 8, size_t);
FIELD(tn_result, offsets, 16, const uint64_t*);
FIELD(tn_result, scores, 24, const float*);
FIELD(tn_result, ids, 32, tn_keys);
FIELD(tn_result, labels, 72, tn_keys);
FIELD(tn_result, rows_scanned, 112, uint64_t);
FIELD(tn_result, rows_rescored, 120, uint64_t);
FIELD(tn_result, threads, 128, size_t);
FIELD(tn_result, kernel, 136, const char*);
FIELD(tn_result, provisional, 144, const uint8_t*);
FIELD(tn_result, query_ids, 152, tn_keys);
FIELD(tn_result, codes_read, 192, double);
FIELD(tn_result, round_trips, 200, uint64_t);
FIELD(tn_result, has_metadata, 208, int32_t);

SIZE(tn_scores_options, 48);
FIELD(tn_scores_options, struct_size, 0, size_t);
FIELD(tn_scores_options, query_stride, 8, size_t);
FIELD(tn_scores_options, progress, 16, tn_progress);
FIELD(tn_scores_options, model, 32, const char*);
FIELD(tn_scores_options, dtype, 40, tn_dtype);

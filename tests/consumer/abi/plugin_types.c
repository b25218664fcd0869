/* The constants and types of plugin.h. */
#include "pin.h"

VALUE(TN_PLUGIN_ABI, 2);
VALUE(TN_BACKEND_ONLY_WHEN_NAMED, 1);
VALUE(TN_BACKEND_ORACLE, 2);

SIZE(tn_host, 32);
FIELD(tn_host, struct_size, 0, size_t);
FIELD(tn_host, set_error, 8, void (*)(const char*));
FIELD(tn_host, parallel_for, 16, void (*)(size_t, size_t, void (*)(void*, size_t), void*));
FIELD(tn_host, log, 24, void (*)(tn_log_level, const char*));

SIZE(tn_device, 40);
FIELD(tn_device, struct_size, 0, size_t);
FIELD(tn_device, description, 8, const char*);
FIELD(tn_device, memory_bytes, 16, uint64_t);
FIELD(tn_device, values_per_second, 24, double);
FIELD(tn_device, overhead_seconds, 32, double);

SIZE(tn_probe, 40);
FIELD(tn_probe, struct_size, 0, size_t);
FIELD(tn_probe, host, 8, const tn_host*);
FIELD(tn_probe, context, 16, void*);
FIELD(tn_probe, add_device, 24, void (*)(void*, const tn_device*));
FIELD(tn_probe, set_remedy, 32, void (*)(void*, const char*));

SIZE(tn_work_shape, 64);
FIELD(tn_work_shape, struct_size, 0, size_t);
FIELD(tn_work_shape, callers, 8, size_t);
FIELD(tn_work_shape, queries, 16, size_t);
FIELD(tn_work_shape, multiplications, 24, uint64_t);
FIELD(tn_work_shape, waiting_cost, 32, double);
FIELD(tn_work_shape, rescoring_cost, 40, double);
FIELD(tn_work_shape, append_cost, 48, double);
FIELD(tn_work_shape, layout_cost, 56, double);

SIZE(tn_session_config, 64);
FIELD(tn_session_config, struct_size, 0, size_t);
FIELD(tn_session_config, host, 8, const tn_host*);
FIELD(tn_session_config, dim, 16, size_t);
FIELD(tn_session_config, metric, 24, tn_metric);
FIELD(tn_session_config, device, 32, size_t);
FIELD(tn_session_config, module, 40, const void*);
FIELD(tn_session_config, module_size, 48, size_t);
FIELD(tn_session_config, dtype, 56, tn_dtype);
FIELD(tn_session_config, must_fit, 60, int32_t);

SIZE(tn_block, 32);
FIELD(tn_block, segment, 0, const tn_segment*);
FIELD(tn_block, mask, 8, const uint64_t*);
FIELD(tn_block, first_row, 16, size_t);
FIELD(tn_block, row_count, 24, size_t);

SIZE(tn_candidate, 24);
FIELD(tn_candidate, bound, 0, double);
FIELD(tn_candidate, query, 8, uint32_t);
FIELD(tn_candidate, block, 12, uint32_t);
FIELD(tn_candidate, row, 16, uint32_t);
FIELD(tn_candidate, excess, 20, float);

SIZE(tn_undecided, 8);
FIELD(tn_undecided, query, 0, uint32_t);
FIELD(tn_undecided, rows, 4, uint32_t);

SIZE(tn_scan_request, 104);
FIELD(tn_scan_request, struct_size, 0, size_t);
FIELD(tn_scan_request, blocks, 8, const tn_block*);
FIELD(tn_scan_request, block_count, 16, size_t);
FIELD(tn_scan_request, cutoffs, 24, const double*);
FIELD(tn_scan_request, report, 32, tn_status (*)(void*, const tn_candidate*, size_t));
FIELD(tn_scan_request, context, 40, void*);
FIELD(tn_scan_request, depth, 48, size_t);
FIELD(tn_scan_request, values_read, 56, uint64_t*);
FIELD(tn_scan_request, hand_over, 64,
      tn_status (*)(void*, uint32_t, uint32_t, const tn_undecided*, size_t));
FIELD(tn_scan_request, outdone, 72, uint32_t (*)(void*, uint32_t, uint32_t, uint32_t, double*));
FIELD(tn_scan_request, threads, 80, size_t);
FIELD(tn_scan_request, slice_queries, 88, size_t);
FIELD(tn_scan_request, round_trips, 96, uint64_t*);

SIZE(tn_segment_info, 40);
FIELD(tn_segment_info, struct_size, 0, size_t);
FIELD(tn_segment_info, row_count, 8, size_t);
FIELD(tn_segment_info, order, 16, const uint16_t*);
FIELD(tn_segment_info, cache, 24, const void*);
FIELD(tn_segment_info, cache_size, 32, size_t);

SIZE(tn_layout_request, 72);
FIELD(tn_layout_request, struct_size, 0, size_t);
FIELD(tn_layout_request, rows, 8, const void*);
FIELD(tn_layout_request, row_count, 16, size_t);
FIELD(tn_layout_request, gallery_rows, 24, size_t);
FIELD(tn_layout_request, like, 32, const tn_segment*);
FIELD(tn_layout_request, threads, 40, size_t);
FIELD(tn_layout_request, proceed, 48, tn_status (*)(void*));
FIELD(tn_layout_request, context, 56, void*);
FIELD(tn_layout_request, erased, 64, const uint64_t*);

SIZE(tn_multiply_request, 72);
FIELD(tn_multiply_request, struct_size, 0, size_t);
FIELD(tn_multiply_request, segment, 8, const tn_segment*);
FIELD(tn_multiply_request, first_row, 16, size_t);
FIELD(tn_multiply_request, row_count, 24, size_t);
FIELD(tn_multiply_request, queries, 32, const float*);
FIELD(tn_multiply_request, query_count, 40, size_t);
FIELD(tn_multiply_request, query_stride, 48, size_t);
FIELD(tn_multiply_request, products, 56, float*);
FIELD(tn_multiply_request, product_stride, 64, size_t);

SIZE(tn_backend, 184);
FIELD(tn_backend, struct_size, 0, size_t);
FIELD(tn_backend, abi, 8, uint32_t);
FIELD(tn_backend, flags, 12, uint32_t);
FIELD(tn_backend, name, 16, const char*);
FIELD(tn_backend, probe, 24, tn_status (*)(const tn_probe*));
FIELD(tn_backend, session_new, 32, tn_status (*)(const tn_session_config*, tn_session**));
FIELD(tn_backend, session_free, 40, void (*)(tn_session*));
FIELD(tn_backend, segment_new, 48, tn_status (*)(tn_session*, const void*, size_t, tn_segment**));
FIELD(tn_backend, segment_append, 56, tn_status (*)(tn_segment*, size_t, size_t, size_t));
FIELD(tn_backend, segment_free, 64, void (*)(tn_segment*));
FIELD(tn_backend, scanner_new, 72, tn_status (*)(tn_session*, const float*, size_t, tn_scanner**));
FIELD(tn_backend, scan, 80, tn_status (*)(tn_scanner*, const tn_scan_request*));
FIELD(tn_backend, scanner_free, 88, void (*)(tn_scanner*));
FIELD(tn_backend, kernel_name, 96, const char* (*)(const tn_session*, size_t));
FIELD(tn_backend, multiply, 104, tn_status (*)(tn_session*, const tn_multiply_request*));
FIELD(tn_backend, work_shape, 112, void (*)(const tn_session*, tn_work_shape*));
FIELD(tn_backend, segment_info, 120, void (*)(const tn_segment*, tn_segment_info*));
FIELD(tn_backend, cache_format, 128, const char*);
FIELD(tn_backend, segment_from_cache, 136,
      tn_status (*)(tn_session*, const void*, size_t, const void*, size_t, const tn_segment*,
                    tn_segment**));
FIELD(tn_backend, layout_new, 144,
      tn_status (*)(tn_session*, const tn_layout_request*, tn_segment**));
FIELD(tn_backend, suggest, 152, tn_status (*)(tn_scanner*, const tn_scan_request*, size_t));
FIELD(tn_backend, may_have_device, 160, int32_t (*)(void));
FIELD(tn_backend, dtypes, 168, uint32_t);
FIELD(tn_backend, segment_watch_erased, 176, void (*)(tn_segment*, const uint64_t*));

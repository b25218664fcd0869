#include "api/settings.hpp"

#include "api/module.hpp"

namespace truenear::core {

RowFormat format_from(size_t dim, tn_metric metric, tn_dtype dtype) {
  if (dim < 1 || dim > TN_MAX_DIM) {
    fail_input("the dimension is ", dim, "; it must be from 1 to ", TN_MAX_DIM);
  }
  if (!is_metric(metric)) fail_input("there is no metric number ", metric);
  if (!is_dtype(dtype)) fail_input("there is no dtype number ", dtype);
  // That is what options hold when nothing is said.
  if (is_for_bits(metric) && dtype == TN_DTYPE_FLOAT32) dtype = TN_DTYPE_BIT;
  if (is_for_bits(metric) != (dtype == TN_DTYPE_BIT)) {
    fail_input("the metric ", tn_metric_name(metric), " does not go with the dtype ",
               tn_dtype_name(dtype),
               "; hamming and jaccard are for bits, and the other metrics for numbers");
  }
  return {dim, metric, dtype};
}

Settings settings_from(const tn_gallery_options& options, std::optional<size_t> dim) {
  const std::string_view backend = options.backend != nullptr ? options.backend : "";
  const ThreadLimit threads(options.threads);
  const Module* module = options.module;
  if (module == nullptr) return {find_placement(backend), threads, ""};
  // The back end compares the dimensions too, once there is one.
  return {module->placement(backend, dim.value_or(module->image().dim)), threads,
          module->bytes_to_run()};
}

uint64_t first_id_from(const tn_gallery_options& options) {
  if (options.next_id > uint64_t{1} << 63U)
    fail_input("next_id is ", options.next_id, ", past the range of int64");
  return options.next_id;
}

}  // namespace truenear::core

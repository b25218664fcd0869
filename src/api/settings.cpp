#include "api/settings.hpp"

#include "api/module.hpp"

namespace truenear::core {

void require_shape(size_t dim, tn_metric metric) {
  if (dim < 1 || dim > TN_MAX_DIM) {
    fail_input("the dimension is ", dim, "; it must be from 1 to ", TN_MAX_DIM);
  }
  if (metric < TN_METRIC_COSINE || metric > TN_METRIC_L2SQ) {
    fail_input("there is no metric number ", metric);
  }
}

storage::Header header_from(size_t dim, tn_metric metric) {
  require_shape(dim, metric);
  return {dim, metric};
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

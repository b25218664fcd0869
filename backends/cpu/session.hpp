#pragma once

#include "cpu/kernel.hpp"
#include "plugin/table.hpp"

namespace truenear::cpu {

struct Session {
  explicit Session(const tn_session_config& config);
  static void probe(const plugin::Probe& probe);
  [[nodiscard]] const char* kernel_name(size_t /*query_count*/) const { return kernel.name; }
  void work_shape(tn_work_shape& shape) const;
  [[nodiscard]] core::RowView view(const void* rows) const { return {rows, dim, dtype}; }

  const tn_host& host;
  size_t dim;
  tn_metric metric;
  tn_dtype dtype;
  core::Isa isa;
  const Kernel& kernel;
};

}  // namespace truenear::cpu

#pragma once

#include "codes/row_coder.hpp"
#include "cpu/kernel.hpp"
#include "plugin/table.hpp"

namespace truenear::cpu {

struct Session {
  explicit Session(const tn_session_config& config);
  static void probe(const plugin::Probe& probe);
  [[nodiscard]] const char* kernel_name(size_t /*query_count*/) const { return kernel.name; }

  codes::RowCoder coder;
  const Kernel& kernel;
};

}  // namespace truenear::cpu

#pragma once

#include "codes/row_coder.hpp"
#include "cpu/kernel.hpp"

namespace truenear::cpu {

struct Session {
  explicit Session(const tn_session_config& config);
  [[nodiscard]] const char* kernel_name(size_t /*query_count*/) const { return kernel.name; }

  codes::RowCoder coder;
  const Kernel& kernel;
};

}  // namespace truenear::cpu

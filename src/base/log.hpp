#pragma once

#include <truenear/truenear.h>

#include "base/failure.hpp"

namespace truenear::core {

tn_log_level log_level() noexcept;
void set_log_level(tn_log_level level);
void set_log_callback(tn_log_callback callback, void* context) noexcept;

void log_text(tn_log_level level, const char* message) noexcept;

// Losing a message for lack of memory must not fail the work that it is about.
template <class... Parts>
void log(tn_log_level level, const Parts&... parts) noexcept {
  if (level > log_level()) return;
  try {
    log_text(level, concat(parts...).c_str());
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace truenear::core

#pragma once

#include <truenear/plugin.h>

namespace truenear::plugin {

// Runs body(i), which must not throw, for every i below count on the core's threads.
template <class Body>
void parallel_for(const tn_host& host, size_t count, size_t threads, Body body) {
  host.parallel_for(
      count, threads,
      [](void* context, size_t index) noexcept { (*static_cast<Body*>(context))(index); }, &body);
}

}  // namespace truenear::plugin

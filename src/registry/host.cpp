#include "registry/host.hpp"

#include "base/last_error.hpp"
#include "base/log.hpp"
#include "base/thread_pool.hpp"

namespace truenear::core {

const tn_host& host() {
  static constexpr tn_host kHost{
      .struct_size = sizeof(tn_host),
      .set_error = set_last_error,
      .parallel_for = parallel_for,
      .log = log_text,
  };
  return kHost;
}

}  // namespace truenear::core

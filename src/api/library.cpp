#include <array>
#include <string_view>

#include "api/boundary.hpp"
#include "base/isa.hpp"
#include "base/log.hpp"

using namespace truenear::core;

namespace {

// In the order of tn_metric.
constexpr std::array<const char*, 4> kMetricNames{"cosine", "dot", "l2", "l2sq"};

}  // namespace

uint32_t tn_abi_version() { return uint32_t{TN_ABI_MAJOR} << 16U | TN_ABI_MINOR; }

const char* tn_version() { return TRUENEAR_VERSION; }

const char* tn_instruction_set(size_t index) {
  for (const NamedIsa& entry : kIsas) {
    if (can_run(entry.isa) && index-- == 0) return entry.name;
  }
  return nullptr;
}

const char* tn_last_error() { return last_error(); }

int tn_last_errno() { return last_error_number(); }

const char* tn_metric_name(tn_metric metric) {
  const auto index = static_cast<size_t>(metric);
  return index < kMetricNames.size() ? kMetricNames[index] : nullptr;
}

tn_status tn_metric_from_name(const char* name, tn_metric* metric) {
  return api_call([&] {
    const std::string_view wanted = &required(name, "name");
    const auto* found = std::find(kMetricNames.begin(), kMetricNames.end(), wanted);
    if (found == kMetricNames.end()) {
      fail_input("there is no metric '", wanted, "'; choose from: cosine, dot, l2, l2sq");
    }
    required(metric, "metric") = static_cast<tn_metric>(found - kMetricNames.begin());
  });
}

tn_log_level tn_get_log_level() { return log_level(); }

tn_status tn_set_log_level(tn_log_level level) {
  return api_call([&] { set_log_level(level); });
}

void tn_set_log_callback(tn_log_callback callback, void* context) {
  set_log_callback(callback, context);
}

#include <array>
#include <string_view>

#include "api/boundary.hpp"
#include "base/isa.hpp"
#include "base/log.hpp"

using namespace truenear::core;

namespace {

// In the order of tn_metric.
constexpr std::array kMetricNames{"cosine", "dot", "l2", "l2sq", "hamming", "jaccard"};

// The number, from 0, that has this name.
int32_t number_named(const char* name, const char* (*name_of)(int32_t), const char* noun) {
  const std::string_view wanted = &required(name, "name");
  std::string choices;
  for (int32_t number = 0; name_of(number) != nullptr; ++number) {
    if (wanted == name_of(number)) return number;
    choices.append(number == 0 ? "" : ", ").append(name_of(number));
  }
  fail_input("there is no ", noun, " '", wanted, "'; choose from: ", choices);
}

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
  return api_call(
      [&] { required(metric, "metric") = number_named(name, tn_metric_name, "metric"); });
}

const char* tn_dtype_name(tn_dtype dtype) {
  return is_dtype(dtype) ? element_type(dtype).name : nullptr;
}

tn_status tn_dtype_from_name(const char* name, tn_dtype* dtype) {
  return api_call([&] { required(dtype, "dtype") = number_named(name, tn_dtype_name, "dtype"); });
}

tn_log_level tn_get_log_level() { return log_level(); }

tn_status tn_set_log_level(tn_log_level level) {
  return api_call([&] { set_log_level(level); });
}

void tn_set_log_callback(tn_log_callback callback, void* context) {
  set_log_callback(callback, context);
}

#ifndef TRUENEAR_CPP_METRIC_HPP
#define TRUENEAR_CPP_METRIC_HPP

#include <string>
#include <string_view>

#include "call.hpp"
#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Higher is better for cosine and dot, and lower for the rest. The last two are for bits.
enum class Metric : tn_metric {
  cosine = TN_METRIC_COSINE,
  dot = TN_METRIC_DOT,
  l2 = TN_METRIC_L2,
  l2sq = TN_METRIC_L2SQ,
  hamming = TN_METRIC_HAMMING,
  jaccard = TN_METRIC_JACCARD,
};

// The string lives as long as the process.
inline std::string_view metric_name(Metric metric) {
  const char* name = TRUENEAR_CALL(tn_metric_name)(static_cast<tn_metric>(metric));
  if (name == nullptr) {
    throw InputError("no metric has the number " + std::to_string(static_cast<tn_metric>(metric)));
  }
  return name;
}

inline Metric metric_from_name(const std::string& name) {
  detail::check_no_nul(name, "a metric's name");
  tn_metric metric = 0;
  detail::check(TRUENEAR_CALL(tn_metric_from_name)(name.c_str(), &metric));
  return static_cast<Metric>(metric);
}

TRUENEAR_NAMESPACE_END

#endif

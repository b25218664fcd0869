#ifndef TRUENEAR_CPP_REASON_HPP
#define TRUENEAR_CPP_REASON_HPP

#include <cstddef>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "call.hpp"
#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Why a query was named or not, or a vector promoted or not.
enum class Reason : tn_reason {
  match = TN_REASON_MATCH,
  no_references = TN_REASON_NO_REFERENCES,  // no labelled row is eligible
  threshold = TN_REASON_THRESHOLD,          // the best label is not as good as the threshold
  margin = TN_REASON_MARGIN,                // it leads the runner-up by less than the margin
  taken = TN_REASON_TAKEN,                  // one_to_one gave its labels to other queries
  // The rest are a promotion policy's.
  unlabelled = TN_REASON_UNLABELLED,
  other_label = TN_REASON_OTHER_LABEL,  // another label is nearer
  duplicate = TN_REASON_DUPLICATE,
  full = TN_REASON_FULL,  // the label has its most provisional rows
};

// The string lives as long as the process.
inline std::string_view reason_name(Reason reason) {
  const char* name = TRUENEAR_CALL(tn_reason_name)(static_cast<tn_reason>(reason));
  if (name == nullptr) {
    throw InputError("no reason has the number " + std::to_string(static_cast<tn_reason>(reason)));
  }
  return name;
}

inline std::ostream& operator<<(std::ostream& out, Reason reason) {
  return out << reason_name(reason);
}

namespace detail {

inline std::vector<Reason> copy_reasons(const tn_reason* native, std::size_t count) {
  std::vector<Reason> reasons(count);
  for (std::size_t i = 0; i < count; ++i) reasons[i] = static_cast<Reason>(native[i]);
  return reasons;
}

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif

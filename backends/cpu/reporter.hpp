#pragma once

#include <truenear/plugin.h>

#include <vector>

namespace truenear::cpu {

// Gathers candidates and hands them to the core.
class Reporter {
 public:
  // Thrown when the core wants the scan to end.
  struct Refused {
    tn_status status;
  };

  Reporter() { candidates_.reserve(256); }

  void start(const tn_scan_request& request) {
    request_ = &request;
    candidates_.clear();
  }
  [[nodiscard]] const double* cutoffs() const { return request_->cutoffs; }

  void add(const tn_candidate& candidate) {
    candidates_.push_back(candidate);
    if (candidates_.size() == kMostHeld) flush();
  }

  // Cutoffs may rise.
  void flush() {
    if (candidates_.empty()) return;
    const tn_status status =
        request_->report(request_->context, candidates_.data(), candidates_.size());
    candidates_.clear();
    if (status != TN_OK) throw Refused{status};
  }

 private:
  static constexpr size_t kMostHeld = 4096;

  const tn_scan_request* request_ = nullptr;
  std::vector<tn_candidate> candidates_;
};

}  // namespace truenear::cpu

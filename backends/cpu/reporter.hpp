#pragma once

#include <truenear/plugin.h>

#include <span>

#include "base/scratch.hpp"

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

  // So may they here.
  void hand_over(uint32_t block, uint32_t first_row, std::span<const tn_undecided> undecided) {
    const tn_status status = request_->hand_over(request_->context, block, first_row,
                                                 undecided.data(), undecided.size());
    if (status != TN_OK) throw Refused{status};
  }

 private:
  static constexpr size_t kMostHeld = 4096;

  const tn_scan_request* request_ = nullptr;
  core::Scratch<tn_candidate> candidates_;
};

}  // namespace truenear::cpu

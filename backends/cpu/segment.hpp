#pragma once

#include "base/pages.hpp"
#include "cpu/session.hpp"

namespace truenear::cpu {

// The codes of one segment's rows.
class Segment {
 public:
  Segment(const Session& session, const float* rows, size_t capacity);

  void append(size_t first_row, size_t row_count, size_t threads);
  void multiply(const tn_multiply_request& request) const {
    kernel_.multiply(Product::of(request, rows_, coder_.dim));
  }

  [[nodiscard]] const codes::Frame& frame() const { return frame_; }
  [[nodiscard]] const codes::Panel& panel_of(size_t row) const {
    return codes::Panel::at(panels_.as<std::byte>(), row, coder_.dim);
  }

 private:
  const codes::RowCoder& coder_;
  const Kernel& kernel_;
  const float* rows_;
  core::Pages panels_;
  codes::Frame frame_;
};

}  // namespace truenear::cpu

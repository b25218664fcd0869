#pragma once

#include <optional>

#include "base/pages.hpp"
#include "gpu/dense_rows.hpp"
#include "gpu/session.hpp"

namespace truenear::gpu {

// A segment's codes: on the device if there is room, and otherwise on the host. They get their full
// size at once and keep one frame, so appending neither moves nor recodes them.
class Segment {
 public:
  Segment(Session& session, const float* rows, size_t capacity);

  void append(size_t first_row, size_t row_count, size_t threads);
  void multiply(const tn_multiply_request& request) const { dense_rows_.multiply(request); }

  [[nodiscard]] const codes::Frame& frame() const { return *frame_; }
  // Null if the codes are on the host.
  [[nodiscard]] const Buffer* device_panels() const { return resident_.buffer(); }
  [[nodiscard]] const std::byte* host_panels() const { return streamed_->as<std::byte>(); }

 private:
  void upload_codes(size_t first_row, size_t end_row, size_t threads);

  Session& session_;
  const float* rows_;
  size_t capacity_;
  SharedFrame frame_;
  Residency::Allocation resident_;
  std::optional<core::Pages> streamed_;
  mutable DenseRows dense_rows_;
};

}  // namespace truenear::gpu

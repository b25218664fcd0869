#pragma once

#include <optional>
#include <span>

#include "base/pages.hpp"
#include "cpu/short/store.hpp"

namespace truenear::cpu {

// The codes of one segment's rows: in memory of its own, or in a gallery file's cache. Either way
// the bytes are the frame (its centre's norm, centre and axis, as doubles) and then the panels.
class Segment {
 public:
  // Covers the layout, the limits of the rows' codes and the meaning of their terms.
  static constexpr const char* kCacheFormat = "cpu-i8-panel32-v1";

  Segment(const Session& session, const float* rows, size_t capacity);
  Segment(const Session& session, const float* rows, size_t row_count,
          std::span<const std::byte> cache);

  void append(size_t first_row, size_t row_count, size_t threads);
  void multiply(const tn_multiply_request& request) const {
    kernel_.multiply(Product::of(request, rows_, coder_.dim));
  }

  [[nodiscard]] std::span<const std::byte> cache() const { return bytes_; }
  [[nodiscard]] const codes::Frame& frame() const { return frame_; }
  [[nodiscard]] Panels panels() const { return {bytes_.data() + frame_bytes_, coder_.dim}; }
  [[nodiscard]] const ShortStore& short_store() const { return short_store_; }

 private:
  [[nodiscard]] size_t bytes_for(size_t row_count) const;

  const codes::RowCoder& coder_;
  const Kernel& kernel_;
  const float* rows_;
  size_t frame_bytes_;
  std::optional<core::Pages> own_bytes_;
  std::span<const std::byte> bytes_;
  codes::Frame frame_;
  ShortStore short_store_;
};

}  // namespace truenear::cpu

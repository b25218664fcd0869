#include "cpu/segment.hpp"

#include <algorithm>
#include <utility>

#include "base/sizes.hpp"

namespace truenear::cpu {

namespace {

size_t padded_dim(size_t dim) { return codes::step_count(dim) * codes::kStepDims; }

size_t frame_bytes_for(size_t dim) {
  return core::round_up((1 + 2 * padded_dim(dim)) * sizeof(double), alignof(codes::Panel));
}

}  // namespace

Segment::Segment(const Session& session, const float* rows, size_t capacity)
    : coder_(session.coder),
      kernel_(session.kernel),
      rows_(rows),
      frame_bytes_(frame_bytes_for(coder_.dim)),
      own_bytes_(std::in_place, bytes_for(capacity)),
      bytes_(own_bytes_->as<std::byte>(), bytes_for(capacity)),
      short_store_(session, capacity) {}

Segment::Segment(const Session& session, const float* rows, size_t row_count,
                 std::span<const std::byte> cache)
    : coder_(session.coder),
      kernel_(session.kernel),
      rows_(rows),
      frame_bytes_(frame_bytes_for(coder_.dim)),
      bytes_(cache),
      short_store_(session, row_count) {
  if (cache.size() != bytes_for(row_count)) core::fail(TN_ERROR_FILE, "they have the wrong size");
  const auto* values = reinterpret_cast<const double*>(cache.data());
  const size_t length = padded_dim(coder_.dim);
  frame_.centre_norm = values[0];
  frame_.centre.assign(values + 1, values + 1 + length);
  frame_.axis.assign(values + 1 + length, values + 1 + 2 * length);
  short_store_.rows_changed(0, row_count);
}

size_t Segment::bytes_for(size_t row_count) const {
  return frame_bytes_ +
         core::divide_up(row_count, codes::kPanelRows) * codes::Panel::bytes(coder_.dim);
}

void Segment::append(size_t first_row, size_t row_count, size_t threads) {
  std::byte* panels = own_bytes_.value().as<std::byte>() + frame_bytes_;
  const size_t end_row = first_row + row_count;
  if (!codes::Frame::is_outgrown(first_row, end_row)) {
    coder_.encode(rows_ + first_row * coder_.dim, row_count, frame_, panels, first_row, threads);
    short_store_.rows_changed(first_row, end_row);
    return;
  }
  codes::Frame frame(rows_, end_row, coder_.dim, coder_.metric);
  coder_.encode(rows_, end_row, frame, panels, 0, threads);
  frame_ = std::move(frame);
  short_store_.rows_changed(0, end_row);
  auto* values = own_bytes_->as<double>();
  values[0] = frame_.centre_norm;
  std::ranges::copy(frame_.axis, std::ranges::copy(frame_.centre, values + 1).out);
}

}  // namespace truenear::cpu

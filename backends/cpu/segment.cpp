#include "cpu/segment.hpp"

#include <utility>

#include "base/sizes.hpp"

namespace truenear::cpu {

Segment::Segment(const Session& session, const float* rows, size_t capacity)
    : coder_(session.coder),
      kernel_(session.kernel),
      rows_(rows),
      panels_(core::divide_up(capacity, codes::kPanelRows) * codes::Panel::bytes(coder_.dim)) {}

void Segment::append(size_t first_row, size_t row_count, size_t threads) {
  auto* panels = panels_.as<std::byte>();
  const size_t end_row = first_row + row_count;
  if (codes::Frame::is_outgrown(first_row, end_row)) {
    codes::Frame frame(rows_, end_row, coder_.dim, coder_.metric);
    coder_.encode(rows_, end_row, frame, panels, 0, threads);
    frame_ = std::move(frame);
  } else {
    coder_.encode(rows_ + first_row * coder_.dim, row_count, frame_, panels, first_row, threads);
  }
}

}  // namespace truenear::cpu

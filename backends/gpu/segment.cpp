#include "gpu/segment.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/layout.hpp"

namespace truenear::gpu {

using codes::kPanelRows;

Segment::Segment(Session& session, const float* rows, size_t capacity)
    : session_(session),
      rows_(rows),
      capacity_(capacity),
      resident_(session.residency, panel_bytes_for(capacity, session.coder.dim), "codes"),
      dense_rows_(session, rows, capacity) {
  if (resident_.buffer() == nullptr)
    streamed_.emplace(panel_bytes_for(capacity, session.coder.dim));
}

void Segment::append(size_t first_row, size_t row_count, size_t threads) {
  require_same_process();
  const codes::RowCoder& coder = session_.coder;
  const size_t end_row = first_row + row_count;
  if (first_row == 0) {
    frame_ = session_.learn_frame(rows_, row_count);
  } else if (end_row == capacity_) {
    session_.learn_frame(rows_, end_row);
  }
  dense_rows_.note_append(first_row, end_row);
  if (streamed_) {
    coder.encode(rows_ + first_row * coder.dim, row_count, *frame_, streamed_->as<std::byte>(),
                 first_row, threads);
  } else {
    upload_codes(first_row / kPanelRows * kPanelRows, end_row, threads);
  }
}

// Whole panels go up. The old rows of the first one get the bytes that they had, so a copy that
// fails halfway harms nothing.
void Segment::upload_codes(size_t first_row, size_t end_row, size_t threads) {
  const size_t dim = session_.coder.dim;
  const size_t panel_bytes = codes::Panel::bytes(dim);
  const size_t slab_rows = kSlabBytes / panel_bytes * kPanelRows;
  const LanePool::Lease lane(session_.lanes);
  lane->busy = true;
  for (size_t row = first_row, turn = 0; row < end_row; row += slab_rows, ++turn) {
    const size_t count = std::min(slab_rows, end_row - row);
    const size_t bytes = panel_bytes_for(count, dim);
    Mirror& slab = lane->slabs[turn % 2];
    slab.reserve(session_.device.device(), bytes);
    std::memset(slab.host<std::byte>() + bytes - panel_bytes, 0, panel_bytes);
    session_.coder.encode(rows_ + row * dim, count, *frame_, slab.host<std::byte>(), 0, threads);
    // The other slab went up meanwhile, and is the next to be filled.
    if (turn != 0) lane->stream->wait();
    lane->stream->upload(*resident_.buffer(), panel_bytes_for(row, dim), slab.host<void>(), bytes);
  }
  lane->stream->wait();
  lane->busy = false;
}

}  // namespace truenear::gpu

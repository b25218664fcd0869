#include "gpu/segment.hpp"

#include <algorithm>

#include "gpu/words.hpp"

namespace truenear::gpu {
namespace {

size_t capacity_of(const cpu::Segment& codes) {
  tn_segment_info info{};
  codes.describe(info);
  return info.row_count;
}

}  // namespace

Segment::Segment(Session& session, const void* rows, size_t capacity)
    : Segment(session, rows, std::make_unique<cpu::Segment>(session.coding, rows, capacity), 0) {
  require_room();
}

Segment::Segment(Session& session, const void* rows, std::unique_ptr<cpu::Segment> codes,
                 size_t row_count)
    : session_(session),
      codes_(std::move(codes)),
      resident_(session.residency, device_size()),
      dense_rows_(session, rows, capacity_of(*codes_)),
      row_count_(row_count) {
  dense_rows_.note_append(0, row_count);
  catch_up();
}

std::unique_ptr<Segment> Segment::from_cache(Session& session, const void* rows, size_t row_count,
                                             std::span<const std::byte> cache,
                                             const Segment* like) {
  auto codes = cpu::Segment::from_cache(session.coding, rows, row_count, cache,
                                        like != nullptr ? &like->codes() : nullptr);
  const size_t cached_rows = capacity_of(*codes);
  auto segment = std::make_unique<Segment>(session, rows, std::move(codes), cached_rows);
  segment->require_room();
  return segment;
}

// Codes that are on the device are not given up for a layout that would be streamed.
std::unique_ptr<Segment> Segment::lay_out(Session& session, tn_layout_request request) {
  if (request.like != nullptr) {
    request.like =
        reinterpret_cast<const tn_segment*>(&plugin::segment_of<Segment>(request.like).codes());
  }
  auto codes = cpu::Segment::lay_out(session.coding, request);
  if (!codes) return nullptr;
  auto layout =
      std::make_unique<Segment>(session, request.rows, std::move(codes), request.row_count);
  return layout->is_resident() ? std::move(layout) : nullptr;
}

// A mere warning waits for a scan, as segments are also made on a thread that must not log.
void Segment::require_room() const {
  if (!is_resident() && session_.must_fit) session_.note_no_room("codes");
}

size_t Segment::device_size() const {
  const size_t summaries = core::divide_up(codes_->panel_count(), cpu::kSummaryLanes);
  return bands_size() + (codes_->basis().is_fitted ? summaries * sizeof(cpu::Neighbourhoods) : 0);
}

void Segment::append(size_t first_row, size_t row_count, size_t threads) {
  require_same_process();
  const std::shared_ptr<const cpu::Basis> before = codes_->shared_basis();
  {
    const std::lock_guard guard(session_.basis_mutex);
    codes_->append(first_row, row_count, threads, session_.plain_basis);
    if (codes_->shared_basis() != before) session_.plain_basis = codes_->shared_basis();
  }
  uploaded_rows_ = codes_->shared_basis() == before ? std::min(uploaded_rows_, first_row) : 0;
  row_count_ = first_row + row_count;
  dense_rows_.note_append(first_row, row_count_);
  catch_up();
}

void Segment::catch_up() const {
  const std::lock_guard guard(upload_mutex_);
  if (!is_resident() || uploaded_rows_ >= row_count_) return;
  const LanePool::Lease lane(session_.lanes);
  lane->busy = true;
  upload(*lane, *resident_.buffer(), uploaded_rows_, row_count_);
  lane->wait();
  lane->busy = false;
  uploaded_rows_ = row_count_;
}

const Buffer& Segment::bring(Lane& lane, size_t first_row, size_t end_row) const {
  catch_up();
  if (is_resident()) return *resident_.buffer();
  session_.note_no_room("codes");
  lane.slab.reserve(lane.device, device_size());
  upload(lane, *lane.slab, first_row / kTileRows * kTileRows, end_row);
  return *lane.slab;
}

// Whole panels go up. They lie in every section of their bands, and pieces that touch are joined.
void Segment::upload(Lane& lane, Buffer& buffer, size_t first_row, size_t end_row) const {
  const cpu::Stages& stages = codes_->basis().stages;
  const std::byte* bands = codes_->panel(0).band;
  const std::byte* start = bands;
  const std::byte* end = bands;
  const auto flush = [&] { lane.upload(buffer, static_cast<size_t>(start - bands), {start, end}); };
  const auto add = [&](const void* piece, size_t bytes) {
    if (piece != end) {
      flush();
      start = static_cast<const std::byte*>(piece);
    }
    end = static_cast<const std::byte*>(piece) + bytes;
  };
  const size_t end_panel = core::divide_up(end_row, cpu::kPanelRows);
  for (size_t index = first_row / cpu::kPanelRows, count = 0; index < end_panel; index += count) {
    const cpu::Panel panel = codes_->panel(index);
    count = std::min<size_t>(end_panel - index, panel.band_panels - panel.place);
    add(&panel.terms(), count * sizeof(cpu::ScalesAndBiases));
    for (const cpu::Stage& stage : std::span(&stages[0], stages.size())) {
      add(panel.codes(stage), count * stage.bytes());
      if (&stage != &stages.last()) add(panel.tails(stage, false), count * cpu::kStepBytes);
    }
    add(&panel.errors(stages), count * sizeof(cpu::ErrorsAndNorms));
  }
  flush();
  lane.upload(buffer, bands_size(),
              {reinterpret_cast<const std::byte*>(codes_->neighbourhoods(0)),
               device_size() - bands_size()});
}

}  // namespace truenear::gpu

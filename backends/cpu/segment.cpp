#include "cpu/segment.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "cpu/row_coder.hpp"
#include "plugin/host_threads.hpp"

namespace truenear::cpu {

bool Segment::Header::is_possible(size_t dim) const {
  const size_t most = shape.is_fitted != 0 ? Rotation::kMostReflections : 0;
  return capacity != 0 && capacity <= UINT16_MAX + 1 && shape.reflections <= std::min(most, dim);
}

Segment::Offsets::Offsets(size_t dim, const Header& header) : end(sizeof(Header)) {
  const auto take = [this](size_t bytes) {
    end = core::round_up(end, 64);
    return std::exchange(end, end + bytes);
  };
  const bool is_layout = header.shape.is_fitted != 0;
  const size_t panels = core::divide_up(header.capacity, kPanelRows);
  const size_t summaries = core::divide_up(panels, kSummaryLanes);
  basis = take(Basis::byte_count(dim, header.shape));
  order = take(is_layout ? header.capacity * sizeof(uint16_t) : 0);
  errors = take(summaries * sizeof(LargestErrors));
  neighbourhoods = take(is_layout ? summaries * sizeof(Neighbourhoods) : 0);
  bands = take(panels * Stages(dim, is_layout).panel_bytes());
}

Segment::Segment(const Session& session, const void* rows, size_t capacity,
                 std::shared_ptr<const Basis> basis, const std::byte* cache)
    : session_(session),
      rows_(session.view(rows)),
      capacity_(capacity),
      panel_count_(core::divide_up(capacity, kPanelRows)),
      basis_(std::move(basis)),
      offsets_(session.dim, {static_cast<uint32_t>(capacity), basis_->shape()}),
      bytes_(const_cast<std::byte*>(cache)) {
  if (cache != nullptr) return;
  bytes_ = own_bytes_.emplace(offsets_.end).as<std::byte>();
  const Header header{static_cast<uint32_t>(capacity), basis_->shape()};
  std::memcpy(bytes_, &header, sizeof(header));
  basis_->write(bytes_ + offsets_.basis);
}

Segment::Segment(const Session& session, const void* rows, size_t capacity)
    : Segment(session, rows, capacity, std::make_shared<Basis>(session.dim, false), nullptr) {}

Segment::Segment(const Session& session, const void* rows, std::shared_ptr<const Basis> basis,
                 std::span<const uint16_t> order)
    : Segment(session, rows, order.size(), std::move(basis), nullptr) {
  std::memcpy(bytes_ + offsets_.order, order.data(), order.size_bytes());
}

std::unique_ptr<Segment> Segment::from_cache(const Session& session, const void* rows,
                                             size_t row_count, std::span<const std::byte> cache,
                                             const Segment* like) {
  Header header{};
  if (cache.size() >= sizeof(header)) std::memcpy(&header, cache.data(), sizeof(header));
  if (!header.is_possible(session.dim) || header.capacity > row_count ||
      cache.size() != Offsets(session.dim, header).end) {
    core::fail(TN_ERROR_FILE, "they have the wrong size");
  }
  // Queries are coded once for all the segments that share a basis.
  const Offsets offsets(session.dim, header);
  const auto bytes = cache.subspan(offsets.basis, offsets.order - offsets.basis);
  const bool is_shared = like != nullptr && like->offsets_.order == offsets.order &&
                         like->basis().is_fitted == (header.shape.is_fitted != 0) &&
                         like->basis().rotation.size() == header.shape.reflections &&
                         std::memcmp(like->bytes_ + offsets.basis, bytes.data(), bytes.size()) == 0;
  auto basis =
      is_shared ? like->basis_ : std::make_shared<Basis>(session.dim, header.shape, bytes.data());
  return std::unique_ptr<Segment>(
      new Segment(session, rows, header.capacity, std::move(basis), cache.data()));
}

void Segment::describe(tn_segment_info& info) const {
  info.row_count = capacity_;
  info.order = order();
  info.cache = bytes_;
  info.cache_size = offsets_.end;
}

void Segment::append(size_t first_row, size_t row_count, size_t threads,
                     const std::shared_ptr<const Basis>& like) {
  const size_t end_row = first_row + row_count;
  const codes::RowSource rows{rows_, end_row, erased_};
  if (rows.is_all_erased()) return;
  std::shared_ptr<const Basis> basis = basis_;
  if (auto frame = basis_->frame.successor(rows, first_row, session_.metric)) {
    if (like && like->frame.can_stand_for(*frame, end_row)) {
      basis = like;
    } else {
      auto fresh = std::make_shared<Basis>(session_.dim, false);
      fresh->frame = std::move(*frame);
      basis = std::move(fresh);
    }
  }
  if (basis != basis_) first_row = 0;
  std::vector<RowCoder> coders(threads, RowCoder(session_, *basis));

  // Nothing fails from here on.
  if (basis != basis_) basis->write(bytes_ + offsets_.basis);
  basis_ = std::move(basis);
  // Threads take whole panels, since the rows of one share their cache lines.
  const size_t panels_per_turn = 1 + (end_row - first_row) / (threads * kPanelRows * 8);
  const size_t end_panel = core::divide_up(end_row, kPanelRows);
  std::atomic<size_t> next_panel{first_row / kPanelRows};
  plugin::parallel_for(session_.host, threads, threads, [&](size_t worker) {
    for (size_t start = 0; (start = next_panel.fetch_add(panels_per_turn)) < end_panel;) {
      for (size_t index = start; index < std::min(start + panels_per_turn, end_panel); ++index) {
        const size_t base = index * kPanelRows;
        coders[worker].append(*this, index, rows, std::max(base, first_row) - base,
                              std::min(kPanelRows, end_row - base));
      }
    }
  });
}

}  // namespace truenear::cpu

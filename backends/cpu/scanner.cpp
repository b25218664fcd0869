#include "cpu/scanner.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "cpu/costs.hpp"
#include "cpu/opening.hpp"
#include "plugin/table.hpp"

namespace truenear::cpu {
namespace {

using codes::kPanelRows;

constexpr size_t kPiecePanels = 10 * kStripPanels;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

Scanner::Scanner(const Session& session, const float* queries, size_t query_count)
    : session_(session),
      group_(session, queries, query_count),
      // Thresholds rise only between strips.
      strip_panels_(std::clamp<size_t>(64 / std::max<size_t>(query_count, 1), 1, kStripPanels)),
      margins_(query_count * strip_panels_ * kPanelRows),
      passing_(query_count * strip_panels_) {
  piece_.reserve(std::max(kPiecePanels, opening_panels(1)));
}

tn_status Scanner::scan(const tn_scan_request& request) {
  if (group_.size() == 0) return TN_OK;
  reporter_.start(request);
  piece_.clear();
  if (gathered_) gathered_->clear();
  wants_opening_ = rows_seen_ == 0 && std::find(request.cutoffs, request.cutoffs + group_.size(),
                                                -kInfinity) != request.cutoffs + group_.size();
  try {
    for (uint32_t index = 0; index < request.block_count; ++index) {
      const tn_block& block = request.blocks[index];
      const auto& segment = plugin::segment_of<Segment>(block.segment);
      if (&segment != segment_) enter(segment);
      for (size_t row = block.first_row; row < block.first_row + block.row_count;
           row += kPanelRows) {
        const auto eligible = static_cast<uint32_t>(block.mask[row / 64] >> (row % 64));
        if (eligible != 0) take({index, static_cast<uint32_t>(row), eligible});
      }
    }
    flush();
  } catch (const Reporter::Refused& refused) {
    return refused.status;
  }
  return TN_OK;
}

void Scanner::enter(const Segment& segment) {
  flush();
  segment_ = nullptr;
  short_codes_ = segment.short_store().codes();
  short_rows_ = short_codes_ != nullptr ? short_codes_->rows.load(std::memory_order_acquire) : 0;
  group_.encode_for(segment, short_rows_ != 0 ? short_codes_ : nullptr);
  const Costs costs(session_.coder.dim, group_.size());
  const double panel =
      costs.panel(short_rows_ != 0 ? short_codes_->basis.size() : session_.coder.dim);
  gathers_ = costs.gathered_row() < costs.rescored_row();
  const double row = std::min(costs.gathered_row(), costs.rescored_row());
  most_sparse_rows_ = static_cast<uint32_t>(std::min(panel / row, kPanelRows / 2.0));
  segment_ = &segment;
}

// Streams want length, and short codes want a fresh cutoff, which matters less as a scan goes on.
size_t Scanner::piece_panels() const {
  if (group_.size() > kMostStreamingQueries) return kPiecePanels;
  return kPiecePanels *
         std::clamp<size_t>(rows_seen_ / (2 * kPiecePanels * kPanelRows), 1, kStripPanels);
}

void Scanner::take(const PanelRef& panel) {
  if (panel.eligible != UINT32_MAX && count_rows(panel.eligible) <= most_sparse_rows_) {
    return take_sparse(panel);
  }
  const auto is_short = [this](const PanelRef& some) { return some.first_row < short_rows_; };
  if (!piece_.empty() && is_short(piece_.front()) != is_short(panel)) scan_piece();
  piece_.push_back(panel);
  const size_t opening = opening_panels(group_.size()) / (is_short(panel) ? 2 : 1);
  if (piece_.size() >= (wants_opening_ ? opening : piece_panels())) scan_piece();
}

void Scanner::take_sparse(const PanelRef& panel) {
  if (gathers_ && !gathered_) gathered_.emplace(session_.coder.dim);
  for_each_row(panel.eligible, [&](uint32_t row) {
    if (gathered_) {
      gathered_->add(segment_->panels(), {panel.block, panel.first_row + row});
      if (gathered_->size() == kPanelRows) scan_gathered(*gathered_);
      return;
    }
    for (uint32_t query = 0; query < group_.size(); ++query) {
      reporter_.add({kInfinity, query, panel.block, panel.first_row + row});
    }
  });
}

void Scanner::flush() {
  if (!piece_.empty()) scan_piece();
  if (gathered_ && gathered_->size() != 0) scan_gathered(*gathered_);
  reporter_.flush();
}

// A strip of neighbours is many short streams of reads. Dealt out like cards, the panels in each
// place of the strips follow one another in memory, and make one long stream.
void Scanner::deal_into_streams() {
  const size_t strips = piece_.size() / kStripPanels;
  dealt_ = piece_;
  for (size_t strip = 0; strip < strips; ++strip) {
    for (size_t place = 0; place < kStripPanels; ++place) {
      piece_[strip * kStripPanels + place] = dealt_[place * strips + strip];
    }
  }
}

void Scanner::scan_piece() {
  if (group_.size() <= kMostStreamingQueries) deal_into_streams();
  const size_t rows = piece_.size() * kPanelRows;
  rows_seen_ += rows;
  if (std::exchange(wants_opening_, false)) {
    scan_opening(session_.kernel, segment_->panels(), piece_, group_, reporter_);
  } else if (piece_.front().first_row >= short_rows_) {
    scan_full(0);
  } else {
    if (!short_pass_) short_pass_.emplace(session_, group_, reporter_);
    if (group_.short_count() != 0) {
      short_pass_->run(short_codes_->panels(), segment_->panels(), piece_, rows_seen_);
    }
    if (group_.short_count() != group_.size()) scan_full(group_.short_count());
    group_.wake();
  }
  const size_t dim = session_.coder.dim;
  const auto work = static_cast<uint64_t>(Costs(dim, group_.size()).panel(dim)) * piece_.size();
  piece_.clear();
  // A call stalls for one fit at most, unless it is long enough to bear more.
  work_since_fit_ += work;
  if (segment_->short_store().earn(work, segment_->panels(), work_since_fit_)) work_since_fit_ = 0;
}

template <class Report>
void Scanner::scan_strip(const Strip& strip, Piece piece, size_t first_place,
                         const Report& report) {
  QueryCodes& codes = group_.full();
  const size_t count = group_.size() - first_place;
  const Verdicts verdicts{margins_.data(), strip.count * kPanelRows, passing_.data()};
  session_.kernel.scan(strip, codes.view(first_place, count), verdicts);
  bool any = false;
  for (uint32_t panel = 0; panel < strip.count; ++panel) {
    const uint32_t* passing = &passing_[panel * count];
    const uint32_t eligible = piece[panel].eligible;
    uint32_t for_any_query = 0;
    for (size_t query = 0; query < count; ++query) for_any_query |= passing[query];
    if ((for_any_query & eligible) == 0) continue;
    any = true;
    for (size_t query = 0; query < count; ++query) {
      for_each_row(passing[query] & eligible, [&](uint32_t row) {
        const float margin = verdicts.margins_of(query, panel)[row];
        report(codes::bound(codes.terms(first_place + query), margin),
               group_.query_at(first_place + query), panel, row);
      });
    }
  }
  if (!any) return;
  reporter_.flush();
  group_.take_cutoffs(codes, first_place, group_.size(), reporter_.cutoffs());
}

void Scanner::scan_full(size_t first_place) {
  group_.take_cutoffs(group_.full(), first_place, group_.size(), reporter_.cutoffs());
  for (size_t first = 0; first < piece_.size(); first += strip_panels_) {
    const Piece some = Piece(piece_).subspan(first, std::min(strip_panels_, piece_.size() - first));
    scan_strip(strip_of(segment_->panels(), some), some, first_place,
               [&](double bound, uint32_t query, uint32_t panel, uint32_t row) {
                 reporter_.add({bound, query, some[panel].block, some[panel].first_row + row});
               });
  }
}

void Scanner::scan_gathered(GatheredPanel& gathered) {
  group_.take_cutoffs(group_.full(), 0, group_.size(), reporter_.cutoffs());
  const PanelRef filled{.eligible = static_cast<uint32_t>((uint64_t{1} << gathered.size()) - 1)};
  scan_strip({1, {&gathered.panel()}}, {&filled, 1}, 0,
             [&](double bound, uint32_t query, uint32_t /*panel*/, uint32_t row) {
               reporter_.add({bound, query, gathered.origin(row).block, gathered.origin(row).row});
             });
  gathered.clear();
}

}  // namespace truenear::cpu

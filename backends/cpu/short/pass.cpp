#include "cpu/short/pass.hpp"

#include <limits>

#include "cpu/costs.hpp"

namespace truenear::cpu {
namespace {

using codes::kPanelRows;

// With more, nearly all survivors are refined, which takes no short margin.
constexpr size_t kMostQueriesWithMargins = 32;

}  // namespace

void ShortPass::run(const Panels& shortened, const Panels& full, Piece piece, size_t rows_seen) {
  const double share = Costs(full.dim, group_.size()).bearable_survivors(shortened.dim, rows_seen);
  const auto allowed =
      static_cast<uint32_t>(share * static_cast<double>(piece.size() * kPanelRows));
  scan(shortened, piece);
  list_survivors(piece, allowed);
  pass_on(full, piece);
  for (size_t place = group_.short_count(); place-- > 0;) {
    counts_[place] <= allowed ? group_.note_success(place) : group_.rest(place);
  }
}

void ShortPass::scan(const Panels& shortened, Piece piece) {
  const size_t count = group_.short_count();
  group_.take_cutoffs(group_.shortened(), 0, count, reporter_.cutoffs());
  margin_stride_ = count <= kMostQueriesWithMargins ? piece.size() * kPanelRows + 16 : 0;
  margins_.resize(std::max({margins_.size(), count * margin_stride_, kStripPanels * kPanelRows}));
  passing_.resize(piece.size() * count);
  const CodedQueries queries = group_.shortened().view(0, count);
  for (size_t first = 0; first < piece.size(); first += kStripPanels) {
    float* margins = &margins_[margin_stride_ != 0 ? first * kPanelRows : 0];
    session_.kernel.scan(strip_of(shortened, piece.subspan(first)), queries,
                         {margins, margin_stride_, &passing_[first * count]});
  }
}

// Up to half of the panels hold a survivor for a query, so a branch on that would mostly be guessed
// wrong.
void ShortPass::list_survivors(Piece piece, uint32_t most_per_query) {
  const size_t count = group_.short_count();
  counts_.assign(count, 0);
  places_.resize(count);
  uint32_t* const counts = counts_.data();
  uint32_t* const places = places_.data();
  for (size_t panel = 0; panel < piece.size(); ++panel) {
    const uint32_t* passing = &passing_[panel * count];
    const uint32_t eligible = piece[panel].eligible;
    for (size_t place = 0; place < count; ++place)
      counts[place] += count_rows(passing[place] & eligible);
  }
  survivors_.clear();
  panel_starts_.clear();
  for (size_t panel = 0; panel < piece.size(); ++panel) {
    panel_starts_.push_back(survivors_.size());
    const uint32_t* passing = &passing_[panel * count];
    const uint32_t eligible = piece[panel].eligible;
    size_t found = 0;
    for (uint32_t place = 0; place < count; ++place) {
      places[found] = place;
      found += static_cast<size_t>((passing[place] & eligible) != 0) &
               static_cast<size_t>(counts[place] <= most_per_query);
    }
    for (const uint32_t place : std::span(places, found)) {
      for_each_row(passing[place] & eligible, [&](uint32_t row) {
        survivors_.push_back({place, row});
      });
    }
  }
  panel_starts_.push_back(survivors_.size());
}

// Through the full codes, where a panel has enough survivors to pay for fetching those.
void ShortPass::pass_on(const Panels& full, Piece piece) {
  const auto survivors_of = [&](size_t panel) {
    return std::span(survivors_)
        .subspan(panel_starts_[panel], panel_starts_[panel + 1] - panel_starts_[panel]);
  };
  const auto to_refine = [&](size_t panel) -> const codes::Panel* {
    const bool pays = panel < piece.size() && survivors_of(panel).size() >= Costs::kLeastToRefine;
    return pays ? &full.of(piece[panel].first_row) : nullptr;
  };
  QueryCodes& codes = group_.full();
  group_.take_cutoffs(codes, 0, group_.short_count(), reporter_.cutoffs());
  bool has_refined = false;
  for (size_t panel = 0; panel < piece.size(); ++panel) {
    const codes::Panel* refined = to_refine(panel);
    if (refined != nullptr)
      refiner_.open(*refined, to_refine(panel + 1), survivors_of(panel).size());
    has_refined |= refined != nullptr;
    for (const auto [place, row] : survivors_of(panel)) {
      float margin = std::numeric_limits<float>::infinity();
      if (refined != nullptr) {
        margin = refiner_.margin(row, codes.codes(place), codes.terms(place));
        if (margin < codes.threshold(place)) continue;
      } else if (margin_stride_ != 0) {
        margin = margins_[place * margin_stride_ + panel * kPanelRows + row];
      }
      // Both kinds of margin have the same base.
      reporter_.add({codes::bound(codes.terms(place), margin), group_.query_at(place),
                     piece[panel].block, piece[panel].first_row + row});
    }
  }
  reporter_.flush();
  // The core sees few of these survivors, and so cannot know what a lagging cutoff costs.
  if (has_refined) reporter_.ask_for_cutoffs();
}

}  // namespace truenear::cpu

// How deep a scan reads depends on its cutoff, so a good one is worth finding first. The panels
// whose centres promise most are *scouted*: their heads are read, then a few more stages of those
// that hold the leading rows, and the rows that lead after that are suggested. Nothing here bears
// on correctness.
#include <algorithm>
#include <bit>
#include <cmath>

#include "cpu/scanner.hpp"

namespace truenear::cpu {
namespace {

constexpr size_t kScoutedStages = 3;
// The rows that lead after the head, for each that is to be suggested.
constexpr size_t kLeadersPerRow = 3;
constexpr size_t kQueriesAtOnce = 4;
constexpr uint32_t kAllLanes = (1U << kSummaryLanes) - 1;

// The more a scan would read, the more is a good cutoff worth: it reads more of a larger layout,
// and of one whose rows have long tails.
size_t panels_to_scout(const Basis& basis, size_t panel_count, size_t row_count, size_t wanted) {
  constexpr double kEagerness = 3;
  const double tail_share = std::min(1.0, std::max(0.0, basis.tail_share));
  const double for_depth = kEagerness * tail_share * tail_share * std::sqrt(panel_count);
  // A filter leaves fewer rows in each panel, and so more are needed. The further ones promise
  // ever less, so making up for all the rows would cost more than it saves.
  const double sparseness =
      static_cast<double>(kPanelRows * panel_count) / static_cast<double>(row_count);
  const auto panels = static_cast<size_t>((std::floor(for_depth) + static_cast<double>(wanted)) *
                                          std::sqrt(sparseness));
  return std::min({panels, 1 + panel_count / 4, PairBuffer::kMostPairs / 2});
}

}  // namespace

// The summaries of some blocks, each with a bit for its panels that have eligible rows there.
struct Scanner::Survey {
  struct Stretch {
    const Neighbourhoods* around;
    uint32_t block;
    uint32_t first_panel;
    uint32_t lanes;
  };

  void add(const Segment& segment, const tn_block& rows, uint32_t block) {
    const size_t end = core::divide_up(rows.first_row + rows.row_count, kPanelRows);
    for (size_t panel = rows.first_row / kPanelRows; panel < end;) {
      Stretch stretch{segment.neighbourhoods(panel), block,
                      static_cast<uint32_t>(panel / kSummaryLanes * kSummaryLanes), 0};
      const size_t stop = std::min(end, stretch.first_panel + kSummaryLanes);
      const uint64_t* words = rows.mask + panel / 2;
      if (stop - panel == kSummaryLanes &&
          (words[0] & words[1] & words[2] & words[3]) == UINT64_MAX) {
        stretch.lanes = kAllLanes;
        panel_count += kSummaryLanes;
        row_count += kSummaryLanes * kPanelRows;
        panel = stop;
      }
      for (; panel < stop; ++panel) {
        const uint32_t eligible = eligible_rows(rows, panel);
        if (eligible == 0) continue;
        stretch.lanes |= 1U << panel % kSummaryLanes;
        ++panel_count;
        row_count += static_cast<size_t>(std::popcount(eligible));
      }
      if (stretch.lanes != 0) stretches.push_back(stretch);
    }
  }

  core::Scratch<Stretch> stretches;
  size_t panel_count = 0;
  size_t row_count = 0;
};

tn_status Scanner::suggest(const tn_scan_request& request, size_t count) {
  return serve(request, [&] {
    core::Scratch<uint32_t> blocks;
    blocks.reserve(request.block_count);
    for (uint32_t block = 0; block < request.block_count; ++block) {
      if (segment_of(block).basis().is_fitted) blocks.push_back(block);
    }
    while (!blocks.empty()) {
      const Basis& basis = segment_of(blocks.front()).basis();
      Survey survey;
      survey.stretches.reserve(blocks.size() * kBandPanels / kSummaryLanes);
      std::erase_if(blocks, [&](uint32_t block) {
        if (&segment_of(block).basis() != &basis) return false;
        survey.add(segment_of(block), request.blocks[block], block);
        return true;
      });
      if (survey.row_count == 0) continue;
      use_basis(basis);
      suggest_from(survey, count);
    }
  });
}

void Scanner::suggest_from(const Survey& survey, size_t count) {
  const size_t scouted =
      panels_to_scout(*coded_->basis, survey.panel_count, survey.row_count, count);
  buffer_.reserve(2 * scouted);
  coded_->take_cutoffs(nullptr);
  const size_t stride = core::round_up(survey.stretches.size(), Selection::kRun / kSummaryLanes);
  PerPanel hidden;
  hidden.fill(-INFINITY);
  core::Scratch<PerPanel> expected(std::min(kQueriesAtOnce, query_count_) * stride, hidden);
  for (size_t first = 0; first < query_count_; first += kQueriesAtOnce) {
    const size_t some = std::min(kQueriesAtOnce, query_count_ - first);
    for (size_t index = 0; index < survey.stretches.size(); ++index) {
      const Survey::Stretch& stretch = survey.stretches[index];
      expect(session_, *stretch.around, *coded_, first, some, &expected[index], stride);
      core::for_each_bit(~stretch.lanes & kAllLanes, [&](uint32_t lane) {
        for (size_t query = 0; query < some; ++query)
          expected[query * stride + index][lane] = -INFINITY;
      });
    }
    for (size_t query = first; query < first + some; ++query) {
      const std::span merits(expected[(query - first) * stride].data(), stride * kSummaryLanes);
      selection_.for_each_leader(merits, scouted, [&](size_t index) {
        const Survey::Stretch& stretch = survey.stretches[index / kSummaryLanes];
        const size_t lane = index % kSummaryLanes;
        const float for_centre =
            merits[index] - stretch.around->middle_bias(lane) * coded_->terms[query].weight;
        buffer_.add_pairs(1, coded_->words_of(query), 0, [=](uint32_t) { return for_centre; });
        buffer_.end_visit(visit_to(stretch.block, stretch.first_panel + lane));
      });
      scout(query, count);
    }
  }
}

// The list has one pair for each visit, whose allowance is the share of the panel's centre.
void Scanner::scout(size_t query, size_t count) {
  const auto estimate = [&] {
    margins_.resize(buffer_.size() * kPanelRows);
    estimate_merits(session_, buffer_, coded_->terms[query], margins_.data());
  };
  advance(0, 1);
  estimate();
  const size_t stages = std::min(kScoutedStages, coded_->basis->stages.size());
  if (stages > 1) {
    const float level = selection_.level_reached_by(margins_, kLeadersPerRow * count);
    const std::span<const uint32_t> leaders = selection_.reaching(margins_, level);
    buffer_.keep_if([&](size_t pair) { return leaders[pair] != 0; });
    advance(1, stages);
    estimate();
  }
  selection_.for_each_leader(margins_, count, [&](size_t index) {
    const Visit& visit = buffer_.visits()[buffer_.pairs()[index / kPanelRows].visit];
    reporter_.add({.bound = INFINITY,
                   .query = static_cast<uint32_t>(query),
                   .block = visit.block,
                   .row = visit.first_row + static_cast<uint32_t>(index % kPanelRows)});
  });
  buffer_.clear();
}

}  // namespace truenear::cpu

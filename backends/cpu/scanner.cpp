#include "cpu/scanner.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace truenear::cpu {
namespace {

// A long list lets memory stream, and a short one keeps its sums in the cache and its cutoffs
// fresh.
constexpr size_t kListPairs = 256;
constexpr size_t kProbePairs = 8;
constexpr size_t kOpeningPairs = 2048;
constexpr size_t kOpeningPanels = 64;
// The rows that go first in an opening, beyond those that a search wants.
constexpr size_t kSpareLeaders = 3;
constexpr size_t kMostFittedBases = 4;

// A float32 tile takes about as long as this many of its rows would alone, for each query. Its rows
// take as long to prepare as a few queries.
constexpr int kLeastTileRows = 10;
constexpr size_t kLeastTileQueries = 4;
constexpr size_t kQueriesOfCheapTile = 24;
constexpr double kTieShare = 0x1p-21;
// A row whose bound is so many times its excess above the cutoff all but surely reaches it.
constexpr float kSureExcesses = 1.25;
// Once a scan has passed this many rows for each that it wants, few should reach the cutoffs.
constexpr size_t kSettlingRows = 64;
// Where the codes leave as much work as tiles would be, they are read only for one list in this
// many.
constexpr double kFloodedShare = 0.75;
constexpr size_t kListsPerTrial = 8;

constexpr double kNoCutoff = -std::numeric_limits<double>::infinity();

// In tiles for one query. Passing a row on takes as long as checking 700 of its values.
double lone_row_work(size_t dim) {
  return static_cast<double>(dim + 700) / static_cast<double>(12 * dim + 600);
}

}  // namespace

Scanner::Scanner(const Session& session, const float* queries, size_t query_count)
    : session_(session),
      queries_(queries),
      query_count_(query_count),
      screening_(query_count),
      selection_(session.isa) {
  if (query_count > PairBuffer::kMostPairs) {
    core::fail(TN_ERROR_INTERNAL, "a scanner takes at most ", PairBuffer::kMostPairs, " queries");
  }
}

void Scanner::use_basis(const Basis& basis) {
  if (!basis.is_fitted) {
    if (!plain_ || plain_->basis != &basis) plain_.emplace(session_, basis, queries_, query_count_);
    coded_ = &*plain_;
  } else if (const auto known = std::ranges::find(fitted_, &basis, &CodedQueries::basis);
             known != fitted_.end()) {
    coded_ = &*known;
  } else {
    if (fitted_.size() == kMostFittedBases) fitted_.erase(fitted_.begin());
    coded_ = &fitted_.emplace_back(session_, basis, queries_, query_count_);
  }
  std::optional<Pacer>& pacer = pacers_[basis.is_fitted ? 1 : 0];
  if (!pacer) pacer.emplace(basis.stages, basis.is_fitted, session_.kernel.costs, query_count_);
  pacer_ = &*pacer;
}

void Scanner::advance(size_t first_stage, size_t end_stage) {
  const Stages& stages = coded_->basis->stages;
  const size_t end_dim = std::min(stages[end_stage - 1].end_dim(), session_.dim);
  values_read_ += buffer_.size() * kPanelRows * (end_dim - stages[first_stage].first_dim());
  buffer_.advance(session_.kernel, coded_->leg(first_stage, end_stage));
}

size_t Scanner::report(const Visit& visit, uint32_t query, uint32_t rows, const float* margins) {
  const codes::QueryTerms terms = coded_->terms[query];
  const ErrorsAndNorms& errors = visit.panel.errors(coded_->basis->stages);
  size_t count = 0;
  core::for_each_bit(rows, [&](uint32_t row) {
    ++count;
    reporter_.add({.bound = codes::bound(terms, margins[row]),
                   .query = query,
                   .block = visit.block,
                   .row = visit.first_row + row,
                   .excess = terms.norm * errors.error[row] + terms.error * errors.norm[row]});
  });
  return count;
}

tn_status Scanner::scan(const tn_scan_request& request) {
  return serve(request, [&] {
    for (size_t block = 0; block < request.block_count; ++block) {
      const Basis& basis = segment_of(block).basis();
      if (block == 0 || &basis != coded_->basis) {
        finish_list();
        use_basis(basis);
        coded_->take_cutoffs(reporter_.cutoffs());
        start_list();
      }
      scan_block(block);
    }
    finish_list();
  });
}

void Scanner::scan_block(size_t block) {
  const tn_block& rows = request_->blocks[block];
  const size_t end = core::divide_up(rows.first_row + rows.row_count, kPanelRows);
  const size_t query_words = coded_->words_of(1);
  size_t screened_until = 0;
  for (size_t panel = rows.first_row / kPanelRows; panel < end; ++panel) {
    if (eligible_rows(rows, panel) == 0) continue;
    if (buffer_.size() + query_count_ > most_pairs_) {
      finish_list();
      start_list();
    }
    if (panel >= screened_until) {
      screen(session_, segment_of(block), panel, *coded_, screening_);
      screened_until = core::round_up(panel + 1, kSummaryLanes);
    }
    const size_t lane = panel % kSummaryLanes;
    const size_t before = buffer_.size();
    for (size_t first = 0; first < query_count_; first += Screening::kWordBits) {
      const PerPanel* allowances = &screening_.allowances[first];
      buffer_.add_pairs(screening_.passing[first / Screening::kWordBits][lane], first * query_words,
                        query_words, [=](uint32_t bit) { return allowances[bit][lane]; });
    }
    if (buffer_.size() != before) buffer_.end_visit(visit_to(block, panel));
  }
}

// Without cutoffs, most rows would be reported as they come. So an opening's bounds are all worked
// out first, and its best rows go ahead of the rest to set the cutoffs.
void Scanner::start_list() {
  const double* cutoffs = reporter_.cutoffs();
  is_opening_ = rows_passed_ == 0 && std::count(cutoffs, cutoffs + query_count_, kNoCutoff) != 0;
  if (is_opening_) {
    coded_->take_cutoffs(nullptr);
    most_pairs_ = std::min(kOpeningPairs, kOpeningPanels * query_count_);
  } else {
    most_pairs_ = pacer_->is_probing() ? kProbePairs : kListPairs;
  }
  most_pairs_ = std::max(most_pairs_, query_count_);
  buffer_.reserve(std::max(most_pairs_, kListPairs));
}

void Scanner::finish_list() {
  const size_t pair_count = buffer_.size();
  if (pair_count == 0) return;
  const size_t stage_count = coded_->basis->stages.size();
  if (is_opening_) {
    advance(0, stage_count);
    for (size_t query = 0; query < query_count_; ++query) report_best_first(query);
    pacer_->put_off_probing(pair_count);
  } else if (lists_to_hand_over_ != 0) {
    --lists_to_hand_over_;
    buffer_.for_each_visit([&](std::span<const Pair> pairs) { hand_over_unread(pairs); });
  } else {
    for (size_t first = 0, end = 0; end < stage_count && buffer_.size() != 0; first = end) {
      end = pacer_->start_leg(first, buffer_.size());
      advance(first, end);
    }
    pacer_->end_list(pair_count);
    double work_left = 0;
    buffer_.for_each_visit([&](std::span<const Pair> pairs) { work_left += report_visit(pairs); });
    // One list may have met a corner of its own, such as the queries' neighbourhood.
    const bool is_flooded = work_left >= kFloodedShare * static_cast<double>(pair_count);
    flooded_lists_ = is_flooded ? flooded_lists_ + 1 : 0;
    lists_to_hand_over_ = std::min(flooded_lists_ / 2, kListsPerTrial - 1);
  }
  reporter_.flush();
  // Only a query that reported can have a new cutoff.
  for (const Pair& pair : buffer_.pairs().first(is_opening_ ? query_count_ : buffer_.size())) {
    const uint32_t query = coded_->query_of(pair);
    coded_->take_cutoff(query, reporter_.cutoffs()[query]);
  }
  rows_passed_ += buffer_.visits().size() * kPanelRows;
  buffer_.clear();
}

void Scanner::hand_over_unread(std::span<const Pair> pairs) {
  const Visit& visit = buffer_.visits()[pairs.front().visit];
  undecided_.clear();
  for (const Pair& pair : pairs) undecided_.push_back({coded_->query_of(pair), visit.eligible});
  reporter_.hand_over(visit.block, visit.first_row, undecided_);
}

// The kernel allowed each row its panel's largest errors; here it gets its own.
double Scanner::report_visit(std::span<const Pair> pairs) {
  const Visit& visit = buffer_.visits()[pairs.front().visit];
  margins_.resize(std::max(margins_.size(), pairs.size() * kPanelRows));
  undecided_.clear();
  size_t lone_rows = 0;
  for (const Pair& pair : pairs) {
    const uint32_t query = coded_->query_of(pair);
    const std::span margins(&margins_[undecided_.size() * kPanelRows], kPanelRows);
    const tn_undecided left{query, find_reaching(session_, buffer_, pair, *coded_, query,
                                                 outdone_rows(visit, query), margins.data())};
    if (left.rows == 0) continue;
    if (pairs.size() >= kLeastTileQueries && request_->hand_over != nullptr &&
        is_undecided(visit, left, margins)) {
      undecided_.push_back(left);
    } else {
      lone_rows += report(visit, query, left.rows, margins.data());
    }
  }
  size_t tiled_rows = 0;
  if (undecided_.size() >= kLeastTileQueries) {
    for (const tn_undecided& some : undecided_)
      tiled_rows += static_cast<size_t>(std::popcount(some.rows));
    reporter_.hand_over(visit.block, visit.first_row, undecided_);
  } else {
    for (size_t index = 0; index < undecided_.size(); ++index)
      report(visit, undecided_[index].query, undecided_[index].rows, &margins_[index * kPanelRows]);
  }
  // Tiles spare nothing for rows that are hits, or that would have fallen under a later cutoff.
  const bool are_mostly_misses =
      request_->depth != 0 && rows_passed_ >= kSettlingRows * request_->depth;
  if (!are_mostly_misses || pairs.size() < kQueriesOfCheapTile || request_->hand_over == nullptr)
    return static_cast<double>(tiled_rows) / kPanelRows;
  return static_cast<double>(undecided_.size()) +
         lone_row_work(session_.dim) * static_cast<double>(lone_rows);
}

StricterRows Scanner::outdone_rows(const Visit& visit, uint32_t query) const {
  if (request_->outdone == nullptr) return {};
  double cutoff = kNoCutoff;
  const uint32_t rows =
      request_->outdone(request_->context, query, visit.block, visit.first_row, &cutoff);
  return {rows, codes::least_margin(coded_->terms[query], cutoff)};
}

// Whether many of the rows may as well be under the cutoff, or tie with it.
bool Scanner::is_undecided(const Visit& visit, const tn_undecided& left,
                           std::span<const float> margins) {
  if (std::popcount(left.rows) < kLeastTileRows) return false;
  const double cutoff = reporter_.cutoffs()[left.query];
  if (cutoff == kNoCutoff) return false;
  const size_t panel = visit.first_row / kPanelRows;
  const LargestErrors& largest = segment_of(visit.block).largest_errors(panel);
  const codes::QueryTerms& terms = coded_->terms[left.query];
  const size_t lane = panel % kSummaryLanes;
  float excess = terms.norm * largest.error[lane] + terms.error * largest.norm[lane];
  if (visit.around != nullptr)
    excess += coded_->heads[left.query].centre_slack * visit.around->reach[lane];
  const float sure =
      codes::least_margin(terms, cutoff + kTieShare * std::abs(cutoff)) + kSureExcesses * excess;
  return std::popcount(left.rows & ~selection_.reaching(margins, sure)[0]) >= kLeastTileRows;
}

void Scanner::report_best_first(size_t query) {
  // No pair of an opening is dropped, so each visit has one for each query.
  margins_.resize(buffer_.visits().size() * kPanelRows);
  find_margins(session_, buffer_, buffer_.pairs().subspan(query), query_count_, *coded_, query,
               margins_.data());
  const auto report_from = [&](float level) {
    const std::span<const uint32_t> rows = selection_.reaching(margins_, level);
    for (size_t visit = 0; visit < rows.size(); ++visit) {
      if (rows[visit] == 0) continue;
      float* margins = &margins_[visit * kPanelRows];
      report(buffer_.visits()[visit], static_cast<uint32_t>(query), rows[visit], margins);
      core::for_each_bit(rows[visit], [=](uint32_t row) { margins[row] = -INFINITY; });
    }
  };
  const double& cutoff = reporter_.cutoffs()[query];
  // Where rows compete in groups, the first leaders may not be enough.
  size_t leaders = std::max<size_t>(request_->depth, 8) + kSpareLeaders;
  for (; cutoff == kNoCutoff && leaders < margins_.size() / 4; leaders *= 4) {
    report_from(selection_.level_reached_by(margins_, leaders));
    reporter_.flush();
  }
  report_from(codes::least_margin(coded_->terms[query], cutoff));
}

}  // namespace truenear::cpu

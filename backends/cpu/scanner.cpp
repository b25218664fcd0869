#include "cpu/scanner.hpp"

#include <algorithm>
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

constexpr double kNoCutoff = -std::numeric_limits<double>::infinity();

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

void Scanner::report(const Visit& visit, size_t query, uint32_t row, float margin) {
  const codes::QueryTerms& terms = coded_->terms[query];
  const ErrorsAndNorms& errors = visit.panel.errors(coded_->basis->stages);
  reporter_.add({.bound = codes::bound(terms, margin),
                 .query = static_cast<uint32_t>(query),
                 .block = visit.block,
                 .row = visit.first_row + row,
                 .excess = terms.norm * errors.error[row] + terms.error * errors.norm[row]});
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
  is_opening_ = !has_scanned_ && std::count(cutoffs, cutoffs + query_count_, kNoCutoff) != 0;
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
  } else {
    for (size_t first = 0, end = 0; end < stage_count && buffer_.size() != 0; first = end) {
      end = pacer_->start_leg(first, buffer_.size());
      advance(first, end);
    }
    pacer_->end_list(pair_count);
    report_survivors();
  }
  reporter_.flush();
  // Only a query that reported can have a new cutoff.
  for (const Pair& pair : buffer_.pairs().first(is_opening_ ? query_count_ : buffer_.size())) {
    const uint32_t query = coded_->query_of(pair);
    coded_->take_cutoff(query, reporter_.cutoffs()[query]);
  }
  has_scanned_ = true;
  buffer_.clear();
}

// The kernel allowed each row its panel's largest errors; here it gets its own.
void Scanner::report_survivors() {
  for (const Pair& pair : buffer_.pairs()) {
    const uint32_t query = coded_->query_of(pair);
    float margins[kPanelRows];
    const float threshold = coded_->threshold(query);
    if (find_margins(session_, buffer_, {&pair, 1}, 1, *coded_, query, margins) < threshold)
      continue;
    selection_.for_each_reaching(margins, threshold, [&](size_t row) {
      report(buffer_.visits()[pair.visit], query, static_cast<uint32_t>(row), margins[row]);
    });
  }
}

void Scanner::report_best_first(size_t query) {
  // No pair of an opening is dropped, so each visit has one for each query.
  margins_.resize(buffer_.visits().size() * kPanelRows);
  find_margins(session_, buffer_, buffer_.pairs().subspan(query), query_count_, *coded_, query,
               margins_.data());
  const auto report_from = [&](float level) {
    selection_.for_each_reaching(margins_, level, [&](size_t index) {
      report(buffer_.visits()[index / kPanelRows], query, index % kPanelRows, margins_[index]);
      margins_[index] = -INFINITY;
    });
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

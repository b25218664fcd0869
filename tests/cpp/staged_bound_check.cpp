// A kernel only says whether it keeps a pair. So each row gets a visit of its own, in which it
// alone is eligible, and its own copy of each query, whose cutoff is the row's exact merit.
#include "staged_bound_check.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/screen.hpp"
#include "support/oracle.hpp"

namespace truenear::test {
namespace {

using cpu::kPanelRows;
using testing::AssertionResult;
using testing::AssertionSuccess;

class PanelCheck {
 public:
  PanelCheck(const cpu::Session& session, const cpu::Segment& segment, const Problem& problem,
             cpu::CodedQueries& queries, size_t panel)
      : session_(session),
        segment_(segment),
        problem_(problem),
        queries_(queries),
        panel_(panel),
        rows_(std::min(kPanelRows, problem.rows.size() - panel * kPanelRows)),
        query_count_(problem.queries.size()),
        merits_((rows_ + 1) * query_count_, -HUGE_VAL),
        screening_(query_count_) {
    tn_segment_info info{};
    segment.describe(info);
    for (size_t row = 0; row < rows_; ++row) {
      const size_t place = panel * kPanelRows + row;
      const auto values = problem.rows.row(info.order != nullptr ? info.order[place] : place);
      for (size_t query = 0; query < query_count_; ++query) {
        const double wanted = merit(problem.metric, problem.queries.row(query), values);
        merits_[slot(row, query)] = wanted;
        merits_[slot(rows_, query)] = std::max(merits_[slot(rows_, query)], wanted);
      }
    }
    for (size_t row = 0; row <= rows_; ++row) {
      queries.take_cutoffs(&merits_[slot(row, 0)]);
      words_.insert(words_.end(), queries.words.begin(), queries.words.end());
    }
    // The cutoffs are now those of the best rows.
    cpu::screen(session, segment, panel, queries, screening_);
    buffer_.reserve(merits_.size());
  }

  AssertionResult run() {
    for (size_t query = 0; query < query_count_; ++query) {
      if ((screening_.passing[0][lane()] >> query & 1U) == 0)
        return failure("the panel's bound", slot(rows_, query));
      if (!is_reached_by_its_balls(query)) return failure("a ball's bound", slot(rows_, query));
    }
    // Kernels take other ways through a long leg, and others again with few pairs to a panel.
    const size_t stages = segment_.basis().stages.size();
    AssertionResult result = walk(1, query_count_);
    if (result && stages > 1) result = walk(stages, query_count_);
    if (result && stages > 3) result = walk(stages, 1);
    return result;
  }

 private:
  // The row after the last stands for the whole panel, with the merit of its best row.
  [[nodiscard]] size_t slot(size_t row, size_t query) const { return row * query_count_ + query; }
  [[nodiscard]] size_t lane() const { return panel_ % cpu::kSummaryLanes; }
  [[nodiscard]] size_t slot_of(const cpu::Pair& pair) const { return queries_.query_of(pair); }

  [[nodiscard]] AssertionResult failure(const std::string& bound, size_t at) const {
    return testing::AssertionFailure()
           << problem_.description << ", panel " << panel_ << ", row " << at / query_count_
           << ", query " << at % query_count_ << ": " << bound << " is under merit " << merits_[at];
  }

  // Of itself alone, with each of the others, and with them all. The others' cutoffs are infinite.
  [[nodiscard]] bool is_reached_by_its_balls(size_t query) const {
    const cpu::Neighbourhoods* around = segment_.neighbourhoods(panel_);
    if (around == nullptr) return true;
    const cpu::QueryHead& head = queries_.heads[query];
    const auto reaches = [&](std::span<const cpu::QueryHead> heads) {
      const double lead = double{head.height} - queries_.threshold(query);
      return (cpu::QueryBall(heads).reached(*around, lead, session_.isa) >> lane() & 1U) != 0;
    };
    return reaches(queries_.heads) &&
           std::ranges::all_of(queries_.heads, [&](const cpu::QueryHead& other) {
             return reaches(std::array{other, head});
           });
  }

  void list_pairs(size_t some_queries) {
    buffer_.clear();
    for (size_t row = 0; row <= rows_; ++row) {
      buffer_.add_pairs((1U << some_queries) - 1, queries_.words_of(slot(row, 0)),
                        queries_.words_of(1),
                        [&](uint32_t query) { return screening_.allowances[query][lane()]; });
      buffer_.end_visit({.panel = segment_.panel(panel_),
                         .eligible = row < rows_ ? 1U << row : UINT32_MAX >> (kPanelRows - rows_),
                         .first_row = static_cast<uint32_t>(panel_ * kPanelRows),
                         .around = segment_.neighbourhoods(panel_)});
    }
  }

  AssertionResult walk(size_t leg_stages, size_t some_queries) {
    list_pairs(some_queries);
    const std::vector<cpu::Pair> all(buffer_.pairs().begin(), buffer_.pairs().end());
    for (size_t first = 0; first < segment_.basis().stages.size(); first += leg_stages) {
      cpu::Leg leg = queries_.leg(first, first + leg_stages);
      leg.words = words_.data();
      buffer_.advance(session_.kernel, leg);
      if (buffer_.size() == all.size()) continue;
      const auto dropped =
          std::ranges::mismatch(all, buffer_.pairs(), {}, &cpu::Pair::words, &cpu::Pair::words).in1;
      return failure("the bound after " + std::to_string(first + leg_stages) + " stages",
                     slot_of(*dropped));
    }
    for (const cpu::Pair& pair : buffer_.pairs().last(some_queries)) {
      const size_t query = slot_of(pair) % query_count_;
      const codes::QueryTerms& terms = queries_.terms[query];
      float margins[kPanelRows];
      cpu::find_margins(session_, buffer_, {&pair, 1}, 1, queries_, query, margins);
      for (size_t row = 0; row < rows_; ++row) {
        const double wanted = merits_[slot(row, query)];
        const float margin = margins[row];
        if (!std::isfinite(margin) || codes::bound(terms, margin) < wanted ||
            margin < codes::least_margin(terms, wanted)) {
          return failure("the final bound", slot(row, query));
        }
      }
    }
    return AssertionSuccess();
  }

  const cpu::Session& session_;
  const cpu::Segment& segment_;
  const Problem& problem_;
  const cpu::CodedQueries& queries_;
  size_t panel_;
  size_t rows_;
  size_t query_count_;  // under 32
  std::vector<double> merits_;
  std::vector<uint32_t> words_;
  cpu::Screening screening_;
  cpu::PairBuffer buffer_;
};

}  // namespace

AssertionResult every_bound_holds(const cpu::Session& session, const cpu::Segment& segment,
                                  const Problem& problem) {
  cpu::CodedQueries queries(session, segment.basis(), problem.queries.values.data(),
                            problem.queries.size());
  for (size_t panel = 0; panel * kPanelRows < problem.rows.size(); ++panel) {
    AssertionResult result = PanelCheck(session, segment, problem, queries, panel).run();
    if (!result) return result;
  }
  // They do not depend on the CPU's kernel.
  return session.isa == core::Isa::kPortable ? device_bounds_hold(session, segment, problem)
                                             : AssertionSuccess();
}

}  // namespace truenear::test

#include "search/judge.hpp"

#include <algorithm>

#include "base/radix_sort.hpp"

namespace truenear::core {
namespace {

constexpr size_t kValuesPerPoll = size_t{1} << 20;
constexpr size_t kLeastSorted = 1024;

// The check costs about half a score, so it must rule out every other row. Where it has not, it is
// left out for a pause, which grows for as long as it keeps failing.
constexpr ptrdiff_t kMostCredit = 64;
constexpr size_t kShortestPause = 32;
constexpr size_t kLongestPause = 1024;

}  // namespace

// Candidates go through each step a few at a time, so that no branch waits for the sum before it.
// Meanwhile the next few's rows are fetched.
struct Judge::Handful {
  static constexpr size_t kMostCases = 32;
  static constexpr size_t kMostValues = 2048;  // of its rows, unless there is only one

  struct Case {
    State* state;
    const float* row;
    PairKey pair;
    double bound;   // and in the end, the merit
    double lowest;  // that could matter
  };

  void fetch_a_row(size_t dim) {
    if (rows_fetched < row_count) prefetch_row(rows[rows_fetched++], dim);
  }

  std::array<Case, kMostCases> cases;
  std::array<const float*, kMostCases> rows;  // each only once
  size_t count;
  size_t row_count;
  size_t rows_fetched;
};

Judge::Judge(Collector& collector, const float* queries, size_t first_query, size_t query_count)
    : collector_(collector),
      corpus_(collector.corpus()),
      dim_(corpus_.store().dim()),
      queries_(queries),
      first_query_(first_query),
      checks_(!corpus_.store().session().is_oracle()),
      row_check_(corpus_.store().metric(), dim_, corpus_.store().scoring_isa()),
      states_(query_count) {}

void Judge::decide(Scratch<Candidate>& candidates, const std::function<void()>* poll) {
  if (candidates.size() >= kLeastSorted && states_.size() > 1) {
    radix_sort(candidates, spare_, [](const Candidate& one) { return one.pair.row_number(); });
  }
  std::span<const Candidate> rest = candidates;
  Handful handfuls[2];
  Handful* now = &handfuls[0];
  Handful* next = &handfuls[1];
  admit(rest, *now);
  for (size_t values = 0; now->count != 0; std::swap(now, next)) {
    while (now->rows_fetched < now->row_count) now->fetch_a_row(dim_);
    admit(rest, *next);
    values += now->count * dim_;
    check(*now, *next);
    rescore(*now, *next);
    if (poll != nullptr && values >= kValuesPerPoll) {
      values = 0;
      (*poll)();
    }
  }
  candidates.clear();
}

void Judge::admit(std::span<const Candidate>& rest, Handful& handful) {
  size_t count = 0;
  size_t row_count = 0;
  const float* row = nullptr;
  uint64_t row_number = UINT64_MAX;
  for (; !rest.empty() && count < Handful::kMostCases; rest = rest.subspan(1)) {
    const auto [bound, pair] = rest.front();
    const bool is_new_row = pair.row_number() != row_number;
    if (is_new_row && row_count * dim_ >= Handful::kMostValues) break;
    const double lowest = collector_.row_cutoff(first_query_ + pair.query(), pair.slot());
    if (bound < lowest || lowest == kUnreachable) continue;
    State& state = prepared(pair.query());
    if (is_beaten(state, bound, pair.slot())) continue;
    if (is_new_row) {
      row_number = pair.row_number();
      handful.rows[row_count++] = row = corpus_.row(pair.slot());
    }
    handful.cases[count++] = {&state, row, pair, bound, lowest};
  }
  handful.count = count;
  handful.row_count = row_count;
  handful.rows_fetched = 0;
  tally_.fetched += row_count;
}

void Judge::check(Handful& handful, Handful& next) {
  std::array<Handful::Case*, Handful::kMostCases> doubtful;
  size_t count = 0;
  for (Handful::Case& one : std::span(handful.cases).first(handful.count)) {
    one.lowest = std::max(one.lowest, cutoff(one.pair.query()));
    const bool is_unlikely =
        one.bound == kUnreachable || one.bound - one.state->excess < one.lowest;
    doubtful[count] = &one;
    count += static_cast<size_t>(is_unlikely) & static_cast<size_t>(!one.pair.is_checked()) &
             static_cast<size_t>(one.bound >= one.lowest) &
             static_cast<size_t>(one.lowest != -kUnreachable);
  }
  if (rows_to_leave_unchecked_ != 0 || !checks_) {
    rows_to_leave_unchecked_ -= std::min(count, rows_to_leave_unchecked_);
    return;
  }
  for (Handful::Case* one : std::span(doubtful).first(count)) {
    next.fetch_a_row(dim_);
    one->bound = row_check_.bound(one->state->query, one->row);
    check_credit_ += 2 * static_cast<ptrdiff_t>(one->bound < one->lowest) - 1;
  }
  if (check_credit_ >= kMostCredit) {
    check_credit_ = kMostCredit;
    last_pause_ = 0;
  } else if (check_credit_ < -kMostCredit) {
    check_credit_ = 0;
    rows_to_leave_unchecked_ = last_pause_ =
        std::clamp(4 * last_pause_, kShortestPause, kLongestPause);
  }
}

void Judge::rescore(Handful& handful, Handful& next) {
  size_t count = 0;
  for (const Handful::Case& one : std::span(handful.cases).first(handful.count)) {
    const bool stays = one.bound >= one.lowest;
    handful.cases[count] = one;
    count += static_cast<size_t>(stays);
  }
  const std::span cases = std::span(handful.cases).first(count);
  const Scorer& scorer = collector_.scorer();
  for (Handful::Case& one : cases) {
    next.fetch_a_row(dim_);
    const double bound = std::exchange(one.bound, scorer.merit(one.state->query, one.row));
    one.state->excess = std::max(one.state->excess, bound != kUnreachable ? bound - one.bound : 0);
  }
  tally_.rescored += count;
  for (const Handful::Case& one : cases) {
    if (one.bound < one.lowest) continue;
    const Hit hit{scorer.grade_of_merit(one.bound), one.pair.slot()};
    std::optional<Hit>& to_beat = one.state->to_beat;
    if (!to_beat || collector_.better()(hit, *to_beat))
      to_beat = collector_.offer(first_query_ + one.pair.query(), hit);
  }
}

}  // namespace truenear::core

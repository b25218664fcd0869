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
    const float* const* row;  // among the handful's
    PairKey pair;
    double bound;
    double lowest;  // that could matter

    void write_to(Pairing& pairing) const {
      pairing.query = state->query;
      pairing.row = *row;
    }
  };

  std::array<Case, kMostCases> cases;
  std::array<const std::byte*, kMostCases> stored;  // each row only once
  std::array<const float*, kMostCases> rows;        // the same as float32, once they are fetched
  size_t count;
  size_t row_count;
  RowsAhead unfetched;
};

Judge::Judge(Collector& collector, const float* queries, size_t first_query, size_t query_count)
    : collector_(collector),
      corpus_(collector.corpus()),
      dim_(corpus_.store().dim()),
      queries_(queries),
      first_query_(first_query),
      widens_(corpus_.store().format().dtype != TN_DTYPE_FLOAT32),
      checks_(!corpus_.store().session().is_oracle() && !is_for_bits(corpus_.store().metric())),
      row_check_(corpus_.store().metric(), dim_, corpus_.store().scoring_isa()),
      states_(query_count) {}

void Judge::decide(Scratch<Candidate>& candidates, const std::function<void()>* poll) {
  if (candidates.size() >= kLeastSorted && states_.size() > 1) {
    radix_sort(candidates, spare_, [](const Candidate& one) { return one.pair.row_number(); });
  }
  if (!corpus_.store().is_resident()) {
    for (const auto& [bound, pair] : candidates) {
      if (bound >= cutoff(pair.query())) corpus_.ask_for(pair.slot());
    }
  }
  std::span<const Candidate> rest = candidates;
  Handful handfuls[2];
  Handful* now = &handfuls[0];
  Handful* next = &handfuls[1];
  admit(rest, *now);
  for (size_t values = 0; now->count != 0; std::swap(now, next)) {
    for (const float* row : now->unfetched.left()) prefetch_row(row, dim_);
    admit(rest, *next);
    if (widens_) fetch(*now, *next);
    values += now->count * dim_;
    check(*now, next->unfetched);
    rescore(*now, next->unfetched);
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
      handful.stored[row_count] = corpus_.row(pair.slot()).stored();
      handful.rows[row_count] = reinterpret_cast<const float*>(handful.stored[row_count]);
      ++row_count;
    }
    handful.cases[count++] = {&state, &handful.rows[row_count - 1], pair, bound, lowest};
  }
  handful.count = count;
  handful.row_count = row_count;
  handful.unfetched = RowsAhead(std::span(handful.rows).first(widens_ ? 0 : row_count));
  tally_.fetched += row_count;
}

// Widening is then the step that waits for memory, so it fetches the next rows.
void Judge::fetch(Handful& now, const Handful& next) {
  const RowFormat& format = corpus_.store().format();
  widened_.resize(std::max(widened_.size(), now.row_count * dim_));
  for (size_t row = 0; row < std::max(now.row_count, next.row_count); ++row) {
    if (row < next.row_count) format.view(next.stored[row]).prefetch();
    if (row >= now.row_count) continue;
    format.view(now.stored[row]).copy(1, &widened_[row * dim_]);
    now.rows[row] = &widened_[row * dim_];
  }
}

void Judge::check(Handful& handful, RowsAhead& ahead) {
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
  if (count == 0) return;
  std::array<Pairing, Handful::kMostCases> pairings;
  for (size_t index = 0; index < count; ++index) doubtful[index]->write_to(pairings[index]);
  row_check_.write_bounds(std::span(pairings).first(count), ahead);
  for (size_t index = 0; index < count; ++index) {
    Handful::Case& one = *doubtful[index];
    one.bound = pairings[index].value;
    check_credit_ += 2 * static_cast<ptrdiff_t>(one.bound < one.lowest) - 1;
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

void Judge::rescore(Handful& handful, RowsAhead& ahead) {
  std::array<const Handful::Case*, Handful::kMostCases> cases;
  std::array<Pairing, Handful::kMostCases> pairings;
  size_t count = 0;
  for (const Handful::Case& one : std::span(handful.cases).first(handful.count)) {
    cases[count] = &one;
    one.write_to(pairings[count]);
    count += static_cast<size_t>(one.bound >= one.lowest);
  }
  const Scorer& scorer = collector_.scorer();
  scorer.write_merits(std::span(pairings).first(count), ahead);
  tally_.rescored += count;
  for (size_t index = 0; index < count; ++index) {
    const Handful::Case& one = *cases[index];
    const double merit = pairings[index].value;
    one.state->excess =
        std::max(one.state->excess, one.bound != kUnreachable ? one.bound - merit : 0);
    if (merit < one.lowest) continue;
    const Hit hit{scorer.grade_of_merit(merit), one.pair.slot()};
    std::optional<Hit>& to_beat = one.state->to_beat;
    if (!to_beat || collector_.better()(hit, *to_beat))
      to_beat = collector_.offer(first_query_ + one.pair.query(), hit);
  }
}

}  // namespace truenear::core

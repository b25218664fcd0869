// The bounds that GPU kernels work out from the same codes, with their arithmetic done here.
#include <cmath>

#include "gpu/margin.hpp"
#include "gpu/query_coder.hpp"
#include "staged_bound_check.hpp"
#include "support/oracle.hpp"

namespace truenear::test {
namespace {

// As kernels/select.cl makes a threshold of it, and the core then a score.
bool is_worse_than(double merit, const gpu::Candidate& candidate, double base, Metric metric) {
  const float lower = candidate.margin - candidate.width;
  const double cutoff = base + (lower - std::abs(lower) * 0x1p-20F);
  return static_cast<float>(cutoff) < static_cast<float>(merit) &&
         (metric != Metric::l2sq ||
          static_cast<float>(std::sqrt(-cutoff)) > static_cast<float>(std::sqrt(-merit)));
}

testing::AssertionResult holds_among(std::span<const cpu::Basis* const> bases,
                                     const cpu::Session& session, const cpu::Segment& segment,
                                     const Problem& problem) {
  const size_t dim = session.dim;
  const size_t count = problem.queries.size();
  std::vector<uint32_t> words(bases.size() * count * gpu::query_words(dim));
  const std::vector<double> query_bases =
      gpu::code_queries(session, bases, problem.queries.values.data(), count, 1, words.data());
  tn_segment_info info{};
  segment.describe(info);
  for (size_t pair = 0; pair < count * problem.rows.size(); ++pair) {
    const size_t query = pair % count;
    const size_t row = pair / count;
    const double base = query_bases[query];
    const double wanted = merit(problem.metric, problem.queries.row(query),
                                problem.rows.row(info.order != nullptr ? info.order[row] : row));
    const auto failure = [&] {
      return testing::AssertionFailure()
             << problem.description << ", row " << row << ", query " << query << ": on a device, ";
    };
    gpu::Candidate candidate{};
    // Each of the first eight laps, and the last.
    for (size_t laps = 1; laps <= std::min<size_t>(9, gpu::lap_count(dim)); ++laps) {
      candidate = gpu::candidate_of(segment, row, &words[query * gpu::query_words(dim)], dim,
                                    laps < 9 ? laps : SIZE_MAX);
      if (!std::isfinite(candidate.margin) || base + candidate.margin < wanted ||
          candidate.margin < static_cast<float>(wanted - base)) {
        return failure() << "the bound after " << laps << " laps is under merit " << wanted;
      }
    }
    if (!is_worse_than(wanted, candidate, base, problem.metric))
      return failure() << "the lower bound reaches merit " << wanted;
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult device_bounds_hold(const cpu::Session& session,
                                            const cpu::Segment& segment, const Problem& problem) {
  // Its centre is the first query, whose base it then sets.
  cpu::Basis other(session.dim, false);
  other.frame = codes::Frame({{problem.queries.values.data(), session.dim}, 1}, session.metric);
  const std::array<const cpu::Basis*, 2> bases{&segment.basis(), &other};
  const testing::AssertionResult alone =
      holds_among(std::span(bases).first(1), session, segment, problem);
  return alone ? holds_among(bases, session, segment, problem) : alone;
}

}  // namespace truenear::test

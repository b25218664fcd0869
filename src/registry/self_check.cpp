#include "registry/self_check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "base/bits.hpp"
#include "base/failure.hpp"
#include "search/score.hpp"

namespace truenear::core {
namespace {

// Odd sizes, which end in the middle of any tile.
constexpr size_t kDim = 71;
constexpr size_t kRows = 147;
constexpr size_t kCapacity = 192;
constexpr size_t kQueries = 19;
constexpr std::array<uint64_t, 3> kMask{0xFFFF'FFFF'FFFF'FFFE, 0xF0F0'FFFF'FF00'FFFF, 0x7'7FFF};

class Trial {
 public:
  Trial(const tn_backend& table, size_t device, tn_metric metric, WithoutRoom without_room)
      : metric_(metric),
        rows_(random_vectors(kCapacity, 1)),
        queries_(random_vectors(kQueries, 2)),
        session_(table, device, {kDim, metric}, "", without_room),
        segment_(session_.new_segment(rows_.data(), kCapacity)) {
    session_.append(segment_.get(), 0, kRows - 9, 1);
    session_.append(segment_.get(), kRows - 9, 9, 1);
  }

  void check_scan(size_t query_count) {
    // Each cutoff is a row's own merit, so that the rows on the edge are tested.
    std::vector<double> cutoffs(query_count);
    for (size_t query = 0; query < query_count; ++query) cutoffs[query] = merit(query, 1 + query);
    reported_.assign(query_count * kRows, false);
    const tn_block block{segment_.get(), kMask.data(), 0, kRows};
    uint64_t values_read = 0;
    session_.scan(session_.new_scanner(queries_.data(), query_count).get(),
                  {.struct_size = sizeof(tn_scan_request),
                   .blocks = &block,
                   .block_count = 1,
                   .cutoffs = cutoffs.data(),
                   .report = report,
                   .context = this,
                   .values_read = &values_read,
                   .hand_over = hand_over});
    require(fault_ == nullptr, fault_);
    for (size_t pair = 0; pair < reported_.size(); ++pair) {
      const size_t query = pair / kRows;
      const size_t row = pair % kRows;
      require(reported_[pair] || !is_eligible(row) || merit(query, row) < cutoffs[query],
              "the scan missed a row");
    }
  }

  void check_multiply() const {
    constexpr size_t kFirstRow = 5;
    std::vector<float> products(kQueries * kRows);
    session_.multiply({.struct_size = sizeof(tn_multiply_request),
                       .segment = segment_.get(),
                       .first_row = kFirstRow,
                       .row_count = kRows - kFirstRow,
                       .queries = queries_.data(),
                       .query_count = kQueries,
                       .query_stride = kDim,
                       .products = products.data() + kFirstRow,
                       .product_stride = kRows});
    for (size_t pair = 0; pair < products.size(); ++pair) {
      const size_t row = pair % kRows;
      const double wanted = row < kFirstRow ? 0 : merit(pair / kRows, row, TN_METRIC_DOT);
      // Float32 stays well inside this, and the 10-bit significands of TF32 and float16 do not.
      require(std::abs(products[pair] - wanted) < 1e-4, "the matrix product is wrong");
    }
  }

 private:
  static std::vector<float> random_vectors(size_t count, uint32_t seed) {
    std::minstd_rand random(seed);
    std::vector<float> values(count * kDim);
    for (float& value : values) value = static_cast<float>(random()) * 0x1p-30F - 0.9F;
    return values;
  }

  static bool is_eligible(size_t row) {
    return row < kRows && (kMask[row / 64] >> row % 64 & 1U) != 0;
  }

  static void require(bool holds, const char* fault) {
    if (!holds) throw WrongAnswer(fault);
  }

  static tn_status report(void* context, const tn_candidate* candidates, size_t count) {
    auto& trial = *static_cast<Trial*>(context);
    for (const tn_candidate& candidate : std::span(candidates, count)) {
      if (trial.fault_ == nullptr) trial.fault_ = trial.accept(candidate);
    }
    return TN_OK;
  }

  static tn_status hand_over(void* context, uint32_t block, uint32_t first_row,
                             const tn_undecided* undecided, size_t count) {
    for (const tn_undecided& some : std::span(undecided, count)) {
      for_each_bit(some.rows, [&](uint32_t row) {
        const tn_candidate candidate{HUGE_VAL, some.query, block, first_row + row};
        report(context, &candidate, 1);
      });
    }
    return TN_OK;
  }

  const char* accept(const tn_candidate& candidate) {
    const size_t pair = candidate.query * kRows + candidate.row;
    if (candidate.block != 0 || !is_eligible(candidate.row) || pair >= reported_.size()) {
      return "the scan reported a row that it was not given";
    }
    if (reported_[pair]) return "the scan reported a row twice";
    reported_[pair] = true;
    const bool bounds = candidate.bound >= merit(candidate.query, candidate.row);
    return bounds ? nullptr : "the scan gave a bound that is too low";
  }

  [[nodiscard]] double merit(size_t query, size_t row, tn_metric metric) const {
    return defined_merit(metric, &queries_[query * kDim], &rows_[row * kDim], kDim);
  }
  [[nodiscard]] double merit(size_t query, size_t row) const { return merit(query, row, metric_); }

  tn_metric metric_;
  std::vector<float> rows_;
  std::vector<float> queries_;
  Session session_;
  SegmentHandle segment_;
  std::vector<bool> reported_;
  const char* fault_ = nullptr;
};

}  // namespace

void self_check(const tn_backend& table, size_t device, WithoutRoom without_room) {
  for (const tn_metric metric : {TN_METRIC_COSINE, TN_METRIC_DOT, TN_METRIC_L2SQ}) {
    Trial trial(table, device, metric, without_room);
    trial.check_scan(1);
    trial.check_scan(kQueries);
    if (metric == TN_METRIC_DOT) trial.check_multiply();
  }
}

}  // namespace truenear::core

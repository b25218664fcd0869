// Each scan kernel against plain integer arithmetic, on codes that no coder has tamed.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <tuple>
#include <vector>

#include "base/pages.hpp"
#include "cpu/kernel.hpp"
#include "support/configurations.hpp"
#include "support/data.hpp"
#include "support/environment.hpp"

namespace truenear::test {
namespace {

using codes::kStepDims;
using cpu::kCodeOffset;
using cpu::kPanelRows;
using cpu::kStepBytes;
// For each pair that stays: its panel, its query and its sums.
using Survivors = std::vector<std::tuple<size_t, size_t, std::vector<int32_t>>>;
// The code of a row or query, by its number.
using Coder = std::function<int(size_t index)>;

struct Shapes {
  size_t panels;
  size_t queries;
  size_t dim;
  bool is_sorted = false;
};

// Scales are powers of two and the other terms whole numbers, so fusing changes no margin.
class Trial {
 public:
  Trial(const cpu::Kernel& kernel, Shapes shapes, const Coder& row_code, const Coder& query_code)
      : kernel_(kernel),
        shapes_(shapes),
        stages_(shapes.dim, shapes.is_sorted),
        random_(shapes.dim * shapes.queries),
        bands_(shapes.panels * stages_.panel_bytes()),
        words_(shapes.queries * stages_.query_words()),
        multipliers_(shapes.queries * stages_.size()),
        sums_(shapes.panels * shapes.queries) {
    for (size_t panel = 0; panel < shapes.panels; ++panel) add_panel(panel, row_code);
    for (size_t query = 0; query < shapes.queries; ++query) add_query(query, query_code);
    for (size_t panel = 0; panel < shapes.panels; ++panel) {
      for (size_t query = 0; query < shapes.queries; ++query) {
        if (panel % 3 == 2 && random_.below(2) == 0) continue;
        pairs_.push_back({static_cast<uint32_t>(query * stages_.query_words()),
                          static_cast<uint16_t>(panel),
                          static_cast<uint16_t>(sums_.size() - 1 - pairs_.size()), whole()});
      }
    }
  }

  // Takes the pairs through legs of at most this many stages.
  void expect_right(size_t longest_leg) {
    for (size_t first = 0, end = 0; end < stages_.size(); first = end) {
      end = std::min(stages_.size(), first + longest_leg);
      set_thresholds(end);
      const Survivors wanted = by_plain_arithmetic(end);
      const cpu::Leg leg{&stages_[first], &stages_[end - 1] + 1, end == stages_.size(),
                         words_.data()};
      pairs_.resize(
          kernel_.advance(leg, {pairs_.data(), pairs_.size(), visits_.data(), sums_.data()}));
      Survivors found;
      for (const cpu::Pair& pair : pairs_) {
        const int32_t* sums = sums_[pair.sums].rows;
        found.emplace_back(pair.visit, query_of(pair), std::vector(sums, sums + kPanelRows));
      }
      ASSERT_FALSE(wanted.empty());
      ASSERT_EQ(found, wanted) << shapes_.panels << " panels, " << shapes_.queries << " queries, "
                               << shapes_.dim << " dimensions, stages " << first << " to " << end;
    }
  }

 private:
  float whole() { return static_cast<float>(random_.below(200)); }
  float power_of_two() { return static_cast<float>(1U << random_.below(3)); }
  [[nodiscard]] size_t query_of(const cpu::Pair& pair) const {
    return pair.words / stages_.query_words();
  }
  [[nodiscard]] float term(const cpu::Pair& pair, size_t word) const {
    return std::bit_cast<float>(words_[pair.words + word]);
  }

  void add_panel(size_t index, const Coder& coder) {
    const auto panel = cpu::Panel::at(bands_.as<std::byte>(), stages_, shapes_.panels, index);
    for (size_t stage = 0; stage < stages_.size(); ++stage) {
      uint8_t* bytes = panel.codes(stages_[stage]);
      for (size_t byte = 0; byte < stages_[stage].bytes(); ++byte) {
        bytes[byte] = static_cast<uint8_t>(coder(byte / kStepDims % kPanelRows) + kCodeOffset);
      }
      if (stage + 1 == stages_.size()) continue;
      std::generate_n(panel.tails(stages_[stage], false), kPanelRows, [&] { return whole(); });
    }
    std::generate_n(panel.terms().scale, kPanelRows, [&] { return power_of_two(); });
    std::generate_n(panel.terms().bias, kPanelRows, [&] { return whole(); });
    visits_.push_back(
        {panel, index % 2 == 0 ? UINT32_MAX : static_cast<uint32_t>(random_.next()) | 1U});
  }

  void add_query(size_t query, const Coder& coder) {
    uint32_t* words = &words_[query * stages_.query_words()];
    words[cpu::kScaleWord] = std::bit_cast<uint32_t>(power_of_two());
    words[cpu::kWeightWord] = std::bit_cast<uint32_t>(-whole());
    for (size_t index = 0; index < stages_.size(); ++index) {
      const cpu::Stage& stage = stages_[index];
      std::generate_n(reinterpret_cast<int8_t*>(words + stage.query_at + cpu::kQueryStageWords),
                      stage.steps * kStepDims, [&] { return static_cast<int8_t>(coder(query)); });
      const size_t most = cpu::kMultiplierSum / stages_.size();
      const size_t multiplier = query == 0 ? most : 1 + random_.below(most);
      multipliers_[query * stages_.size() + index] = static_cast<int64_t>(multiplier);
      cpu::complete_stage(kernel_.lanes, stage, static_cast<uint32_t>(multiplier),
                          index + 1 < stages_.size() ? whole() : 0, words);
    }
  }

  [[nodiscard]] std::vector<int32_t> sums_of(const cpu::Pair& pair, size_t end) const {
    std::vector<int64_t> sums(kPanelRows);
    for (size_t index = 0; index < end; ++index) {
      const cpu::Stage& stage = stages_[index];
      const uint8_t* rows = visits_[pair.visit].panel.codes(stage);
      const auto* query = reinterpret_cast<const int8_t*>(
          &words_[pair.words + stage.query_at + cpu::kQueryStageWords]);
      const int64_t multiplier = multipliers_[query_of(pair) * stages_.size() + index];
      for (size_t byte = 0; byte < stage.bytes(); ++byte) {
        sums[byte / kStepDims % kPanelRows] +=
            multiplier * (rows[byte] - kCodeOffset) *
            query[byte / kStepBytes * kStepDims + byte % kStepDims];
      }
    }
    return {sums.begin(), sums.end()};
  }

  [[nodiscard]] float best_margin(const cpu::Pair& pair, const std::vector<int32_t>& sums,
                                  size_t end) const {
    const cpu::Visit& visit = visits_[pair.visit];
    const cpu::Stage& stage = stages_[end - 1];
    const float* tails = visit.panel.tails(stage, end == stages_.size());
    float best = -INFINITY;
    for (size_t row = 0; row < kPanelRows; ++row) {
      const float rest = pair.allowance +
                         visit.panel.terms().bias[row] * term(pair, cpu::kWeightWord) +
                         tails[row] * term(pair, stage.query_at + cpu::kTailWord);
      const float product = static_cast<float>(sums[row]) * visit.panel.terms().scale[row];
      if ((visit.eligible >> row & 1U) != 0)
        best = std::max(best, rest + product * term(pair, cpu::kScaleWord));
    }
    return best;
  }

  // Odd queries get a pair's own margin, where > would differ from >=.
  void set_thresholds(size_t end) {
    for (const cpu::Pair& pair : pairs_) {
      const float threshold =
          query_of(pair) % 2 == 0 ? -INFINITY : best_margin(pair, sums_of(pair, end), end);
      words_[pair.words + cpu::kThresholdWord] = std::bit_cast<uint32_t>(threshold);
    }
  }

  [[nodiscard]] Survivors by_plain_arithmetic(size_t end) const {
    Survivors survivors;
    for (const cpu::Pair& pair : pairs_) {
      const std::vector<int32_t> sums = sums_of(pair, end);
      if (best_margin(pair, sums, end) < term(pair, cpu::kThresholdWord)) continue;
      survivors.emplace_back(pair.visit, query_of(pair), sums);
    }
    return survivors;
  }

  const cpu::Kernel& kernel_;
  Shapes shapes_;
  cpu::Stages stages_;
  Random random_;
  core::Pages bands_;
  std::vector<uint32_t> words_;
  std::vector<int64_t> multipliers_;
  std::vector<cpu::Sums> sums_;
  std::vector<cpu::Visit> visits_;
  std::vector<cpu::Pair> pairs_;
};

// The largest code that a whole lane may hold.
int within(codes::CodeLimits limits) {
  return static_cast<int>(limits.lane_norm / std::sqrt(2 * cpu::kStageSteps));
}

class Scan : public testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override {
    check_runnable(GetParam());
    if (IsSkipped() || HasFailure()) return;
    const ScopedVariable isa("TRUENEAR_ISA", GetParam().isa);
    kernel_ = &cpu::kernel_for(core::choose_isa());
    if (kernel_->lanes == cpu::Lanes::k16Bit) largest_query_code_ = within(cpu::k16BitQueryLimits);
  }

  Coder up_to(int largest) {
    return [this, largest](size_t /*index*/) {
      return static_cast<int>(random_.below(2 * static_cast<size_t>(largest) + 1)) - largest;
    };
  }

  void expect_right(Shapes shapes, size_t longest_leg) {
    Trial(*kernel_, shapes, up_to(largest_row_code_), up_to(largest_query_code_))
        .expect_right(longest_leg);
  }

  const cpu::Kernel* kernel_ = nullptr;
  int largest_row_code_ = within(cpu::kRowLimits);
  int largest_query_code_ = 127;
  Random random_{1};
};

INSTANTIATE_TEST_SUITE_P(Kernels, Scan, testing::ValuesIn(cpu_configurations()),
                         testing::PrintToStringParamName());

// Past 48 panels a second band begins, and past 64 pairs a second window.
TEST_P(Scan, TakesEveryNumberOfQueriesInShortAndLongLists) {
  for (size_t queries = 1; queries <= 17 && !HasFailure(); ++queries) {
    for (const size_t panels : {size_t{1}, 1 + 70 / queries}) {
      expect_right({panels, queries, 1 + random_.below(100), true}, 1 + queries % 2);
    }
  }
  expect_right({2, 150, 40, true}, 1);
}

TEST_P(Scan, TakesEveryKindOfStageAndLeg) {
  for (size_t dim = 1; dim <= 600 && !HasFailure(); dim += dim < 70 ? 7 : 53) {
    for (const size_t queries : {1U, 2U, 7U}) {
      for (const size_t longest_leg : {1U, 5U, 20U}) {
        expect_right({2, queries, dim, dim % 2 == 0}, longest_leg);
      }
    }
  }
}

// A short last stage may be as long as the narrow ones, with whole ones in between.
TEST_P(Scan, TakesLonePairsThroughEveryMixtureOfStages) {
  for (size_t dim = 32; dim <= 512 && !HasFailure(); dim += 32) {
    for (const size_t longest_leg : {4U, 5U, 20U}) {
      expect_right({4, 1, dim, true}, longest_leg);
      expect_right({4, 1, dim - 8, false}, longest_leg);
    }
  }
}

TEST_P(Scan, HoldsTheLargestCodesWithTheLargestMultipliers) {
  const Coder rows = [&](size_t row) { return largest_row_code_ * (row % 3 == 0 ? -1 : 1); };
  const Coder signs = [&](size_t query) { return largest_query_code_ * (query % 4 < 2 ? 1 : -1); };
  for (const Shapes shapes :
       {Shapes{2, 1, TN_MAX_DIM}, Shapes{1, 3, TN_MAX_DIM}, Shapes{1, 9, 64}}) {
    Trial(*kernel_, shapes, rows, signs).expect_right(SIZE_MAX);
  }
}

}  // namespace
}  // namespace truenear::test

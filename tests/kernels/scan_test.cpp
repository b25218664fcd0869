// Each scan kernel against plain integer arithmetic, on codes that no encoder has tamed.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>
#include <vector>

#include "cpu/kernel.hpp"
#include "support/configurations.hpp"
#include "support/data.hpp"
#include "support/environment.hpp"

namespace truenear::test {
namespace {

using codes::kPanelRows;
using codes::kStepDims;
using Pairs =
    std::vector<std::tuple<uint32_t, uint32_t, float, bool>>;  // query, row, margin, passes
// The code of a row or query, by its number.
using Coder = std::function<int(size_t index)>;

// Scales are powers of two and the other terms whole numbers, so fusing changes no margin.
class Trial {
 public:
  Trial(size_t panel_count, size_t query_count, size_t steps, const Coder& row_code,
        const Coder& query_code)
      : steps_(steps), random_(steps), strip_{.count = panel_count} {
    for (size_t place = 0; place < panel_count; ++place) add_panel(place, row_code);
    for (size_t query = 0; query < query_count; ++query) add_query(query, query_code);
  }

  [[nodiscard]] const Pairs& wanted() const { return wanted_; }

  [[nodiscard]] Pairs run(const cpu::Kernel& kernel) const {
    const cpu::CodedQueries queries{.count = terms_.size(),
                                    .steps = steps_,
                                    .chunks = codes::chunk_count(steps_ * kStepDims),
                                    .codes = queries_.data(),
                                    .chunk_starts = chunk_starts_.data(),
                                    .starts = starts_.data(),
                                    .terms = terms_.data(),
                                    .thresholds = thresholds_.data()};
    std::vector<float> margins(rows_.size() * queries.count);
    std::vector<uint32_t> passing(strip_.count * queries.count, 0x5A5A5A5A);
    kernel.scan(strip_, queries, {margins.data(), rows_.size(), passing.data()});
    Pairs found;
    for (uint32_t query = 0; query < queries.count; ++query) {
      for (uint32_t row = 0; row < rows_.size(); ++row) {
        const uint32_t bits = passing[row / kPanelRows * queries.count + query];
        found.emplace_back(query, row, margins[query * rows_.size() + row],
                           (bits >> row % kPanelRows & 1U) != 0);
      }
    }
    return found;
  }

 private:
  float whole() { return static_cast<float>(random_.below(200)); }
  float power_of_two() { return static_cast<float>(1U << random_.below(3)); }

  std::vector<uint32_t> make_codes(const Coder& coder, size_t index) const {
    std::vector<uint32_t> words(steps_);
    std::generate_n(reinterpret_cast<int8_t*>(words.data()), steps_ * kStepDims,
                    [&] { return static_cast<int8_t>(coder(index)); });
    return words;
  }

  void add_panel(size_t place, const Coder& coder) {
    struct alignas(codes::Panel) Line {
      std::byte bytes[alignof(codes::Panel)];
    };
    const auto lines =
        std::make_shared<std::vector<Line>>(codes::Panel::bytes(steps_ * kStepDims) / sizeof(Line));
    memory_.push_back(lines);
    auto* panel = reinterpret_cast<codes::Panel*>(lines->data());
    for (size_t row = 0; row < kPanelRows; ++row) {
      rows_.push_back(make_codes(coder, row));
      panel->store(row, {power_of_two(), whole(), whole(), whole()}, rows_.back().data(), steps_);
    }
    strip_.panels[place] = panel;
  }

  void add_query(size_t query, const Coder& coder) {
    const std::vector<uint32_t> words = make_codes(coder, query);
    queries_.insert(queries_.end(), words.begin(), words.end());
    starts_.push_back(cpu::sum_start(words.data(), steps_));
    for (size_t step = 0; step < steps_; step += codes::kChunkSteps) {
      chunk_starts_.push_back(
          cpu::chunk_start(&words[step], std::min(codes::kChunkSteps, steps_ - step)));
    }
    terms_.push_back({power_of_two(), whole(), whole(), -whole(), 0});

    std::vector<float> margins(rows_.size());
    for (size_t row = 0; row < rows_.size(); ++row) {
      margins[row] = codes::margin(product(words, rows_[row]), terms_.back(),
                                   strip_.panels[row / kPanelRows]->terms(row % kPanelRows));
    }
    // A row's own margin, where > would differ from >=.
    thresholds_.push_back(query % 2 == 0 ? -INFINITY : margins[random_.below(margins.size())]);
    for (uint32_t row = 0; row < rows_.size(); ++row) {
      wanted_.emplace_back(query, row, margins[row], margins[row] >= thresholds_.back());
    }
  }

  static int32_t product(const std::vector<uint32_t>& query, const std::vector<uint32_t>& row) {
    const auto* left = reinterpret_cast<const int8_t*>(query.data());
    const auto* right = reinterpret_cast<const int8_t*>(row.data());
    const size_t dim = query.size() * kStepDims;
    int32_t sum = 0;
    for (size_t index = 0; index < dim; ++index) sum += left[index] * right[index];
    return sum;
  }

  size_t steps_;
  Random random_;
  cpu::Strip strip_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<std::vector<uint32_t>> rows_;
  std::vector<uint32_t> queries_;
  std::vector<uint32_t> chunk_starts_;
  std::vector<int32_t> starts_;
  std::vector<codes::QueryTerms> terms_;
  std::vector<float> thresholds_;
  Pairs wanted_;
};

class Scan : public testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override {
    check_runnable(GetParam());
    if (IsSkipped() || HasFailure()) return;
    const ScopedVariable isa("TRUENEAR_ISA", GetParam().isa);
    kernel_ = &cpu::kernel_for(core::choose_isa());
    if (kernel_->query_limits.lane_norm < codes::kNoLimits.lane_norm) {
      // The largest code that a whole lane may hold.
      const auto within = [](codes::CodeLimits limits) {
        return static_cast<int>(limits.lane_norm / std::sqrt(2 * codes::kChunkSteps));
      };
      largest_row_code_ = within(cpu::kRowLimits);
      largest_query_code_ = within(kernel_->query_limits);
    }
  }

  Coder up_to(int largest) {
    return [this, largest](size_t /*index*/) {
      return static_cast<int>(random_.below(2 * static_cast<size_t>(largest) + 1)) - largest;
    };
  }

  void expect_right(size_t panels, size_t queries, size_t steps) {
    const Trial trial(panels, queries, steps, up_to(largest_row_code_), up_to(largest_query_code_));
    EXPECT_EQ(trial.run(*kernel_), trial.wanted())
        << panels << " panels, " << queries << " queries, " << steps << " steps";
  }

  const cpu::Kernel* kernel_ = nullptr;
  int largest_row_code_ = 127;
  int largest_query_code_ = 127;
  Random random_{1};
};

INSTANTIATE_TEST_SUITE_P(Kernels, Scan, testing::ValuesIn(cpu_configurations()),
                         testing::PrintToStringParamName());

TEST_P(Scan, TakesEveryStripWithEveryNumberOfQueries) {
  for (size_t panels = 1; panels <= cpu::kStripPanels; ++panels) {
    for (size_t queries = 1; queries <= 17 && !HasFailure(); ++queries) {
      expect_right(panels, queries, 1 + random_.below(7));
    }
  }
}

TEST_P(Scan, TakesEveryNumberOfSteps) {
  for (size_t steps = 1; steps <= 35; ++steps) {
    for (size_t queries = 1; queries <= 8 && !HasFailure(); ++queries) {
      expect_right(1 + random_.below(2), queries, steps);
    }
  }
}

TEST_P(Scan, HoldsTheLargestCodesInTheLargestDimension) {
  const Coder rows = [&](size_t row) { return largest_row_code_ * (row % 3 == 0 ? -1 : 1); };
  const Coder signs = [&](size_t query) { return largest_query_code_ * (query % 4 < 2 ? 1 : -1); };
  for (const auto& [panels, queries] : {std::pair<size_t, size_t>{2, 1}, {1, 9}}) {
    const Trial trial(panels, queries, codes::step_count(TN_MAX_DIM), rows, signs);
    EXPECT_EQ(trial.run(*kernel_), trial.wanted()) << queries << " queries";
  }
}

}  // namespace
}  // namespace truenear::test

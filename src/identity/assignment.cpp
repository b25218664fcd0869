// The Hungarian method by shortest augmenting paths, on the sparse graph of the options. Labels
// have prices, and each query holds the option whose gain less its price is the best, or none at
// all.
#include "identity/assignment.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <unordered_map>

namespace truenear::core {
namespace {

constexpr double kFar = std::numeric_limits<double>::infinity();

class Market {
 public:
  explicit Market(const std::vector<std::vector<Option>>& options)
      : options_(options), picks_(options.size(), kUnassigned) {
    std::unordered_map<uint32_t, uint32_t> numbers;
    for (std::vector<Option>& of_query : options_) {
      for (Option& option : of_query) {
        option.label = numbers.emplace(option.label, numbers.size()).first->second;
      }
    }
    labels_.resize(numbers.size());
  }

  // Finds the cheapest chain of queries that each take over the next one's label. It ends at a free
  // label, or at a query that goes without.
  void admit(size_t newcomer) {
    Step end{newcomer, kUnassigned};
    double end_loss = 0;
    reach_from(newcomer, 0);
    while (!frontier_.empty() && frontier_.top().first <= end_loss) {
      Label& label = labels_[frontier_.top().second];
      frontier_.pop();
      if (label.is_settled) continue;
      label.is_settled = true;
      if (label.holder == kUnassigned) {
        end = label.reached_by;
        end_loss = label.loss;
        break;
      }
      const double giving_up = label.loss + pick_of(label.holder).gain - label.price;
      if (giving_up < end_loss) {
        end = {label.holder, kUnassigned};
        end_loss = giving_up;
      }
      reach_from(label.holder, giving_up);
    }
    pass_labels_along(end);
    for (const uint32_t number : reached_) {
      Label& label = labels_[number];
      if (label.is_settled) label.price += std::max(0.0, end_loss - label.loss);
      label.loss = kFar;
      label.is_settled = false;
    }
    reached_.clear();
    frontier_ = {};
  }

  [[nodiscard]] Assignment outcome() const {
    std::vector<double> profits(picks_.size());
    for (size_t query = 0; query < picks_.size(); ++query) {
      if (picks_[query] != kUnassigned)
        profits[query] = pick_of(query).gain - labels_[pick_of(query).label].price;
    }
    return {picks_, std::move(profits)};
  }

 private:
  struct Step {
    size_t query;
    size_t pick;
  };
  struct Label {
    double price = 0;
    size_t holder = kUnassigned;
    double loss = kFar;  // of the cheapest known chain that takes it
    Step reached_by = {};
    bool is_settled = false;
  };
  using Entry = std::pair<double, uint32_t>;

  [[nodiscard]] const Option& pick_of(size_t query) const { return options_[query][picks_[query]]; }

  // `loss` is that of the chain that leaves this query with nothing.
  void reach_from(size_t query, double loss) {
    for (size_t pick = 0; pick < options_[query].size(); ++pick) {
      const Option& option = options_[query][pick];
      Label& label = labels_[option.label];
      const double onward = loss - (option.gain - label.price);
      if (label.is_settled || onward >= label.loss) continue;
      if (label.loss == kFar) reached_.push_back(option.label);
      label.loss = onward;
      label.reached_by = {query, pick};
      frontier_.emplace(onward, option.label);
    }
  }

  void pass_labels_along(Step step) {
    for (bool had_one = true; had_one;) {
      had_one = picks_[step.query] != kUnassigned;
      const Step before = had_one ? labels_[pick_of(step.query).label].reached_by : Step{};
      picks_[step.query] = step.pick;
      if (step.pick != kUnassigned) labels_[pick_of(step.query).label].holder = step.query;
      step = before;
    }
  }

  std::vector<std::vector<Option>> options_;  // with labels numbered from 0 as they first appear
  std::vector<size_t> picks_;
  std::vector<Label> labels_;
  std::vector<uint32_t> reached_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier_;
};

}  // namespace

Assignment assign(const std::vector<std::vector<Option>>& options, Progress& progress) {
  Market market(options);
  for (size_t query = 0; query < options.size(); ++query) {
    market.admit(query);
    progress.report(0.0);  // many queries that are alike take cubic time
  }
  return market.outcome();
}

}  // namespace truenear::core

// Collectors that keep only the best row of each label.
#pragma once

#include <memory>
#include <unordered_map>

#include "base/scratch.hpp"
#include "search/collector.hpp"

namespace truenear::core {

// The k best groups. The cutoff is the k-th group's, which all the rows of a better group may pass;
// those are held to their own group's best before they are rescored.
class DistinctCollector : public Collector {
 public:
  // With a lowest grade, worse hits are not wanted, and so a query may get fewer than k.
  DistinctCollector(const Corpus& corpus, size_t k,
                    std::optional<float> lowest_grade = std::nullopt)
      : Collector(corpus, k), lowest_grade_(lowest_grade) {}

  [[nodiscard]] size_t least_hits() const override { return lowest_grade_ ? 0 : depth(); }
  [[nodiscard]] double row_cutoff(size_t query, Slot slot) override;
  [[nodiscard]] bool has_groups() const override { return true; }
  [[nodiscard]] uint32_t group_of(size_t /*query*/, Slot slot) const override {
    return corpus().label_number(slot);
  }
  [[nodiscard]] uint32_t members(size_t query, uint32_t group, const Labels& labels) const override;
  void start(size_t first, size_t query_count) override;
  void finish(size_t query) override;

 protected:
  void keep(size_t query, const Hit& hit) override;

 private:
  struct alignas(64) Groups {
    size_t changes = 0;  // since the cutoff was last worked out
    // Where each group's hit is, once there are too many to look through.
    std::unique_ptr<std::unordered_map<uint32_t, size_t>> places;
  };

  Hit* find(size_t query, uint32_t group);
  void trim(size_t query);

  std::optional<float> lowest_grade_;
  Scratch<Groups> groups_;
};

class DistinctRangeCollector final : public RangeCollector {
 public:
  using RangeCollector::RangeCollector;

  void finish(size_t query) override;
};

}  // namespace truenear::core

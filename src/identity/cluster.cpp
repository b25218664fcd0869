// DBSCAN in one pass over the pairs. A pair of cores is joined at once and forgotten. Any other
// pair is kept for the end, and a row is in fewer than min_size of those before it becomes a core.
#include "identity/cluster.hpp"

#include <algorithm>
#include <numeric>

#include "base/failure.hpp"
#include "identity/pair_stream.hpp"
#include "identity/rules.hpp"

namespace truenear::core {
namespace {

constexpr int64_t kNoise = -1;

// Over points numbered from 0.
class Density {
 public:
  Density(size_t points, size_t min_size)
      : min_size_(min_size), sizes_(points, 1), parents_(points) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  void link(size_t left, size_t right) {
    ++sizes_[left];
    ++sizes_[right];
    if (!join_if_cores(left, right)) waiting_.emplace_back(left, right);
  }

  [[nodiscard]] bool is_core(size_t point) const { return sizes_[point] >= min_size_; }

  // Once all links are in. Clusters are numbered as `cores` first meets them.
  std::vector<int64_t> number(const std::vector<size_t>& cores, size_t& cluster_count) {
    for (const auto& [left, right] : waiting_) join_if_cores(left, right);
    std::vector<int64_t> clusters(sizes_.size(), kNoise);
    for (const size_t core : cores) {
      int64_t& cluster = clusters[root(core)];
      if (cluster == kNoise) cluster = static_cast<int64_t>(cluster_count++);
      clusters[core] = cluster;
    }
    for (auto [core, border] : waiting_) {
      if (is_core(core) == is_core(border)) continue;
      if (is_core(border)) std::swap(core, border);
      if (clusters[border] == kNoise || clusters[core] < clusters[border]) {
        clusters[border] = clusters[core];
      }
    }
    return clusters;
  }

 private:
  size_t root(size_t point) {
    while (parents_[point] != point) point = parents_[point] = parents_[parents_[point]];
    return point;
  }

  bool join_if_cores(size_t left, size_t right) {
    if (!is_core(left) || !is_core(right)) return false;
    const size_t one = root(left);
    const size_t other = root(right);
    parents_[std::max(one, other)] = std::min(one, other);
    return true;
  }

  size_t min_size_;
  std::vector<size_t> sizes_;  // of each point's neighbourhood so far
  std::vector<size_t> parents_;
  std::vector<std::pair<size_t, size_t>> waiting_;
};

}  // namespace

std::unique_ptr<Clusters> find_clusters(const Gallery& gallery, const tn_survey_options& options,
                                        float threshold, size_t min_size, Progress& progress) {
  require_score(gallery.rows().metric(), threshold, "threshold");
  if (min_size == 0) fail_input("min_size is 0; it must be at least 1");
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  const Eligible eligible(corpus, Filters::of(options));
  std::vector<size_t> segment_starts{0};
  for (size_t segment = 0; segment < corpus.segment_count(); ++segment) {
    segment_starts.push_back(segment_starts.back() + corpus.segment(segment).size());
  }
  const auto point_of = [&](Slot slot) { return segment_starts[slot.segment] + slot.row; };

  Density density(segment_starts.back(), min_size);
  std::vector<Pair> pairs;
  for (PairStream stream(corpus, eligible, threshold, std::nullopt, progress); !stream.is_done();
       pairs.clear()) {
    stream.next(pairs);
    for (const Pair& pair : pairs) density.link(point_of(pair.left), point_of(pair.right));
  }

  const std::vector<Slot> slots = eligible.slots();
  std::vector<Slot> by_id = slots;
  std::sort(by_id.begin(), by_id.end(),
            [&](Slot left, Slot right) { return corpus.id(left) < corpus.id(right); });
  std::vector<size_t> cores;
  for (const Slot slot : by_id) {
    if (density.is_core(point_of(slot))) cores.push_back(point_of(slot));
  }
  auto result = std::make_unique<Clusters>(corpus);
  const std::vector<int64_t> clusters = density.number(cores, result->cluster_count);
  for (const Slot slot : slots) {
    result->rows.push(corpus, slot);
    result->cluster_storage.push_back(clusters[point_of(slot)]);
    result->core_storage.push_back(density.is_core(point_of(slot)) ? 1 : 0);
  }
  result->count = slots.size();
  result->ids = result->rows.ids.finish();
  result->labels = result->rows.labels.finish();
  result->clusters = result->cluster_storage.data();
  result->core = result->core_storage.data();
  return result;
}

}  // namespace truenear::core

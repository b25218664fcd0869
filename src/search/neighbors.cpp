#include "search/neighbors.hpp"

#include <algorithm>

#include "search/cursor.hpp"
#include "search/scan.hpp"
#include "search/top_k.hpp"

namespace truenear::core {
namespace {

constexpr size_t kPageHits = size_t{1} << 22;

// The best rows but those of the query's own label.
class OtherLabelsCollector final : public TopKCollector {
 public:
  OtherLabelsCollector(const Corpus& corpus, size_t k, std::span<const Slot> queries)
      : TopKCollector(corpus, k), queries_(queries) {}

  [[nodiscard]] bool takes_any_row() const override { return false; }
  [[nodiscard]] double row_cutoff(size_t query, Slot slot) override {
    const Slot self = queries_[first_ + query];
    const LabelCode label = corpus().label_number(self);
    const bool is_own = label != kNoLabel ? corpus().label_number(slot) == label : slot == self;
    return is_own ? kUnreachable : cutoff(query);
  }
  void start(size_t first, size_t query_count) override {
    TopKCollector::start(first, query_count);
    first_ = first;
  }

 private:
  std::span<const Slot> queries_;
  size_t first_ = 0;
};

size_t most_rows_of_a_label(const Corpus& corpus, std::span<const Slot> slots) {
  std::vector<size_t> counts(corpus.gallery().labels().code_limit());
  for (const Slot slot : slots) ++counts[corpus.label_number(slot)];
  counts[kNoLabel] = 1;
  return *std::ranges::max_element(counts);
}

// A page ends with a segment if it can, since a layout keeps only a whole one's neighbours
// together.
std::span<const Slot> page_of(std::span<const Slot> rest, size_t columns) {
  if (rest.empty()) return rest;
  const size_t most = std::min(rest.size(), divide_up(kPageHits, columns + 1));
  return {rest.begin(), std::lower_bound(rest.begin(), rest.begin() + static_cast<ptrdiff_t>(most),
                                         Slot{rest.front().segment + 1, 0})};
}

// Where a segment's rows come out of order, their hits are held until all have had their turn.
class Reorderer {
 public:
  Reorderer(std::span<const Slot> slots, std::span<const Slot> turns, SearchResult& result)
      : slots_(slots), turns_(turns), result_(result) {}

  void take(size_t turn, std::span<const Hit> hits) {
    if (next_ == turn && turns_[turn] == slots_[turn]) return write(hits);
    const size_t waiting = rank_of({turns_[turn].segment + 1, 0});
    held_.resize(waiting * hits.size());
    std::ranges::copy(hits, &held_[rank_of(turns_[turn]) * hits.size()]);
    if (turn + 1 < next_ + waiting) return;
    for (size_t rank = 0; rank < waiting; ++rank)
      write(std::span(held_).subspan(rank * hits.size(), hits.size()));
  }

 private:
  [[nodiscard]] size_t rank_of(Slot slot) const {
    return static_cast<size_t>(std::ranges::lower_bound(slots_, slot) - slots_.begin()) - next_;
  }

  // Leaves out the row itself, or else what there is too much.
  void write(std::span<const Hit> hits) {
    const auto own = std::ranges::find(hits.first(result_.columns), slots_[next_++], &Hit::slot);
    const auto before = static_cast<size_t>(own - hits.begin());
    result_.append(hits.first(before), hits.last(result_.columns - before));
  }

  std::span<const Slot> slots_;
  std::span<const Slot> turns_;
  SearchResult& result_;
  std::vector<Hit> held_;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<SearchResult> search_neighbors(const Gallery& gallery,
                                               const tn_survey_options& options, size_t k,
                                               tn_pair_cursor* cursor, Progress& progress) {
  require_hits(k);
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  const Eligible eligible(corpus, Filters::of(options));
  const std::vector<Slot> all = eligible.slots();
  const size_t left_out = options.other_labels != 0 ? most_rows_of_a_label(corpus, all) : 1;
  const size_t columns = std::min(k, all.size() - std::min(left_out, all.size()));
  const auto first = std::ranges::lower_bound(all, resume(cursor, gallery.rows()).next);
  const std::span slots = cursor != nullptr ? page_of({first, all.end()}, columns) : all;
  const auto done = static_cast<size_t>(first - all.begin());
  const auto share_of = [&](size_t rows) {
    return rows == all.size() ? 1 : static_cast<double>(rows) / static_cast<double>(all.size());
  };

  auto result = std::make_unique<SearchResult>(corpus, slots.size(), columns);
  SweepStats stats{.kernel = corpus.store().session().kernel_name(1)};
  if (columns == 0 || slots.empty()) {
    for (size_t row = 0; row < slots.size(); ++row) result->append({});
  } else {
    const std::vector<Slot> turns = slots_by_neighbourhood(corpus, eligible.without([&](Slot slot) {
      return slot < slots.front() || slots.back() < slot;
    }),
                                                           progress);
    Queries queries = Queries::of(corpus, turns);
    queries.first_share = share_of(done);
    queries.last_share = share_of(done + slots.size());
    Reorderer reorderer(slots, turns, *result);
    const HitSink sink = [&](size_t turn, std::span<const Hit> hits) {
      reorderer.take(turn, hits);
    };
    if (options.other_labels != 0) {
      OtherLabelsCollector collector(corpus, columns, turns);
      stats = sweep(queries, eligible, collector, progress, sink);
    } else {
      stats = sweep_top_k(corpus, queries, eligible, columns + 1, progress, sink);
    }
  }
  result->finish(stats, slots);
  if (cursor != nullptr) {
    const size_t end = done + slots.size();
    save(end < all.size() ? std::optional(Position{all[end]}) : std::nullopt, share_of(end),
         gallery.rows(), *cursor);
  }
  return result;
}

}  // namespace truenear::core

#include "search/result.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "base/os/memory.hpp"
#include "base/sizes.hpp"

namespace truenear::core {
namespace {

// Memory that is promised but not there would get the process killed, and only after all the work.
size_t require_room(size_t query_count, size_t columns) {
  constexpr size_t kHitBytes = sizeof(float) + sizeof(int64_t);
  size_t hits = 0;
  if (__builtin_mul_overflow(query_count, columns, &hits)) throw TooManyHits{};
  if (hits > TN_MAX_HITS && hits > os::physical_memory_bytes() / kHitBytes) throw TooManyHits{};
  return hits;
}

// Room for a result that grows, by its rate so far. A few odd queries must not ask for far too
// much.
size_t expected_hits(size_t hits, size_t queries_done, size_t query_count) {
  constexpr size_t kMostGrowth = 8;
  const size_t expected =
      hits / 4 + hits * std::min(divide_up(query_count, queries_done), kMostGrowth);
  return std::max(hits, std::min<size_t>(expected, TN_MAX_HITS));
}

}  // namespace

void require_hits(size_t k) {
  if (k == 0) fail_input("k is 0; it must be at least 1");
}

SearchResult::SearchResult(const Corpus& corpus, size_t queries, size_t hits_of_each)
    : tn_result{.query_count = queries,
                .columns = hits_of_each,
                .has_metadata = corpus.gallery().schema().size() != 0 ? 1 : 0},
      corpus_(corpus),
      keys_(corpus),
      query_ids_(corpus.id_kind()) {
  const size_t hit_count = require_room(queries, hits_of_each);
  offsets_.reserve(queries + 1);
  offsets_.push_back(0);
  reserve(hit_count);
}

void SearchResult::reserve(size_t hit_count) {
  keys_.reserve(hit_count - scores_.size());
  scores_.reserve(hit_count);
  if (has_metadata != 0) documents_.reserve(hit_count);
  if (corpus_.annex() != nullptr) provisional_.reserve(hit_count + 1);
}

void SearchResult::append(std::span<const Hit> some, std::span<const Hit> more) {
  const size_t needed = scores_.size() + some.size() + more.size();
  if (columns == 0 && needed > TN_MAX_HITS && offsets_.size() > 1) throw TooManyHits{};
  if (columns == 0 && needed > scores_.capacity())
    reserve(expected_hits(needed, offsets_.size(), query_count));
  write(some);
  write(more);
  offsets_.push_back(needed);
}

// A column at a time, so that each loop is short and its loads overlap.
void SearchResult::write(std::span<const Hit> hits) {
  const Scorer scorer = corpus_.scorer();
  scores_.resize(scores_.size() + hits.size());
  std::ranges::transform(hits, std::span(scores_).last(hits.size()).begin(),
                         [&](const Hit& hit) { return scorer.flip(hit.grade); });
  for (const Hit& hit : hits) keys_.ids.push(corpus_.id(hit.slot));
  for (const Hit& hit : hits)
    keys_.labels.push(corpus_.label_kind() != TN_KEYS_NONE ? corpus_.label(hit.slot)
                                                           : std::nullopt);
  for (const Hit& hit : hits.first(has_metadata != 0 ? hits.size() : 0))
    documents_.push_back(corpus_.segment(hit.slot.segment).documents()[hit.slot.row]);
  if (corpus_.annex() == nullptr) return;
  for (const Hit& hit : hits) provisional_.push_back(corpus_.is_provisional(hit.slot) ? 1 : 0);
}

void SearchResult::finish(const SweepStats& stats, std::span<const Slot> selves) {
  stats.write_to(*this);
  for (const Slot slot : selves) query_ids_.push(corpus_.id(slot));
  query_count = offsets_.size() - 1;
  offsets = offsets_.data();
  scores = scores_.data();
  ids = keys_.ids.finish();
  labels = keys_.labels.finish();
  provisional = provisional_.data();
  query_ids = query_ids_.finish();
}

std::unique_ptr<ValueTree> SearchResult::metadata(size_t first, size_t count) const {
  if (first > scores_.size() || count > scores_.size() - first)
    fail_input("asked for ", count, " hits from number ", first, " on, but there are ",
               scores_.size());
  auto values = std::make_unique<ValueTree>(TN_VALUE_LIST, count);
  DocumentReader reader;
  for (size_t index = 0; index < count; ++index) {
    const std::optional<DocumentParts> document =
        has_metadata != 0 ? reader.read_unless_erased(documents_[first + index]) : DocumentParts{};
    if (document) (*values)[index] = values->decode(*document);
  }
  return values;
}

}  // namespace truenear::core

#include "identity/pairs.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/failure.hpp"
#include "identity/pair_stream.hpp"
#include "identity/rules.hpp"

namespace truenear::core {
namespace {

// A page ends at either, so that results come early and writers get a turn.
constexpr size_t kPairsPerPage = size_t{1} << 16;
constexpr size_t kBatchesPerPage = 8;

// What tn_pair_cursor::state holds.
struct CursorState {
  uint64_t revision;
  uint64_t rows_done;
  uint64_t batch_size;
  uint64_t unused = 0;
};

std::optional<PairStream::Position> position_of(const tn_pair_cursor* cursor,
                                                const RowStore& rows) {
  if (cursor == nullptr) return std::nullopt;
  const auto state = std::bit_cast<CursorState>(cursor->state);
  if (state.rows_done == 0) return PairStream::Position{};
  if (state.revision != rows.revision()) {
    fail_input("rows were added, removed or moved while the gallery's pairs were being read");
  }
  // Found anew, since a file that compacts itself moves its rows, though it keeps their order.
  Slot next{static_cast<uint32_t>(rows.segment_count()), 0};
  uint64_t ordinal = 0;
  rows.for_each_live([&](Slot slot) { next = ordinal++ == state.rows_done ? slot : next; });
  return PairStream::Position{next, static_cast<size_t>(state.rows_done),
                              static_cast<size_t>(state.batch_size)};
}

void save(const PairStream& stream, const RowStore& rows, tn_pair_cursor& cursor) {
  const PairStream::Position& position = stream.position();
  const CursorState state{rows.revision(), position.rows_done, position.batch_size};
  static_assert(sizeof(state) == sizeof(cursor.state));
  std::memcpy(cursor.state, &state, sizeof(state));
  cursor.done = stream.is_done() ? 1 : 0;
  cursor.share_done = stream.share_done();
}

void put_in_order(const Corpus& corpus, std::vector<Pair>& pairs) {
  for (Pair& pair : pairs) {
    if (corpus.id(pair.right) < corpus.id(pair.left)) std::swap(pair.left, pair.right);
  }
  std::sort(pairs.begin(), pairs.end(), [&](const Pair& one, const Pair& other) {
    if (one.grade != other.grade) return one.grade > other.grade;
    if (one.left != other.left) return corpus.id(one.left) < corpus.id(other.left);
    return corpus.id(one.right) < corpus.id(other.right);
  });
}

}  // namespace

std::unique_ptr<Pairs> find_pairs(const Gallery& gallery, float threshold, tn_pair_cursor* cursor,
                                  Progress& progress) {
  require_score(gallery.rows().metric(), threshold, "threshold");
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  PairStream stream(corpus, threshold, position_of(cursor, gallery.rows()), progress);
  std::vector<Pair> pairs;
  for (size_t batches = 0; !stream.is_done(); ++batches) {
    if (cursor != nullptr && (pairs.size() >= kPairsPerPage || batches == kBatchesPerPage)) break;
    stream.next(pairs);
    if (cursor == nullptr && pairs.size() > TN_MAX_HITS) throw TooManyHits{};
  }
  put_in_order(corpus, pairs);

  auto result = std::make_unique<Pairs>(corpus);
  result->score_storage.reserve(pairs.size());
  result->left.reserve(pairs.size());
  result->right.reserve(pairs.size());
  for (const Pair& pair : pairs) {
    result->score_storage.push_back(stream.scorer().flip(pair.grade));
    result->left.push(corpus, pair.left);
    result->right.push(corpus, pair.right);
  }
  result->count = pairs.size();
  result->scores = result->score_storage.data();
  result->left_ids = result->left.ids.finish();
  result->right_ids = result->right.ids.finish();
  result->left_labels = result->left.labels.finish();
  result->right_labels = result->right.labels.finish();
  if (cursor != nullptr) save(stream, gallery.rows(), *cursor);
  return result;
}

}  // namespace truenear::core

#include "identity/pigeonholes.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/bits.hpp"
#include "base/thread_pool.hpp"
#include "base/vectorised.hpp"

namespace truenear::core {
namespace {

constexpr size_t kMostHands = 64;
constexpr size_t kSampleRows = 2048;
constexpr size_t kComparisonsPerPoll = size_t{1} << 20;

// Rough costs in cycles: for each word of a pair in a scan, to put a row into a hole, and to fetch
// a pair's rows. No answer depends on them.
constexpr double kScanning = 0.25;
constexpr double kDealing = 60;
constexpr double kFetching = 60;
// The sketches of unrelated rows differ in about 32 bits, and so tell nothing from here on.
constexpr int kLeastBlindDistance = 22;

}  // namespace

// The sketch is the exclusive or of the row's words. Two differ in no more bits than their rows do.
struct Pigeonholes::Entry {
  uint64_t sketch;
  size_t index;
};

struct Pigeonholes::Search {
  size_t first;
  size_t end;
  size_t most;
  const std::function<void()>& poll;
  std::atomic<size_t> found{0};
};

// Neighbouring bits are often alike, so they go to different hands.
Pigeonholes::Pigeonholes(const Corpus& corpus, std::span<const Slot> slots, int distance)
    : corpus_(corpus),
      slots_(slots),
      distance_(distance),
      hands_(static_cast<size_t>(distance) + 1),
      bytes_(corpus.store().format().row_bytes()),
      words_(word_count(bytes_)),
      masks_(hands_ * words_) {
  for (size_t bit = 0; bit < 8 * bytes_; ++bit)
    masks_[bit % hands_ * words_ + bit / 64] |= uint64_t{1} << bit % 64;
}

std::optional<Pigeonholes> Pigeonholes::where_faster(const Corpus& corpus,
                                                     std::span<const Slot> slots, float threshold) {
  const RowStore& rows = corpus.store();
  if (rows.metric() != TN_METRIC_HAMMING || rows.session().is_oracle() || threshold >= kMostHands ||
      slots.size() < 2) {
    return std::nullopt;
  }
  Pigeonholes holes(corpus, slots, static_cast<int>(threshold));
  const auto words = static_cast<double>(holes.words_);
  const double comparing = holes.distance_ < kLeastBlindDistance ? 2 : kFetching + words;
  // For each row.
  const double pairs = static_cast<double>(slots.size()) / 2;
  const double cost = static_cast<double>(holes.hands_) * (kDealing + 4 * words) +
                      pairs * holes.share_of_pairs_compared() * comparing;
  if (cost >= pairs * kScanning * words) return std::nullopt;
  return holes;
}

uint64_t Pigeonholes::key_of(const std::byte* row, size_t hand) const {
  uint64_t key = 0;
  for (size_t word = 0; word < words_; ++word) {
    key = (key ^ (word_of(row, bytes_, word) & masks_[hand * words_ + word])) * 0x9E3779B97F4A7C15U;
    key = (key ^ key >> 32U) * 0xD6E8FEB86659FD93U;
  }
  return key;
}

// Over all hands. It is sampled, since real hashes are far from even.
double Pigeonholes::share_of_pairs_compared() const {
  std::vector<uint64_t> keys(std::min(kSampleRows, slots_.size()));
  size_t sharing = 0;
  for (size_t hand = 0; hand < hands_; ++hand) {
    for (size_t index = 0; index < keys.size(); ++index)
      keys[index] = key_of(row(index * slots_.size() / keys.size()), hand);
    std::ranges::sort(keys);
    for (size_t index = 1, equals = 0; index < keys.size(); ++index) {
      equals = keys[index] == keys[index - 1] ? equals + 1 : 0;
      sharing += equals;
    }
  }
  return 2 * static_cast<double>(sharing) / static_cast<double>(keys.size() * (keys.size() - 1));
}

std::optional<std::vector<Pair>> Pigeonholes::find(size_t first, size_t end, size_t most,
                                                   const std::function<void()>& poll) const {
  Search search{first, end, most, poll};
  std::vector<std::vector<Pair>> of_hands(hands_);
  parallel_for(hands_, corpus_.store().threads().at_most(hands_),
               [&](size_t hand) { search_hand(hand, search, of_hands[hand]); });
  if (search.found > most) return std::nullopt;
  std::vector<Pair> pairs;
  for (const std::vector<Pair>& some : of_hands)
    pairs.insert(pairs.end(), some.begin(), some.end());
  std::ranges::sort(pairs, {}, &Pair::left);
  return pairs;
}

void Pigeonholes::search_hand(size_t hand, Search& search, std::vector<Pair>& pairs) const {
  if (search.found > search.most) return;
  // A counting sort, which keeps the rows of a hole in their order.
  const size_t count = slots_.size() - search.first;
  const auto shift = static_cast<unsigned>(
      64 - std::clamp<size_t>(static_cast<size_t>(std::bit_width(count)), 3, 26) + 2);
  std::vector<uint32_t> holes(count);
  std::vector<size_t> ends((size_t{1} << (64 - shift)) + 1);
  for (size_t at = 0; at < count; ++at) {
    holes[at] = static_cast<uint32_t>(key_of(row(search.first + at), hand) >> shift);
    ++ends[holes[at] + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  search.poll();
  const Pages room(count * sizeof(Entry));
  auto* const entries = room.as<Entry>();
  for (size_t at = 0; at < count; ++at) {
    const std::byte* bits = row(search.first + at);
    uint64_t sketch = 0;
    for (size_t word = 0; word < words_; ++word) sketch ^= word_of(bits, bytes_, word);
    entries[ends[holes[at]]++] = {sketch, search.first + at};
  }

  size_t compared = 0;
  const Entry* left = entries;
  for (const size_t end : std::span(ends).first(ends.size() - 1)) {
    const Entry* const last = entries + end;
    for (; left != last && left->index < search.end; ++left) {
      const size_t before = pairs.size();
      const auto is_near = [sketch = left->sketch, most = distance_](const Entry& right) {
        return std::popcount(sketch ^ right.sketch) <= most;
      };
      for (const Entry* right = left; right != last;) {
        right = vectorised(corpus_.store().scoring_isa(),
                           [=] { return std::find_if(right + 1, last, is_near); });
        if (right != last) weigh(hand, left->index, right->index, pairs);
      }
      if (pairs.size() != before && (search.found += pairs.size() - before) > search.most) return;
      compared += static_cast<size_t>(last - left);
      if (compared < kComparisonsPerPoll) continue;
      compared = 0;
      search.poll();
    }
    left = last;
  }
}

// A pair belongs to the first hand in which its rows agree.
void Pigeonholes::weigh(size_t hand, size_t left, size_t right, std::vector<Pair>& pairs) const {
  const std::byte* const rows[] = {row(left), row(right)};
  int distance = 0;
  uint64_t differing_hands = 0;
  for (size_t word = 0; word < words_ && distance <= distance_; ++word) {
    const uint64_t difference = word_of(rows[0], bytes_, word) ^ word_of(rows[1], bytes_, word);
    distance += std::popcount(difference);
    for (size_t other = 0; other <= hand; ++other)
      differing_hands |= ((difference & masks_[other * words_ + word]) != 0 ? uint64_t{1} : 0)
                         << other;
  }
  if (distance <= distance_ && differing_hands == (uint64_t{1} << hand) - 1)
    pairs.push_back({static_cast<float>(-distance), slots_[left], slots_[right]});
}

}  // namespace truenear::core

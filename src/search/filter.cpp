#include "search/filter.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/failure.hpp"
#include "base/thread_pool.hpp"
#include "base/vectorised.hpp"
#include "search/condition.hpp"

namespace truenear::core {
namespace {

constexpr size_t kRowsPerThread = size_t{1} << 16;

Condition condition_of(const Corpus& corpus, const Filters& filters) {
  const auto ids = [&](const tn_keys* keys, const char* name) {
    return Condition::ids_among(corpus, {*keys, name, KeyList::Gaps::kForbidden});
  };
  const auto labels = [&](const tn_keys* keys, const char* name) {
    return Condition::labels_among(corpus, {*keys, name, KeyList::Gaps::kAllowed});
  };
  // The cheapest first, as each passes over what those before it have ruled out.
  Scratch<Condition> parts;
  if (filters.only_ids != nullptr) parts.push_back(ids(filters.only_ids, "only_ids"));
  if (filters.exclude_ids != nullptr)
    parts.push_back(Condition::opposite(ids(filters.exclude_ids, "exclude_ids")));
  if (filters.where != nullptr) parts.push_back(parse_where(corpus, *filters.where));
  if (filters.only_labels != nullptr) parts.push_back(labels(filters.only_labels, "only_labels"));
  if (filters.exclude_labels != nullptr)
    parts.push_back(Condition::opposite(labels(filters.exclude_labels, "exclude_labels")));
  return Condition::all_of(std::move(parts));
}

}  // namespace

Eligible::Eligible(const Corpus& corpus, const Filters& filters)
    : corpus_(corpus), only_labelled_(filters.only_labelled), count_(corpus.live_count()) {
  if (only_labelled_) {
    recount();
    if (count_ == 0 && corpus.live_count() != 0) {
      fail_input("none of the gallery's rows has a label; give labels to add, or use relabel");
    }
  }
  if (!filters.has_any()) return;
  const Condition condition = condition_of(corpus, filters);
  Scratch<std::string_view> columns;
  condition.list_columns(columns);
  std::erase_if(columns, [&](auto name) { return corpus.gallery().schema().types_of(name) == 0; });
  masks_.resize(corpus.segment_count());
  for (size_t segment = 0; segment < masks_.size(); ++segment)
    masks_[segment].assign(unfiltered(segment).begin(), unfiltered(segment).end());
  const size_t threads = corpus.store().threads().at_most(corpus.live_count() / kRowsPerThread);
  parallel_for(masks_.size(), threads, [&](size_t segment) {
    corpus.segment(segment).documents().index(columns);
    condition.narrow(corpus, segment, masks_[segment]);
  });
  recount();
}

void Eligible::recount() {
  count_ = 0;
  for (size_t segment = 0; segment < corpus_.segment_count(); ++segment) {
    count_ +=
        vectorised(corpus_.store().scoring_isa(), [&] { return count_set_bits(mask(segment)); });
  }
}

Eligible Eligible::thinned(size_t stride) const {
  Eligible sample(corpus_, {});
  sample.masks_.resize(corpus_.segment_count());
  size_t run = stride / 2;
  for (size_t segment = 0; segment < corpus_.segment_count(); ++segment) {
    const std::span<const uint64_t> words = mask(segment);
    sample.masks_[segment].resize(words.size());
    for (; run < 2 * words.size(); run += stride) {
      sample.masks_[segment][run / 2] |= words[run / 2] & uint64_t{UINT32_MAX} << (run % 2 * 32);
    }
    run -= 2 * words.size();
  }
  sample.recount();
  return sample;
}

Eligible Eligible::without(const std::function<bool(Slot)>& is_left_out) const {
  Eligible rest(corpus_, {});
  for (uint32_t segment = 0; segment < corpus_.segment_count(); ++segment) {
    Scratch<uint64_t>& words = rest.masks_.emplace_back(mask(segment).begin(), mask(segment).end());
    for_each_set_bit(mask(segment), [&](size_t row) {
      if (is_left_out({segment, static_cast<uint32_t>(row)}))
        words[row / kRowsPerWord] &= ~row_bit(row);
    });
  }
  rest.recount();
  return rest;
}

std::vector<Slot> Eligible::slots() const {
  std::vector<Slot> slots;
  slots.reserve(count_);
  for (uint32_t segment = 0; segment < corpus_.segment_count(); ++segment) {
    for_each_set_bit(mask(segment), [&](size_t row) {
      slots.push_back({segment, static_cast<uint32_t>(row)});
    });
  }
  return slots;
}

size_t Eligible::count_labels(size_t enough) const {
  std::unordered_set<LabelCode, std::hash<LabelCode>, std::equal_to<>, ScratchAllocator<LabelCode>>
      seen;
  for (uint32_t segment = 0; segment < corpus_.segment_count(); ++segment) {
    const std::span<const uint64_t> words = mask(segment);
    const std::span<const LabelCode> codes = corpus_.segment(segment).labels();
    // Spares the set where a few labels own all the rows.
    std::array<LabelCode, 64> recent{};
    for (size_t word = 0; word < words.size(); ++word) {
      for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        const auto row = static_cast<uint32_t>(word * kRowsPerWord) +
                         static_cast<uint32_t>(std::countr_zero(bits));
        if (recent[codes[row] % recent.size()] == codes[row]) continue;
        recent[codes[row] % recent.size()] = codes[row];
        seen.insert(corpus_.label_number({segment, row}));
        if (seen.size() >= enough) return enough;
      }
    }
  }
  return seen.size();
}

}  // namespace truenear::core

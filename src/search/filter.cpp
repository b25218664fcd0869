#include "search/filter.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/failure.hpp"
#include "base/thread_pool.hpp"

namespace truenear::core {
namespace {

constexpr size_t kLabelsPerThread = size_t{1} << 16;

// A bit for each of at most 64 rows. Eight at a time keeps the chains of dependent steps short.
uint64_t wanted_rows(std::span<const LabelCode> labels, const uint8_t* wanted) {
  uint64_t passing = 0;
  size_t row = 0;
  for (; row + 8 <= labels.size(); row += 8) {
    uint64_t byte = 0;
#pragma GCC unroll 8
    for (size_t bit = 8; bit-- > 0;) byte = 2 * byte + wanted[labels[row + bit]];
    passing |= byte << row;
  }
  for (; row < labels.size(); ++row) passing |= uint64_t{wanted[labels[row]]} << row;
  return passing;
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
  if (!filters.has_lists()) return;
  masks_.resize(corpus.segment_count());
  for (size_t segment = 0; segment < masks_.size(); ++segment) {
    const std::span<const uint64_t> all = unfiltered(segment);
    if (filters.only_ids != nullptr) {
      masks_[segment].resize(all.size());
    } else {
      masks_[segment].assign(all.begin(), all.end());
    }
  }
  apply(filters, corpus.gallery(), 0);
  if (corpus.annex() != nullptr) apply(filters, *corpus.annex(), corpus.permanent_segments());
  recount();
}

void Eligible::recount() {
  count_ = 0;
  for (size_t segment = 0; segment < corpus_.segment_count(); ++segment) {
    count_ += count_set_bits(mask(segment));
  }
}

void Eligible::apply(const Filters& filters, const Gallery& part, size_t first_segment) {
  constexpr KeyList::Gaps kNoGaps = KeyList::Gaps::kForbidden;
  if (filters.only_ids != nullptr) {
    mark_ids(part, first_segment, KeyList(*filters.only_ids, "only_ids", kNoGaps), true);
  }
  if (filters.exclude_ids != nullptr) {
    mark_ids(part, first_segment, KeyList(*filters.exclude_ids, "exclude_ids", kNoGaps), false);
  }
  if (filters.only_labels != nullptr) {
    keep_labels(part, first_segment,
                KeyList(*filters.only_labels, "only_labels", KeyList::Gaps::kAllowed), true);
  }
  if (filters.exclude_labels != nullptr) {
    keep_labels(part, first_segment,
                KeyList(*filters.exclude_labels, "exclude_labels", KeyList::Gaps::kAllowed), false);
  }
}

void Eligible::mark_ids(const Gallery& part, size_t first_segment, const KeyList& ids,
                        bool eligible) {
  ids.require_kind(corpus_.id_kind());
  for (size_t index = 0; index < ids.size(); ++index) {
    const std::optional<Slot> slot = part.find(ids[index]);
    if (!slot) continue;
    const size_t segment = first_segment + slot->segment;
    const size_t place = slot->row / kRowsPerWord;
    const uint64_t bit = row_bit(slot->row) & unfiltered(segment)[place];
    uint64_t& word = masks_[segment][place];
    word = eligible ? word | bit : word & ~bit;
  }
}

// Keeps the rows whose label is listed, or else those whose label is not.
void Eligible::keep_labels(const Gallery& part, size_t first_segment, const KeyList& labels,
                           bool listed) {
  labels.require_kind(corpus_.label_kind());
  const LabelTable& table = part.labels();
  Scratch<uint8_t> wanted(table.code_limit(), listed ? 0 : 1);
  for (size_t index = 0; index < labels.size(); ++index) {
    const std::optional<LabelCode> code = labels.has(index) ? table.find(labels[index]) : kNoLabel;
    if (code) wanted[*code] = listed ? 1 : 0;
  }
  const RowStore& rows = part.rows();
  const size_t threads = rows.threads().at_most(rows.live_count() / kLabelsPerThread);
  parallel_for(rows.segment_count(), threads, [&](size_t segment) {
    std::span<const LabelCode> rest = rows.segment(segment).labels();
    for (uint64_t& word : masks_[first_segment + segment]) {
      const size_t count = std::min(kRowsPerWord, rest.size());
      if (word != 0) word &= wanted_rows(rest.first(count), wanted.data());
      rest = rest.subspan(count);
    }
  });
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

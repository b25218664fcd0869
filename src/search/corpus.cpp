#include "search/corpus.hpp"

#include "base/failure.hpp"

namespace truenear::core {
namespace {

// They can differ only where another process gave a reader's file its first rows or labels.
tn_key_kind shared_kind(tn_key_kind permanent, tn_key_kind provisional, const char* noun) {
  if (permanent != TN_KEYS_NONE && permanent != provisional) {
    fail_input("the annex's ", noun, " are of another kind than the gallery's; clear the annex");
  }
  return provisional;
}

}  // namespace

Corpus::Corpus(const Gallery& gallery, Annex annex)
    : gallery_(gallery),
      annex_(annex == Annex::kIncluded ? gallery.annex() : nullptr),
      permanent_segments_(static_cast<uint32_t>(gallery.rows().segment_count())),
      id_kind_(gallery.rows().id_kind()),
      label_kind_(gallery.labels().kind()),
      live_count_(gallery.rows().live_count()) {
  if (annex_ == nullptr) return;
  id_kind_ = shared_kind(id_kind_, annex_->rows().id_kind(), "ids");
  label_kind_ = shared_kind(label_kind_, annex_->labels().kind(), "labels");
  live_count_ += annex_->rows().live_count();
  if (gallery.labels().code_limit() + annex_->labels().code_limit() > UINT32_MAX) {
    fail_input("the gallery and its annex have too many different labels between them");
  }
}

void Corpus::copy_rows(std::span<const Slot> slots, float* packed) const {
  for (const Slot slot : slots) ask_for(slot);
  for (size_t index = 0; index < slots.size(); ++index)
    row(slots[index]).copy(1, packed + index * store().dim());
}

LabelCode Corpus::number_of_provisional(LabelCode code) const {
  const std::optional<Key> label = annex_->labels().key_of(code);
  const std::optional<LabelCode> permanent = label ? gallery_.labels().find(*label) : kNoLabel;
  return permanent.value_or(static_cast<LabelCode>(gallery_.labels().code_limit()) + code);
}

void RowKeys::reserve(size_t count) {
  ids.reserve(count);
  labels.reserve(count);
}

void RowKeys::push_gap() {
  ids.push_gap();
  labels.push_gap();
}

}  // namespace truenear::core

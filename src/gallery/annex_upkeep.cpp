// The part of Gallery that makes provisional rows follow the permanent ones.
//
// A provisional row leans on its *anchor*, the nearest permanent row of its label. If the anchor is
// relabelled, so is the row. If the anchor goes, the row stays only if its label has another that
// is as near, or if the permanent rows still identify it as that label, under its policy if any.
#include <unordered_set>

#include "base/log.hpp"
#include "gallery/gallery.hpp"
#include "search/distinct.hpp"
#include "search/score.hpp"
#include "search/sweep.hpp"

namespace truenear::core {
namespace {

double merit_of(const RowView& vector, const RowStore& rows, Slot slot) {
  const Scorer scorer(rows.metric(), rows.dim(), rows.scoring_isa());
  Scratch<float> rooms[2];
  return scorer.merit(scorer.prepare(vector.fetch(1, rooms[0])), rows.row(slot).fetch(1, rooms[1]));
}

}  // namespace

// One pass over the permanent rows serves all.
void Gallery::find_anchors(std::span<const Seeker> seekers) const {
  std::unordered_map<LabelCode, std::vector<const Seeker*>> by_label;
  for (const Seeker& seeker : seekers) {
    if (const auto code = labels_.find(seeker.label)) by_label[*code].push_back(&seeker);
  }
  if (by_label.empty()) return;
  std::vector<bool> is_wanted(labels_.code_limit());
  for (const auto& entry : by_label) is_wanted[entry.first] = true;
  rows_.for_each_live([&](Slot slot) {
    if (!is_wanted[rows_.label(slot)]) return;
    for (const Seeker* seeker : by_label[rows_.label(slot)]) {
      const double merit = merit_of(seeker->vector, rows_, slot);
      std::optional<Anchor>& anchor = seeker->lean->anchor;
      if (!anchor || merit > anchor->merit) anchor = {OwnedKey(rows_.id(slot)), merit};
    }
  });
}

void Gallery::anchor_annex() {
  if (!annex_) return;
  std::vector<Seeker> seekers;
  Lean* lean = leans_.data();
  annex_->rows_.for_each_live([&](Slot slot) {
    lean->is_doomed = false;
    if (!lean->anchor) seekers.push_back({annex_->rows_.row(slot), *annex_->label_of(slot), lean});
    ++lean;
  });
  find_anchors(seekers);
}

void Gallery::remember_annex() {
  anchor_annex();
  remembered_ = annex_rows();
  for (Lean& lean : leans_) lean.is_remembered = true;
}

void Gallery::forget_earlier_annex() noexcept {
  dropped_.clear();
  remembered_.clear();
  for (Lean& lean : leans_) lean.is_remembered = false;
}

// Nothing if it has gone, or has another vector.
std::optional<Slot> Gallery::find_anchor(const RowView& vector, const Anchor& anchor) const {
  const std::optional<Slot> slot = find(anchor.id.key());
  if (!slot || merit_of(vector, rows_, *slot) != anchor.merit) return std::nullopt;
  return slot;
}

bool Gallery::is_annex_in_step() const {
  bool is_in_step = checkpoint_ || (dropped_.empty() && remembered_.empty());
  if (!annex_) return is_in_step;
  const Lean* lean = leans_.data();
  annex_->rows_.for_each_live([&](Slot own) {
    const auto is_anchored = [&] {
      const std::optional<Slot> slot = find_anchor(annex_->rows_.row(own), *lean->anchor);
      return slot && label_of(*slot) == annex_->label_of(own);
    };
    is_in_step = is_in_step && !lean->is_doomed && !find(annex_->rows_.id(own)) &&
                 (!lean->anchor || is_anchored());
    ++lean;
  });
  return is_in_step;
}

void Gallery::follow_with_annex() noexcept {
  try {
    if (is_annex_in_step()) return;
    std::vector<Provisional> rows = annex_rows();
    // Outside a checkpoint, these are of one that was rolled back.
    if (!checkpoint_) {
      std::ranges::move(std::exchange(dropped_, {}), std::back_inserter(rows));
      std::erase_if(rows, [](const Provisional& row) { return row.lean.is_remembered; });
      rows.insert(rows.begin(), remembered_.begin(), remembered_.end());
      remembered_.clear();
    }
    rows = still_supported(std::move(rows));
    renumber_clashes(rows);
    replace_annex(rows);
  } catch (const std::exception& error) {
    give_up_annex(error.what());
  }
}

std::vector<Gallery::Provisional> Gallery::still_supported(std::vector<Provisional> rows) {
  const std::vector<Provisional> before = checkpoint_ ? rows : std::vector<Provisional>{};
  std::vector<Seeker> orphans;
  std::vector<double> old_merits;
  for (Provisional& row : rows) {
    if (!row.lean.anchor) continue;
    const RowView vector(row.vector.data(), rows_.dim());
    const std::optional<Slot> slot = find_anchor(vector, *row.lean.anchor);
    const std::optional<Key> label = slot ? label_of(*slot) : std::nullopt;
    if (label) {
      row.label = OwnedKey(*label);
    } else {
      old_merits.push_back(row.lean.anchor->merit);
      row.lean.anchor.reset();
      orphans.push_back({vector, row.label.key(), &row.lean});
    }
  }
  find_anchors(orphans);
  std::vector<Seeker> doubtful;
  for (size_t index = 0; index < orphans.size(); ++index) {
    Lean& lean = *orphans[index].lean;
    lean.is_doomed = lean.is_doomed || !lean.anchor;
    if (!lean.is_doomed && lean.anchor->merit < old_merits[index])
      doubtful.push_back(orphans[index]);
  }
  doom_the_unrecognised(doubtful);
  std::vector<Provisional> kept;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (!rows[index].lean.is_doomed) {
      kept.push_back(std::move(rows[index]));
    } else if (checkpoint_) {
      dropped_.emplace_back(before[index]).lean.is_doomed = false;
    }
  }
  return kept;
}

void Gallery::doom_the_unrecognised(std::span<const Seeker> orphans) const {
  if (orphans.empty()) return;
  const Corpus permanent(*this, Corpus::Annex::kLeftOut);
  const Eligible eligible(permanent, {.only_labelled = true});
  DistinctCollector top_two(permanent, eligible.count_labels(2));
  const auto load = [&](size_t first, size_t count, float* packed) {
    for (size_t index = 0; index < count; ++index)
      orphans[first + index].vector.copy(1, packed + index * rows_.dim());
  };
  Progress silent;
  sweep({orphans.size(), load}, eligible, top_two, silent, [&](size_t index, auto hits) {
    Lean& lean = *orphans[index].lean;
    lean.is_doomed = permanent.label(hits[0].slot) != orphans[index].label ||
                     hits[0].grade < lean.lowest_grade ||
                     (hits.size() > 1 && hits[0].grade - hits[1].grade < lean.margin);
  });
}

// A reader's annex cannot know which ids the file's writer gives out.
void Gallery::renumber_clashes(std::vector<Provisional>& rows) {
  std::unordered_set<Key, KeyHash> taken;
  std::vector<Provisional*> clashing;
  for (Provisional& row : rows) {
    if (find(row.id.key()) || !taken.insert(row.id.key()).second) clashing.push_back(&row);
  }
  for (Provisional* row : clashing) {
    do {
      const uint64_t number = next_id();
      if (number > INT64_MAX) fail_input("no id is left for a provisional row");
      row->id = annex_id(number, annex_id_kind_);
      reserve_ids_below(number + 1);
    } while (find(row->id.key()) || taken.contains(row->id.key()));
  }
}

void Gallery::give_up_annex(const char* cause) noexcept {
  clear_annex();
  log(TN_LOG_WARN, "the annex was cleared, as it could not follow a change: ", cause);
}

}  // namespace truenear::core

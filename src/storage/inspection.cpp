#include "storage/inspection.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "storage/replay.hpp"
#include "storage/snapshot.hpp"

namespace truenear::storage {
namespace {

using core::Key;
using core::Slot;

constexpr size_t kMostListed = 100;
constexpr size_t kMostInMessage = 5;

struct SoundRow {
  const float* vector;
  Key id;
  std::optional<Key> label;
};

std::optional<Key> label_at(const LabelList& list, size_t index) {
  const uint32_t entry = list.entries[index];
  return entry == 0 ? std::nullopt : std::optional(list.names[entry - 1]);
}

class Inspection {
 public:
  Inspection(const std::string& path, core::Progress& progress)
      : file_(open_for_reading(file_system().resolve(path))), header_(read_header(file_)) {
    read_records();
    const std::set<Slot> removed(changes_.edits.removed.begin(), changes_.edits.removed.end());
    std::map<Slot, size_t> relabelled;
    for (size_t index = 0; index < changes_.edits.relabelled.size(); ++index) {
      relabelled[changes_.edits.relabelled[index]] = index;
    }
    size_t done = 0;
    for (const auto& [index, segment] : changes_.segments) {
      check_payloads(segment.codes, "cached codes, which opening rebuilds from the rows,");
      gather_rows(index, segment, removed, relabelled);
      progress.report(static_cast<double>(++done) / static_cast<double>(changes_.segments.size()));
    }
    check_payloads(changes_.skipped, "the contents of a record of a later version");
    keep_last_of_each_id();
    findings_.rows = rows_.size();
    if (damage_count_ > kMostListed) {
      findings_.damage.push_back(
          core::concat("and in ", damage_count_ - kMostListed, " more places"));
    }
  }

  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] size_t damage_count() const { return damage_count_; }

  void save(const std::string& path, core::Progress& progress) const {
    Snapshot snapshot(path, nullptr, header_, point_, rows_.size(), threads_);
    for (const SoundRow& row : rows_) {
      snapshot.add(row.vector, row.id, row.label, progress);
      progress.report(1.0);
    }
    snapshot.finish_and_publish_durably();
  }

 private:
  void note(const core::Failure& damage) {
    if (++damage_count_ <= kMostListed) findings_.damage.emplace_back(damage.what());
  }

  template <class... Parts>
  void note_at(uint64_t offset, const Parts&... parts) {
    try {
      file_.fail_damaged(offset, parts...);
    } catch (const core::Failure& damage) {
      note(damage);
    }
  }

  void read_records() {
    const CommitPoints points = read_commit_points(file_);
    uint64_t end = file_->size();
    point_ = points.newest().value_or(CommitPoint{});
    try {
      end = require_commit_point(file_, points).end;
    } catch (const core::Failure& damage) {
      note(damage);
    }
    if (points.first.has_value() != points.second.has_value()) {
      findings_.notes.emplace_back(
          "one of the two commit points is torn or damaged; the next writer repairs it");
    }
    changes_ =
        read_log(file_, header_, {}, end, [this](const core::Failure& damage) { note(damage); });
    if (damage_count_ != 0) {
      findings_.notes.emplace_back(
          "records were lost, so rows that were removed or relabelled may be back as they were");
      return;
    }
    try {
      if (changes_.chain != point_.chain) throw Malformed{"they are not those that were committed"};
      check_fit(header_, changes_, point_, nullptr);
    } catch (const Malformed& malformed) {
      note_at(kLogStart, "the records from there on do not fit together: ", malformed.cause);
    }
  }

  void check_payloads(const std::vector<Unread>& payloads, const char* what) {
    for (const Unread& payload : payloads) {
      const bool sound = payload.place.length == 0 ? payload.checksum == 0
                                                   : payload.map_if_sound(*file_.file) != nullptr;
      if (!sound) note_at(payload.place.header, what, " fail their checksum");
    }
  }

  // Takes the kinds on, for when the commit points are lost.
  bool has_right_kinds(const RowRun& run) {
    try {
      const tn_key_kind labels = common_kind(run.labels.kind, changes_.edits.labels.kind);
      point_.label_kind = common_kind(point_.label_kind, labels);
      point_.id_kind = common_kind(point_.id_kind, run.id_kind);
      return true;
    } catch (const Malformed&) {
      return false;
    }
  }

  void gather_rows(uint32_t index, const SegmentChanges& segment, const std::set<Slot>& removed,
                   const std::map<Slot, size_t>& relabelled) {
    if (!segment.extent) return;
    FileRows& vectors =
        *extents_.emplace_back(std::make_unique<FileRows>(file_, header_, *segment.extent));
    for (const RowRun& run : segment.runs) {
      if (run.end_row() > vectors.capacity() || !has_right_kinds(run)) {
        note_at(segment.extent->header, "rows do not fit the segment there");
        continue;
      }
      vectors.expect(run.first_row, run.checksums);
      vectors.check(run.first_row, run.end_row(), threads_);
      for (uint32_t entry = 0; entry < run.size(); ++entry) {
        const Slot slot{index, run.first_row + entry};
        const Key id = run.ids[entry];
        const bool is_live = !removed.contains(slot);
        if (run.id_kind == TN_KEYS_INT64) point_.next_id = core::next_id_after(point_.next_id, id);
        if (!vectors.is_sound(slot.row)) {
          note_at(segment.extent->payload + slot.row * header_.row_bytes(), "the vector of ",
                  is_live ? "id " + core::quote_key(id, run.id_kind) : "a removed row",
                  " fails its checksum");
        } else if (is_live) {
          const auto edit = relabelled.find(slot);
          rows_.push_back({vectors.rows() + slot.row * header_.dim, id,
                           edit == relabelled.end()
                               ? label_at(run.labels, entry)
                               : label_at(changes_.edits.labels, edit->second)});
        }
      }
    }
  }

  // An id stands twice if the record that removed its older row was lost.
  void keep_last_of_each_id() {
    std::unordered_set<Key, core::KeyHash> seen(rows_.size());
    const auto kept = std::remove_if(rows_.rbegin(), rows_.rend(), [&](const SoundRow& row) {
      return !seen.insert(row.id).second;
    });
    if (kept != rows_.rend() && damage_count_ == 0)
      note_at(kLogStart, "an id stands twice in the records");
    rows_.erase(rows_.begin(), kept.base());
  }

  NamedFile file_;
  Header header_;
  core::ThreadLimit threads_{0};
  CommitPoint point_;
  Changes changes_;
  std::vector<std::unique_ptr<FileRows>> extents_;
  std::vector<SoundRow> rows_;
  Findings findings_;
  size_t damage_count_ = 0;
};

}  // namespace

Findings verify(const std::string& path, core::Progress& progress) {
  const Inspection inspection(path, progress);
  const Findings& findings = inspection.findings();
  if (findings.damage.empty()) return findings;
  std::string message;
  for (size_t index = 0; index < std::min(kMostInMessage, findings.damage.size()); ++index) {
    message += findings.damage[index] + "\n";
  }
  core::fail(TN_ERROR_FILE, message, "Places damaged: ", inspection.damage_count(),
             ". Rows that can be salvaged: ", findings.rows, ".");
}

Findings salvage(const std::string& path, const std::string& destination,
                 core::Progress& progress) {
  const Inspection inspection(path, progress);
  inspection.save(file_system().resolve(destination), progress);
  return inspection.findings();
}

}  // namespace truenear::storage

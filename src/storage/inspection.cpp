#include "storage/inspection.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <unordered_set>

#include "base/thread_pool.hpp"
#include "metadata/values.hpp"
#include "storage/code_records.hpp"
#include "storage/replay.hpp"
#include "storage/snapshot.hpp"

namespace truenear::storage {
namespace {

using core::Key;
using core::Slot;

constexpr size_t kMostListed = 100;
constexpr size_t kMostInMessage = 5;

struct SoundRow {
  core::RowView vector;
  Key id;
  std::optional<Key> label;
  core::Document document;
};

struct GivenDocument {
  Slot slot;
  core::Document document;
};

class Inspection {
 public:
  Inspection(const std::string& path, core::Progress& progress)
      : file_(open_for_reading(file_system().resolve(path))),
        header_(read_header(file_)),
        mark_(file_->mark(file_.path, kLogStart)) {
    read_records();
    for (const Cell& cell : changes_.damaged_cells())
      note_at(cell.offset, "the id or label there fails its checksum");
    std::map<Slot, size_t> relabelled;
    for (size_t index = 0; index < changes_.edits.relabelled.size(); ++index) {
      relabelled[changes_.edits.relabelled[index]] = index;
    }
    for (const DocumentRecord& record : changes_.documents) {
      for (size_t index = 0; index < record.slots.size(); ++index)
        documents_.push_back({record.slots[index], {record.shelf, index}});
    }
    std::ranges::stable_sort(documents_, {}, &GivenDocument::slot);
    size_t done = 0;
    for (const auto& [index, segment] : changes_.segments) {
      RowBits unusable{};
      for (const Slot slot : changes_.removed_from(index)) core::set_bit(unusable, slot.row);
      const RowBits removed = unusable;
      const size_t row_count = gather_rows(index, segment, relabelled, unusable);
      for (const Unread& codes : segment.codes) check_codes(codes, row_count, removed, unusable);
      progress.report(static_cast<double>(++done) / static_cast<double>(changes_.segments.size()));
    }
    for (const Unread& record : changes_.skipped) {
      const bool is_sound =
          record.place.length == 0
              ? record.checksum == 0
              : record
                    .sound_frame_bytes(*file_->map(record.place.payload, record.place.length),
                                       header_)
                    .has_value();
      if (!is_sound) note_at(record.place.header, "a record of a later version fails its checksum");
    }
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
    const Traits traits = changes_.traits.value_or(header_.first_traits);
    Snapshot snapshot(path, nullptr, {header_, traits, point_, rows_.size(), file_.file.get()},
                      threads_);
    core::DocumentReader reader;
    for (const SoundRow& row : rows_) {
      snapshot.add(row.vector, row.id, row.label, reader.read(row.document), progress);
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
    const CommitPoints points = read_settled_points(file_, header_);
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
          "records were lost, so rows that were removed or changed may be back as they were");
      return;
    }
    try {
      if (changes_.tip.chain != point_.chain)
        throw Malformed{"they are not those that were committed"};
      check_fit(header_, changes_, point_, nullptr);
    } catch (const Malformed& malformed) {
      note_at(kLogStart, "the records from there on do not fit together: ", malformed.cause);
    }
  }

  // `row_count` is that of the segment that was gathered last, or 0 if some of its rows are lost.
  void check_codes(const Unread& codes, size_t row_count, const RowBits& removed,
                   const RowBits& unusable) {
    const CodeRecord record(*file_.file, header_, codes);
    if (!record.has_sound_frame() || (record.is_known() && !record.has_sound_rows(removed))) {
      note_at(codes.place.header,
              "cached codes, which opening rebuilds from the rows, fail their checksum");
    } else if (record.is_known() && row_count != 0 && !are_true(record, row_count, unusable)) {
      note_at(codes.place.header, "cached codes do not match their rows; compact makes them anew");
    }
  }

  bool are_true(const CodeRecord& record, size_t row_count, const RowBits& unusable) {
    constexpr size_t kPanelsPerTask = 16;
    if (!session_) session_.emplace(*core::cpu_placement().table, 0, header_);
    if (!uses_cached_codes(*session_)) return false;
    std::optional<core::SealedPart> part;
    try {
      part.emplace(*session_, *extents_.back(), row_count, record.cache(), nullptr);
    } catch (const core::Failure& failure) {
      if (failure.status() == TN_ERROR_MEMORY) throw;
      return false;
    }
    const auto& codes = *reinterpret_cast<const cpu::Segment*>(part->handle());
    std::atomic<bool> hold{true};
    const size_t tasks = core::divide_up(codes.panel_count(), kPanelsPerTask);
    core::parallel_for(tasks, threads_.at_most(tasks), [&](size_t task) {
      if (!codes.bounds_its_rows(task * kPanelsPerTask, (task + 1) * kPanelsPerTask,
                                 unusable.data()))
        hold = false;
    });
    return hold;
  }

  // The row's latest, or none if that is damaged.
  core::Document sound_document(Slot slot, const Key& id) {
    const auto after = std::ranges::upper_bound(documents_, slot, {}, &GivenDocument::slot);
    if (after == documents_.begin() || after[-1].slot != slot) return {};
    try {
      core::ValueTree(TN_VALUE_LIST, 0).decode(reader_.read(after[-1].document));
      return after[-1].document;
    } catch (const core::Failure& damage) {
      note({TN_ERROR_FILE, core::concat(damage.what(), "; it is that of id ",
                                        core::quote_key(id, point_.id_kind))});
      return {};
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

  // Marks the damaged rows as unusable. Returns how many rows there are, if their records are
  // whole.
  size_t gather_rows(uint32_t index, const SegmentChanges& segment,
                     const std::map<Slot, size_t>& relabelled, RowBits& unusable) {
    if (!segment.extent) return 0;
    FileRows& vectors =
        *extents_.emplace_back(std::make_unique<FileRows>(file_, header_, *segment.extent));
    size_t row_count = 0;
    for (const RowRun& run : segment.runs) {
      if (run.end_row() > vectors.capacity() || !has_right_kinds(run)) {
        note_at(segment.extent->header, "rows do not fit the segment there");
        continue;
      }
      if (run.first_row == 0 && segment.runs.size() == 1) row_count = run.size();
      vectors.expect(run.first_row, run.checksums);
      vectors.check(run.first_row, run.end_row(), threads_);
      for (uint32_t entry = 0; entry < run.size(); ++entry) {
        const Slot slot{index, run.first_row + entry};
        const Key id = run.ids[entry];
        const bool has_id = run.id_cells.empty() || run.id_cells[entry].is_sound;
        if (run.id_kind == TN_KEYS_INT64) point_.next_id = core::next_id_after(point_.next_id, id);
        if (changes_.removes(slot)) continue;
        if (has_id && vectors.is_sound(slot.row)) {
          const auto edit = relabelled.find(slot);
          rows_.push_back(
              {vectors.rows().from(slot.row), id,
               edit == relabelled.end() ? run.labels[entry] : changes_.edits.labels[edit->second],
               sound_document(slot, id)});
          continue;
        }
        core::set_bit(unusable, slot.row);
        if (!has_id) continue;
        note_at(segment.extent->payload + slot.row * header_.row_bytes(), "the vector of id ",
                core::quote_key(id, run.id_kind), " fails its checksum");
      }
    }
    return row_count;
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
  Mark mark_;
  std::optional<core::Session> session_;
  core::ThreadLimit threads_{0};
  CommitPoint point_;
  Changes changes_;
  std::vector<std::unique_ptr<FileRows>> extents_;
  std::vector<GivenDocument> documents_;  // by slot, and then by age
  core::DocumentReader reader_;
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

#include "storage/stored_codes.hpp"

#include "base/log.hpp"
#include "base/thread_pool.hpp"

namespace truenear::storage {

StoredCodes::Cache StoredCodes::newest_sound(const Changes& changes, uint32_t segment) const {
  RowBits removed =
      segment < rows_.segment_count() ? removed_rows(rows_.segment(segment)) : RowBits{};
  for (const core::Slot slot : changes.removed_from(segment)) core::set_bit(removed, slot.row);
  const std::vector<Unread>& records = changes.segments.at(segment).codes;
  for (size_t index = records.size(); index-- > 0;) {
    const Unread& codes = records[index];
    const CodeRecord record(*file_.file, header_, codes);
    if (record.has_sound_frame() && !record.is_known()) continue;
    if (record.is_known() && record.has_sound_rows(removed)) {
      // From here on, only the stages that searches read take up memory.
      if (changes.tip.end >= 2 * least_values_of_large_file) record.let_cool();
      return record.cache();
    }
    core::log(TN_LOG_WARN, file_.path, " is damaged at byte ", codes.place.header,
              ": cached codes fail their checksum, and are rebuilt from the rows");
  }
  return {};
}

void StoredCodes::map(const Changes& changes, core::Progress& progress) {
  if (header_.version == 1 || !uses_cached_codes(rows_.session())) return;
  std::vector<std::pair<Cache*, uint32_t>> tasks;
  for (const auto& [index, segment] : changes.segments) {
    if (!segment.codes.empty()) tasks.emplace_back(&records_[index], index);
  }
  core::parallel_for(tasks.size(), rows_.threads().at_most(tasks.size()), [&](size_t task) {
    *tasks[task].first = newest_sound(changes, tasks[task].second);
    progress.report(0.0);
  });
}

std::shared_ptr<const core::SealedPart> StoredCodes::take(uint32_t segment,
                                                          const core::RowMemory& memory,
                                                          size_t row_count) {
  const auto node = records_.extract(segment);
  if (!node || !node.mapped().backing) return nullptr;
  const auto like = rows_.layout_before(segment);
  try {
    return std::make_shared<core::SealedPart>(rows_.session(), memory, row_count, node.mapped(),
                                              like.get());
  } catch (const core::Failure& failure) {
    if (failure.status() == TN_ERROR_MEMORY) throw;
    core::log(TN_LOG_WARN, "cached codes are rebuilt from the rows: ", failure.what());
    return nullptr;
  }
}

void StoredCodes::publish_the_rest() noexcept {
  try {
    while (!records_.empty() && records_.begin()->first < rows_.segment_count()) {
      const uint32_t index = records_.begin()->first;
      const core::Segment& segment = rows_.segment(index);
      if (auto codes = take(index, segment.memory(), segment.size())) {
        segment.publish(rows_.session(), std::move(codes), true, rows_.threads());
      }
    }
  } catch (const std::exception& error) {
    core::log(TN_LOG_WARN,
              "the file's new layouts are not used until it is opened again: ", error.what());
  }
}

}  // namespace truenear::storage

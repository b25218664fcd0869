#include "storage/stored_codes.hpp"

#include <array>

#include "base/log.hpp"
#include "base/thread_pool.hpp"

namespace truenear::storage {

StoredCodes::Record StoredCodes::newest_sound(const std::vector<Unread>& records) const {
  for (size_t index = records.size(); index-- > 0;) {
    const Unread& codes = records[index];
    std::array<char, kCodeFormatBytes + 1> name{};
    file_->read(codes.place.payload, name.data(), kCodeFormatBytes);
    if (rows_.session().cache_format() != name.data()) continue;
    if (std::unique_ptr<Mapping> mapping = codes.map_if_sound(*file_.file)) {
      return {std::move(mapping), codes.place.length};
    }
    core::log(TN_LOG_WARN, file_.path, " is damaged at byte ", codes.place.header,
              ": cached codes fail their checksum, and are rebuilt from the rows");
  }
  return {};
}

void StoredCodes::map(const Changes& changes, core::Progress& progress) {
  if (rows_.session().cache_format().empty()) return;
  std::vector<std::pair<Record*, const std::vector<Unread>*>> tasks;
  for (const auto& [index, segment] : changes.segments) {
    if (!segment.codes.empty()) tasks.emplace_back(&records_[index], &segment.codes);
  }
  core::parallel_for(tasks.size(), rows_.threads().at_most(tasks.size()), [&](size_t task) {
    *tasks[task].first = newest_sound(*tasks[task].second);
    progress.report(0.0);
  });
}

std::shared_ptr<const core::SealedPart> StoredCodes::take(uint32_t segment,
                                                          const core::RowMemory& memory,
                                                          size_t row_count) {
  const auto node = records_.extract(segment);
  if (!node || !node.mapped().payload) return nullptr;
  const auto& [payload, bytes] = node.mapped();
  std::shared_ptr<const core::SealedPart> like;
  for (size_t index = segment; !like && index-- > 0;) {
    if (rows_.segment(index).laid_out_rows() != 0) like = rows_.segment(index).codes()->sealed;
  }
  try {
    const auto cache = std::span(payload->data(), bytes).subspan(kCodeFormatBytes);
    return std::make_shared<core::SealedPart>(rows_.session(), memory, row_count,
                                              core::SealedPart::Cache{payload, cache}, like.get());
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

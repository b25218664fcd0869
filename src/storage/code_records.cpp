#include "storage/code_records.hpp"

#include <cstring>

#include "base/crc32c.hpp"

namespace truenear::storage {
namespace {

using cpu::StoredForm;

struct Lead {
  uint32_t frame_bytes;
  std::array<char, 60> format;
};
static_assert(sizeof(Lead) == kCodesAt);

Lead lead_for(size_t frame_bytes) {
  Lead lead{static_cast<uint32_t>(frame_bytes), {}};
  std::string_view(cpu::Segment::kCacheFormat).copy(lead.format.data(), lead.format.size());
  return lead;
}

}  // namespace

bool uses_cached_codes(const core::Session& session) {
  return session.cache_format() == cpu::Segment::kCacheFormat;
}

Unread write_codes(File& file, uint64_t offset, size_t dim, const tn_segment_info& codes,
                   const RowBits& removed) {
  const auto* cache = static_cast<const std::byte*>(codes.cache);
  const auto form =
      codes.cache_size >= StoredForm::kLeastBytes ? StoredForm::of(dim, cache) : std::nullopt;
  if (!form || form->cache_bytes() != codes.cache_size)
    core::fail(TN_ERROR_BACKEND, "the back end's codes are not in the format that it names");
  const size_t size = kCodesAt + form->size();
  const core::Pages payload(size);
  const Lead lead = lead_for(kCodesAt + form->fixed_bytes());
  std::memcpy(payload.as<void>(), &lead, sizeof(lead));
  std::byte* stored = payload.as<std::byte>() + kCodesAt;
  std::memcpy(stored, cache, codes.cache_size);
  const std::vector<uint32_t> checksums = form->checksums(cache, core::best_isa());
  std::memcpy(stored + codes.cache_size, checksums.data(), std::span(checksums).size_bytes());
  for (size_t panel = 0; panel < form->panel_count(); ++panel) {
    const uint32_t lanes = form->lanes_of(cache, panel, removed.data());
    if (lanes == 0) continue;
    for (const StoredForm::Piece& piece : form->pieces(panel, lanes))
      piece.wipe(stored + piece.offset);
  }
  const Place place = Place::aligned(offset, size);
  file.write(place.payload, payload.as<void>(), size);
  return {place, core::crc32c(0, payload.as<void>(), lead.frame_bytes)};
}

CodeRecord::CodeRecord(const File& file, const Header& header, const Unread& record)
    : place_(record.place), payload_(file.map(place_.payload, place_.length)) {
  frame_bytes_ = record.sound_frame_bytes(*payload_, header);
  if (header.version == 1 || frame_bytes_.value_or(0) < kCodesAt + StoredForm::kLeastBytes) return;
  const Lead lead = lead_for(*frame_bytes_);
  if (std::memcmp(&lead, payload_->data(), sizeof(lead)) != 0) return;
  form_ = StoredForm::of(header.dim, codes());
  if (form_ && (kCodesAt + form_->fixed_bytes() != frame_bytes_ ||
                kCodesAt + form_->size() != place_.length))
    form_.reset();
}

bool CodeRecord::has_sound_rows(const RowBits& removed) const {
  payload_->read_ahead(0, place_.length);
  return form_->is_sound(codes(), removed.data(), core::best_isa());
}

core::SealedPart::Cache CodeRecord::cache() const {
  return {payload_, {codes(), form_->cache_bytes()}};
}

// The lanes that stay are written back as they were, so a write that is cut short cannot harm them.
void CodeRecord::erase(File& file, const RowBits& fresh, const RowBits& removed) {
  if (!form_) {
    const size_t kept = frame_bytes_.value_or(0);
    if (!std::exchange(is_wiped_, true)) wipe(file, place_.payload + kept, place_.length - kept);
    return;
  }
  std::vector<std::byte> bytes;
  for (size_t panel = 0; panel < form_->panel_count(); ++panel) {
    if (form_->lanes_of(codes(), panel, fresh.data()) == 0) continue;
    for (const auto& piece :
         form_->pieces(panel, form_->lanes_of(codes(), panel, removed.data()))) {
      const uint64_t offset = place_.payload + kCodesAt + piece.offset;
      bytes.assign(codes() + piece.offset, codes() + piece.offset + piece.bytes);
      piece.wipe(bytes.data());
      file.write(offset, bytes.data(), bytes.size());
    }
  }
}

}  // namespace truenear::storage

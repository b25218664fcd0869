#include "gallery/segment_codes.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/failure.hpp"
#include "base/log.hpp"

namespace truenear::core {

SealedPart::SealedPart(const Session& session, SegmentHandle layout, size_t row_count,
                       size_t capacity)
    : handle_(std::move(layout)), info_(session.info_of(handle_.get())), is_layout_(true) {
  check_and_index(row_count, capacity);
}

SealedPart::SealedPart(const Session& session, const RowMemory& memory, size_t row_count,
                       Cache cache, const SealedPart* like)
    : cache_(std::move(cache)),
      handle_(session.segment_from_cache(memory.rows().stored(), row_count, cache_.bytes,
                                         like != nullptr ? like->handle() : nullptr)),
      info_(session.info_of(handle_.get())),
      is_layout_(order() != nullptr) {
  check_and_index(row_count, memory.capacity());
}

// Bytes that the back end owns go with its segment, which may hold a device's memory too.
std::shared_ptr<const SealedPart> SealedPart::copy_for(const Session& session,
                                                       const RowMemory& memory,
                                                       const SealedPart* like) const {
  Cache cache = cache_;
  if (!cache.backing) {
    const auto pages = std::make_shared<Pages>(info_.cache_size);
    std::memcpy(pages->as<std::byte>(), info_.cache, info_.cache_size);
    cache = {pages, {pages->as<std::byte>(), info_.cache_size}};
  }
  try {
    auto copy = std::make_shared<SealedPart>(session, memory, size(), std::move(cache), like);
    copy->is_layout_ = is_layout_;
    return copy;
  } catch (const Failure& failure) {
    if (failure.status() == TN_ERROR_MEMORY) throw;
    log(TN_LOG_INFO, "codes are rebuilt from the rows: ", failure.what());
    return nullptr;
  }
}

void SealedPart::check_and_index(size_t row_count, size_t capacity) {
  if (size() == 0 || size() > row_count || (size() % 64 != 0 && size() != capacity)) {
    fail(TN_ERROR_BACKEND, "the back end's codes cover an impossible number of rows");
  }
  if (order() == nullptr) return;
  places_.resize(size());
  for (size_t place = 0; place < size(); ++place) {
    places_[std::min<size_t>(order()[place], size() - 1)] = static_cast<uint16_t>(place);
  }
  for (size_t row = 0; row < size(); ++row) {
    if (order()[places_[row]] != row)
      fail(TN_ERROR_BACKEND, "the back end's order leaves out a row");
  }
}

SegmentCodes::SegmentCodes(const Session& session, const RowMemory& memory,
                           std::shared_ptr<const SealedPart> first)
    : sealed(std::move(first)) {
  if (sealed_rows() == memory.capacity()) return;
  const std::span<const uint64_t> erased = memory.erased();
  growing =
      session.new_segment(memory.rows().stored(sealed_rows()), memory.capacity() - sealed_rows(),
                          erased.empty() ? nullptr : &erased[sealed_rows() / 64]);
}

void SegmentCodes::multiply(const Session& session, tn_multiply_request request) const {
  const size_t end_row = request.first_row + request.row_count;
  if (request.first_row < sealed_rows()) {
    request.segment = sealed->handle();
    request.row_count = std::min(end_row, sealed_rows()) - request.first_row;
    session.multiply(request);
    request.first_row += request.row_count;
    request.products += request.row_count;
  }
  if (request.first_row == end_row) return;
  request.segment = growing.get();
  request.row_count = end_row - request.first_row;
  request.first_row -= sealed_rows();
  session.multiply(request);
}

}  // namespace truenear::core

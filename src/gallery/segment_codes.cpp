#include "gallery/segment_codes.hpp"

#include <algorithm>
#include <utility>

#include "base/failure.hpp"

namespace truenear::core {

SealedPart::SealedPart(const Session& session, SegmentHandle handle, size_t row_count,
                       size_t capacity, std::shared_ptr<const void> backing)
    : backing_(std::move(backing)),
      handle_(std::move(handle)),
      info_(session.info_of(handle_.get())),
      is_layout_(backing_ == nullptr || order() != nullptr) {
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

SegmentCodes::SegmentCodes(const Session& session, const float* rows, size_t dim, size_t capacity,
                           std::shared_ptr<const SealedPart> first)
    : sealed(std::move(first)) {
  if (sealed_rows() == capacity) return;
  growing = session.new_segment(rows + sealed_rows() * dim, capacity - sealed_rows());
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

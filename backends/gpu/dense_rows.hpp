#pragma once

#include <algorithm>
#include <mutex>
#include <optional>

#include "gpu/session.hpp"

namespace truenear::gpu {

// A segment's rows as float32, for scores(). They take four times the room of the codes, so they go
// to the device only on the first call, and stay if there is room.
class DenseRows {
 public:
  DenseRows(Session& session, const void* rows, size_t capacity)
      : session_(session), rows_(session.coding.view(rows)), capacity_(capacity) {}

  void note_append(size_t first_row, size_t end_row) {
    uploaded_ = std::min(uploaded_, first_row);
    row_count_ = end_row;
  }
  void multiply(const tn_multiply_request& request);

 private:
  // Null if there is no room. All rows go up at once, so that none is written while it is read.
  const Buffer* make_resident(Lane& lane);
  void run(Stream& stream, const Gemm& gemm) const;
  [[nodiscard]] size_t row_bytes() const { return session_.coding.dim * sizeof(float); }
  void upload(Lane& lane, Buffer& buffer, size_t place, size_t first_row, size_t count) const;

  Session& session_;
  core::RowView rows_;
  size_t capacity_;
  std::mutex mutex_;
  std::optional<Residency::Allocation> resident_;
  size_t row_count_ = 0;
  size_t uploaded_ = 0;
};

}  // namespace truenear::gpu

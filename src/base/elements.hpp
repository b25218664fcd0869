// The types that rows are stored in. Each value of each type is exactly a float32, a bit being 0 or
// 1, so that all arithmetic on rows is written once, for float32.
#pragma once

#include <truenear/truenear.h>

#include <array>
#include <cstddef>

#include "base/isa.hpp"
#include "base/scratch.hpp"
#include "base/sizes.hpp"

namespace truenear::core {

struct ElementType {
  const char* name;
  size_t bits;
  const char* values;  // that it holds, for messages
};

// In the order of tn_dtype.
inline constexpr std::array kElementTypes{
    ElementType{"float32", 32, ""},
    ElementType{"float16", 16, "magnitudes up to 65,504"},
    ElementType{"bfloat16", 16, "magnitudes up to 1e15 once they are rounded"},
    ElementType{"int8", 8, "whole numbers from -128 to 127"},
    ElementType{"uint8", 8, "whole numbers from 0 to 255"},
    ElementType{"bit", 1, "0 and 1"},
};
inline constexpr uint32_t kEveryDtype = (1U << kElementTypes.size()) - 1;
inline constexpr uint32_t kNumericDtypes = kEveryDtype & ~(1U << TN_DTYPE_BIT);

constexpr bool is_dtype(tn_dtype dtype) {
  return static_cast<size_t>(dtype) < kElementTypes.size();
}
constexpr const ElementType& element_type(tn_dtype dtype) {
  return kElementTypes[static_cast<size_t>(dtype)];
}
constexpr size_t row_bytes(tn_dtype dtype, size_t dim) {
  return divide_up(dim * element_type(dtype).bits, 8);
}

void widen(Isa isa, tn_dtype dtype, const void* row, size_t dim, float* values);
// Rounds finite values to the nearest, and ties to even. One that the type cannot hold comes back
// from widen() as infinity from the floating types, and as another number from the rest.
void narrow(Isa isa, tn_dtype dtype, const float* values, size_t dim, void* row);

// Rows that lie one after another.
class RowView {
 public:
  RowView(const void* rows, size_t dim, tn_dtype dtype = TN_DTYPE_FLOAT32)
      : rows_(static_cast<const std::byte*>(rows)),
        dim_(dim),
        row_bytes_(core::row_bytes(dtype, dim)),
        dtype_(dtype) {}

  [[nodiscard]] size_t dim() const { return dim_; }
  [[nodiscard]] tn_dtype dtype() const { return dtype_; }
  [[nodiscard]] size_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] const std::byte* stored(size_t row = 0) const { return rows_ + row * row_bytes_; }
  [[nodiscard]] RowView from(size_t row) const {
    RowView rest = *this;
    rest.rows_ = stored(row);
    return rest;
  }

  // The first `count` rows as float32.
  void copy(size_t count, float* values) const;
  // The same where they lie, if they are float32, or else in `room`.
  [[nodiscard]] const float* fetch(size_t count, Scratch<float>& room) const {
    if (dtype_ == TN_DTYPE_FLOAT32) return reinterpret_cast<const float*>(rows_);
    if (room.size() < count * dim_) room.resize(count * dim_);
    copy(count, room.data());
    return room.data();
  }

  // Enough of the first row to hide the wait for memory; the hardware follows a longer one.
  void prefetch() const {
    constexpr size_t kLineBytes = 64;
    const size_t bytes = std::min<size_t>(row_bytes_, 4096);
    for (size_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(rows_ + at);
    __builtin_prefetch(rows_ + bytes - 1);
  }

 private:
  const std::byte* rows_;
  size_t dim_;
  size_t row_bytes_;
  tn_dtype dtype_;
};

// What a gallery's rows are, which never changes.
struct RowFormat {
  size_t dim = 0;
  tn_metric metric = TN_METRIC_COSINE;
  tn_dtype dtype = TN_DTYPE_FLOAT32;

  bool operator==(const RowFormat&) const = default;
  [[nodiscard]] size_t row_bytes() const { return core::row_bytes(dtype, dim); }
  [[nodiscard]] RowView view(const void* rows) const { return {rows, dim, dtype}; }
};

}  // namespace truenear::core

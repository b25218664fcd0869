// Checks a caller's vectors and copies them into the library's memory.
#pragma once

#include <truenear/truenear.h>

#include <vector>

#include "base/cores.hpp"
#include "base/elements.hpp"

namespace truenear::core {

// Finite, within TN_MAX_MAGNITUDE, and not zero under cosine.
bool is_valid_vector(const float* vector, size_t dim, tn_metric metric);
// The same for the first row of the view. Bits are valid if none is set past the last dimension.
bool is_valid_row(const RowView& row, tn_metric metric, Scratch<float>& room);

// Queries are float32, unless the rows are bits.
RowFormat query_format(RowFormat rows);

class VectorInput {
 public:
  // Checks the shape. The matrix holds values of the type `given`, which are to become those of
  // `format`. `noun` is "row" or "query", for messages.
  VectorInput(const tn_matrix& matrix, tn_dtype given, const RowFormat& format, const char* noun);

  [[nodiscard]] size_t size() const { return matrix_.rows; }

  // Packs `count` vectors from `first` on into `rows`, in the format, or names the first bad one.
  // It is the copy that is checked, so a caller who changes the input meanwhile cannot slip a NaN
  // in.
  void store(size_t first, size_t count, std::byte* rows, const ThreadLimit& threads) const;
  // The same values as float32.
  void copy(size_t first, size_t count, float* values, const ThreadLimit& threads) const;

  // Like copy(), but where the vectors are float32 and already lie in rising order, each in one
  // piece, they are checked in place and `storage` is not touched.
  [[nodiscard]] tn_matrix borrow(size_t first, size_t count, std::vector<float>& storage,
                                 const ThreadLimit& threads) const;

 private:
  struct Room;

  template <class Take>
  void for_each(size_t first, size_t count, const ThreadLimit& threads, const Take& take) const;
  void copy_as_given(size_t index, std::byte* destination) const;
  void store_one(size_t index, std::byte* row, Room& room) const;
  void narrow_one(size_t index, const float* values, std::byte* row, Room& room) const;
  [[noreturn]] void reject(size_t index, const float* vector) const;

  tn_matrix matrix_;
  tn_dtype given_;
  RowFormat format_;
  const char* noun_;
};

}  // namespace truenear::core

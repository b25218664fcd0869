// Checks a caller's vectors and copies them into the library's memory.
#pragma once

#include <truenear/truenear.h>

#include <vector>

#include "base/cores.hpp"

namespace truenear::core {

// Finite, within TN_MAX_MAGNITUDE, and not zero under cosine.
bool is_valid_vector(const float* vector, size_t dim, tn_metric metric);

class VectorInput {
 public:
  // Checks the shape. `noun` is "row" or "query", for messages.
  VectorInput(const tn_matrix& matrix, size_t dim, tn_metric metric, const char* noun);

  [[nodiscard]] size_t size() const { return matrix_.rows; }

  // Packs `count` vectors from `first` on into `destination`, or names the first bad one. It is the
  // copy that is checked, so a caller who changes the input meanwhile cannot slip a NaN in.
  void copy(size_t first, size_t count, float* destination, const ThreadLimit& threads) const;

  // Like copy(), but where the vectors already lie in rising order, each in one piece, they are
  // checked in place and `storage` is not touched.
  [[nodiscard]] tn_matrix borrow(size_t first, size_t count, std::vector<float>& storage,
                                 const ThreadLimit& threads) const;

 private:
  void copy_one(size_t index, float* destination) const;
  [[nodiscard]] bool is_valid(const float* vector) const {
    return is_valid_vector(vector, matrix_.dim, metric_);
  }
  [[noreturn]] void reject(size_t index, const float* vector) const;

  tn_matrix matrix_;
  tn_metric metric_;
  const char* noun_;
};

}  // namespace truenear::core

#pragma once

#include <vector>

#include "cpu/kernel.hpp"

namespace truenear::cpu {

// The memory behind a CodedQueries.
class QueryCodes {
 public:
  void reshape(size_t count, size_t dim);

  // Write a query's codes here, and then give its terms.
  [[nodiscard]] uint32_t* codes(size_t place) { return &codes_[place * steps_]; }
  void complete(size_t place, const codes::QueryTerms& terms);
  void swap(size_t one, size_t other);

  [[nodiscard]] const codes::QueryTerms& terms(size_t place) const { return terms_[place]; }
  [[nodiscard]] float threshold(size_t place) const { return thresholds_[place]; }
  void set_cutoff(size_t place, double cutoff) {
    thresholds_[place] = codes::least_margin(terms_[place], cutoff);
  }
  [[nodiscard]] CodedQueries view(size_t first, size_t count) const;

 private:
  size_t steps_ = 0;
  size_t chunks_ = 0;
  std::vector<uint32_t> codes_;
  std::vector<uint32_t> chunk_starts_;
  std::vector<int32_t> starts_;
  std::vector<codes::QueryTerms> terms_;
  std::vector<float> thresholds_;
};

}  // namespace truenear::cpu

#pragma once

#include <vector>

#include "base/isa.hpp"
#include "cpu/panels.hpp"

namespace truenear::cpu {

// Works out the full codes' margin for single pairs of one panel. Where many queries have survived
// the short codes there, that is several times cheaper than fetching a float32 row for each.
class Refiner {
 public:
  Refiner(size_t dim, core::Isa isa);

  // `next` is fetched meanwhile, over about `pairs` calls of margin(); it may be null.
  void open(const codes::Panel& panel, const codes::Panel* next, size_t pairs);
  [[nodiscard]] float margin(size_t row, const uint32_t* query_codes,
                             const codes::QueryTerms& terms);

 private:
  size_t steps_;
  size_t stride_;  // of a row's words

  int32_t (*dot_)(const uint32_t* row, const uint32_t* query, size_t steps);
  std::vector<uint32_t> rows_;  // signed codes, one row after another
  const codes::Panel* panel_ = nullptr;
  uint32_t ready_ = 0;  // a bit for each group of rows that is in rows_
  const char* ahead_ = nullptr;
  size_t lines_left_ = 0;
  size_t lines_per_pair_ = 0;
};

}  // namespace truenear::cpu

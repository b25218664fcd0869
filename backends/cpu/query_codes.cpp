#include "cpu/query_codes.hpp"

#include <algorithm>

namespace truenear::cpu {

void QueryCodes::reshape(size_t count, size_t dim) {
  steps_ = codes::step_count(dim);
  chunks_ = codes::chunk_count(dim);
  codes_.resize(count * steps_);
  chunk_starts_.resize(count * chunks_);
  starts_.resize(count);
  terms_.resize(count);
  thresholds_.resize(count);
}

void QueryCodes::complete(size_t place, const codes::QueryTerms& terms) {
  terms_[place] = terms;
  starts_[place] = sum_start(codes(place), steps_);
  for (size_t chunk = 0; chunk < chunks_; ++chunk) {
    const size_t step = chunk * codes::kChunkSteps;
    chunk_starts_[place * chunks_ + chunk] =
        chunk_start(codes(place) + step, std::min(codes::kChunkSteps, steps_ - step));
  }
}

void QueryCodes::swap(size_t one, size_t other) {
  std::swap_ranges(codes(one), codes(one) + steps_, codes(other));
  uint32_t* chunk_starts = &chunk_starts_[one * chunks_];
  std::swap_ranges(chunk_starts, chunk_starts + chunks_, &chunk_starts_[other * chunks_]);
  std::swap(starts_[one], starts_[other]);
  std::swap(terms_[one], terms_[other]);
}

CodedQueries QueryCodes::view(size_t first, size_t count) const {
  return {.count = count,
          .steps = steps_,
          .chunks = chunks_,
          .codes = &codes_[first * steps_],
          .chunk_starts = &chunk_starts_[first * chunks_],
          .starts = &starts_[first],
          .terms = &terms_[first],
          .thresholds = &thresholds_[first]};
}

}  // namespace truenear::cpu

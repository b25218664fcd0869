#include "cpu/short/refiner.hpp"

#include <algorithm>
#include <cstring>

#include "base/sizes.hpp"

#ifdef TRUENEAR_AVX2
#include <immintrin.h>
#endif

namespace truenear::cpu {
namespace {

constexpr size_t kGroupRows = 4;
constexpr size_t kLineBytes = 64;

using Words = uint32_t __attribute__((vector_size(16)));

// Four rows, from a panel's steps to packed signed codes.
void transpose(const uint8_t* steps, size_t step_count, uint32_t* rows, size_t stride) {
  size_t step = 0;
  for (; step + 4 <= step_count; step += 4) {
    Words in[4];
#pragma GCC unroll 4
    for (size_t part = 0; part < 4; ++part) {
      std::memcpy(&in[part], steps + (step + part) * codes::kStepBytes, sizeof(Words));
      in[part] ^= 0x80808080U;
    }
    const Words pairs[4] = {__builtin_shufflevector(in[0], in[1], 0, 4, 1, 5),
                            __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5),
                            __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
                            __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7)};
    const Words out[4] = {__builtin_shufflevector(pairs[0], pairs[1], 0, 1, 4, 5),
                          __builtin_shufflevector(pairs[0], pairs[1], 2, 3, 6, 7),
                          __builtin_shufflevector(pairs[2], pairs[3], 0, 1, 4, 5),
                          __builtin_shufflevector(pairs[2], pairs[3], 2, 3, 6, 7)};
#pragma GCC unroll 4
    for (size_t row = 0; row < kGroupRows; ++row) {
      std::memcpy(rows + row * stride + step, &out[row], sizeof(Words));
    }
  }
  for (; step < step_count; ++step) {
    Words in;
    std::memcpy(&in, steps + step * codes::kStepBytes, sizeof(in));
    for (size_t row = 0; row < kGroupRows; ++row) rows[row * stride + step] = in[row] ^ 0x80808080U;
  }
}

int32_t dot(const uint32_t* row, const uint32_t* query, size_t steps) {
  const auto* left = reinterpret_cast<const int8_t*>(row);
  const auto* right = reinterpret_cast<const int8_t*>(query);
  int32_t sum = 0;
  for (size_t column = 0; column < steps * codes::kStepDims; ++column) {
    sum += left[column] * right[column];
  }
  return sum;
}

#ifdef TRUENEAR_AVX2
// With one factor's sign moved to the other, a pair of products is at most 2 x 127 x 127.
TRUENEAR_AVX2 int32_t dot_avx2(const uint32_t* row, const uint32_t* query, size_t steps) {
  __m256i sums = _mm256_setzero_si256();
  size_t step = 0;
#pragma GCC unroll 4
  for (; step + 8 <= steps; step += 8) {
    const __m256i left = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(row + step));
    const __m256i right = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(query + step));
    const __m256i pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8(left), _mm256_sign_epi8(right, left));
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
  half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4E));
  int32_t sum = _mm_cvtsi128_si32(half) + _mm_extract_epi32(half, 1);
  const auto* left = reinterpret_cast<const int8_t*>(row);
  const auto* right = reinterpret_cast<const int8_t*>(query);
  for (size_t column = step * codes::kStepDims; column < steps * codes::kStepDims; ++column) {
    sum += left[column] * right[column];
  }
  return sum;
}
#endif

}  // namespace

Refiner::Refiner(size_t dim, [[maybe_unused]] core::Isa isa)
    : steps_(codes::step_count(dim)),
      stride_(core::round_up(steps_, 8)),
      dot_(dot),
      rows_(codes::kPanelRows * stride_) {
#ifdef TRUENEAR_AVX2
  if (core::includes_avx2(isa)) dot_ = dot_avx2;
#endif
}

void Refiner::open(const codes::Panel& panel, const codes::Panel* next, size_t pairs) {
  panel_ = &panel;
  ready_ = 0;
  ahead_ = reinterpret_cast<const char*>(next);
  lines_left_ = next != nullptr ? codes::Panel::bytes(steps_ * codes::kStepDims) / kLineBytes : 0;
  lines_per_pair_ = core::divide_up(lines_left_, pairs);
}

float Refiner::margin(size_t row, const uint32_t* query_codes, const codes::QueryTerms& terms) {
  const size_t lines = std::min(lines_left_, lines_per_pair_);
  for (size_t line = 0; line < lines; ++line, ahead_ += kLineBytes)
    __builtin_prefetch(ahead_, 0, 2);
  lines_left_ -= lines;
  const size_t group = row / kGroupRows;
  if ((ready_ >> group & 1U) == 0) {
    transpose(panel_->steps() + group * kGroupRows * codes::kStepDims, steps_,
              &rows_[group * kGroupRows * stride_], stride_);
    ready_ |= 1U << group;
  }
  return codes::margin(dot_(&rows_[row * stride_], query_codes, steps_), terms, panel_->terms(row));
}

}  // namespace truenear::cpu

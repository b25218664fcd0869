#include "base/elements.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/vectorised.hpp"

#ifdef TRUENEAR_AVX2
#include <immintrin.h>
#endif

namespace truenear::core {
namespace {

constexpr uint32_t kSign = 0x80000000U;
// Between the exponents' biases, and between the significands' lengths, of float32 and float16.
constexpr uint32_t kBiasGap = 112U << 23U;
constexpr unsigned kLengthGap = 13;
constexpr uint32_t kHalfInfinity = 0x7C00;
constexpr uint32_t kLeastNormalHalf = 0x400;

// Both sides are worked out and one is masked, since loops with branches do not vectorise.
uint32_t choose(bool condition, uint32_t if_so, uint32_t if_not) {
  const uint32_t mask = 0U - static_cast<uint32_t>(condition);
  return (if_so & mask) | (if_not & ~mask);
}

float from_half(uint32_t half) {
  const uint32_t size = half & 0x7FFFU;
  const uint32_t normal =
      (size << kLengthGap) + choose(size >= kHalfInfinity, 2 * kBiasGap, kBiasGap);
  const float tiny = static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F;
  return std::bit_cast<float>(
      choose(size < kLeastNormalHalf, std::bit_cast<uint32_t>(tiny), normal) |
      (half << 16U & kSign));
}

uint32_t rounded_off(uint32_t bits, unsigned dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1U)) >> dropped;
}

uint16_t to_half(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t size = bits & ~kSign;
  const uint32_t normal = std::min(rounded_off(size - kBiasGap, kLengthGap), kHalfInfinity);
  // The last place of 0.5 is that of a subnormal float16, so the addition does the rounding.
  const uint32_t tiny =
      std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  const bool is_tiny = size < kBiasGap + (kLeastNormalHalf << kLengthGap);
  return static_cast<uint16_t>(choose(is_tiny, tiny, normal) | (bits & kSign) >> 16U);
}

// The lowest byte of the nearest integer. Unlike a cast, this is defined for any value.
uint8_t to_byte(float value) {
  constexpr float kMakesWhole = 0x1.8p23F;
  return static_cast<uint8_t>(std::bit_cast<uint32_t>(value + kMakesWhole));
}

template <class From, class To, class Convert>
void convert(const void* source, size_t count, void* destination, const Convert& one) {
  const auto* __restrict from = static_cast<const From*>(source);
  auto* __restrict to = static_cast<To*>(destination);
  for (size_t index = 0; index < count; ++index) to[index] = one(from[index]);
}

// As numpy.packbits has them: a byte's first bit is its highest.
constexpr auto kBitsOfByte = [] {
  std::array<std::array<float, 8>, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) {
    for (size_t bit = 0; bit < 8; ++bit)
      table[byte][bit] = static_cast<float>(byte >> (7 - bit) & 1U);
  }
  return table;
}();

void unpack_bits(const uint8_t* bytes, size_t dim, float* values) {
  for (; dim >= 8; dim -= 8, values += 8)
    std::memcpy(values, &kBitsOfByte[*bytes++], 8 * sizeof(float));
  if (dim != 0) std::copy_n(kBitsOfByte[*bytes].begin(), dim, values);
}

void pack_bits(const float* values, size_t dim, uint8_t* bytes) {
  for (size_t first = 0; first < dim; first += 8) {
    unsigned byte = 0;
    for (size_t bit = 0; bit < std::min<size_t>(8, dim - first); ++bit)
      byte |= (values[first + bit] != 0 ? 0x80U : 0U) >> bit;
    *bytes++ = static_cast<uint8_t>(byte);
  }
}

#ifdef TRUENEAR_AVX2
TRUENEAR_AVX2 void widen_halves_avx2(const uint16_t* halves, size_t count, float* values) {
  size_t at = 0;
  for (; at + 8 <= count; at += 8) {
    _mm256_storeu_ps(
        values + at,
        _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves + at))));
  }
  for (; at < count; ++at) values[at] = from_half(halves[at]);
}
#endif

}  // namespace

void widen(Isa isa, tn_dtype dtype, const void* row, size_t dim, float* values) {
#ifdef TRUENEAR_AVX2
  if (dtype == TN_DTYPE_FLOAT16 && includes_avx2(isa))
    return widen_halves_avx2(static_cast<const uint16_t*>(row), dim, values);
#endif
  const auto as_float = [](auto whole) { return static_cast<float>(whole); };
  vectorised(isa, [=] {
    switch (dtype) {
      case TN_DTYPE_FLOAT16:
        return convert<uint16_t, float>(row, dim, values,
                                        [](uint16_t half) { return from_half(half); });
      case TN_DTYPE_BFLOAT16:
        return convert<uint16_t, float>(
            row, dim, values, [](uint32_t top) { return std::bit_cast<float>(top << 16U); });
      case TN_DTYPE_INT8:
        return convert<int8_t, float>(row, dim, values, as_float);
      case TN_DTYPE_UINT8:
        return convert<uint8_t, float>(row, dim, values, as_float);
      case TN_DTYPE_BIT:
        return unpack_bits(static_cast<const uint8_t*>(row), dim, values);
      default:
        std::memcpy(values, row, dim * sizeof(float));
    }
  });
}

void narrow(Isa isa, tn_dtype dtype, const float* values, size_t dim, void* row) {
  vectorised(isa, [=] {
    switch (dtype) {
      case TN_DTYPE_FLOAT16:
        return convert<float, uint16_t>(values, dim, row,
                                        [](float value) { return to_half(value); });
      case TN_DTYPE_BFLOAT16:
        return convert<float, uint16_t>(values, dim, row, [](float value) {
          return static_cast<uint16_t>(rounded_off(std::bit_cast<uint32_t>(value), 16));
        });
      case TN_DTYPE_INT8:
      case TN_DTYPE_UINT8:
        return convert<float, uint8_t>(values, dim, row,
                                       [](float value) { return to_byte(value); });
      case TN_DTYPE_BIT:
        return pack_bits(values, dim, static_cast<uint8_t*>(row));
      default:
        std::memcpy(row, values, dim * sizeof(float));
    }
  });
}

void RowView::copy(size_t count, float* values) const {
  static const Isa kIsa = best_isa();
  for (size_t row = 0; row < count; ++row)
    widen(kIsa, dtype_, stored(row), dim_, values + row * dim_);
}

}  // namespace truenear::core

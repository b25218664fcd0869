// One loop for every instruction set, in which a vector lane follows a row. A `Set` has:
//
//   Words, kLanes                  its vectors of 64-bit integers
//   kVectors                       how many of them it keeps counts in
//   fill(lanes, value)
//   add_counts(counts, words)      adds their set bits, perhaps to each byte of the counts
//   gather(counts)                 adds up the bytes of each lane, if that is where they are
//   negative_lanes(words)          a bit for each
#include "bits/kernel.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cpu/tiles/dot_tile.hpp"

#if defined(TRUENEAR_AVX2)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace truenear::bits {
namespace {

using cpu::tiles::load_lanes;
using cpu::tiles::repeat;

// So many counts of up to 8 fit a byte.
constexpr size_t kWordsAtOnce = 31;

template <class Set>
using Tile = typename Set::Words[Set::kVectors];

// The bits in which the tile's rows differ from the query, or from zeros for null.
template <class Set>
TRUENEAR_INLINE void count(const std::byte* rows, const uint64_t* query, size_t words,
                           Tile<Set>& totals) {
  using Words = typename Set::Words;
  const auto count_run = [&](size_t first, size_t end, Tile<Set>& counts) TRUENEAR_INLINED {
    repeat<Set::kVectors>([&](auto vector) TRUENEAR_INLINED { Set::fill(counts[vector], 0); });
#pragma GCC unroll 1
    for (size_t word = first; word < end; ++word) {
      Words own;
      Set::fill(own, query != nullptr ? static_cast<int64_t>(query[word]) : 0);
      repeat<Set::kVectors>([&](auto vector) TRUENEAR_INLINED {
        Words lanes;
        load_lanes(lanes, rows + word * kPanelRows * sizeof(uint64_t) + vector * sizeof(Words));
        lanes ^= own;
        Set::add_counts(counts[vector], lanes);
      });
    }
    repeat<Set::kVectors>([&](auto vector) TRUENEAR_INLINED { Set::gather(counts[vector]); });
  };
  count_run(0, std::min(words, kWordsAtOnce), totals);
  for (size_t first = kWordsAtOnce; first < words; first += kWordsAtOnce) {
    Tile<Set> counts;
    count_run(first, std::min(words, first + kWordsAtOnce), counts);
    repeat<Set::kVectors>([&](auto vector) TRUENEAR_INLINED { totals[vector] += counts[vector]; });
  }
}

// kWords is the comparison's, or 0 for any.
template <class Set, bool kIsJaccard, size_t kWords>
TRUENEAR_INLINE size_t compare_as(const Comparison comparison, Passing* passing) {
  using Words = typename Set::Words;
  constexpr size_t kTileRows = Set::kVectors * Set::kLanes;
  const size_t words = kWords != 0 ? kWords : comparison.words;
  const auto rows_of = [&](size_t tile) {
    return comparison.panel + tile * kTileRows * sizeof(uint64_t);
  };
  [[maybe_unused]] Tile<Set> set_bits[kPanelRows / kTileRows];
  for (size_t tile = 0; kIsJaccard && tile < kPanelRows / kTileRows; ++tile)
    count<Set>(rows_of(tile), nullptr, words, set_bits[tile]);

  size_t found = 0;
  for (uint32_t query = 0; query < comparison.limits.size(); ++query) {
    uint64_t rows = 0;
    Words base;
    Words slope;
    Set::fill(base, comparison.limits[query].base);
    Set::fill(slope, comparison.limits[query].slope);
#pragma GCC unroll 1
    for (size_t tile = 0; tile < kPanelRows / kTileRows; ++tile) {
      Tile<Set> slack;
      count<Set>(rows_of(tile), comparison.queries + query * words, words, slack);
      Words common;
      Set::fill(common, -1);
      repeat<Set::kVectors>([&](auto vector) TRUENEAR_INLINED {
        if constexpr (kIsJaccard) {
          slack[vector] = base + slope * set_bits[tile][vector] - (slack[vector] << kFractionBits);
        } else {
          slack[vector] = base - slack[vector];
        }
        common &= slack[vector];
      });
      constexpr unsigned kAllLanes = (1U << Set::kLanes) - 1;
      if (__builtin_expect(Set::negative_lanes(common) == kAllLanes, 1)) continue;
      repeat<Set::kVectors>([&](auto vector) TRUENEAR_INLINED {
        rows |= uint64_t{Set::negative_lanes(slack[vector]) ^ kAllLanes}
                << (tile * kTileRows + vector * Set::kLanes);
      });
    }
    if (rows != 0) passing[found++] = {query, rows};
  }
  return found;
}

template <class Set>
TRUENEAR_INLINE size_t compare(const Comparison& comparison, Passing* passing) {
  if (comparison.is_jaccard) return compare_as<Set, true, 0>(comparison, passing);
  if (comparison.words == 1) return compare_as<Set, false, 1>(comparison, passing);
  return compare_as<Set, false, 0>(comparison, passing);
}

// The compiler turns this into the set's own count of a word, or of a vector of them.
template <size_t kWords>
TRUENEAR_INLINE uint64_t compare_rows_as(const RowComparison comparison) {
  const size_t words = kWords != 0 ? kWords : comparison.words;
  const size_t bytes = words * sizeof(uint64_t);
  uint64_t passed = 0;
  for (size_t row = 0; row < comparison.count; ++row) {
    const std::byte* bits = comparison.rows + row * bytes;
    for (size_t line = 0; line < bytes; line += kLineBytes)
      __builtin_prefetch(bits + kBytesAhead + line);
    int64_t differing = 0;
    for (size_t word = 0; word < words; ++word) {
      uint64_t own = 0;
      std::memcpy(&own, bits + word * sizeof(own), sizeof(own));
      differing += std::popcount(own ^ comparison.query[word]);
    }
    if (__builtin_expect(differing <= comparison.limit, 0)) passed |= uint64_t{1} << row;
  }
  return passed;
}

// For short rows, a loop of unknown length would cost more than the counting.
TRUENEAR_INLINE uint64_t compare_rows(const RowComparison& comparison) {
  switch (comparison.words) {
    case 2:
      return compare_rows_as<2>(comparison);
    case 4:
      return compare_rows_as<4>(comparison);
    case 8:
      return compare_rows_as<8>(comparison);
    default:
      return compare_rows_as<0>(comparison);
  }
}

// Every AArch64 CPU has NEON, so that needs no set of its own.
struct Baseline {
  using Words = int64_t __attribute__((vector_size(16)));
  static constexpr size_t kLanes = 2;
  static constexpr size_t kVectors = 8;

  static void fill(Words& lanes, int64_t value) { lanes = Words{value, value}; }
  static unsigned negative_lanes(const Words& words) {
    return (words[0] < 0 ? 1U : 0U) | (words[1] < 0 ? 2U : 0U);
  }
#ifdef __aarch64__
  static constexpr const char* kName = "popcount-neon";
  static void add_counts(Words& counts, const Words& words) {
    counts = reinterpret_cast<Words>(vaddq_u8(reinterpret_cast<uint8x16_t>(counts),
                                              vcntq_u8(reinterpret_cast<uint8x16_t>(words))));
  }
  static void gather(Words& counts) {
    counts = reinterpret_cast<Words>(
        vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(reinterpret_cast<uint8x16_t>(counts)))));
  }
#else
  using Unsigned = uint64_t __attribute__((vector_size(16)));
  static constexpr const char* kName = "popcount-portable";
  static void add_counts(Words& counts, const Words& words) {
    auto sums = reinterpret_cast<Unsigned>(words);
    sums -= sums >> 1U & 0x5555555555555555U;
    sums = (sums & 0x3333333333333333U) + (sums >> 2U & 0x3333333333333333U);
    sums = (sums + (sums >> 4U)) & 0x0F0F0F0F0F0F0F0FU;
    counts = reinterpret_cast<Words>(reinterpret_cast<Unsigned>(counts) + sums);
  }
  static void gather(Words& counts) {
    auto sums = reinterpret_cast<Unsigned>(counts);
    sums = (sums & 0x00FF00FF00FF00FFU) + (sums >> 8U & 0x00FF00FF00FF00FFU);
    sums += sums >> 16U;
    counts = reinterpret_cast<Words>((sums + (sums >> 32U)) & 0xFFFFU);
  }
#endif
};

TRUENEAR_FLATTEN size_t compare_baseline(const Comparison& comparison, Passing* passing) {
  return compare<Baseline>(comparison, passing);
}

uint64_t compare_rows_baseline(const RowComparison& comparison) { return compare_rows(comparison); }

#ifdef TRUENEAR_AVX2
// Each half of a byte looks its count up in a table.
struct Avx2 {
  using Words = int64_t __attribute__((vector_size(32)));
  using Bytes = uint8_t __attribute__((vector_size(32)));
  static constexpr size_t kLanes = 4;
  static constexpr size_t kVectors = 8;

  TRUENEAR_AVX2 static void fill(Words& lanes, int64_t value) { lanes = value - Words{}; }
  TRUENEAR_AVX2 static void add_counts(Words& counts, const Words& words) {
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const auto bytes = reinterpret_cast<Bytes>(words);
    const __m256i low = _mm256_shuffle_epi8(table, reinterpret_cast<__m256i>(bytes & 15));
    const __m256i high = _mm256_shuffle_epi8(table, reinterpret_cast<__m256i>(bytes >> 4));
    counts =
        reinterpret_cast<Words>(reinterpret_cast<Bytes>(counts) +
                                (reinterpret_cast<Bytes>(low) + reinterpret_cast<Bytes>(high)));
  }
  TRUENEAR_AVX2 static void gather(Words& counts) {
    counts = reinterpret_cast<Words>(
        _mm256_sad_epu8(reinterpret_cast<__m256i>(counts), _mm256_setzero_si256()));
  }
  TRUENEAR_AVX2 static unsigned negative_lanes(const Words& words) {
    return static_cast<unsigned>(_mm256_movemask_pd(reinterpret_cast<__m256d>(words)));
  }
};

TRUENEAR_FLATTEN TRUENEAR_AVX2 size_t compare_avx2(const Comparison& comparison, Passing* passing) {
  return compare<Avx2>(comparison, passing);
}

TRUENEAR_FLATTEN TRUENEAR_AVX2 uint64_t compare_rows_avx2(const RowComparison& comparison) {
  return compare_rows(comparison);
}
#endif

#ifdef TRUENEAR_AVX512_POPCOUNT
struct Avx512 {
  using Words = int64_t __attribute__((vector_size(64)));
  static constexpr size_t kLanes = 8;
  static constexpr size_t kVectors = 8;

  TRUENEAR_AVX512_POPCOUNT static void fill(Words& lanes, int64_t value) {
    lanes = value - Words{};
  }
  TRUENEAR_AVX512_POPCOUNT static void add_counts(Words& counts, const Words& words) {
    counts += reinterpret_cast<Words>(_mm512_popcnt_epi64(reinterpret_cast<__m512i>(words)));
  }
  static void gather(Words& /*counts*/) {}
  TRUENEAR_AVX512_POPCOUNT static unsigned negative_lanes(const Words& words) {
    return _mm512_cmplt_epi64_mask(reinterpret_cast<__m512i>(words), _mm512_setzero_si512());
  }
};

TRUENEAR_FLATTEN TRUENEAR_AVX512_POPCOUNT size_t compare_avx512(const Comparison& comparison,
                                                                Passing* passing) {
  return compare<Avx512>(comparison, passing);
}

TRUENEAR_FLATTEN TRUENEAR_AVX512_POPCOUNT uint64_t
compare_rows_avx512(const RowComparison& comparison) {
  return compare_rows(comparison);
}
#endif

}  // namespace

const Kernel& kernel_for([[maybe_unused]] core::Isa isa) {
#ifdef TRUENEAR_AVX512_POPCOUNT
  static constexpr Kernel kAvx512{"popcount-avx512", compare_avx512, compare_rows_avx512};
  if (core::has_vector_popcount(isa)) return kAvx512;
#endif
#ifdef TRUENEAR_AVX2
  static constexpr Kernel kAvx2{"popcount-avx2", compare_avx2, compare_rows_avx2};
  if (core::includes_avx2(isa)) return kAvx2;
#endif
  static constexpr Kernel kBaseline{Baseline::kName, compare_baseline, compare_rows_baseline};
  return kBaseline;
}

}  // namespace truenear::bits

// 32 rows by 2 queries with vpmaddubsw and vpaddw, widened to 32 bits only once a chunk.
//
// vpmaddubsw saturates, which the limit on a query's pair sums rules out. vpaddw wraps, which is
// harmless: a lane ends at its true sum modulo 2^16, and by Cauchy-Schwarz the limits on the lane
// norms keep that sum within 16 bits.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_AVX2

#include <immintrin.h>

#include <algorithm>

namespace truenear::cpu {
namespace {

using codes::kChunkSteps;

constexpr codes::CodeLimits kQueryLimits{.lane_norm = 136, .pair_sum = 128};
static_assert(kQueryLimits.lane_norm * kRowLimits.lane_norm <= INT16_MAX);
static_assert(kQueryLimits.pair_sum * UINT8_MAX <= INT16_MAX);

constexpr size_t kLanes = 8;
constexpr size_t kRowVectors = codes::kPanelRows / kLanes;
constexpr size_t kLineBytes = 64;

// Given intrinsics, GCC copies each sum to another register and back, which costs a third of the
// speed where moves compete for the multiplier's port.
TRUENEAR_AVX2 inline void multiply_add(__m256i& sum, __m256i rows, __m256i query) {
  __m256i products;
  asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
      : "+x"(sum), "=x"(products)
      : "x"(rows), "x"(query));
}

TRUENEAR_AVX2 inline void widen(__m256i& total, __m256i sum) {
  total = _mm256_add_epi32(total, _mm256_madd_epi16(sum, _mm256_set1_epi16(1)));
}

TRUENEAR_AVX2 inline __m256i broadcast(uint32_t word) {
  return _mm256_set1_epi32(static_cast<int>(word));
}

// Spreads the fetching of the next panel over the work on this one.
struct Prefetcher {
  const char* next;
  size_t lines_per_chunk;

  void advance() {
    for (size_t line = 0; line < lines_per_chunk; ++line, next += kLineBytes) {
      __builtin_prefetch(next, 0, 2);
    }
  }
};

// A panel's products with one or two queries.
template <size_t kQueries>
struct Tile {
  // Works on one chunk. `stride` and `start_stride` lead from one query's words to the next's.
  template <bool kIsFirst>
  [[gnu::always_inline]] TRUENEAR_AVX2 void add(const __m256i* rows, size_t step_total,
                                                const uint32_t* query_codes, size_t stride,
                                                const uint32_t* starts, size_t start_stride) {
    __m256i sums[kQueries][kRowVectors];
#pragma GCC unroll 2
    for (size_t query = 0; query < kQueries; ++query) {
#pragma GCC unroll 4
      for (__m256i& sum : sums[query]) sum = broadcast(starts[query * start_stride]);
    }
#pragma GCC unroll 16
    for (size_t step = 0; step < step_total; ++step, rows += kRowVectors) {
      __m256i factors[kQueries];
#pragma GCC unroll 2
      for (size_t query = 0; query < kQueries; ++query) {
        factors[query] = broadcast(query_codes[query * stride + step]);
      }
#pragma GCC unroll 4
      for (size_t vector = 0; vector < kRowVectors; ++vector) {
        __m256i bytes = rows[vector];
        asm("" : "+x"(bytes));  // or it is loaded again for each query
#pragma GCC unroll 2
        for (size_t query = 0; query < kQueries; ++query) {
          multiply_add(sums[query][vector], bytes, factors[query]);
        }
      }
    }
#pragma GCC unroll 2
    for (size_t query = 0; query < kQueries; ++query) {
#pragma GCC unroll 4
      for (size_t vector = 0; vector < kRowVectors; ++vector) {
        if constexpr (kIsFirst) products[query][vector] = _mm256_setzero_si256();
        widen(products[query][vector], sums[query][vector]);
      }
    }
    // Keeps the products in memory; in registers they would crowd out the chunk's values.
    asm("" : "+m"(products));
  }

  __m256i products[kQueries][kRowVectors];
};

[[gnu::always_inline]] TRUENEAR_AVX2 inline void select(const Strip& strip, size_t place,
                                                        const __m256i (&products)[kRowVectors],
                                                        const CodedQueries& queries, size_t query,
                                                        const Verdicts& out) {
  const codes::Panel& panel = *strip.panels[place];
  const codes::QueryTerms& terms = queries.terms[query];
  const __m256 threshold = _mm256_set1_ps(queries.thresholds[query]);
  const __m256 scale = _mm256_set1_ps(terms.scale);
  const __m256 norm = _mm256_set1_ps(terms.norm);
  const __m256 error = _mm256_set1_ps(terms.error);
  const __m256 weight = _mm256_set1_ps(terms.weight);
  float* margins = out.margins_of(query, place);
  uint32_t passing = 0;
#pragma GCC unroll 4
  for (size_t row = 0; row < codes::kPanelRows; row += kLanes) {
    __m256 margin =
        _mm256_cvtepi32_ps(products[row / kLanes]) * _mm256_load_ps(panel.scale + row) * scale;
    margin = _mm256_fmadd_ps(norm, _mm256_load_ps(panel.error + row), margin);
    margin = _mm256_fmadd_ps(error, _mm256_load_ps(panel.norm + row), margin);
    margin = _mm256_fmadd_ps(weight, _mm256_load_ps(panel.bias + row), margin);
    _mm256_storeu_ps(margins + row, margin);
    const __m256 reaches = _mm256_cmp_ps(margin, threshold, _CMP_GE_OQ);
    passing |= static_cast<uint32_t>(_mm256_movemask_ps(reaches)) << row;
  }
  out.passing[place * queries.count + query] = passing;
}

// The arguments are copies, which no store to the verdicts can change.
template <size_t kQueries>
[[gnu::noinline]] TRUENEAR_AVX2 void scan_tiles(const Strip& strip, size_t place,
                                                const CodedQueries queries, size_t first,
                                                size_t end, Prefetcher prefetcher,
                                                const Verdicts out) {
  const auto* panel_rows = reinterpret_cast<const __m256i*>(strip.panels[place]->steps());
  // The last chunk, which may be short, is done first.
  const size_t last = queries.chunks - 1;
  const size_t last_step = last * kChunkSteps;
  for (; first < end; first += kQueries) {
    const uint32_t* query_codes = queries.codes + first * queries.steps;
    const uint32_t* starts = queries.chunk_starts + first * queries.chunks;
    Tile<kQueries> tile;
    prefetcher.advance();
    tile.template add<true>(panel_rows + last_step * kRowVectors, queries.steps - last_step,
                            query_codes + last_step, queries.steps, starts + last, queries.chunks);
    for (size_t chunk = 0; chunk < last; ++chunk) {
      prefetcher.advance();
      tile.template add<false>(panel_rows + chunk * kChunkSteps * kRowVectors, kChunkSteps,
                               query_codes + chunk * kChunkSteps, queries.steps, starts + chunk,
                               queries.chunks);
    }
#pragma GCC unroll 2
    for (size_t query = 0; query < kQueries; ++query) {
      select(strip, place, tile.products[query], queries, first + query, out);
    }
  }
}

// Reads all of a strip's panels side by side. The sums live in memory, which costs nothing while
// the codes come from much further away.
TRUENEAR_AVX2 void scan_streams(const Strip& strip, const CodedQueries& queries, size_t query,
                                const Verdicts& out) {
  __m256i products[kStripPanels][kRowVectors];
  __m256i sums[kStripPanels][kRowVectors];
  const __m256i* rows[kStripPanels];
  for (size_t place = 0; place < strip.count; ++place) {
    // The terms are used last; touching them now keeps each stream unbroken.
    Prefetcher{reinterpret_cast<const char*>(strip.panels[place]),
               sizeof(codes::Panel) / kLineBytes}
        .advance();
    rows[place] = reinterpret_cast<const __m256i*>(strip.panels[place]->steps());
#pragma GCC unroll 4
    for (__m256i& product : products[place]) product = _mm256_setzero_si256();
  }
  const uint32_t* query_codes = queries.codes + query * queries.steps;
  const size_t panel_count = strip.count;
  for (size_t chunk = 0; chunk < queries.chunks; ++chunk) {
    const __m256i start = broadcast(queries.chunk_starts[query * queries.chunks + chunk]);
    for (size_t place = 0; place < panel_count; ++place)
      std::fill_n(sums[place], kRowVectors, start);
    const size_t end = std::min(queries.steps, (chunk + 1) * kChunkSteps);
    for (size_t step = chunk * kChunkSteps; step < end; step += 2) {
      // An odd last step is paired with itself times zero.
      const size_t next = std::min(step + 1, end - 1);
      const __m256i first = broadcast(query_codes[step]);
      const __m256i second = broadcast(next != step ? query_codes[next] : 0);
      for (size_t place = 0; place < panel_count; ++place) {
        const __m256i* panel_rows = rows[place];
#pragma GCC unroll 4
        for (size_t vector = 0; vector < kRowVectors; ++vector) {
          const __m256i both = _mm256_add_epi16(
              _mm256_maddubs_epi16(panel_rows[step * kRowVectors + vector], first),
              _mm256_maddubs_epi16(panel_rows[next * kRowVectors + vector], second));
          sums[place][vector] = _mm256_add_epi16(sums[place][vector], both);
        }
      }
    }
    for (size_t place = 0; place < panel_count; ++place) {
#pragma GCC unroll 4
      for (size_t vector = 0; vector < kRowVectors; ++vector)
        widen(products[place][vector], sums[place][vector]);
    }
  }
  for (size_t place = 0; place < panel_count; ++place) {
    select(strip, place, products[place], queries, query, out);
  }
}

void scan_panel(const Strip& strip, size_t place, const CodedQueries& queries,
                const Verdicts& out) {
  const size_t panel_bytes = codes::Panel::bytes(queries.steps * codes::kStepDims);
  const size_t paired = queries.count / 2 * 2;
  const size_t turns = paired / 2 * queries.chunks;
  const char* next = strip.after(place, panel_bytes);
  scan_tiles<2>(strip, place, queries, 0, paired,
                {next, (panel_bytes / kLineBytes + turns - 1) / turns}, out);
  if (paired != queries.count)
    scan_tiles<1>(strip, place, queries, paired, queries.count, {next, 0}, out);
}

void scan(const Strip& strip, const CodedQueries& queries, const Verdicts& out) {
  if (queries.count > kMostStreamingQueries) {
    for (size_t place = 0; place < strip.count; ++place) scan_panel(strip, place, queries, out);
  } else {
    for (size_t query = 0; query < queries.count; ++query) scan_streams(strip, queries, query, out);
  }
}

}  // namespace

const Kernel kAvx2Kernel{"i8-32x2-avx2", kQueryLimits, scan, multiply_avx2};

}  // namespace truenear::cpu

#endif

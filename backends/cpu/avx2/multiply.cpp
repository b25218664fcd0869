// 6 rows by 16 queries.
#include "base/inlining.hpp"
#include "cpu/avx2/multiply_narrow.hpp"

#ifdef TRUENEAR_AVX2

#include "cpu/avx2/product.hpp"

namespace truenear::cpu {
namespace {

struct Avx2 {
  using Vector = __m256;
  static constexpr size_t kLanes = 8;
  static constexpr size_t kTileRows = 6;

  TRUENEAR_AVX2 static void clear(Vector& sums) { sums = _mm256_setzero_ps(); }

  TRUENEAR_AVX2 static void add_product(Vector& sums, float value, const float* packed) {
    sums = _mm256_fmadd_ps(_mm256_set1_ps(value), _mm256_load_ps(packed), sums);
  }

  TRUENEAR_AVX2 static void take(__m256& eight, const Vector& sums, size_t /*part*/) {
    eight = sums;
  }

  template <bool kWhole>
  [[gnu::noinline]] TRUENEAR_FLATTEN TRUENEAR_AVX2 static void tile(const float* rows, size_t dim,
                                                                    size_t rows_left,
                                                                    const product::Slice& slice,
                                                                    float* out, size_t stride) {
    product::multiply_tile<Avx2, kWhole>(rows, dim, rows_left, slice, out, stride);
  }
};

}  // namespace

void multiply_avx2(const Product& product) {
  constexpr size_t kWidth = product::kVectors * Avx2::kLanes;
  // Summing across lanes costs the narrow kernel too much where the vectors are short.
  const size_t most_narrow = product.dim < 96 ? 4 : Avx2::kLanes;
  size_t query = 0;
  for (; query + most_narrow < product.query_count; query += kWidth) {
    product::multiply_queries<Avx2>(product, query, std::min(product.query_count - query, kWidth));
  }
  if (query < product.query_count) multiply_narrow(product, query);
}

}  // namespace truenear::cpu

#endif

// 8 rows by 32 queries. AVX2 takes the queries that would leave half of the lanes empty.
#include "base/inlining.hpp"
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_AVX512_VNNI

#include "cpu/avx2/product.hpp"

namespace truenear::cpu {
namespace {

struct Avx512 {
  using Vector = __m512;
  static constexpr size_t kLanes = 16;
  static constexpr size_t kTileRows = 8;

  TRUENEAR_AVX512_VNNI static void clear(Vector& sums) { sums = _mm512_setzero_ps(); }

  TRUENEAR_AVX512_VNNI static void add_product(Vector& sums, float value, const float* packed) {
    sums = _mm512_fmadd_ps(_mm512_set1_ps(value), _mm512_load_ps(packed), sums);
  }

  TRUENEAR_AVX512_VNNI static void take(__m256& eight, const Vector& sums, size_t part) {
    eight = part == 0 ? __builtin_shufflevector(sums, sums, 0, 1, 2, 3, 4, 5, 6, 7)
                      : __builtin_shufflevector(sums, sums, 8, 9, 10, 11, 12, 13, 14, 15);
  }

  template <bool kWhole>
  [[gnu::noinline]] TRUENEAR_FLATTEN TRUENEAR_AVX512_VNNI static void tile(
      const float* rows, size_t dim, size_t rows_left, const product::Slice& slice, float* out,
      size_t stride) {
    product::multiply_tile<Avx512, kWhole>(rows, dim, rows_left, slice, out, stride);
  }
};

}  // namespace

void multiply_avx512(const Product& product) {
  Product rest = product;
  while (rest.query_count > Avx512::kLanes) {
    const size_t count = std::min(rest.query_count, product::kVectors * Avx512::kLanes);
    product::multiply_queries<Avx512>(rest, 0, count);
    if (count == rest.query_count) return;
    rest.queries += count * rest.query_stride;
    rest.out += count * rest.out_stride;
    rest.query_count -= count;
  }
  multiply_avx2(rest);
}

}  // namespace truenear::cpu

#endif

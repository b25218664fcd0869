// 32 rows by 2 queries with vpmaddubsw and vpaddw, widened to 32 bits only once a stage.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_AVX2

#include "cpu/avx2/vectors.hpp"
#include "cpu/tiles/scan.hpp"
#include "cpu/tiles/word_tile.hpp"

namespace truenear::cpu {
namespace {

struct Avx2 : Avx2Vectors {
  template <size_t kQueries>
  using Tile = tiles::WordTile<Avx2, kQueries>;

  static constexpr Lanes kKind = Lanes::k16Bit;
  static constexpr size_t kMostQueries = 2;

  // Given intrinsics, GCC copies each sum to another register and back, and hoists loads until sums
  // spill. Volatile assembly holds it to the tile's order.
  TRUENEAR_AVX2 static void multiply(Integers& products, const Integers& rows,
                                     const Factor& factor) {
    asm volatile("vpmaddubsw %2, %1, %0" : "=x"(products) : "x"(rows), "x"(factor));
  }

  TRUENEAR_AVX2 static void add(Integers& sums, const Integers& products) {
    asm volatile("vpaddw %2, %1, %0" : "=x"(sums) : "x"(sums), "x"(products));
  }

  TRUENEAR_AVX2 static void widen(Integers& sums, const Integers& multiplier) {
    sums = reinterpret_cast<Integers>(
        _mm256_madd_epi16(reinterpret_cast<__m256i>(sums), reinterpret_cast<__m256i>(multiplier)));
  }
};

TRUENEAR_FLATTEN TRUENEAR_AVX2 size_t advance_avx2(const Leg& leg, const PairList& list) {
  return tiles::advance<Avx2>(leg, list);
}

constexpr Costs kCosts{
    .waiting = 4, .test = 16, .rescoring = 24, .appending = 180, .reflecting = 20};

}  // namespace

template <>
const Kernel& kernel_of<core::Isa::kAvx2>() {
  static constexpr Kernel kKernel{"i8-32x2-avx2", Avx2::kKind, kCosts, advance_avx2, multiply_avx2};
  return kKernel;
}

}  // namespace truenear::cpu

#endif

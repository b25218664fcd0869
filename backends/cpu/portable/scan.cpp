// 16 rows by 2 queries in 16-bit lanes, in the compiler's portable vector types.
#include "cpu/tiles/scan.hpp"
#include "cpu/tiles/word_tile.hpp"

namespace truenear::cpu {
namespace {

struct Portable {
  using Integers = uint32_t __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  using Signed = int32_t __attribute__((vector_size(16)));
  using Halves = uint16_t __attribute__((vector_size(16)));
  using SignedHalves = int16_t __attribute__((vector_size(16)));
  // The first and the second code of each lane.
  struct Factor {
    Halves even;
    Halves odd;
  };
  template <size_t kQueries>
  using Tile = tiles::WordTile<Portable, kQueries>;

  static constexpr Lanes kKind = Lanes::k16Bit;
  static constexpr size_t kLanes = 4;
  static constexpr size_t kMostQueries = 2;

  template <class Vector, class Value>
  static void fill(Vector& lanes, Value value) {
    lanes = value - Vector{};
  }

  static void load_factor(Factor& factor, const uint32_t* step) {
    const auto codes = reinterpret_cast<Halves>(*step - Integers{});
    factor = {reinterpret_cast<Halves>(reinterpret_cast<SignedHalves>(codes << 8) >> 8),
              reinterpret_cast<Halves>(reinterpret_cast<SignedHalves>(codes) >> 8)};
  }

  static void multiply(Integers& products, const Integers& rows, const Factor& factor) {
    const auto bytes = reinterpret_cast<Halves>(rows);
    products = reinterpret_cast<Integers>((bytes & 0xFF) * factor.even + (bytes >> 8) * factor.odd);
  }

  static void add(Integers& sums, const Integers& products) {
    sums = reinterpret_cast<Integers>(reinterpret_cast<Halves>(sums) +
                                      reinterpret_cast<Halves>(products));
  }

  static void widen(Integers& sums, const Integers& multiplier) {
    const Signed both =
        (reinterpret_cast<Signed>(sums << 16) >> 16) + (reinterpret_cast<Signed>(sums) >> 16);
    sums = reinterpret_cast<Integers>(both) * (multiplier >> 16);
  }

  static void add_product(Floats& sums, const Floats& values, float factor) {
    sums += values * factor;
  }

  static uint32_t reaching(const Floats (&margins)[8], float threshold) {
    Integers bits{};
    for (uint32_t vector = 0; vector < 8; ++vector) {
      bits |= reinterpret_cast<Integers>(margins[vector] >= threshold) & Integers{1, 2, 4, 8}
                                                                             << (vector * 4);
    }
    return bits[0] | bits[1] | bits[2] | bits[3];
  }

  static bool any_reaches(const Floats (&margins)[8], float threshold) {
    return reaching(margins, threshold) != 0;
  }
};

TRUENEAR_FLATTEN size_t advance_portable(const Leg& leg, const PairList& list) {
  return tiles::advance<Portable>(leg, list);
}

constexpr Costs kCosts{
    .waiting = 1.5, .test = 16, .rescoring = 12, .appending = 80, .reflecting = 12};

}  // namespace

template <>
const Kernel& kernel_of<core::Isa::kPortable>() {
  static constexpr Kernel kKernel{"i8-16x2-portable", Portable::kKind, kCosts, advance_portable,
                                  multiply_portable};
  return kKernel;
}

}  // namespace truenear::cpu

// Every value of every type, through the conversions of every instruction set.
#include "base/elements.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

namespace truenear::core {
namespace {

struct Floating {
  tn_dtype dtype;
  int fraction_bits;
  int bias;

  [[nodiscard]] unsigned infinity() const { return 0x7fffU >> fraction_bits << fraction_bits; }
  // By the definition. For infinity's bits, this is where the next finite value would be.
  [[nodiscard]] double magnitude(unsigned bits) const {
    const unsigned one = 1U << fraction_bits;
    const auto exponent = static_cast<int>(bits >> fraction_bits);
    return std::ldexp(bits % one + (exponent == 0 ? 0 : one),
                      std::max(exponent, 1) - bias - fraction_bits);
  }
};
constexpr std::array kFloating{Floating{TN_DTYPE_FLOAT16, 10, 15},
                               Floating{TN_DTYPE_BFLOAT16, 7, 127}};

std::vector<Isa> runnable_isas() {
  std::vector<Isa> found;
  for (const NamedIsa& named : kIsas) {
    if (can_run(named.isa)) found.push_back(named.isa);
  }
  return found;
}

TEST(Elements, EveryShortFloatWidensExactly) {
  std::vector<uint16_t> all(1U << 16);
  std::iota(all.begin(), all.end(), uint16_t{0});
  std::vector<float> values(all.size());
  for (const Isa isa : runnable_isas()) {
    for (const Floating& type : kFloating) {
      // Two calls, so that both end in part of a vector.
      widen(isa, type.dtype, all.data(), 1003, values.data());
      widen(isa, type.dtype, &all[1003], all.size() - 1003, &values[1003]);
      for (const unsigned bits : all) {
        if ((bits & 0x7fffU) >= type.infinity()) {
          ASSERT_FALSE(std::isfinite(values[bits])) << bits;
          continue;
        }
        ASSERT_EQ(std::abs(double{values[bits]}), type.magnitude(bits & 0x7fffU)) << bits;
        ASSERT_EQ(std::signbit(values[bits]), bits >= 0x8000) << bits;
      }
    }
  }
}

TEST(Elements, NarrowingGoesToTheNearestAndTiesToEven) {
  for (const Floating& type : kFloating) {
    std::vector<float> values;
    std::vector<uint16_t> wanted;
    const auto expect = [&](float value, unsigned bits) {
      values.insert(values.end(), {value, -value});
      wanted.push_back(static_cast<uint16_t>(bits));
      wanted.push_back(static_cast<uint16_t>(bits | 0x8000U));
    };
    for (unsigned bits = 0; bits < type.infinity(); ++bits) {
      const auto middle = static_cast<float>((type.magnitude(bits) + type.magnitude(bits + 1)) / 2);
      expect(static_cast<float>(type.magnitude(bits)), bits);
      expect(std::nextafter(middle, 0.0F), bits);
      expect(middle, bits + bits % 2);
      expect(std::nextafter(middle, INFINITY), bits + 1);
    }
    expect(std::numeric_limits<float>::max(), type.infinity());
    for (const Isa isa : runnable_isas()) {
      std::vector<uint16_t> found(values.size());
      narrow(isa, type.dtype, values.data(), values.size(), found.data());
      const auto wrong = std::ranges::mismatch(found, wanted).in1;
      ASSERT_EQ(wrong, found.end()) << values[static_cast<size_t>(wrong - found.begin())];
    }
  }
}

TEST(Elements, OnlyWhatAnIntegerTypeHoldsComesBack) {
  std::vector<float> values{1e30F, -1e30F, 4294967296.0F, 65536, 1e-30F};
  for (int halves = -700; halves <= 700; ++halves) values.push_back(static_cast<float>(halves) / 2);
  for (const Isa isa : runnable_isas()) {
    for (const auto& [dtype, least, most] :
         {std::tuple{TN_DTYPE_INT8, -128.0F, 127.0F}, std::tuple{TN_DTYPE_UINT8, 0.0F, 255.0F},
          std::tuple{TN_DTYPE_BIT, 0.0F, 1.0F}}) {
      std::vector<std::byte> stored(row_bytes(dtype, values.size()));
      std::vector<float> back(values.size());
      narrow(isa, dtype, values.data(), values.size(), stored.data());
      widen(isa, dtype, stored.data(), values.size(), back.data());
      for (size_t i = 0; i < values.size(); ++i) {
        const float value = values[i];
        ASSERT_EQ(back[i] == value, value == std::floor(value) && value >= least && value <= most)
            << element_type(dtype).name << ' ' << value;
      }
    }
  }
}

TEST(Elements, TheFirstBitIsTheHighest) {
  const std::array<float, 10> bits{1, 0, 0, 0, 0, 0, 1, 1, 0, 1};
  std::array<uint8_t, 2> packed{0xff, 0xff};
  narrow(best_isa(), TN_DTYPE_BIT, bits.data(), bits.size(), packed.data());
  EXPECT_EQ(packed, (std::array<uint8_t, 2>{0x83, 0x40}));
}

}  // namespace
}  // namespace truenear::core

// Compares one of our declarations with a vendor's.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <type_traits>

#include "cuda/family/calls.hpp"

namespace truenear::test {

// How a value is passed, and how much is behind it if it points at a scalar. Handles and device
// addresses are all opaque 64-bit words, as are pointers to structs and to void.
template <class Type>
std::string passed_as() {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<Type>>;
  if constexpr (std::is_pointer_v<Type> && std::is_scalar_v<Pointee>) {
    return passed_as<Pointee>() + "*";
  } else {
    return (std::is_floating_point_v<Type> ? "float" : "word") + std::to_string(8 * sizeof(Type));
  }
}

// The same, except that a float* may be a device address, which the host never follows.
template <class Ours, class Theirs>
bool passed_alike() {
  const bool is_device_floats =
      std::is_same_v<Ours, cuda_family::Address> && passed_as<Theirs>() == "float32*";
  return is_device_floats || passed_as<Ours>() == passed_as<Theirs>();
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
bool same_abi(const cuda_family::Call<OurResult(Ours...)>& /*call*/,
              TheirResult (* /*function*/)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
    return (passed_alike<OurResult, TheirResult>() && ... && passed_alike<Ours, Theirs>());
  } else {
    return false;
  }
}

}  // namespace truenear::test

#define TRUENEAR_SPELLING(name) #name

// The header's macros turn `name` into the symbol that a compiled program would use.
#define EXPECT_DECLARED(call, name)                     \
  EXPECT_STREQ((call).symbol, TRUENEAR_SPELLING(name)); \
  EXPECT_TRUE(truenear::test::same_abi(call, static_cast<decltype(&(name))>(nullptr))) << #name

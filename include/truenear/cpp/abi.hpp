#ifndef TRUENEAR_CPP_ABI_HPP
#define TRUENEAR_CPP_ABI_HPP

#include <cstdint>

#include "../truenear.h"
#include "mode.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

// These headers' ABI, in the form that tn_abi_version returns.
constexpr std::uint32_t needed_abi() { return (TN_ABI_MAJOR << 16) | TN_ABI_MINOR; }

constexpr bool is_compatible(std::uint32_t library_abi) {
  return library_abi >> 16 == TN_ABI_MAJOR && library_abi >= needed_abi();
}

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif

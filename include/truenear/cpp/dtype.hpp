#ifndef TRUENEAR_CPP_DTYPE_HPP
#define TRUENEAR_CPP_DTYPE_HPP

#include <cstddef>
#include <string>
#include <string_view>

#include "call.hpp"
#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

// How values are stored. Bits are packed eight to a byte, the first of them highest.
enum class DType : tn_dtype {
  float32 = TN_DTYPE_FLOAT32,
  float16 = TN_DTYPE_FLOAT16,
  bfloat16 = TN_DTYPE_BFLOAT16,
  int8 = TN_DTYPE_INT8,
  uint8 = TN_DTYPE_UINT8,
  bit = TN_DTYPE_BIT,
};

namespace detail {

constexpr std::size_t row_bytes(DType dtype, std::size_t dim) {
  if (dtype == DType::bit) return (dim + 7) / 8;
  if (dtype == DType::int8 || dtype == DType::uint8) return dim;
  return (dtype == DType::float32 ? 4 : 2) * dim;
}

}  // namespace detail

// The string lives as long as the process.
inline std::string_view dtype_name(DType dtype) {
  const char* name = TRUENEAR_CALL(tn_dtype_name)(static_cast<tn_dtype>(dtype));
  if (name == nullptr) {
    throw InputError("no dtype has the number " + std::to_string(static_cast<tn_dtype>(dtype)));
  }
  return name;
}

inline DType dtype_from_name(const std::string& name) {
  detail::check_no_nul(name, "a dtype's name");
  tn_dtype dtype = 0;
  detail::check(TRUENEAR_CALL(tn_dtype_from_name)(name.c_str(), &dtype));
  return static_cast<DType>(dtype);
}

TRUENEAR_NAMESPACE_END

#endif

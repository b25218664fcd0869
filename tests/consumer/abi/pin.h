/* Compile-time checks that hold the C ABI still. To add to the ABI, add lines and raise
 * TN_ABI_MINOR. Changing a line, other than the SIZE of a struct that may grow, breaks programs
 * that are already built, and so needs a new TN_ABI_MAJOR. */
#pragma once

#include <stddef.h>
#include <truenear/plugin.h>

#define HAS_TYPE(thing, ...) __builtin_types_compatible_p(__typeof__(thing), __VA_ARGS__)
/* Sizes and offsets are those of 64-bit targets. */
#define IS_BYTES(actual, expected) (sizeof(void*) != 8 || (actual) == (expected))

#define FUNCTION(name, ...) _Static_assert(HAS_TYPE(name, __VA_ARGS__), #name)
#define TYPE(name, ...) _Static_assert(HAS_TYPE(name, __VA_ARGS__), #name)
#define VALUE(name, value) _Static_assert((name) == (value), #name)
#define SIZE(name, bytes) _Static_assert(IS_BYTES(sizeof(name), bytes), #name)
#define FIELD(name, field, offset, ...)                                                    \
  _Static_assert(                                                                          \
      IS_BYTES(offsetof(name, field), offset) && HAS_TYPE(((name*)0)->field, __VA_ARGS__), \
      #name "." #field)

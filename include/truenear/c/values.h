/* Metadata, and the conditions of a filter. truenear.h has the rules of every call. */
#ifndef TRUENEAR_C_VALUES_H
#define TRUENEAR_C_VALUES_H

#include "library.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A tree of values, as in JSON. A row's metadata is an object with a member for each column that
 * it has, and a `where` is an object of conditions on those. docs/metadata.md has the rules. */
typedef int32_t tn_value_kind;
enum {
  TN_VALUE_NULL = 0,
  TN_VALUE_BOOL = 1,
  TN_VALUE_INT64 = 2,
  TN_VALUE_FLOAT64 = 3,
  TN_VALUE_STRING = 4,
  TN_VALUE_TIMESTAMP = 5,       /* microseconds since the start of 1970 in UTC */
  TN_VALUE_LOCAL_TIMESTAMP = 6, /* the same on a clock whose time zone is not known */
  TN_VALUE_LIST = 7,
  TN_VALUE_OBJECT = 8
};

typedef struct tn_value {
  tn_value_kind kind;
  const char* name; /* of a member of an object: UTF-8, NUL-terminated */
  size_t count;     /* the bytes of a string, or the items of a list or an object */
  union {
    int64_t integer; /* also for a boolean and a timestamp */
    double real;
    const char* text; /* UTF-8, which may hold NUL; the library's own is followed by one */
    const struct tn_value* items;
  } as;
} tn_value;

/* These describe values. `name` is null for any but a member of an object. */
static inline tn_value tn_integer_of(tn_value_kind kind, const char* name, int64_t integer) {
  const tn_value value = {kind, name, 0, {integer}};
  return value;
}
static inline tn_value tn_int64(const char* name, int64_t integer) {
  return tn_integer_of(TN_VALUE_INT64, name, integer);
}
static inline tn_value tn_float64(const char* name, double real) {
  tn_value value = {TN_VALUE_FLOAT64, name, 0, {0}};
  value.as.real = real;
  return value;
}
static inline tn_value tn_string(const char* name, const char* text) {
  tn_value value = {TN_VALUE_STRING, name, 0, {0}};
  while (text[value.count] != 0) ++value.count;
  value.as.text = text;
  return value;
}
static inline tn_value tn_list(const char* name, const tn_value* items, size_t count) {
  tn_value value = {TN_VALUE_LIST, name, count, {0}};
  value.as.items = items;
  return value;
}
static inline tn_value tn_object(const char* name, const tn_value* members, size_t count) {
  tn_value value = tn_list(name, members, count);
  value.kind = TN_VALUE_OBJECT;
  return value;
}

#ifdef __cplusplus
}
#endif

#endif

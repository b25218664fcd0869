/* Metrics, vectors, ids and labels. truenear.h has the rules of every call. */
#ifndef TRUENEAR_C_ROWS_H
#define TRUENEAR_C_ROWS_H

#include "library.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Higher is better for cosine and dot, and lower for the rest. Rows of bits take the last two,
 * which no other rows do. docs/exactness.md defines each. */
typedef int32_t tn_metric;
enum {
  TN_METRIC_COSINE = 0,
  TN_METRIC_DOT = 1,
  TN_METRIC_L2 = 2,
  TN_METRIC_L2SQ = 3,
  TN_METRIC_HAMMING = 4,
  TN_METRIC_JACCARD = 5
};

/* How values are stored. A score has the same bits as for the rows' float32 copy. A row of bits
 * takes (dim + 7) / 8 bytes, each with its first bit highest, and with zeros after the last bit.
 *
 * Rows may be given in any type. A gallery of float16 or bfloat16 rounds them to the nearest; any
 * other value that its type cannot hold is an error. Queries are never rounded. */
typedef int32_t tn_dtype;
enum {
  TN_DTYPE_FLOAT32 = 0,
  TN_DTYPE_FLOAT16 = 1,
  TN_DTYPE_BFLOAT16 = 2,
  TN_DTYPE_INT8 = 3,
  TN_DTYPE_UINT8 = 4,
  TN_DTYPE_BIT = 5
};

/* Vectors in the caller's memory. Value j of row i is data[i * row_stride + j * column_stride];
 * strides count floats and may be zero or negative. Where the call's options name another dtype,
 * `data` points to values of that type, and strides count those, or bytes for bits. */
typedef struct tn_matrix {
  const float* data;
  size_t rows;
  size_t dim;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
} tn_matrix;

/* Describes rows that lie one after another. */
static inline tn_matrix tn_dense(const float* data, size_t rows, size_t dim) {
  const tn_matrix matrix = {data, rows, dim, (ptrdiff_t)dim, 1};
  return matrix;
}

/* The same for rows of any type, which the call's options must name too. */
static inline tn_matrix tn_dense_of(tn_dtype dtype, const void* data, size_t rows, size_t dim) {
  const size_t stride = dtype == TN_DTYPE_BIT ? (dim + 7) / 8 : dim;
  const tn_matrix matrix = {(const float*)data, rows, dim, (ptrdiff_t)stride, 1};
  return matrix;
}

/* A gallery's ids are all of one kind, and so are its labels; the first of each decides.
 * TN_KEYS_NONE is a list in which no entry has a value, such as the labels of unlabelled rows. */
typedef int32_t tn_key_kind;
enum { TN_KEYS_NONE = 0, TN_KEYS_INT64 = 1, TN_KEYS_STRING = 2 };

/* A list of ids or labels. */
typedef struct tn_keys {
  tn_key_kind kind;
  size_t count;
  const int64_t* integers;    /* TN_KEYS_INT64 */
  const char* const* strings; /* TN_KEYS_STRING: UTF-8, NUL-terminated; null means no label */
  const uint8_t* present;     /* optional: 0 where a row has no label */
} tn_keys;

/* "cosine", "dot", "l2", "l2sq", "hamming" or "jaccard"; null for any other value. */
TN_API const char* tn_metric_name(tn_metric metric);
TN_API tn_status tn_metric_from_name(const char* name, tn_metric* metric);
/* "float32", "float16", "bfloat16", "int8", "uint8" or "bit"; null for any other value. */
TN_API const char* tn_dtype_name(tn_dtype dtype);
TN_API tn_status tn_dtype_from_name(const char* name, tn_dtype* dtype);

#ifdef __cplusplus
}
#endif

#endif

// The part that cuBLAS and rocBLAS share. Results are the driver's errors, for each to translate.
#pragma once

#include "drivers/simulator/machine.hpp"

namespace truenear::simulator {

// product = alpha * op(left) * op(right) + beta * product, with every matrix stored by columns.
struct Sgemm {
  bool transpose_left;
  bool transpose_right;
  int rows;
  int columns;
  int depth;
  float alpha;
  Address left;
  int left_stride;
  Address right;
  int right_stride;
  float beta;
  Address product;
  int product_stride;
};

// Unless a handle works in true float32, it cuts its inputs to the 10 fraction bits of TF32.
int create_blas(const char* symbol, void** blas, bool true_float);
int destroy_blas(const char* symbol, void* blas);
int set_blas_stream(const char* symbol, void* blas, void* stream);
int set_true_float(const char* symbol, void* blas, bool true_float);
int sgemm(const char* symbol, void* blas, const Sgemm& request);

}  // namespace truenear::simulator

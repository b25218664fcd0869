#include "drivers/simulator/blas.hpp"

#include <bit>

#include "drivers/simulator/handles.hpp"

namespace truenear::simulator {
namespace {

struct Blas {
  int device;
  bool true_float;
  void* stream = nullptr;
};

auto& handles = *new Handles<Blas>;

// A matrix as the product sees it, after any transposition.
class Matrix {
 public:
  Matrix(Address address, int rows, int columns, int stride, bool transposed)
      : row_step_(transposed ? static_cast<size_t>(stride) : 1),
        column_step_(transposed ? 1 : static_cast<size_t>(stride)) {
    require(rows > 0 && columns > 0, "sizes must be positive");
    require(stride >= (transposed ? columns : rows), "a stride must span a stored column");
    data_ = reinterpret_cast<float*>(
        device_bytes(address, (offset(rows - 1, columns - 1) + 1) * sizeof(float)));
  }

  float& operator()(int row, int column) const { return data_[offset(row, column)]; }

 private:
  [[nodiscard]] size_t offset(int row, int column) const {
    return static_cast<size_t>(row) * row_step_ + static_cast<size_t>(column) * column_step_;
  }

  size_t row_step_;
  size_t column_step_;
  float* data_ = nullptr;
};

void multiply(const Sgemm& request, const Matrix& left, const Matrix& right, const Matrix& product,
              uint32_t kept_bits) {
  const auto cut = [=](float value) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & kept_bits);
  };
  for (int column = 0; column < request.columns; ++column) {
    for (int row = 0; row < request.rows; ++row) {
      float sum = 0;
      for (int step = 0; step < request.depth; ++step) {
        sum += cut(left(row, step)) * cut(right(step, column));
      }
      // With a beta of zero, BLAS does not read the old value, which may be NaN.
      float& value = product(row, column);
      value = request.alpha * sum + (request.beta == 0 ? 0 : request.beta * value);
    }
  }
}

}  // namespace

int create_blas(const char* symbol, void** blas, bool true_float) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    *blas = handles.add({required_device(), true_float});
  });
}

int destroy_blas(const char* symbol, void* blas) {
  return vendor_call(symbol, CallKind::kUndo, [&] { handles.remove(blas); });
}

int set_blas_stream(const char* symbol, void* blas, void* stream) {
  return vendor_call(symbol, CallKind::kDevice, [&] { handles.at(blas).stream = stream; });
}

int set_true_float(const char* symbol, void* blas, bool true_float) {
  return vendor_call(symbol, CallKind::kDevice, [&] { handles.at(blas).true_float = true_float; });
}

int sgemm(const char* symbol, void* blas, const Sgemm& request) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    const Blas& handle = handles.at(blas);
    const Matrix left(request.left, request.rows, request.depth, request.left_stride,
                      request.transpose_left);
    const Matrix right(request.right, request.depth, request.columns, request.right_stride,
                       request.transpose_right);
    const Matrix product(request.product, request.rows, request.columns, request.product_stride,
                         false);
    const uint32_t kept_bits = handle.true_float ? 0xFFFFFFFFU : 0xFFFFE000U;
    enqueue(handle.stream, [=] { multiply(request, left, right, product, kept_bits); });
    ++device_at(handle.device).launches["sgemm"];
  });
}

}  // namespace truenear::simulator

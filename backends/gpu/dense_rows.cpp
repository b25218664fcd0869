#include "gpu/dense_rows.hpp"

#include <utility>

#include "base/sizes.hpp"
#include "gpu/launches.hpp"

namespace truenear::gpu {
namespace {

// Loading a vendor's BLAS takes time and device memory that smaller products would never repay.
constexpr size_t kLeastBlasMultiplications = size_t{1} << 18;

}  // namespace

const Mirror& DenseRows::stage(Lane& lane, size_t turn, size_t first_row, size_t count) const {
  Mirror& slab = lane.slabs[turn % 2];
  slab.reserve(session_.device.device(), count * row_bytes());
  std::copy_n(rows_ + first_row * session_.coder.dim, count * session_.coder.dim,
              slab.host<float>());
  return slab;
}

const Buffer* DenseRows::make_resident(Lane& lane) {
  const std::lock_guard guard(mutex_);
  if (!resident_) resident_.emplace(session_.residency, capacity_ * row_bytes(), "float32 rows");
  Buffer* buffer = resident_->buffer();
  if (buffer == nullptr || uploaded_ >= row_count_) return buffer;
  const size_t slab_rows = kSlabBytes / row_bytes();
  for (size_t row = uploaded_, turn = 0; row < row_count_; row += slab_rows, ++turn) {
    const size_t count = std::min(slab_rows, row_count_ - row);
    const Mirror& slab = stage(lane, turn, row, count);
    if (turn != 0) lane.stream->wait();
    lane.stream->upload(*buffer, row * row_bytes(), slab.host<void>(), count * row_bytes());
  }
  lane.stream->wait();
  uploaded_ = row_count_;
  return buffer;
}

void DenseRows::run(Stream& stream, const Gemm& gemm) const {
  const LoadedKernel* kernel = session_.kernels.multiply();
  const bool is_large = gemm.row_count * gemm.query_count * gemm.dim >= kLeastBlasMultiplications;
  if ((is_large || kernel == nullptr) && session_.device.has_blas() && stream.multiply(gemm))
    return;
  if (kernel == nullptr) {
    core::fail(TN_ERROR_BACKEND, "scores() has neither a working kernel nor a vendor's BLAS on ",
               session_.device.info().description);
  }
  launch_multiply(*kernel, stream, gemm);
}

void DenseRows::multiply(const tn_multiply_request& request) {
  const size_t dim = session_.coder.dim;
  const size_t query_count = request.query_count;
  Device& device = session_.device.device();
  const LanePool::Lease lane(session_.lanes);
  Stream& stream = *lane->stream;
  lane->busy = true;
  const Buffer* resident = make_resident(*lane);
  lane->queries.reserve(device, query_count * row_bytes());
  for (size_t query = 0; query < query_count; ++query) {
    std::copy_n(request.queries + query * request.query_stride, dim,
                lane->queries.host<float>() + query * dim);
  }
  lane->queries.upload(stream, query_count * row_bytes());

  const size_t piece_rows = kSlabBytes / sizeof(float) / std::max(query_count, resident ? 1 : dim);
  const size_t pieces = core::divide_up(request.row_count, piece_rows);
  const auto rows_in = [&](size_t piece) {
    return std::min(piece_rows, request.row_count - piece * piece_rows);
  };
  const auto start = [&](size_t piece) {
    const size_t count = rows_in(piece);
    size_t first_row = request.first_row + piece * piece_rows;
    const Buffer* rows = resident;
    if (rows == nullptr) {
      const Mirror& slab = stage(*lane, piece, std::exchange(first_row, 0), count);
      slab.upload(stream, count * row_bytes());
      rows = &slab.buffer();
    }
    Mirror& products = lane->products[piece % 2];
    products.reserve(device, count * query_count * sizeof(float));
    run(stream,
        {*rows, first_row, count, lane->queries.buffer(), query_count, dim, products.buffer()});
    products.download(stream, 0, count * query_count * sizeof(float));
  };
  // The host copies each piece out while the device works on the next.
  start(0);
  for (size_t piece = 0; piece < pieces; ++piece) {
    stream.wait();
    if (piece + 1 < pieces) start(piece + 1);
    for (size_t query = 0; query < query_count; ++query) {
      std::copy_n(lane->products[piece % 2].host<float>() + query * rows_in(piece), rows_in(piece),
                  request.products + query * request.product_stride + piece * piece_rows);
    }
  }
  lane->busy = false;
}

}  // namespace truenear::gpu

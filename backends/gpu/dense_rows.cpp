#include "gpu/dense_rows.hpp"

#include "base/sizes.hpp"

namespace truenear::gpu {
namespace {

// Loading a vendor's BLAS takes time and device memory that smaller products would never repay.
constexpr size_t kLeastBlasMultiplications = size_t{1} << 18;

}  // namespace

// `place` counts the buffer's rows.
void DenseRows::upload(Lane& lane, Buffer& buffer, size_t place, size_t first_row,
                       size_t count) const {
  const size_t step =
      rows_.dtype() == TN_DTYPE_FLOAT32 ? count : core::divide_up(kSlabBytes / 16, row_bytes());
  core::Scratch<float> room;
  for (size_t done = 0; done < count; done += step) {
    const size_t some = std::min(step, count - done);
    lane.upload(buffer, (place + done) * row_bytes(),
                std::as_bytes(
                    std::span(rows_.from(first_row + done).fetch(some, room), some * rows_.dim())));
  }
}

const Buffer* DenseRows::make_resident(Lane& lane) {
  const std::lock_guard guard(mutex_);
  if (!resident_) resident_.emplace(session_.residency, capacity_ * row_bytes());
  Buffer* buffer = resident_->buffer();
  if (buffer == nullptr) session_.note_no_room("float32 rows");
  if (buffer == nullptr || uploaded_ >= row_count_) return buffer;
  upload(lane, *buffer, uploaded_, uploaded_, row_count_ - uploaded_);
  lane.wait();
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
  kernel->multiply(stream, gemm);
}

void DenseRows::multiply(const tn_multiply_request& request) {
  const size_t dim = session_.coding.dim;
  const size_t query_count = request.query_count;
  Device& device = session_.device.device();
  const LanePool::Lease lane(session_.lanes);
  Stream& stream = *lane->stream;
  lane->busy = true;
  const Buffer* resident = make_resident(*lane);
  lane->exchange.reserve(device, query_count * row_bytes());
  for (size_t query = 0; query < query_count; ++query) {
    std::copy_n(request.queries + query * request.query_stride, dim,
                lane->exchange.host<float>() + query * dim);
  }
  lane->exchange.upload(stream, 0, query_count * dim);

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
      lane->slab.reserve(device, count * row_bytes());
      upload(*lane, *lane->slab, 0, first_row, count);
      rows = &*lane->slab;
      first_row = 0;
    }
    Mirror& products = lane->products[piece % 2];
    products.reserve(device, count * query_count * sizeof(float));
    run(stream,
        {*rows, first_row, count, lane->exchange.buffer(), query_count, dim, products.buffer()});
    products.download(stream, 0, count * query_count);
  };
  // The host copies each piece out while the device works on the next.
  start(0);
  for (size_t piece = 0; piece < pieces; ++piece) {
    lane->wait();
    if (piece + 1 < pieces) start(piece + 1);
    for (size_t query = 0; query < query_count; ++query) {
      std::copy_n(lane->products[piece % 2].host<float>() + query * rows_in(piece), rows_in(piece),
                  request.products + query * request.product_stride + piece * piece_rows);
    }
  }
  lane->busy = false;
}

}  // namespace truenear::gpu

#include "cuda/family/stream.hpp"

#include <climits>
#include <vector>

#include "base/failure.hpp"
#include "cuda/family/resources.hpp"

namespace truenear::cuda_family {

Stream::Stream(Context& context) : context_(context) {
  context.call(context.calls().create_stream, &stream_, kNonBlockingStream);
}

Stream::~Stream() {
  context_.clean_up([this] {
    // Destroying a stream does not wait for its work, which may still use the caller's memory.
    context_.runtime().attempt(context_.calls().synchronise, stream_);
    blas_.reset();
    context_.runtime().attempt(context_.calls().destroy_stream, stream_);
  });
}

void Stream::upload(gpu::Buffer& destination, size_t offset, const void* source, size_t bytes) {
  if (bytes == 0) return;
  context_.call(context_.calls().upload, Buffer::address_of(destination) + offset, source, bytes,
                stream_);
}

void Stream::download(void* destination, const gpu::Buffer& source, size_t offset, size_t bytes) {
  if (bytes == 0) return;
  context_.call(context_.calls().download, destination, Buffer::address_of(source) + offset, bytes,
                stream_);
}

void Stream::launch(const gpu::Kernel& kernel, size_t groups, size_t threads_in_group,
                    std::span<const gpu::Argument> arguments) {
  if (groups == 0) return;
  // CUDA limits the groups, and HIP the threads of all groups together.
  if (groups > INT_MAX || groups * threads_in_group > UINT_MAX) {
    core::fail(TN_ERROR_INTERNAL, "a launch of ", groups, " groups is larger than a grid can be");
  }
  struct Value {
    Address address;
    uint32_t number;
  };
  std::vector<Value> values(arguments.size());
  std::vector<void*> pointers(arguments.size());
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (const auto* buffer = std::get_if<const gpu::Buffer*>(&arguments[index])) {
      values[index].address = Buffer::address_of(**buffer);
      pointers[index] = &values[index].address;
    } else {
      values[index].number = std::get<uint32_t>(arguments[index]);
      pointers[index] = &values[index].number;
    }
  }
  context_.call(context_.calls().launch, Kernel::handle_of(kernel), static_cast<unsigned>(groups),
                1U, 1U, static_cast<unsigned>(threads_in_group), 1U, 1U, 0U, stream_,
                pointers.data(), nullptr);
}

bool Stream::multiply(const gpu::Gemm& gemm) {
  const Blas* blas = context_.blas();
  if (blas == nullptr) return false;
  const auto current = context_.make_current();
  if (!blas_) blas_ = std::make_unique<BlasHandle>(context_.runtime(), *blas, stream_);
  blas_->multiply(gemm);
  return true;
}

void Stream::wait() { context_.call(context_.calls().synchronise, stream_); }

}  // namespace truenear::cuda_family

#include "opencl/device.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/failure.hpp"
#include "base/sizes.hpp"

namespace truenear::opencl {
namespace {

template <class Handle>
using Held = std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

// Calls a clCreate... function, whose last parameter receives the status.
template <class Handle, class... Parameters, class... Arguments>
Held<Handle> create(const char* call, Handle (*make)(Parameters...), Status (*release)(Handle),
                    Arguments... arguments) {
  Status status = kSuccess;
  Held<Handle> handle(make(arguments..., &status), release);
  check(status, call);
  return handle;
}

Held<Memory> create_buffer(Context context, uint64_t flags, size_t bytes) {
  return create("clCreateBuffer", api().clCreateBuffer, api().clReleaseMemObject, context, flags,
                bytes, nullptr);
}

Held<Queue> create_queue(Context context, DeviceId device) {
  return create("clCreateCommandQueue", api().clCreateCommandQueue, api().clReleaseCommandQueue,
                context, device, uint64_t{0});
}

// OpenCL cannot say how much memory is free, so the device keeps count.
class Buffer final : public gpu::Buffer {
 public:
  Buffer(Context context, size_t bytes, std::atomic<uint64_t>& allocated)
      : memory_(create_buffer(context, kReadWrite, bytes)), bytes_(bytes), allocated_(allocated) {
    allocated_ += bytes;
  }
  ~Buffer() override { allocated_ -= bytes_; }

  static Memory of(const gpu::Buffer& buffer) {
    return static_cast<const Buffer&>(buffer).memory_.get();
  }

 private:
  Held<Memory> memory_;
  size_t bytes_;
  std::atomic<uint64_t>& allocated_;
};

// A host-side buffer that stays mapped is OpenCL's way to pinned memory.
class Pinned final : public gpu::Pinned {
 public:
  Pinned(Context context, Queue queue, size_t bytes)
      : queue_(queue),
        memory_(create_buffer(context, kReadWrite | kHostAccessible, bytes + kAlignment)) {
    Status status = kSuccess;
    mapping_ = api().clEnqueueMapBuffer(queue, memory_.get(), 1, kMapRead | kMapWrite, 0,
                                        bytes + kAlignment, 0, nullptr, nullptr, &status);
    check(status, "clEnqueueMapBuffer");
  }
  ~Pinned() override {
    api().clEnqueueUnmapMemObject(queue_, memory_.get(), mapping_, 0, nullptr, nullptr);
    api().clFinish(queue_);
  }

  [[nodiscard]] std::byte* data() const override {
    return static_cast<std::byte*>(mapping_) +
           (-reinterpret_cast<uintptr_t>(mapping_) % kAlignment);
  }

 private:
  static constexpr size_t kAlignment = 64;

  Queue queue_;
  Held<Memory> memory_;
  void* mapping_ = nullptr;
};

struct Kernel final : gpu::Kernel {
  Kernel(ProgramId program, const std::string& name)
      : kernel(create("clCreateKernel", api().clCreateKernel, api().clReleaseKernel, program,
                      name.c_str())) {}

  Held<KernelId> kernel;
  mutable std::mutex mutex;  // arguments are state of the kernel until it is enqueued
};

class Program final : public gpu::Program {
 public:
  Program(Context context, DeviceId device, const char* source)
      : program_(create("clCreateProgramWithSource", api().clCreateProgramWithSource,
                        api().clReleaseProgram, context, 1U, &source, nullptr)) {
    // Some compilers print their warnings on the host program's standard error. The int8 dot
    // product is a feature of OpenCL C 3.0, which a device compiles only when asked to.
    const char* options =
        device_text(device, kDeviceVersion).starts_with("OpenCL 3.") ? "-w -cl-std=CL3.0" : "-w";
    const Status status =
        api().clBuildProgram(program_.get(), 1, &device, options, nullptr, nullptr);
    if (status == kBuildFailure) {
      core::fail(TN_ERROR_BACKEND, "the kernels do not compile for this device: ",
                 text_of("clGetProgramBuildInfo", [&](size_t size, void* value, size_t* needed) {
                   return api().clGetProgramBuildInfo(program_.get(), device, kBuildLog, size,
                                                      value, needed);
                 }));
    }
    check(status, "clBuildProgram");
  }

  [[nodiscard]] std::unique_ptr<gpu::Kernel> kernel(const std::string& name) const override {
    return std::make_unique<Kernel>(program_.get(), name);
  }

 private:
  Held<ProgramId> program_;
};

class Stream final : public gpu::Stream {
 public:
  Stream(Context context, DeviceId device) : queue_(create_queue(context, device)) {}
  ~Stream() override { api().clFinish(queue_.get()); }

  void upload(gpu::Buffer& destination, size_t offset, const void* source, size_t bytes) override {
    submit("clEnqueueWriteBuffer", api().clEnqueueWriteBuffer, Buffer::of(destination), 0U, offset,
           bytes, source);
  }

  void download(void* destination, const gpu::Buffer& source, size_t offset,
                size_t bytes) override {
    submit("clEnqueueReadBuffer", api().clEnqueueReadBuffer, Buffer::of(source), 0U, offset, bytes,
           destination);
  }

  void launch(const gpu::Kernel& any_kernel, size_t groups, size_t threads_in_group,
              std::span<const gpu::Argument> arguments) override {
    const auto& [kernel, mutex] = static_cast<const Kernel&>(any_kernel);
    const std::lock_guard guard(mutex);
    for (uint32_t index = 0; index < arguments.size(); ++index) {
      const auto* number = std::get_if<uint32_t>(&arguments[index]);
      Memory memory =
          number ? nullptr : Buffer::of(*std::get<const gpu::Buffer*>(arguments[index]));
      check(number ? api().clSetKernelArg(kernel.get(), index, sizeof(*number), number)
                   : api().clSetKernelArg(kernel.get(), index, sizeof(void*), &memory),
            "clSetKernelArg");
    }
    const size_t threads = groups * threads_in_group;
    submit("clEnqueueNDRangeKernel", api().clEnqueueNDRangeKernel, kernel.get(), 1U, nullptr,
           &threads, &threads_in_group);
  }

  bool multiply(const gpu::Gemm& /*gemm*/) override { return false; }

  // clFinish may succeed though a command was cut off, which only the command's event tells.
  void wait() override {
    check(api().clFinish(queue_.get()), "clFinish");
    for (const Held<Event>& pending : std::exchange(events_, {})) {
      Event event = pending.get();
      check(api().clWaitForEvents(1, &event), "clWaitForEvents");
    }
  }

 private:
  // Without a flush the driver may hold work back until the next wait, and nothing would overlap.
  template <class Enqueue, class... Arguments>
  void submit(const char* call, Enqueue enqueue, Arguments... arguments) {
    core::reserve_more(events_, 1);
    Event event = nullptr;
    check(enqueue(queue_.get(), arguments..., 0, nullptr, &event), call);
    events_.emplace_back(event, api().clReleaseEvent);
    check(api().clFlush(queue_.get()), "clFlush");
  }

  Held<Queue> queue_;
  std::vector<Held<Event>> events_;
};

Held<Context> create_context(PlatformId platform, DeviceId device) {
  const intptr_t properties[] = {kContextPlatform, reinterpret_cast<intptr_t>(platform), 0};
  return create("clCreateContext", api().clCreateContext, api().clReleaseContext, &properties[0],
                1U, &device, nullptr, nullptr);
}

class Device final : public gpu::Device {
 public:
  Device(PlatformId platform, DeviceId device, uint64_t memory_bytes)
      : device_(device),
        memory_bytes_(memory_bytes),
        context_(create_context(platform, device)),
        mapping_queue_(create_queue(context_.get(), device)) {}

  std::unique_ptr<gpu::Buffer> allocate(size_t bytes) override {
    auto buffer = std::make_unique<Buffer>(context_.get(), bytes, allocated_);
    // Drivers allocate at first use. Using it now makes a lack of room show where it can be
    // handled.
    const char zero = 0;
    const Status status = api().clEnqueueWriteBuffer(mapping_queue_.get(), Buffer::of(*buffer), 1,
                                                     0, 1, &zero, 0, nullptr, nullptr);
    check(status == kOutOfResources ? kAllocationFailure : status, "clEnqueueWriteBuffer");
    return buffer;
  }
  std::unique_ptr<gpu::Pinned> allocate_pinned(size_t bytes) override {
    return std::make_unique<Pinned>(context_.get(), mapping_queue_.get(), bytes);
  }
  std::unique_ptr<gpu::Stream> new_stream() override {
    return std::make_unique<Stream>(context_.get(), device_);
  }
  std::unique_ptr<gpu::Program> load(const module::Image& image) override {
    return std::make_unique<Program>(context_.get(), device_, image.code.c_str());
  }
  uint64_t free_bytes() override {
    return memory_bytes_ - std::min(memory_bytes_, allocated_.load());
  }

 private:
  DeviceId device_;
  uint64_t memory_bytes_;
  Held<Context> context_;
  Held<Queue> mapping_queue_;
  std::atomic<uint64_t> allocated_{0};
};

}  // namespace

std::unique_ptr<gpu::Device> open_device(PlatformId platform, DeviceId device,
                                         uint64_t memory_bytes) {
  return std::make_unique<Device>(platform, device, memory_bytes);
}

}  // namespace truenear::opencl

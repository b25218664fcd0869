// All that the shared GPU host needs from a vendor's API.
//
// Every failed vendor call becomes a core::Failure that names the call and the error:
// TN_ERROR_MEMORY if memory ran out, and otherwise TN_ERROR_BACKEND. A constructor that throws
// leaks nothing, and destructors never throw. Any thread may make any call, and its current vendor
// context or device is as before afterwards. A Stream is used by one thread at a time; the rest by
// many. The host destroys everything that a Device made before the Device, and makes no call at all
// in a forked child.
#pragma once

#include <truenear/plugin.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "module/image.hpp"

namespace truenear::gpu {

class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

// Device memory.
class Buffer : public Resource {
 public:
  // Only where a kernel can reach one buffer from another by the difference of their addresses.
  [[nodiscard]] virtual std::optional<uint64_t> address() const { return std::nullopt; }
};

// Host memory that the device can copy to and from while the host works on; aligned to 64 bytes.
class Pinned : public Resource {
 public:
  [[nodiscard]] virtual std::byte* data() const = 0;
};

class Kernel : public Resource {};

// A module's code on one device. It outlives its kernels.
class Program : public Resource {
 public:
  [[nodiscard]] virtual std::unique_ptr<Kernel> kernel(const std::string& name) const = 0;
};

using Argument = std::variant<const Buffer*, uint32_t>;

// products[i * row_count + j] = query i . row (first_row + j); queries and rows are packed.
struct Gemm {
  const Buffer& rows;
  size_t first_row;
  size_t row_count;
  const Buffer& queries;
  size_t query_count;
  size_t dim;
  Buffer& products;
};

// Work runs in order, and is not held up by other streams, the vendor's default one included. Host
// memory in a copy is pinned, and is left alone until wait() returns. Destruction waits too.
class Stream : public Resource {
 public:
  virtual void upload(Buffer& destination, size_t offset, const void* source, size_t bytes) = 0;
  virtual void download(void* destination, const Buffer& source, size_t offset, size_t bytes) = 0;
  virtual void launch(const Kernel& kernel, size_t groups, size_t threads_in_group,
                      std::span<const Argument> arguments) = 0;
  // Through the vendor's BLAS, in true float32. Returns false if that library is not installed.
  virtual bool multiply(const Gemm& gemm) = 0;
  virtual void wait() = 0;
};

class Device : public Resource {
 public:
  [[nodiscard]] virtual std::unique_ptr<Buffer> allocate(size_t bytes) = 0;
  [[nodiscard]] virtual std::unique_ptr<Pinned> allocate_pinned(size_t bytes) = 0;
  [[nodiscard]] virtual std::unique_ptr<Stream> new_stream() = 0;
  // CUDA and HIP are given machine code or PTX, and OpenCL source. The message says so if the code
  // does not fit the device.
  [[nodiscard]] virtual std::unique_ptr<Program> load(const module::Image& image) = 0;
  // The whole memory, where the API cannot tell.
  [[nodiscard]] virtual uint64_t free_bytes() = 0;
};

struct DeviceInfo {
  std::string description;
  std::string target;         // what to compile for, such as "sm_90" or "gfx90a"; empty for OpenCL
  uint32_t architecture = 0;  // CUDA's compute capability times 10
  uint64_t memory_bytes = 0;
  // A rough figure. 0 for a device that shares the host's memory, which "auto" then never picks.
  double memory_bytes_per_second = 0;
  int driver_version = 0;  // CUDA's: 1000 x major + 10 x minor of the newest toolkit that it serves
};

class Driver : public Resource {
 public:
  // Makes no context, and so takes no device memory.
  [[nodiscard]] virtual std::vector<DeviceInfo> devices() = 0;
  [[nodiscard]] virtual std::unique_ptr<Device> open(size_t index) = 0;
};

struct Vendor {
  const char* name;  // of the back end
  module::Kind kind;
  const char* remedy;  // for when the driver cannot be opened or finds no device
  std::unique_ptr<Driver> (*open_driver)(const tn_host& host);
};

// Each plug-in defines this, and links to the shared host for the rest.
extern const Vendor kVendor;

}  // namespace truenear::gpu

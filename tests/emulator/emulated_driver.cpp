// A driver that runs each launch at once in the emulator, on buffers that end at a fence.
#include <cstring>

#include "emulator/emulator.hpp"
#include "emulator/fenced_buffer.hpp"
#include "gpu/driver.hpp"

namespace truenear::emulator {
namespace {

// Fresh memory is NaN as a float, and huge as a count.
struct Memory : FencedBuffer<std::byte> {
  explicit Memory(size_t bytes)
      : FencedBuffer(std::vector((bytes + 15) / 16 * 16, std::byte{0xFF})) {}
};

struct Buffer final : gpu::Buffer {
  explicit Buffer(size_t bytes) : memory(bytes) {}
  [[nodiscard]] std::optional<uint64_t> address() const override {
    return reinterpret_cast<uintptr_t>(memory.data);
  }
  static std::byte* data_of(const gpu::Buffer& any) {
    return static_cast<const Buffer&>(any).memory.data;
  }
  Memory memory;
};

struct Pinned final : gpu::Pinned {
  explicit Pinned(size_t bytes) : memory(bytes) {}
  [[nodiscard]] std::byte* data() const override { return memory.data; }
  Memory memory;
};

struct NamedKernel final : gpu::Kernel {
  explicit NamedKernel(std::string given) : name(std::move(given)) {}
  std::string name;
};

struct Program final : gpu::Program {
  [[nodiscard]] std::unique_ptr<gpu::Kernel> kernel(const std::string& name) const override {
    return std::make_unique<NamedKernel>(name);
  }
};

struct Stream final : gpu::Stream {
  void upload(gpu::Buffer& destination, size_t offset, const void* source, size_t bytes) override {
    std::memcpy(Buffer::data_of(destination) + offset, source, bytes);
  }
  void download(void* destination, const gpu::Buffer& source, size_t offset,
                size_t bytes) override {
    std::memcpy(destination, Buffer::data_of(source) + offset, bytes);
  }
  void launch(const gpu::Kernel& kernel, size_t groups, size_t threads,
              std::span<const gpu::Argument> arguments) override {
    std::vector<uint64_t> values(arguments.size());
    std::vector<void*> places;
    for (const gpu::Argument& argument : arguments) {
      uint64_t& value = values[places.size()];
      const auto* number = std::get_if<uint32_t>(&argument);
      value = number ? *number : std::get<const gpu::Buffer*>(argument)->address().value_or(0);
      places.push_back(&value);
    }
    emulator::launch(static_cast<const NamedKernel&>(kernel).name.c_str(),
                     static_cast<unsigned>(groups), static_cast<unsigned>(threads), places.data());
  }
  bool multiply(const gpu::Gemm& /*gemm*/) override { return false; }
  void wait() override {}
};

struct Device final : gpu::Device {
  std::unique_ptr<gpu::Buffer> allocate(size_t bytes) override {
    return std::make_unique<Buffer>(bytes);
  }
  std::unique_ptr<gpu::Pinned> allocate_pinned(size_t bytes) override {
    return std::make_unique<Pinned>(bytes);
  }
  std::unique_ptr<gpu::Stream> new_stream() override { return std::make_unique<Stream>(); }
  std::unique_ptr<gpu::Program> load(const module::Image& /*image*/) override {
    return std::make_unique<Program>();
  }
  uint64_t free_bytes() override { return UINT64_MAX; }
};

struct Driver final : gpu::Driver {
  std::vector<gpu::DeviceInfo> devices() override {
    return {{.description = "the emulator", .architecture = 90}};
  }
  std::unique_ptr<gpu::Device> open(size_t /*index*/) override {
    return std::make_unique<Device>();
  }
};

std::unique_ptr<gpu::Driver> open_driver(const tn_host& /*host*/) {
  return std::make_unique<Driver>();
}

}  // namespace
}  // namespace truenear::emulator

const truenear::gpu::Vendor truenear::gpu::kVendor{"emulated", module::Kind::kCuda, "",
                                                   emulator::open_driver};

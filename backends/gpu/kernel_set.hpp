#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "gpu/driver.hpp"

namespace truenear::gpu {

class OpenDevice;

// One entry of a module's function table, on a device.
class LoadedKernel {
 public:
  LoadedKernel(const Program& program, module::Function function);

  [[nodiscard]] const std::string& name() const { return function_.name; }
  // Covers rows x queries with the kernel's tiles, once the arguments are found to fit its entry.
  void launch(Stream& stream, size_t rows, size_t queries,
              std::initializer_list<Argument> arguments) const;
  void multiply(Stream& stream, const Gemm& gemm) const;

 private:
  module::Function function_;
  std::unique_ptr<Kernel> kernel_;
};

// The kernels of one module that passed their check on one device.
class KernelSet {
 public:
  // Fails unless there is a scan kernel for any number of queries.
  KernelSet(OpenDevice& device, const module::Image& image);

  // The one dimension that the kernels serve; 0 for any.
  [[nodiscard]] size_t dim() const { return dim_; }
  [[nodiscard]] const LoadedKernel& scan(size_t query_count) const;
  [[nodiscard]] const LoadedKernel& select() const;
  // Null if it was rejected.
  [[nodiscard]] const LoadedKernel* multiply() const;
  // Why each kernel that the device should run is not used.
  [[nodiscard]] const std::vector<std::string>& rejections() const { return rejections_; }

 private:
  void admit(OpenDevice& device, const module::Function& function);
  [[nodiscard]] const LoadedKernel* find(const char* name) const;
  [[nodiscard]] const LoadedKernel* find_scan(size_t query_count) const;

  size_t dim_;
  std::unique_ptr<Program> program_;
  std::vector<LoadedKernel> kernels_;
  std::vector<std::string> rejections_;
};

}  // namespace truenear::gpu

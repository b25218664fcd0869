#include "gpu/kernel_set.hpp"

#include <algorithm>
#include <utility>

#include "base/failure.hpp"
#include "base/sizes.hpp"
#include "gpu/kernel_check.hpp"
#include "gpu/kernels/functions.hpp"

namespace truenear::gpu {
namespace {

const char* type_name(bool is_buffer) { return is_buffer ? "a buffer" : "a uint32"; }

}  // namespace

LoadedKernel::LoadedKernel(const Program& program, module::Function function)
    : function_(std::move(function)), kernel_(program.kernel(function_.name)) {}

void LoadedKernel::launch(Stream& stream, size_t rows, size_t queries,
                          std::initializer_list<Argument> arguments) const {
  if (arguments.size() != function_.arguments.size()) {
    core::fail(TN_ERROR_BACKEND, name(), " takes ", function_.arguments.size(),
               " arguments by the module's function table, but is given ", arguments.size());
  }
  for (size_t index = 0; index < arguments.size(); ++index) {
    const bool is_buffer = std::holds_alternative<const Buffer*>(arguments.begin()[index]);
    if (is_buffer != (function_.arguments[index] == module::ArgumentType::kBuffer)) {
      core::fail(TN_ERROR_BACKEND, "argument ", index, " of ", name(), " is ",
                 type_name(!is_buffer), " by the module's function table, but is given ",
                 type_name(is_buffer));
    }
  }
  if (function_.threads == 0 || function_.tile_rows == 0 || function_.tile_queries == 0) {
    core::fail(TN_ERROR_BACKEND, "the module's function table gives ", name(), " an empty tile");
  }
  const size_t groups =
      core::divide_up(rows, function_.tile_rows) * core::divide_up(queries, function_.tile_queries);
  stream.launch(*kernel_, groups, function_.threads, {arguments.begin(), arguments.size()});
}

KernelSet::KernelSet(Device& device, const DeviceInfo& info, const module::Image& image)
    : dim_(image.dim), program_(device.load(image)) {
  for (const module::Function& function : image.functions) {
    if (function.least_architecture > info.architecture) continue;
    try {
      LoadedKernel kernel(*program_, function);
      const auto check = function.name == kMultiplyKernel ? check_multiply : check_scan;
      check(device, kernel, dim_);
      kernels_.push_back(std::move(kernel));
    } catch (const core::Failure& failure) {
      if (failure.status() == TN_ERROR_MEMORY) throw;
      rejections_.push_back(
          core::concat("kernel ", function.name, " is not used: ", failure.what()));
    }
  }
  if (find_scan(1) != nullptr) return;
  std::string reasons;
  for (const std::string& rejection : rejections_) reasons += "; " + rejection;
  core::fail(TN_ERROR_BACKEND, "no scan kernel works on ", info.description, reasons);
}

const LoadedKernel* KernelSet::find(const char* name) const {
  const auto found = std::find_if(kernels_.begin(), kernels_.end(),
                                  [name](const auto& kernel) { return kernel.name() == name; });
  return found == kernels_.end() ? nullptr : &*found;
}

// Every scan kernel takes any number of queries, so if no suitable one works, any that does is
// used.
const LoadedKernel* KernelSet::find_scan(size_t query_count) const {
  const LoadedKernel* last_resort = nullptr;
  for (const ScanPreference& preference : kScanPreferences) {
    const LoadedKernel* kernel = find(preference.name);
    if (kernel == nullptr) continue;
    if (query_count >= preference.least_queries) return kernel;
    last_resort = kernel;
  }
  return last_resort;
}

const LoadedKernel& KernelSet::scan(size_t query_count) const { return *find_scan(query_count); }

const LoadedKernel* KernelSet::multiply() const { return find(kMultiplyKernel); }

}  // namespace truenear::gpu

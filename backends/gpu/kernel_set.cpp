#include "gpu/kernel_set.hpp"

#include <algorithm>
#include <utility>

#include "base/failure.hpp"
#include "base/sizes.hpp"
#include "gpu/kernel_check.hpp"
#include "gpu/kernels/functions.hpp"
#include "gpu/runtime.hpp"
#include "gpu/words.hpp"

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

void LoadedKernel::multiply(Stream& stream, const Gemm& gemm) const {
  launch(stream, gemm.row_count, gemm.query_count,
         {&gemm.rows, word(gemm.first_row), word(gemm.row_count), word(gemm.dim), &gemm.queries,
          word(gemm.query_count), &gemm.products});
}

void KernelSet::admit(OpenDevice& device, const module::Function& function) {
  LoadedKernel kernel(*program_, function);
  const std::string fault = function.name == kMultiplyKernel
                                ? check_multiply(device.device(), kernel, dim_)
                                : check_scan(device, *this, kernel);
  if (fault.empty()) return kernels_.push_back(std::move(kernel));
  rejections_.push_back(
      core::concat("kernel ", function.name, " is not used: it failed its self-check: ", fault));
}

// A driver's error may pass, so a kernel that meets one is tried again after all the others.
KernelSet::KernelSet(OpenDevice& device, const module::Image& image)
    : dim_(image.dim), program_(device.device().load(image)) {
  const DeviceInfo& info = device.info();
  const auto selects = std::ranges::find(image.functions, kSelectKernel, &module::Function::name);
  if (selects == image.functions.end())
    core::fail(TN_ERROR_BACKEND, "the module has no function '", kSelectKernel, "'");
  kernels_.emplace_back(*program_, *selects);  // the scans' checks cover it
  std::vector<module::Function> waiting = image.functions;
  for (size_t index = 0; index < waiting.size(); ++index) {
    const module::Function function = waiting[index];
    if (function.name == kSelectKernel || function.least_architecture > info.architecture) continue;
    try {
      admit(device, function);
    } catch (const core::Failure& failure) {
      if (failure.status() != TN_ERROR_BACKEND) throw;
      if (index < image.functions.size()) {
        waiting.push_back(function);
      } else {
        rejections_.push_back(
            core::concat("kernel ", function.name, " is not used: ", failure.what()));
      }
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

const LoadedKernel& KernelSet::select() const { return *find(kSelectKernel); }

const LoadedKernel* KernelSet::multiply() const { return find(kMultiplyKernel); }

}  // namespace truenear::gpu

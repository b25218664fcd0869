// Modules and launches. The loaded code is only checked for its targets; what runs is the kernels'
// source, in the emulator.
#include <algorithm>
#include <cstring>
#include <vector>

#include "drivers/simulator/handles.hpp"
#include "emulator/emulator.hpp"
#include "gpu/kernels/functions.hpp"

namespace truenear::simulator {
namespace {

constexpr size_t kMemberCountArgument = 5;

struct Module {
  int device;
  std::vector<module::Function> functions;
};

auto& modules = *new Handles<Module>;

const module::Function& function_of(void* kernel) {
  for (const auto& [handle, loaded] : modules.all()) {
    for (const module::Function& function : loaded->functions) {
      if (&function != kernel) continue;
      require_owner(loaded->device);
      return function;
    }
  }
  require(false, "the kernel's module must be loaded");
  throw Refusal{kInvalidValue};
}

union Value {
  std::byte* buffer;
  uint32_t number;
};

// A launch copies its arguments at once.
std::vector<Value> copy_arguments(const module::Function& function, void** arguments) {
  std::vector<Value> values(function.arguments.size());
  for (size_t index = 0; index < values.size(); ++index) {
    if (function.arguments[index] == module::ArgumentType::kBuffer) {
      values[index].buffer = device_bytes(*static_cast<const Address*>(arguments[index]), 1);
    } else {
      values[index].number = *static_cast<const uint32_t*>(arguments[index]);
    }
  }
  if (function.name == control().faulty_kernel) values[kMemberCountArgument].number /= 2;
  return values;
}

}  // namespace

int load_module(const char* symbol, void** module, const void* code) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    const std::string& target = device_at(required_device()).target;
    if (!code_fits(static_cast<const char*>(code), target)) throw Refusal{kNoBinaryForGpu};
    const unsigned long architecture = target.starts_with("sm_") ? std::stoul(target.substr(3)) : 0;
    Module loaded{current_device(), gpu::kernel_functions(kKind)};
    std::erase_if(loaded.functions, [&](const module::Function& function) {
      return function.least_architecture > architecture ||
             !emulator::has_kernel(function.name.c_str());
    });
    *module = modules.add(std::move(loaded));
  });
}

int unload_module(const char* symbol, void* module) {
  return vendor_call(symbol, CallKind::kUndo, [&] { modules.remove(module); });
}

int find_kernel(const char* symbol, void** kernel, void* module, const char* name) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    auto& functions = modules.at(module).functions;
    const auto found = std::ranges::find(functions, name, &module::Function::name);
    if (found == functions.end()) throw Refusal{kNotFound};
    *kernel = &*found;
  });
}

int launch(const char* symbol, const Launch& request) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    const module::Function& function = function_of(request.kernel);
    const unsigned groups = request.groups[0];
    require(groups != 0 && request.groups == std::array{groups, 1U, 1U},
            "the grid must be one-dimensional and not empty");
    require(request.threads == std::array{function.threads, 1U, 1U},
            "a group must have the kernel's own number of threads");
    require(request.shared_bytes == 0 && request.extra == nullptr,
            "neither dynamic shared memory nor packed arguments are simulated");
    enqueue(request.stream, [name = function.name, groups, threads = function.threads,
                             values = copy_arguments(function, request.arguments)]() mutable {
      std::vector<void*> pointers(values.size());
      std::ranges::transform(values, pointers.begin(), [](Value& value) { return &value; });
      emulator::launch(name.c_str(), groups, threads, pointers.data());
    });
    ++device_at(required_device()).launches[function.name];
  });
}

}  // namespace truenear::simulator

#ifndef TRUENEAR_CPP_MODULE_HPP
#define TRUENEAR_CPP_MODULE_HPP

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "call.hpp"
#include "error.hpp"
#include "paths.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Each group of threads of a kernel works on one tile of rows by queries.
struct Function {
  std::string name;
  std::vector<std::string> arguments;  // each "buffer" or "uint32"
  std::uint32_t threads = 0;           // in a group
  std::uint32_t tile_rows = 0;
  std::uint32_t tile_queries = 0;
  std::uint32_t least_architecture = 0;  // CUDA's compute capability times 10; 0 for any
};

struct Source {
  std::string name;
  std::string text;
};

struct CompileOptions {
  // The one dimension to serve. 0: any.
  std::size_t dim = 0;
  // "auto", "none", "nvrtc", "nvcc", "hiprtc" or "hipcc". Empty: TRUENEAR_COMPILER, or "auto".
  std::string compiler = {};
};

// Device code with its function table and sources. It never changes; copies share it, and threads
// may too. Where its back end finds no device it is a fallback, which does everything but run.
class Module {
 public:
  // `target` is such as "cuda:sm_90", "hip:gfx90a" or "opencl". With no compiler the module holds
  // source, and note() says so.
  [[nodiscard]] static Module compile(const std::string& target,
                                      const CompileOptions& options = {}) {
    detail::check_no_nul(target, "a target");
    detail::check_no_nul(options.compiler, "a compiler's name");
    const tn_compile_options native{sizeof native, options.dim, options.compiler.c_str()};
    return make(TRUENEAR_CALL(tn_module_compile), target.c_str(), &native);
  }

  // A module that is cut, altered or of another version is a FileError, here and in from_bytes.
  [[nodiscard]] static Module load(const std::filesystem::path& path) {
    return make(TRUENEAR_CALL(tn_module_load), detail::native_path(path).c_str());
  }
  [[nodiscard]] static Module from_bytes(std::span<const std::byte> bytes) {
    return make(TRUENEAR_CALL(tn_module_from_bytes), bytes.data(), bytes.size());
  }

  // The file appears whole or not at all.
  void save(const std::filesystem::path& path) const {
    detail::check(TRUENEAR_CALL(tn_module_save)(native(), detail::native_path(path).c_str()));
  }

  [[nodiscard]] std::string kind() const { return info().kind; }
  [[nodiscard]] std::string format() const { return info().format; }
  // 0 if it serves any.
  [[nodiscard]] std::size_t dim() const { return info().dim; }
  [[nodiscard]] std::uint32_t kernel_interface() const { return info().kernel_interface; }
  [[nodiscard]] bool runnable() const { return info().runnable != 0; }
  // What a fallback module lacks and what to do; otherwise empty.
  [[nodiscard]] std::string reason() const { return text(info().reason); }
  // Why compiling gave source in place of machine code; otherwise empty.
  [[nodiscard]] std::string note() const { return text(info().note); }

  [[nodiscard]] std::vector<std::string> targets() const {
    const tn_module_info about = info();
    return {about.targets, about.targets + about.target_count};
  }

  [[nodiscard]] std::vector<Function> functions() const {
    const tn_module_info about = info();
    std::vector<Function> table(about.function_count);
    for (std::size_t i = 0; i < table.size(); ++i) table[i] = copy_of(*about.functions[i]);
    return table;
  }

  // A function that can run here. A fallback module throws BackendError.
  [[nodiscard]] Function function(const std::string& name) const {
    detail::check_no_nul(name, "a function's name");
    const tn_function_info* found = nullptr;
    detail::check(TRUENEAR_CALL(tn_module_function)(native(), name.c_str(), &found));
    return copy_of(*found);
  }

  [[nodiscard]] std::vector<Source> sources() const {
    const tn_module_info about = info();
    std::vector<Source> files(about.source_count);
    for (std::size_t i = 0; i < files.size(); ++i) {
      files[i] = {about.sources[i]->name, about.sources[i]->text};
    }
    return files;
  }

  // What the driver is given, and what save writes. Both live as long as the module.
  [[nodiscard]] std::span<const std::byte> code() const {
    return {static_cast<const std::byte*>(info().code), info().code_size};
  }
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(info().bytes), info().byte_count};
  }

  [[nodiscard]] const tn_module* native() const {
    if (!handle_) throw InputError("the module was moved from");
    return handle_.get();
  }

 private:
  Module() = default;

  template <class Make, class... Arguments>
  static Module make(Make make_native, Arguments... arguments) {
    const auto free_native = TRUENEAR_CALL(tn_module_free);
    tn_module* made = nullptr;
    detail::check(make_native(arguments..., &made));
    Module owner;
    owner.handle_.reset(made, free_native);
    return owner;
  }

  static std::string text(const char* maybe) { return maybe != nullptr ? maybe : ""; }

  static Function copy_of(const tn_function_info& native) {
    return {native.name,         {native.arguments, native.arguments + native.argument_count},
            native.threads,      native.tile_rows,
            native.tile_queries, native.least_architecture};
  }

  [[nodiscard]] tn_module_info info() const {
    tn_module_info about{};
    about.struct_size = sizeof about;
    detail::check(TRUENEAR_CALL(tn_module_describe)(native(), &about));
    return about;
  }

  std::shared_ptr<tn_module> handle_;
};

[[nodiscard]] inline Module compile(const std::string& target, const CompileOptions& options = {}) {
  return Module::compile(target, options);
}

TRUENEAR_NAMESPACE_END

#endif

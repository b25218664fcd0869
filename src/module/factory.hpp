// The one way to a module. Compiling and loading both end in make_module, which decides whether
// this machine can run it.
#pragma once

#include <truenear/truenear.h>

#include <memory>
#include <string>
#include <string_view>

#include "module/image.hpp"
#include "registry/registry.hpp"

namespace truenear::core {

// It never changes. Plug-ins put the code on their devices, so it holds no device state.
class Module {
 public:
  [[nodiscard]] const module::Image& image() const { return image_; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  // For a fallback module, what is missing and what to do; otherwise empty.
  [[nodiscard]] const std::string& fallback_reason() const { return fallback_reason_; }
  // Why compiling gave source in place of machine code; otherwise empty.
  [[nodiscard]] const std::string& note() const { return note_; }

  // The index in the function table. Fails on a fallback module.
  [[nodiscard]] size_t find_function(std::string_view name) const;
  // The device for a gallery that names this module, or an error that says why there is none.
  [[nodiscard]] Placement placement(std::string_view backend, size_t dim) const;
  // What such a gallery gives its plug-in: nothing, with a warning, if the kernels are outdated.
  [[nodiscard]] std::string bytes_to_run() const;

 private:
  friend Module make_module(module::Image image, std::string note);
  Module() = default;

  void require_runtime(std::string_view purpose) const;

  module::Image image_;
  std::string bytes_;
  std::string fallback_reason_;
  std::string note_;
};

Module make_module(module::Image image, std::string note);

Module compile_module(std::string_view target, const tn_compile_options& options);
Module load_module(const std::string& path);

}  // namespace truenear::core

// Carries the front end's options and paths into the C ABI.
#ifndef TRUENEAR_CPP_NATIVE_OPTIONS_HPP
#define TRUENEAR_CPP_NATIVE_OPTIONS_HPP

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "call.hpp"
#include "error.hpp"
#include "options.hpp"
#include "progress.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

// The deleter is looked up when the gallery is made, so the destructor has nothing that can fail.
using GalleryHandle = std::unique_ptr<tn_gallery, void (*)(tn_gallery*)>;

inline std::string native_path(const std::filesystem::path& path) {
  std::string text = path.string();
  check_no_nul(text, "a path");
  return text;
}

inline const char* native_model(const std::optional<std::string>& model) {
  if (!model) return nullptr;
  check_no_nul(*model, "a model's name");
  return model->c_str();
}

template <typename Call>
void call_with_options(const Progress& progress, const char* model, const Call& call) {
  ProgressBridge bridge(progress);
  tn_write_options native{};
  native.struct_size = sizeof native;
  native.progress = bridge.native();
  native.model = model;
  bridge.finish(call(&native));
}

template <typename Call>
void call_with_options(const Progress& progress, const Call& call) {
  call_with_options(progress, nullptr, call);
}

template <typename Make>
GalleryHandle make_gallery(const GalleryOptions& options, const Make& make) {
  check_no_nul(options.backend, "a back end's name");
  ProgressBridge bridge(options.progress);
  tn_gallery_options native{};
  native.struct_size = sizeof native;
  native.backend = options.backend.c_str();
  native.model = native_model(options.model);
  native.threads = options.threads;
  native.module = options.module ? options.module->native() : nullptr;
  native.next_id = options.next_id;
  native.progress = bridge.native();
  GalleryHandle handle(nullptr, TRUENEAR_CALL(tn_gallery_free));
  tn_gallery* gallery = nullptr;
  const tn_status status = make(&native, &gallery);
  handle.reset(gallery);
  bridge.finish(status);
  return handle;
}

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif

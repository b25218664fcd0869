// Carries the front end's options and paths into the C ABI.
#ifndef TRUENEAR_CPP_NATIVE_OPTIONS_HPP
#define TRUENEAR_CPP_NATIVE_OPTIONS_HPP

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "call.hpp"
#include "error.hpp"
#include "options.hpp"
#include "paths.hpp"
#include "progress.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

// The deleter is looked up when the gallery is made, so the destructor has nothing that can fail.
using GalleryHandle = std::unique_ptr<tn_gallery, void (*)(tn_gallery*)>;

constexpr std::uint32_t all_fields() { return TN_GET_VECTORS | TN_GET_IDS | TN_GET_LABELS; }

inline const tn_keys* or_null(const std::optional<Keys>& keys) {
  return keys ? keys->native() : nullptr;
}

inline const char* native_model(const std::optional<std::string>& model) {
  if (!model) return nullptr;
  check_no_nul(*model, "a model's name");
  return model->c_str();
}

inline tn_dtype native_dtype(const MatrixView& vectors) {
  return static_cast<tn_dtype>(vectors.dtype());
}

template <typename Call>
void call_with_options(const Progress& progress, const Call& call, tn_write_options native = {}) {
  ProgressBridge bridge(progress);
  native.struct_size = sizeof native;
  native.progress = bridge.native();
  bridge.finish(call(&native));
}

// For a call that takes rows.
template <typename Options, typename Call>
void call_with_rows(const MatrixView& rows, const Options& options, const Call& call) {
  tn_write_options native{};
  native.model = native_model(options.model);
  native.dtype = native_dtype(rows);
  if constexpr (requires { options.metadata; }) native.metadata = options.metadata.native();
  call_with_options(options.progress, call, native);
}

// What the options of search, identify and the surveys have in common.
template <typename Native, typename Options>
Native with_filters(const Options& options, ProgressBridge& bridge) {
  Native native{};
  native.struct_size = sizeof native;
  native.only_ids = or_null(options.only_ids);
  native.only_labels = or_null(options.only_labels);
  native.exclude_ids = or_null(options.exclude_ids);
  native.exclude_labels = or_null(options.exclude_labels);
  native.where = options.where.native();
  native.model = native_model(options.model);
  native.progress = bridge.native();
  return native;
}

// Returns what call(arguments..., options, &output) hands out.
template <typename Output, typename Call, typename... Arguments>
Output* survey(Call call, const SurveyOptions& options, Arguments... arguments) {
  ProgressBridge bridge(options.progress);
  auto native = with_filters<tn_survey_options>(options, bridge);
  native.other_labels = options.other_labels ? 1 : 0;
  if (options.strangers) {
    native.strangers = options.strangers->native();
    native.dtype = native_dtype(*options.strangers);
  }
  Output* output = nullptr;
  bridge.finish(call(arguments..., &native, &output));
  return output;
}

inline tn_gallery_info describe(const tn_gallery* gallery) {
  tn_gallery_info info{};
  info.struct_size = sizeof info;
  check(TRUENEAR_CALL(tn_gallery_describe)(gallery, &info));
  return info;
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
  native.dtype = static_cast<tn_dtype>(options.dtype);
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

#include "module/factory.hpp"

#include "base/failure.hpp"
#include "base/log.hpp"
#include "base/os/process.hpp"
#include "base/strings.hpp"
#include "base/whole_file.hpp"
#include "module/compile.hpp"
#include "module/generate.hpp"

namespace truenear::core {
namespace {

std::string backend_of(module::Kind kind) {
  return kind == module::Kind::kHip ? "rocm" : module::kind_name(kind);
}

bool fallback_is_forced() {
  const std::string given = os::environment_variable("TRUENEAR_FORCE_FALLBACK");
  const std::string word = in_lower_case(given);
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word.empty() || word == "0" || word == "false" || word == "no" || word == "off") return false;
  fail_input("TRUENEAR_FORCE_FALLBACK is '", given, "'; it must be 1, 0, true or false");
}

std::string why_fallback(module::Kind kind) {
  if (fallback_is_forced()) {
    return "TRUENEAR_FORCE_FALLBACK is set. Save the module and load it without that variable";
  }
  const std::string absence = why_no_device(backend_of(kind));
  if (absence.empty()) return "";
  return concat(absence, ". Or save the module and load it where the back end '", backend_of(kind),
                "' is available");
}

}  // namespace

Module make_module(module::Image image, std::string note) {
  Module made;
  made.fallback_reason_ = why_fallback(image.kind);
  made.bytes_ = module::serialise(image);
  made.image_ = std::move(image);
  made.note_ = std::move(note);
  return made;
}

Module compile_module(std::string_view target_text, const tn_compile_options& options) {
  const module::Target target = module::parse_target(target_text);
  if (options.dim > TN_MAX_DIM) {
    fail_input("the dimension is ", options.dim, "; the limit is ", TN_MAX_DIM);
  }
  module::Image source = module::source_image(target.kind, static_cast<uint32_t>(options.dim));
  module::Compiled compiled = module::compile(source, target.architectures,
                                              options.compiler != nullptr ? options.compiler : "");
  if (compiled.image) return make_module(std::move(*compiled.image), "");
  std::string note =
      concat("the module holds source, to be compiled at first use, because ", compiled.absence);
  log(TN_LOG_WARN, note);
  return make_module(std::move(source), std::move(note));
}

Module load_module(const std::string& path) {
  const std::string bytes = core::read_whole_file(path);
  module::Image image;
  try {
    image = module::parse(bytes);
  } catch (const Failure& failure) {
    fail(failure.status(), path, ": ", failure.what());
  }
  return make_module(std::move(image), "");
}

void Module::require_runtime(std::string_view purpose) const {
  if (fallback_reason_.empty()) return;
  fail(TN_ERROR_BACKEND, "this ", module::kind_name(image_.kind),
       " module is a fallback, which cannot ", purpose, ": ", fallback_reason_);
}

size_t Module::find_function(std::string_view name) const {
  require_runtime(concat("give the function '", name, "'"));
  std::vector<std::string> names;
  for (const module::Function& function : image_.functions) {
    if (function.name == name) return names.size();
    names.push_back(function.name);
  }
  fail_input("the module has no function '", name, "'; it has: ", join(names));
}

Placement Module::placement(std::string_view backend, size_t dim) const {
  const std::string own = backend_of(image_.kind);
  const auto is_own = [&](std::string_view name) { return name.substr(0, name.find(':')) == own; };
  const std::string preferred = os::environment_variable("TRUENEAR_BACKEND");
  if (backend.empty() || backend == "auto") backend = is_own(preferred) ? preferred : own;
  if (!is_own(backend)) {
    fail_input("the module is for the back end '", own, "', not '", backend, "'");
  }
  if (image_.dim != 0 && image_.dim != dim) {
    fail_input("the module is compiled for dimension ", image_.dim, ", and the gallery has ", dim);
  }
  require_runtime("run a gallery");
  return unchecked_placement(backend);
}

std::string Module::bytes_to_run() const {
  if (image_.kernel_interface == module::kKernelInterface) return bytes_;
  log(TN_LOG_WARN,
      "the module holds an earlier release's kernels, so the gallery uses those of the ",
      "back end '", backend_of(image_.kind), "'; compile the module again with this release");
  return "";
}

}  // namespace truenear::core

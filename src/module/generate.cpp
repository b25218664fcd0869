#include "module/generate.hpp"

#include <array>

#include "base/failure.hpp"
#include "gpu/kernels/functions.hpp"
#include "module/cache.hpp"
#include "module/compile.hpp"
#include "module/kernel_sources.hpp"

namespace truenear::module {

Image source_image(Kind kind, uint32_t dim) {
  constexpr std::array kDialects{"TN_CUDA", "TN_HIP", "TN_OPENCL"};
  Image image{.kind = kind, .dim = dim, .functions = gpu::kernel_functions(kind)};
  image.code = core::concat("#define ", kDialects.at(static_cast<size_t>(kind)), " 1\n");
  if (dim != 0) image.code += core::concat("#define TN_DIM ", dim, "\n");
  for (Source& source : kernel_sources()) {
    if (kind != Kind::kCuda && source.name.ends_with(".cu")) continue;
    image.code += core::concat("#line 1 \"", source.name, "\"\n", source.text, "\n");
    image.sources.push_back(std::move(source));
  }
  return image;
}

Image compile_cached(const Image& source, const std::string& target, const tn_host& host) {
  check_architecture(source.kind, target);
  const auto log = [&](tn_log_level level, const auto&... parts) {
    host.log(level, core::concat(parts...).c_str());
  };
  const CacheEntry entry(source, target);
  if (std::optional<Image> cached = entry.load()) {
    log(TN_LOG_DEBUG, "the kernels for ", target, " come from ", entry.path());
    return std::move(*cached);
  }
  log(TN_LOG_INFO, "compiling the kernels for ", target);
  Compiled compiled = compile_for_device(source, target);
  if (!compiled.image) {
    core::fail(TN_ERROR_BACKEND, "the kernels are source, and ", compiled.absence,
               ". Or run `truenear compile --target ", kind_name(source.kind), ":", target,
               "` on a machine that has a compiler, and give the gallery that module");
  }
  try {
    entry.store(*compiled.image);
  } catch (const core::Failure& failure) {
    log(TN_LOG_INFO, "the compiled kernels are not cached: ", failure.what());
  }
  return std::move(*compiled.image);
}

}  // namespace truenear::module

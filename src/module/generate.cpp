#include "module/generate.hpp"

#include <array>

#include "base/failure.hpp"
#include "gpu/kernels/functions.hpp"
#include "module/cache.hpp"
#include "module/kernel_sources.hpp"

namespace truenear::module {
namespace {

template <class... Parts>
void log(const tn_host& host, tn_log_level level, const Parts&... parts) {
  host.log(level, core::concat(parts...).c_str());
}

// An entry that the driver refuses is removed. A lack of memory says nothing about it.
std::optional<Image> take_cached(const CacheEntry& entry, const tn_host& host,
                                 const TryCode& try_code) {
  std::optional<Image> cached = entry.load();
  if (!cached) return std::nullopt;
  try {
    try_code(*cached);
  } catch (const core::Failure& failure) {
    if (failure.status() == TN_ERROR_MEMORY) throw;
    entry.remove();
    log(host, TN_LOG_INFO, entry.path(), " is removed from the cache: ", failure.what());
    return std::nullopt;
  }
  log(host, TN_LOG_DEBUG, "the kernels come from ", entry.path());
  return cached;
}

}  // namespace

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

Image compile_cached(const Image& source, const DeviceTarget& device, const tn_host& host,
                     const TryCode& try_code) {
  const std::string& target = device.architecture;
  check_architecture(source.kind, target);
  const auto take = [&](const std::string& compiler, const std::function<Image()>& compile) {
    const CacheEntry entry(source, target, compiler);
    if (std::optional<Image> cached = take_cached(entry, host, try_code)) return std::move(*cached);
    log(host, TN_LOG_INFO, "compiling the kernels for ", target);
    Image image = compile();
    try_code(image);
    try {
      entry.store(image);
    } catch (const core::Failure& failure) {
      log(host, TN_LOG_INFO, "the compiled kernels are not cached: ", failure.what());
    }
    return image;
  };
  Compiled compiled = compile_for_device(source, device, take);
  if (compiled.image) return std::move(*compiled.image);
  for (const CacheEntry& entry : CacheEntry::all(source, target)) {
    if (std::optional<Image> cached = take_cached(entry, host, try_code)) return std::move(*cached);
  }
  core::fail(TN_ERROR_BACKEND, "the kernels are source, and ", compiled.absence,
             ". Or run `truenear compile --target ", kind_name(source.kind), ":", target,
             "` on a machine that has a compiler, and give the gallery that module");
}

}  // namespace truenear::module

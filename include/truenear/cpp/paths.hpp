// The C ABI's paths are UTF-8 on Windows, where a path's own conversions use a legacy code page.
#ifndef TRUENEAR_CPP_PATHS_HPP
#define TRUENEAR_CPP_PATHS_HPP

#include <filesystem>
#include <string>
#include <string_view>

#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

inline std::string native_path(const std::filesystem::path& path) {
#if defined(_WIN32)
  const std::u8string utf8 = path.u8string();
  std::string text(utf8.begin(), utf8.end());
#else
  std::string text = path.string();
#endif
  check_no_nul(text, "a path");
  return text;
}

inline std::filesystem::path path_from(std::string_view text) {
#if defined(_WIN32)
  return std::u8string(text.begin(), text.end());
#else
  return text;
#endif
}

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif

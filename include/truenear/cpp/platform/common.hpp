#ifndef TRUENEAR_CPP_PLATFORM_COMMON_HPP
#define TRUENEAR_CPP_PLATFORM_COMMON_HPP

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "../mode.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace platform {
TRUENEAR_HIDDEN_BEGIN

using Symbol = void (*)();

struct Opened {
  void* handle = nullptr;
  std::string file;
  std::string error;  // why the handle is null
};

// Drops empty entries, which by convention would mean the working directory.
inline std::vector<std::string> split(const std::string& list, char separator) {
  std::vector<std::string> entries;
  for (std::size_t first = 0; first < list.size();) {
    const std::size_t last = std::min(list.find(separator, first), list.size());
    if (last > first) entries.push_back(list.substr(first, last - first));
    first = last + 1;
  }
  return entries;
}

// Without a slash at its end, so the parent of "/file" is empty.
inline std::string parent(const std::string& path) { return path.substr(0, path.rfind('/')); }

TRUENEAR_HIDDEN_END
}  // namespace platform
TRUENEAR_NAMESPACE_END

#endif

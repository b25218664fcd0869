// What the standard library can do on every system.
#include "base/os/paths.hpp"

#include "base/os/process.hpp"
#include "base/strings.hpp"

namespace truenear::os {

bool exists(std::string_view path) {
  std::error_code ignored;
  return std::filesystem::exists(native_path(path), ignored);
}

std::vector<std::string> names_in(std::string_view folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(native_path(folder), error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(text_of(entry->path().filename()));
  }
  return names;
}

std::vector<std::string> folders_in(const char* variable) {
  return core::split(environment_variable(variable), kListSeparator);
}

}  // namespace truenear::os

// What the standard library can do on every system.
#include "base/os/paths.hpp"

#include <sstream>

#include "base/os/process.hpp"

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
  std::vector<std::string> folders;
  std::istringstream list(environment_variable(variable));
  list.exceptions(std::ios::badbit);
  for (std::string folder; std::getline(list, folder, kListSeparator);) {
    if (!folder.empty()) folders.push_back(folder);
  }
  return folders;
}

}  // namespace truenear::os

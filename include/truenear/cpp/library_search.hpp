#ifndef TRUENEAR_CPP_LIBRARY_SEARCH_HPP
#define TRUENEAR_CPP_LIBRARY_SEARCH_HPP

#include <string>
#include <vector>

#include "mode.hpp"
#include "platform/platform.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace loader {
TRUENEAR_HIDDEN_BEGIN

// The folders that come before the system loader's.
inline std::vector<std::string> own_folders() {
  std::vector<std::string> folders =
      platform::split(platform::variable("TRUENEAR_LIBRARY_PATH"), platform::kListSeparator);
  if (const std::string module = platform::module_file(); !module.empty()) {
    const std::string folder = platform::parent(module);
    folders.push_back(folder + "/");
    folders.push_back(platform::parent(folder) + "/lib");
  }
  return folders;
}

// Empty if the library is in none of the folders. Each that does not hold it is added to `tried`.
inline std::string find_in(const std::vector<std::string>& folders, std::string& tried) {
  for (const std::string& folder : folders) {
    if (!platform::is_absolute(folder)) {
      tried += folder + " (ignored: not an absolute path), ";
    } else if (!platform::is_trusted(folder)) {
      tried += folder + " (ignored: missing, or unsafe for a set-uid program), ";
    } else {
      for (const std::string& name : platform::library_names()) {
        std::string file = folder;
        file.append(folder.ends_with('/') ? "" : "/").append(name);
        if (platform::exists(file)) return file;
      }
      tried += folder + ", ";
    }
  }
  return {};
}

// The first file that exists decides. Going on past a broken one would hide the fault, and run a
// library other than the one that was meant.
inline platform::Opened open_first_found() {
  std::string tried;
  std::string file = find_in(own_folders(), tried);
  const std::string name = platform::library_names().front();
  std::string last_resort =
      "the system loader was not asked, as it might try the working directory";
  if (file.empty()) {
    const std::vector<std::string> substitutes = platform::substitutes_for_system_loader();
    if (substitutes.empty()) {
      platform::Opened opened = platform::open(name);
      if (opened.handle != nullptr) return opened;
      last_resort = "the system loader says: " + opened.error;
    }
    file = find_in(substitutes, tried);
  }
  if (file.empty()) {
    return {nullptr, name,
            "cannot find " + name + "; set TRUENEAR_LIBRARY_PATH to its folder. Tried " + tried +
                "and " + last_resort};
  }
  platform::Opened opened = platform::open(file);
  if (opened.handle == nullptr) opened.error = "cannot open " + file + ": " + opened.error;
  return opened;
}

TRUENEAR_HIDDEN_END
}  // namespace loader
TRUENEAR_NAMESPACE_END

#endif

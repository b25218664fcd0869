#include "registry/plugin_files.hpp"

#include <dirent.h>

#include <algorithm>
#include <memory>
#include <string_view>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/shared_library.hpp"

namespace truenear::core {
namespace {

constexpr std::string_view kPrefix = "libtruenear-";
constexpr std::string_view kSuffix = ".so";

void add_folder(const std::string& folder, std::map<std::string, std::string>& files) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return;
  while (const dirent* entry = readdir(listing.get())) {
    std::string_view name = entry->d_name;
    if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) continue;
    name = name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size());
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") !=
                            std::string_view::npos) {
      continue;
    }
    files.emplace(name, folder + (folder.ends_with('/') ? "" : "/") + entry->d_name);
  }
}

}  // namespace

std::map<std::string, std::string> find_plugin_files() {
  std::map<std::string, std::string> files;
  for (std::string_view rest = environment_variable("TRUENEAR_PLUGIN_PATH"); !rest.empty();) {
    const std::string folder(rest.substr(0, rest.find(':')));
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    if (folder.starts_with('/')) {
      add_folder(folder, files);
    } else if (!folder.empty()) {
      log(TN_LOG_WARN, "TRUENEAR_PLUGIN_PATH holds the relative folder '", folder,
          "', which is ignored: plug-ins are never loaded by way of the working directory");
    }
  }
  add_folder(own_folder(), files);
  return files;
}

}  // namespace truenear::core

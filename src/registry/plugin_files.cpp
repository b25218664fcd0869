#include "registry/plugin_files.hpp"

#include <string_view>

#include "base/log.hpp"
#include "base/os/libraries.hpp"
#include "base/os/paths.hpp"
#include "base/shared_library.hpp"

namespace truenear::core {
namespace {

constexpr std::string_view kPrefix = "libtruenear-";
constexpr std::string_view kSuffix = os::kPluginSuffix;

void add_folder(const std::string& folder, std::map<std::string, std::string>& files) {
  for (const std::string& file : os::names_in(folder)) {
    std::string_view name = file;
    if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) continue;
    name = name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size());
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") !=
                            std::string_view::npos) {
      continue;
    }
    files.emplace(name, os::text_of(os::native_path(folder) / file));
  }
}

}  // namespace

std::map<std::string, std::string> find_plugin_files() {
  std::map<std::string, std::string> files;
  for (const std::string& folder : os::folders_in("TRUENEAR_PLUGIN_PATH")) {
    if (os::is_absolute(folder)) {
      add_folder(folder, files);
    } else {
      log(TN_LOG_WARN, "TRUENEAR_PLUGIN_PATH holds the relative folder '", folder,
          "', which is ignored: plug-ins are never loaded by way of the working directory");
    }
  }
  add_folder(own_folder(), files);
  return files;
}

}  // namespace truenear::core

#pragma once

#include <map>
#include <string>

namespace truenear::core {

// The path of each libtruenear-NAME.so, by NAME. The folders of TRUENEAR_PLUGIN_PATH come before
// the library's own, and the first file of a name wins. Nothing is opened.
std::map<std::string, std::string> find_plugin_files();

}  // namespace truenear::core

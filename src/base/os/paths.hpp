// Names of files and folders.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/system.hpp"

namespace truenear::os {

// Between the folders of a variable such as PATH.
inline constexpr char kListSeparator = kIsWindows ? ';' : ':';

// Every std::filesystem::path is made and read by these two, as its own conversions go through a
// legacy code page on Windows.
std::filesystem::path native_path(std::string_view path);
std::string text_of(const std::filesystem::path& path);

bool is_absolute(std::string_view path);
// False also if that cannot be found out.
bool exists(std::string_view path);
// The names of what a folder holds; none if it cannot be read.
std::vector<std::string> names_in(std::string_view folder);
// The folders that an environment variable lists, without the empty entries.
std::vector<std::string> folders_in(const char* variable);

// Makes the folder and its missing parents, for this user alone. Failures show at the first use.
void make_private_folders(const std::string& folder);
// A new and empty one, for this user alone.
std::string make_temporary_folder();

}  // namespace truenear::os

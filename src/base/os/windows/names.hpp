// Replacing and removing files that are still open, which not every file system allows here.
#pragma once

#include <string>

#include "base/os/windows/api.hpp"

namespace truenear::os {

// False if the path names another file, or none.
bool is_named(HANDLE file, const std::wstring& path);

// As FileSystem::rename and FileSystem::remove.
bool rename_file(const std::string& from, const std::string& to, bool replace);
void remove_file(const std::string& path);

// Where rename_file cannot replace an open file in one step, it renames the new one to PATH.tn-new,
// moves the old one away, and gives the new one the path. Whoever finds nothing at the path calls
// this, which takes the last step if it is due, and returns whether it was.
bool finish_replacing(const std::wstring& path);

// Deletes what a crash left of replacing this file, or of removing any in its folder.
void clear_up_beside(const std::wstring& path);

}  // namespace truenear::os

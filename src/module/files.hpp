// Whole files. Failures are TN_ERROR_FILE, with the path and the system's words.
#pragma once

#include <string>
#include <string_view>

namespace truenear::module {

// Refuses what is no regular file, or is far larger than any module.
std::string read_file(const std::string& path);

// After a failure or a crash, the path holds either what it held before or all of the bytes.
void write_file_atomically(const std::string& path, std::string_view bytes);

}  // namespace truenear::module

#include "base/shared_library.hpp"

#include "base/failure.hpp"
#include "base/os/libraries.hpp"
#include "base/os/paths.hpp"
#include "base/os/process.hpp"

namespace truenear::core {
namespace {

void* open_library(const std::string& file) {
  if (os::native_path(file).has_parent_path() && !os::is_absolute(file))
    fail(TN_ERROR_BACKEND, file, ": the path of a library must be absolute");
  return os::open_library(file);
}

// The loader may give a relative path, which only means something until the program changes folder.
[[maybe_unused]] const std::string& kFolderAtLoad = own_folder();

}  // namespace

SharedLibrary::SharedLibrary(const std::string& file) : file_(file), handle_(open_library(file)) {}

SharedLibrary SharedLibrary::first_of(const char* variable, const std::vector<std::string>& names) {
  const std::string chosen = os::environment_variable(variable);
  if (!chosen.empty()) return SharedLibrary(chosen);
  std::string tried;
  std::string broken;
  for (const std::string& name : names) {
    try {
      return SharedLibrary(name);
    } catch (const Failure& failure) {
      tried += (tried.empty() ? "" : ", ") + name;
      // Only a library that is there but does not load has more to say than its name.
      const std::string_view reason = failure.what();
      if (!reason.starts_with(name)) broken += concat("; ", reason);
    }
  }
  fail(TN_ERROR_BACKEND, "could not open ", names.size() > 1 ? "any of " : "", tried, broken);
}

void* SharedLibrary::address_of(const char* symbol) const {
  return os::find_symbol(handle_, symbol);
}

void SharedLibrary::fail_for_missing(const char* symbol) const {
  fail(TN_ERROR_BACKEND, file_, " has no function ", symbol);
}

const std::string& own_folder() {
  static const std::string* const folder = [] {
    static const char here = 0;
    std::error_code ignored;
    const auto file = std::filesystem::canonical(os::native_path(os::file_holding(&here)), ignored);
    return new std::string(os::text_of(file.parent_path()));
  }();
  return *folder;
}

}  // namespace truenear::core

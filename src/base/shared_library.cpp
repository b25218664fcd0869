#include "base/shared_library.hpp"

#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#if defined(__linux__)
#include <link.h>
#endif

#include "base/environment.hpp"
#include "base/failure.hpp"

namespace truenear::core {
namespace {

// The loader maps what the headers promise, and dies of SIGBUS if the file ends sooner.
bool is_cut_short([[maybe_unused]] const std::string& path) {
#if defined(__linux__)
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const auto size = static_cast<uint64_t>(file.tellg());
  ElfW(Ehdr) header{};
  file.seekg(0).read(reinterpret_cast<char*>(&header), sizeof(header));
  if (!file || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  if (header.e_phentsize != sizeof(ElfW(Phdr))) return false;
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (size_t index = 0; index < header.e_phnum; ++index) {
    ElfW(Phdr) part{};
    if (!file.read(reinterpret_cast<char*>(&part), sizeof(part))) return true;
    if (part.p_type == PT_LOAD && (part.p_filesz > size || part.p_offset > size - part.p_filesz)) {
      return true;
    }
  }
#endif
  return false;
}

void* open_library(const std::string& file) {
  if (file.find('/') != std::string::npos) {
    if (file[0] != '/') fail(TN_ERROR_BACKEND, file, ": the path of a library must be absolute");
    if (is_cut_short(file)) fail(TN_ERROR_BACKEND, file, ": the file is cut short");
  }
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    const char* reason = dlerror();
    fail(TN_ERROR_BACKEND, reason != nullptr ? reason : file);
  }
  return handle;
}

// The loader may give a relative path, which only means something until the program changes folder.
const std::string* const kOwnFolder = [] {
  Dl_info info{};
  std::error_code error;
  if (dladdr(&kOwnFolder, &info) == 0 || info.dli_fname == nullptr ||
      std::strchr(info.dli_fname, '/') == nullptr) {
    return new std::string();
  }
  return new std::string(std::filesystem::canonical(info.dli_fname, error).parent_path());
}();

}  // namespace

SharedLibrary::SharedLibrary(const std::string& file) : file_(file), handle_(open_library(file)) {}

SharedLibrary SharedLibrary::first_of(const char* variable, const std::vector<std::string>& names) {
  const std::string_view chosen = environment_variable(variable);
  if (!chosen.empty()) return SharedLibrary(std::string(chosen));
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

void* SharedLibrary::address_of(const char* symbol) const { return dlsym(handle_, symbol); }

void SharedLibrary::fail_for_missing(const char* symbol) const {
  fail(TN_ERROR_BACKEND, file_, " has no function ", symbol);
}

const std::string& own_folder() { return *kOwnFolder; }

}  // namespace truenear::core

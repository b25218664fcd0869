// Opens the library at first use, under TRUENEAR_RUNTIME_LOAD. All of it is hidden, so every module
// has its own handle and its own entry points.
//
// Nothing here may log or use TRUENEAR_CALL: the logging functions are found through this code.
#ifndef TRUENEAR_CPP_LOADER_HPP
#define TRUENEAR_CPP_LOADER_HPP

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>

#include "abi.hpp"
#include "exceptions.hpp"
#include "library_search.hpp"
#include "mode.hpp"
#include "platform/platform.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace loader {
TRUENEAR_HIDDEN_BEGIN

inline std::string abi_text(std::uint32_t abi) {
  char text[16];
  std::snprintf(text, sizeof text, "%u.%u", abi >> 16, abi & 0xFFFFU);
  return text;
}

// Empty if the library can serve these headers.
inline std::string incompatibility(void* handle) {
  const auto abi_version =
      reinterpret_cast<decltype(&tn_abi_version)>(platform::find_symbol(handle, "tn_abi_version"));
  if (abi_version == nullptr) return "is not a truenear library: it lacks tn_abi_version";
  const std::uint32_t abi = abi_version();
  if (detail::is_compatible(abi)) return {};
  return std::string(abi < detail::needed_abi() ? "is too old" : "is too new") + ": its ABI is " +
         abi_text(abi) + ", and this program needs " + abi_text(detail::needed_abi()) +
         " or a later minor version";
}

inline platform::Opened open_and_check() {
  platform::Opened opened = open_first_found();
  if (opened.handle == nullptr) return opened;
  const std::string problem = incompatibility(opened.handle);
  if (problem.empty()) return opened;
  platform::close(opened.handle);
  return {nullptr, opened.file, opened.file + " " + problem};
}

// The outcome of the one attempt. It is never destroyed and the library is never closed, so that
// static destructors and threads that outlive main can still call.
inline const platform::Opened& library() {
  static const union Kept {
    Kept() : opened(open_and_check()) {
      if (opened.handle != nullptr) return;
      for (char& letter : opened.error) {
        if (letter == '\n' || letter == '\r') letter = ' ';
      }
      std::fprintf(stderr, "truenear: %s\n", opened.error.c_str());
    }
    ~Kept() {}
    platform::Opened opened;
  } kept;
  return kept.opened;
}

inline platform::Symbol resolve(const char* name) {
  const platform::Opened& opened = library();
  if (opened.handle == nullptr) throw LibraryError(opened.error);
  const platform::Symbol symbol = platform::find_symbol(opened.handle, name);
  if (symbol == nullptr) {
    throw LibraryError(opened.file + " lacks the function " + name + "; install a newer truenear");
  }
  return symbol;
}

// A string literal as a template argument, which gives each function a cache of its own.
template <std::size_t Size>
struct SymbolName {
  constexpr SymbolName(const char (&name)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = name[i];
  }
  char text[Size] = {};
};

// Threads that race here all store the same address, so no lock is needed. The name comes twice,
// since reading the template argument would make Clang export it.
template <typename Function, SymbolName Name>
Function* entry_point(const char* name) {
  static std::atomic<platform::Symbol> cache{nullptr};
  platform::Symbol symbol = cache.load(std::memory_order_acquire);
  if (symbol == nullptr) {
    symbol = resolve(name);
    cache.store(symbol, std::memory_order_release);
  }
  return reinterpret_cast<Function*>(symbol);
}

TRUENEAR_HIDDEN_END
}  // namespace loader
TRUENEAR_NAMESPACE_END

#endif

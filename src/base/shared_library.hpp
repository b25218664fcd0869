#pragma once

#include <string>
#include <vector>

namespace truenear::core {

// A library opened at run time. It is never closed, since its threads and destructors may outlive
// any moment that could be chosen. Failures are TN_ERROR_BACKEND with the loader's words.
class SharedLibrary {
 public:
  // An absolute path, or a bare name for the system's loader to find.
  explicit SharedLibrary(const std::string& file);

  // The file that the environment variable names if it is set, or else the first name that opens.
  static SharedLibrary first_of(const char* variable, const std::vector<std::string>& names);

  [[nodiscard]] const std::string& file() const { return file_; }

  // Null if the symbol is missing.
  template <class Pointer>
  [[nodiscard]] Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(address_of(symbol));
  }

  template <class Pointer>
  void require(const char* symbol, Pointer& pointer) const {
    pointer = find<Pointer>(symbol);
    if (pointer == nullptr) fail_for_missing(symbol);
  }

 private:
  [[nodiscard]] void* address_of(const char* symbol) const;
  [[noreturn]] void fail_for_missing(const char* symbol) const;

  std::string file_;
  void* handle_;
};

// The absolute folder of the library or program that holds this code, as it was when that was
// loaded.
const std::string& own_folder();

}  // namespace truenear::core

#pragma once

#include <cstddef>

namespace truenear::core {

// Zeroed memory, aligned to a cache line, that never moves. A large block takes up no physical
// memory until it is written, and asks for huge pages.
class Pages {
 public:
  explicit Pages(size_t bytes);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  size_t bytes_;
  void* data_;
};

}  // namespace truenear::core

#ifndef TRUENEAR_CPP_SHARED_SPAN_HPP
#define TRUENEAR_CPP_SHARED_SPAN_HPP

#include <cstddef>
#include <memory>
#include <utility>

#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

// A read-only contiguous range that keeps its memory alive, so that looping over a part of a
// temporary result is safe. Copies are cheap and share the memory.
template <typename T>
class SharedSpan {
 public:
  using value_type = T;
  using const_iterator = const T*;

  SharedSpan() = default;
  SharedSpan(std::shared_ptr<const void> owner, const T* data, std::size_t size)
      : owner_(std::move(owner)), data_(data), size_(size) {}

  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }

  // Throws InputError if the index is out of range.
  T operator[](std::size_t index) const {
    detail::check_index(index, size_);
    return data_[index];
  }

 private:
  std::shared_ptr<const void> owner_;
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

TRUENEAR_NAMESPACE_END

#endif

#ifndef TRUENEAR_CPP_INDEX_ITERATOR_HPP
#define TRUENEAR_CPP_INDEX_ITERATOR_HPP

#include <cstddef>
#include <iterator>

#include "mode.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

// Walks a list whose operator[] makes each value on demand.
template <typename List, typename Value>
class IndexIterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using iterator_concept = std::forward_iterator_tag;
  using value_type = Value;
  using reference = Value;
  using pointer = void;
  using difference_type = std::ptrdiff_t;

  IndexIterator() = default;
  IndexIterator(const List* list, std::size_t index) : list_(list), index_(index) {}

  Value operator*() const { return (*list_)[index_]; }
  IndexIterator& operator++() {
    ++index_;
    return *this;
  }
  IndexIterator operator++(int) { return {list_, index_++}; }
  bool operator==(const IndexIterator&) const = default;

 private:
  const List* list_ = nullptr;
  std::size_t index_ = 0;
};

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif

// Memory that a search needs for the length of a call, or for its result. Each thread keeps the
// small blocks that it has freed, so that a small search that follows another allocates nothing.
#pragma once

#include <cstddef>
#include <vector>

namespace truenear::core {

inline constexpr size_t kScratchAlignment = 64;

void* take_scratch(size_t bytes);
// On any thread, with the size that the block was taken with.
void return_scratch(void* block, size_t bytes) noexcept;
// Frees the blocks that this thread keeps. The end of a thread does so too.
void release_scratch() noexcept;

template <class Value>
struct ScratchAllocator {
  using value_type = Value;

  ScratchAllocator() = default;
  template <class Other>
  explicit(false) ScratchAllocator(const ScratchAllocator<Other>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): the values may be pointers
  Value* allocate(size_t count) {
    static_assert(alignof(Value) <= kScratchAlignment);
    return static_cast<Value*>(take_scratch(count * sizeof(Value)));
  }
  void deallocate(Value* values, size_t count) { return_scratch(values, count * sizeof(Value)); }
  // NOLINTEND(bugprone-sizeof-expression)

  bool operator==(const ScratchAllocator&) const = default;
};

template <class Value>
using Scratch = std::vector<Value, ScratchAllocator<Value>>;

// A base for objects that are made with `new` in the course of a search.
struct InScratch {
  // NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp): its match is the sized form below
  static void* operator new(size_t bytes) { return take_scratch(bytes); }
  static void operator delete(void* block, size_t bytes) { return_scratch(block, bytes); }
};

}  // namespace truenear::core

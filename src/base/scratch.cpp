#include "base/scratch.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <utility>

#include "base/pages.hpp"

namespace truenear::core {
namespace {

constexpr std::align_val_t kAlignment{kScratchAlignment};

// Blocks come in powers of two. A sanitizer must see each use as a block of its own.
#ifdef TRUENEAR_CHECKS_ACCESSES
constexpr size_t kLargestBlock = 0;
#else
constexpr size_t kLargestBlock = size_t{1} << 18;
#endif
constexpr size_t kMostKeptBytes = size_t{1} << 20;

struct FreeBlock {
  FreeBlock* next;
};

struct Kept {
  std::array<FreeBlock*, std::bit_width(kLargestBlock) + 1> by_size;
  size_t bytes;
};
thread_local Kept kept;

// A thread-local destructor would do, but the C library aborts if it has no memory to register one.
pthread_key_t thread_end;
const bool kHasThreadEnd = pthread_key_create(&thread_end, [](void*) { release_scratch(); }) == 0;

bool frees_at_thread_end(Kept& own) {
  return own.bytes != 0 || (kHasThreadEnd && pthread_setspecific(thread_end, &own) == 0);
}

size_t exponent_of(size_t bytes) {
  return static_cast<size_t>(std::bit_width(std::max(bytes, kScratchAlignment) - 1));
}

bool is_kept(size_t bytes) { return bytes != 0 && bytes <= kLargestBlock; }

}  // namespace

void* take_scratch(size_t bytes) {
  if (!is_kept(bytes)) {
    void* block = ::operator new(bytes, kAlignment);
    ask_for_huge_pages(block, bytes);
    return block;
  }
  const size_t exponent = exponent_of(bytes);
  Kept& own = kept;
  FreeBlock*& first = own.by_size[exponent];
  if (first == nullptr) return ::operator new (size_t{1} << exponent, kAlignment);
  own.bytes -= size_t{1} << exponent;
  return std::exchange(first, first->next);
}

void return_scratch(void* block, size_t bytes) noexcept {
  Kept& own = kept;
  if (!is_kept(bytes) || own.bytes + (size_t{1} << exponent_of(bytes)) > kMostKeptBytes ||
      !frees_at_thread_end(own)) {
    return ::operator delete(block, kAlignment);
  }
  FreeBlock*& first = own.by_size[exponent_of(bytes)];
  first = new (block) FreeBlock{first};
  own.bytes += size_t{1} << exponent_of(bytes);
}

void release_scratch() noexcept {
  for (FreeBlock*& first : kept.by_size) {
    while (first != nullptr) ::operator delete(std::exchange(first, first->next), kAlignment);
  }
  kept.bytes = 0;
}

}  // namespace truenear::core

#include "base/scratch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/os/memory.hpp"
#include "base/os/process.hpp"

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
// On the heap, since some runtimes free a thread's variables before they report its end.
thread_local Kept* kept = nullptr;

void free_blocks(Kept& own) noexcept {
  for (FreeBlock*& first : own.by_size) {
    while (first != nullptr) ::operator delete(std::exchange(first, first->next), kAlignment);
  }
  own.bytes = 0;
}

// In a program that links statically, it refuses threads until it has been constructed.
const os::ThreadEnd kThreadEnd([](void* own) {
  free_blocks(*static_cast<Kept*>(own));
  if (kept == own) kept = nullptr;
  std::free(own);
});

// Null if this thread can keep nothing.
Kept* own_store() noexcept {
  if (kept != nullptr) return kept;
  void* made = std::calloc(1, sizeof(Kept));
  if (made != nullptr && kThreadEnd.expect(made)) return kept = static_cast<Kept*>(made);
  std::free(made);
  return nullptr;
}

size_t exponent_of(size_t bytes) {
  return static_cast<size_t>(std::bit_width(std::max(bytes, kScratchAlignment) - 1));
}

bool is_kept(size_t bytes) { return bytes != 0 && bytes <= kLargestBlock; }

}  // namespace

void* take_scratch(size_t bytes) {
  if (!is_kept(bytes)) {
    void* block = ::operator new(bytes, kAlignment);
    os::ask_for_huge_pages(block, bytes);
    return block;
  }
  const size_t exponent = exponent_of(bytes);
  Kept* const own = kept;
  if (own == nullptr || own->by_size[exponent] == nullptr)
    return ::operator new (size_t{1} << exponent, kAlignment);
  FreeBlock*& first = own->by_size[exponent];
  own->bytes -= size_t{1} << exponent;
  return std::exchange(first, first->next);
}

void return_scratch(void* block, size_t bytes) noexcept {
  Kept* const own = is_kept(bytes) ? own_store() : nullptr;
  if (own == nullptr || own->bytes + (size_t{1} << exponent_of(bytes)) > kMostKeptBytes) {
    return ::operator delete(block, kAlignment);
  }
  FreeBlock*& first = own->by_size[exponent_of(bytes)];
  first = new (block) FreeBlock{first};
  own->bytes += size_t{1} << exponent_of(bytes);
}

void release_scratch() noexcept {
  if (kept != nullptr) free_blocks(*kept);
}

}  // namespace truenear::core

#include "base/os/windows/locks.hpp"

#include <utility>

#include "base/os/lock_places.hpp"
#include "base/scope_exit.hpp"

namespace truenear::os {
namespace {

constexpr DWORD kShared = 0;
constexpr DWORD kExclusive = LOCKFILE_EXCLUSIVE_LOCK;

DWORD low(uint64_t number) { return static_cast<DWORD>(number); }
DWORD high(uint64_t number) { return static_cast<DWORD>(number >> 32U); }

bool try_lock(HANDLE file, DWORD kind, uint64_t first, uint64_t count = 1) {
  OVERLAPPED place = place_at(first);
  return LockFileEx(file, kind | LOCKFILE_FAIL_IMMEDIATELY, 0, low(count), high(count), &place) !=
         0;
}

void unlock(HANDLE file, uint64_t first, uint64_t count = 1) noexcept {
  OVERLAPPED place = place_at(first);
  UnlockFileEx(file, 0, low(count), high(count), &place);
}

bool is_contended() { return GetLastError() == ERROR_LOCK_VIOLATION; }

// For a byte that others hold only for a moment, unless they are stopped. A call that waited in the
// system would hold up every other thread that uses the handle, the holder too.
bool lock_soon(HANDLE file, DWORD kind, uint64_t byte) {
  constexpr ULONGLONG kPatienceMilliseconds = 2000;
  const ULONGLONG start = GetTickCount64();
  for (int attempt = 0; !try_lock(file, kind, byte); ++attempt) {
    if (!is_contended() || GetTickCount64() - start > kPatienceMilliseconds) return false;
    Sleep(attempt < 100 ? 0 : 1);
  }
  return true;
}

bool has_mark(HANDLE file, uint64_t first, uint64_t end) {
  if (!try_lock(file, kExclusive, kMarkZero + first, end - first)) return is_contended();
  unlock(file, kMarkZero + first, end - first);
  return false;
}

struct HeldMark {
  HeldMark(std::shared_ptr<void> marked, uint64_t number)
      : file(std::move(marked)),
        byte(kMarkZero + number),
        is_held(lock_soon(file.get(), kShared, byte)) {}
  HeldMark(const HeldMark&) = delete;
  HeldMark& operator=(const HeldMark&) = delete;
  ~HeldMark() {
    if (is_held) unlock(file.get(), byte);
  }

  std::shared_ptr<void> file;
  uint64_t byte;
  bool is_held;
};

}  // namespace

bool try_lock_for_writer(HANDLE file, const std::string& path) {
  if (try_lock(file, kExclusive, kWritersByte)) return true;
  if (!is_contended()) fail_for_last_error("lock", path);
  return false;
}

void unlock_for_writer(HANDLE file) noexcept { unlock(file, kWritersByte); }

Mark put_mark(std::shared_ptr<void> file, uint64_t number) {
  const auto mark = std::make_shared<HeldMark>(std::move(file), number);
  return mark->is_held ? mark : nullptr;
}

// The only way to see a lock is to fail to take it. So those who look take turns, or one would take
// another's attempt for a mark.
uint64_t find_first_mark(HANDLE file, uint64_t first, uint64_t end) {
  if (first >= end) return end;
  const bool has_turn = lock_soon(file, kExclusive, kLookersByte);
  const core::ScopeExit end_turn([&] {
    if (has_turn) unlock(file, kLookersByte);
  });
  // A mark may be lifted meanwhile, so what the halving ends on is checked.
  for (; first < end && has_mark(file, first, end); ++first) {
    for (uint64_t limit = end; limit - first > 1;) {
      const uint64_t middle = first + (limit - first) / 2;
      (has_mark(file, first, middle) ? limit : first) = middle;
    }
    if (has_mark(file, first, first + 1)) return first;
  }
  return end;
}

}  // namespace truenear::os

#include "storage/posix_locks.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "base/file_failure.hpp"

namespace truenear::storage {
namespace {

std::mutex list_mutex;
WriterLock* first_lock = nullptr;

// Negative if the path names another file now, or none.
int open_again(int file, const std::string& path) {
  const int again = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (again < 0 && errno != ENOENT) core::fail_for_errno("open", path);
  struct stat own {};
  struct stat found {};
  if (again < 0 || (fstat(file, &own) == 0 && fstat(again, &found) == 0 &&
                    own.st_dev == found.st_dev && own.st_ino == found.st_ino)) {
    return again;
  }
  close(again);
  return -1;
}

struct flock range_of(int16_t type, uint64_t first, uint64_t end) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(first);
  range.l_len = static_cast<off_t>(end - first);
  return range;
}

// It is never unlocked, which would take the mark from a forked child too.
struct HeldMark {
  HeldMark() = default;
  HeldMark(const HeldMark&) = delete;
  HeldMark& operator=(const HeldMark&) = delete;
  ~HeldMark() {
    if (descriptor >= 0) close(descriptor);
  }

  int descriptor = -1;
};

}  // namespace

const bool WriterLock::kForkHandlersInstalled =
    pthread_atfork([] { list_mutex.lock(); }, [] { list_mutex.unlock(); }, drop_all_after_fork) ==
    0;

void WriterLock::drop_all_after_fork() {
  for (; first_lock != nullptr; first_lock = first_lock->next_)
    close(std::exchange(first_lock->descriptor_, -1));
  list_mutex.unlock();
}

bool WriterLock::try_lock(int file, const std::string& path) {
  const std::lock_guard guard(list_mutex);
  if (descriptor_ >= 0) return true;
  descriptor_ = open_again(file, path);
  if (descriptor_ < 0) return false;
  next_ = std::exchange(first_lock, this);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  const int error = errno;
  release();
  errno = error;
  if (error != EWOULDBLOCK) core::fail_for_errno("lock", path);
  return false;
}

// Unlocking first serves a child that has been forked, but has not yet closed its descriptor.
void WriterLock::release() {
  WriterLock** link = &first_lock;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
  flock(descriptor_, LOCK_UN);
  close(std::exchange(descriptor_, -1));
}

void WriterLock::unlock() noexcept {
  const std::lock_guard guard(list_mutex);
  if (descriptor_ >= 0) release();
}

// Where the file system has no such locks, a reader is not waited for. It then finds at its next
// call that its state is gone, and says so.
Mark put_mark(int file, const std::string& path, uint64_t number) {
  const auto mark = std::make_shared<HeldMark>();
  mark->descriptor = open_again(file, path);
  struct flock range = range_of(F_RDLCK, number, number + 1);
  if (mark->descriptor < 0 || fcntl(mark->descriptor, F_OFD_SETLK, &range) != 0) return nullptr;
  return mark;
}

uint64_t find_first_mark(int file, uint64_t first, uint64_t end) {
  while (first < end) {
    struct flock range = range_of(F_WRLCK, first, end);
    if (fcntl(file, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) break;
    end = std::max(first, static_cast<uint64_t>(range.l_start));
  }
  return end;
}

}  // namespace truenear::storage

#include "base/os/posix/locks.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__linux__)
#include <sys/vfs.h>
#endif

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/file_failure.hpp"
#include "base/os/lock_places.hpp"
#include "base/os/process.hpp"

// macOS has had these since 10.13, and only later SDKs name them.
#if defined(__APPLE__) && !defined(F_OFD_SETLK)
#define F_OFD_SETLK 90
#define F_OFD_GETLK 92
#endif

namespace truenear::os {
namespace {

std::mutex list_mutex;
WriterLock* first_lock = nullptr;

// Negative if the path names another file now, or none. One that is to be written to is opened for
// reading if that is all that is allowed, since a file that is read-only can still be replaced.
int open_again(int file, const std::string& path, int access) {
  int again = open(path.c_str(), access | O_CLOEXEC | O_NONBLOCK);
  if (again < 0 && access != O_RDONLY && (errno == EACCES || errno == EPERM || errno == EROFS))
    again = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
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

// By any other open file, or else `end`.
uint64_t first_locked_byte(int file, uint64_t first, uint64_t end) {
  while (first < end) {
    struct flock range = range_of(F_WRLCK, first, end);
    if (fcntl(file, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) break;
    end = std::max(first, static_cast<uint64_t>(range.l_start));
  }
  return end;
}

// Whether flock is a lock of its own here. NFS, SMB and macOS make it one on all of a file's
// bytes, which any mark would stand in the way of.
bool has_separate_flock([[maybe_unused]] int file) {
#if defined(__linux__)
  constexpr uint32_t kNfs = 0x6969;
  constexpr uint32_t kCifs = 0xFF534D42;
  constexpr uint32_t kSmb2 = 0xFE534D42;
  struct statfs system {};
  if (fstatfs(file, &system) != 0) return true;
  const auto kind = static_cast<uint32_t>(system.f_type);
  return kind != kNfs && kind != kCifs && kind != kSmb2;
#else
  return false;
#endif
}

// Returns 0 or an errno. An exclusive lock needs a descriptor that is open for writing. Without
// one, a shared lock that turns out to be the only one does as well.
int lock_writers_byte(int file) {
  const bool is_writable = (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
  struct flock range = range_of(is_writable ? F_WRLCK : F_RDLCK, kWritersByte, kWritersByte + 1);
  if (fcntl(file, F_OFD_SETLK, &range) != 0) return errno == EACCES ? EWOULDBLOCK : errno;
  if (is_writable || first_locked_byte(file, kWritersByte, kWritersByte + 1) != kWritersByte)
    return 0;
  return EWOULDBLOCK;
}

// The byte is what writers on other machines see. flock is what the flock command sees, and all
// that some sandboxes and FUSE file systems offer.
int lock_for_writer(int file) {
  if (!has_separate_flock(file)) return lock_writers_byte(file);
  if (flock(file, LOCK_EX | LOCK_NB) != 0) return errno;
  return lock_writers_byte(file) == EWOULDBLOCK ? EWOULDBLOCK : 0;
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
    on_fork({[] { list_mutex.lock(); }, [] { list_mutex.unlock(); }, drop_all_after_fork});

void WriterLock::drop_all_after_fork() {
  for (; first_lock != nullptr; first_lock = first_lock->next_)
    close(std::exchange(first_lock->descriptor_, -1));
  list_mutex.unlock();
}

bool WriterLock::try_lock(int file, const std::string& path) {
  const std::lock_guard guard(list_mutex);
  if (descriptor_ >= 0) return true;
  descriptor_ = open_again(file, path, O_RDWR);
  if (descriptor_ < 0) return false;
  next_ = std::exchange(first_lock, this);
  const int error = lock_for_writer(descriptor_);
  if (error == 0) return true;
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
  struct flock range = range_of(F_UNLCK, kWritersByte, kWritersByte + 1);
  fcntl(descriptor_, F_OFD_SETLK, &range);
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
  mark->descriptor = open_again(file, path, O_RDONLY);
  struct flock range = range_of(F_RDLCK, kMarkZero + number, kMarkZero + number + 1);
  if (mark->descriptor < 0 || fcntl(mark->descriptor, F_OFD_SETLK, &range) != 0) return nullptr;
  return mark;
}

uint64_t find_first_mark(int file, uint64_t first, uint64_t end) {
  return first_locked_byte(file, kMarkZero + first, kMarkZero + end) - kMarkZero;
}

}  // namespace truenear::os

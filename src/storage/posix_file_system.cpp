#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/failure.hpp"
#include "base/file_failure.hpp"
#include "base/scope_exit.hpp"
#include "storage/file_system.hpp"

namespace truenear::storage {
namespace {

using core::fail_for_errno;

// Some systems refuse a single transfer of 2 GiB.
constexpr size_t kLongestTransfer = size_t{1} << 30;

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

int sync_to_medium(int descriptor) {
#if defined(__APPLE__)
  return fcntl(descriptor, F_FULLFSYNC);  // there, fsync stops at the drive's cache
#else
  return uninterrupted([&] { return fsync(descriptor); });
#endif
}

class PosixMapping final : public Mapping {
 public:
  PosixMapping(int descriptor, const std::string& path, uint64_t offset, size_t bytes)
      : lead_(offset % page_size()),
        length_(lead_ + bytes),
        start_(mmap(nullptr, length_, PROT_READ, MAP_SHARED, descriptor,
                    static_cast<off_t>(offset - lead_))) {
    if (start_ == MAP_FAILED && errno == ENOMEM) throw std::bad_alloc();
    if (start_ == MAP_FAILED) fail_for_errno("map", path);
    madvise(start_, length_, MADV_RANDOM);
  }
  ~PosixMapping() override { munmap(start_, length_); }
  PosixMapping(const PosixMapping&) = delete;
  PosixMapping& operator=(const PosixMapping&) = delete;

  [[nodiscard]] const std::byte* data() const override {
    return static_cast<const std::byte*>(start_) + lead_;
  }

  void read_ahead(size_t offset, size_t bytes) const noexcept override {
    // Linux reads at most one read-ahead window for each hint, and that may be as small as this.
    constexpr size_t kWindow = size_t{128} << 10;
    const size_t end = lead_ + offset + bytes;
    for (size_t at = (lead_ + offset) / page_size() * page_size(); at < end; at += kWindow) {
      madvise(static_cast<std::byte*>(start_) + at, std::min(kWindow, end - at), MADV_WILLNEED);
    }
  }

 private:
  size_t lead_;
  size_t length_;
  void* start_;
};

class PosixFile final : public File {
 public:
  explicit PosixFile(std::string path) : path_(std::move(path)) {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;

  // Mappings and forked children share the lock, so closing alone would not release it; and a child
  // must not release its parent's.
  ~PosixFile() override {
    if (locked_by_ == getpid()) flock(descriptor_, LOCK_UN);
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Returns false, with errno set, if that fails.
  bool open(int flags) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    descriptor_ =
        uninterrupted([&] { return ::open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666); });
    if (descriptor_ >= 0 && !S_ISREG(status().st_mode)) {
      core::fail(TN_ERROR_FILE, "cannot open ", path_, ": it is not a regular file");
    }
    return descriptor_ >= 0;
  }

  [[nodiscard]] uint64_t size() const override { return static_cast<uint64_t>(status().st_size); }

  void read(uint64_t offset, void* destination, size_t bytes) const override {
    transfer("read", pread, static_cast<char*>(destination), offset, bytes);
  }
  void write(uint64_t offset, const void* source, size_t bytes) override {
    transfer("write", pwrite, static_cast<const char*>(source), offset, bytes);
  }

  void truncate(uint64_t size) override {
    if (uninterrupted([&] { return ftruncate(descriptor_, static_cast<off_t>(size)); }) != 0) {
      fail_for_errno("truncate", path_);
    }
  }

  void sync() override {
    if (sync_to_medium(descriptor_) != 0) fail_for_errno("sync", path_);
  }

  [[nodiscard]] std::unique_ptr<Mapping> map(uint64_t offset, size_t bytes) const override {
    return std::make_unique<PosixMapping>(descriptor_, path_, offset, bytes);
  }

  bool try_lock() override {
    if (uninterrupted([&] { return flock(descriptor_, LOCK_EX | LOCK_NB); }) == 0) {
      locked_by_ = getpid();
      return true;
    }
    if (errno != EWOULDBLOCK) fail_for_errno("lock", path_);
    return false;
  }

  [[nodiscard]] bool is_at(const std::string& path) const override {
    struct stat named {};
    if (stat(path.c_str(), &named) != 0) return false;
    const struct stat own = status();
    return own.st_dev == named.st_dev && own.st_ino == named.st_ino;
  }

  void copy_permissions_from(const File& other) override {
    const struct stat wanted = static_cast<const PosixFile&>(other).status();
    // Only root may give a file away, and anyone may keep a group that they are in.
    const bool kept_group = fchown(descriptor_, wanted.st_uid, wanted.st_gid) == 0 ||
                            fchown(descriptor_, static_cast<uid_t>(-1), wanted.st_gid) == 0;
    const mode_t mode = wanted.st_mode & (kept_group ? 0777 : 0707);
    if (mode != (status().st_mode & 0777) && fchmod(descriptor_, mode) != 0) {
      fail_for_errno("set the permissions of", path_);
    }
  }

 private:
  [[nodiscard]] struct stat status() const {
    struct stat found {};
    if (fstat(descriptor_, &found) != 0) fail_for_errno("examine", path_);
    return found;
  }

  template <class Call, class Byte>
  void transfer(const char* action, Call call, Byte* memory, uint64_t offset, size_t bytes) const {
    for (size_t done = 0; done < bytes;) {
      const ssize_t count = uninterrupted([&] {
        return call(descriptor_, memory + done, std::min(bytes - done, kLongestTransfer),
                    static_cast<off_t>(offset + done));
      });
      if (count < 0) fail_for_errno(action, path_);
      if (count == 0) {
        core::fail(TN_ERROR_FILE, "cannot ", action, " ", path_, ": it ends at byte ",
                   offset + done);
      }
      done += static_cast<size_t>(count);
    }
  }

  std::string path_;
  int descriptor_ = -1;
  pid_t locked_by_ = 0;
};

class PosixFileSystem final : public FileSystem {
 public:
  std::string resolve(const std::string& path) override {
    std::error_code error;
    std::filesystem::path resolved = std::filesystem::absolute(path, error);
    if (!error) resolved = std::filesystem::weakly_canonical(resolved, error);
    if (error) core::fail(TN_ERROR_FILE, "cannot find '", path, "': ", error.message());
    return resolved;
  }

  std::unique_ptr<File> open(const std::string& path, Mode mode) override {
    auto file = std::make_unique<PosixFile>(path);
    const bool creates = mode == Mode::kCreate;
    if (file->open(mode == Mode::kRead ? O_RDONLY : O_RDWR | (creates ? O_CREAT | O_EXCL : 0))) {
      return file;
    }
    if (errno != (creates ? EEXIST : ENOENT)) fail_for_errno(creates ? "create" : "open", path);
    return nullptr;
  }

  bool rename(const std::string& from, const std::string& to, bool replace) override {
    // A link fails if the name is taken. Where there are no links, looking first has to do.
    if (!replace && link(from.c_str(), to.c_str()) == 0) {
      unlink(from.c_str());
      return true;
    }
    if (!replace && (errno == EEXIST || access(to.c_str(), F_OK) == 0)) return false;
    if (std::rename(from.c_str(), to.c_str()) != 0) fail_for_errno("replace", to);
    return true;
  }

  void remove(const std::string& path) override {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_for_errno("remove", path);
  }

  void sync_folder_of(const std::string& path) override {
    // This follows a rename that cannot be undone, so it must not run out of memory.
    std::array<char, PATH_MAX> folder{};
    path.copy(folder.data(), std::min(path.rfind('/') + 1, folder.size() - 1));
    const int descriptor = ::open(folder.data(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) fail_for_errno("open", folder.data());
    const core::ScopeExit close_folder([&] { close(descriptor); });
    // Some file systems have no way to sync a folder.
    if (sync_to_medium(descriptor) != 0 && errno != EINVAL) fail_for_errno("sync", folder.data());
  }
};

PosixFileSystem* const kPosix = new PosixFileSystem;
std::atomic<FileSystem*> current{kPosix};

}  // namespace

FileSystem& file_system() { return *current; }

void set_file_system(FileSystem* replacement) { current = replacement ? replacement : kPosix; }

}  // namespace truenear::storage

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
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
#include "base/log.hpp"
#include "base/scope_exit.hpp"
#include "storage/file_system.hpp"
#include "storage/posix_locks.hpp"

namespace truenear::storage {
namespace {

using core::fail_for_errno;

constexpr const char* kAccessList = "system.posix_acl_access";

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

  // The pages stay in the cache, but no longer count as in use.
  void let_cool() const noexcept override { madvise(start_, length_, MADV_DONTNEED); }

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

  ~PosixFile() override {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Returns false, with errno set, if that fails.
  bool open(int flags, mode_t mode = 0) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    descriptor_ =
        uninterrupted([&] { return ::open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, mode); });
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

  [[nodiscard]] uint64_t skip_hole(uint64_t offset) const override {
    const off_t found = lseek(descriptor_, static_cast<off_t>(offset), SEEK_DATA);
    if (found >= 0) return static_cast<uint64_t>(found);
    return errno == ENXIO ? UINT64_MAX : offset;
  }

  [[nodiscard]] std::unique_ptr<Mapping> map(uint64_t offset, size_t bytes) const override {
    return std::make_unique<PosixMapping>(descriptor_, path_, offset, bytes);
  }

  bool try_lock(const std::string& path) override { return lock_.try_lock(descriptor_, path); }
  void unlock() noexcept override { lock_.unlock(); }

  [[nodiscard]] bool is_at(const std::string& path) const override {
    struct stat named {};
    if (stat(path.c_str(), &named) != 0) return false;
    const struct stat own = status();
    return own.st_dev == named.st_dev && own.st_ino == named.st_ino;
  }

  // A snapshot is marked under the name that it was made with, until it is renamed.
  [[nodiscard]] Mark mark(const std::string& path, uint64_t number) const override {
    const Mark made = put_mark(descriptor_, path, number);
    return made || path == path_ ? made : put_mark(descriptor_, path_, number);
  }
  [[nodiscard]] uint64_t first_mark(uint64_t first, uint64_t end) const override {
    return find_first_mark(descriptor_, first, end);
  }

  [[nodiscard]] std::string access_list() const {
    std::string list(XATTR_SIZE_MAX, '\0');
    list.resize(static_cast<size_t>(
        std::max<ssize_t>(0, fgetxattr(descriptor_, kAccessList, list.data(), list.size()))));
    return list;
  }

  // Of the permissions that the file may give, those that another may give too.
  [[nodiscard]] mode_t shared_modes(gid_t group) const {
    // Under an access list, the mode shows the most that anyone may do, and not what a group may.
    if (!access_list().empty()) return 0700;
    const struct stat own = status();
    return 0700 | (own.st_mode & (group == own.st_gid ? 0077 : (own.st_mode & 07) * 011));
  }

  void take_permissions(const PosixFile* replaced, const PosixFile* source) {
    const struct stat wanted = (replaced != nullptr ? replaced : source)->status();
    // Only root may give a file away, and anyone may keep a group that they are in.
    const bool kept_group =
        (replaced != nullptr && fchown(descriptor_, wanted.st_uid, wanted.st_gid) == 0) ||
        fchown(descriptor_, static_cast<uid_t>(-1), wanted.st_gid) == 0;
    if (replaced != nullptr && !kept_group && (wanted.st_mode & 0070) != 0) {
      core::log(TN_LOG_WARN, replaced->path_, " is replaced by a file that its group cannot use, ",
                "as this user is not in that group");
    }
    // The folder may have given the new file a list that the old one did not have.
    const std::string list = replaced != nullptr && kept_group ? replaced->access_list() : "";
    if (list.empty()) {
      fremovexattr(descriptor_, kAccessList);
    } else if (fsetxattr(descriptor_, kAccessList, list.data(), list.size(), 0) != 0) {
      fail_for_errno("set the permissions of", path_);
    }
    const struct stat own = status();
    mode_t mode = (replaced != nullptr ? wanted : own).st_mode &
                  (kept_group || replaced == nullptr ? 0777 : 0707);
    if (source != nullptr) mode &= source->shared_modes(own.st_gid);
    if (mode != (own.st_mode & 0777) && fchmod(descriptor_, mode) != 0) {
      fail_for_errno("set the permissions of", path_);
    }
  }

  [[nodiscard]] struct stat status() const {
    struct stat found {};
    if (fstat(descriptor_, &found) != 0) fail_for_errno("examine", path_);
    return found;
  }

 private:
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
  WriterLock lock_;
};

class PosixFileSystem final : public FileSystem {
 public:
  std::string resolve(const std::string& path) override {
    std::error_code error;
    std::filesystem::path resolved = std::filesystem::absolute(path, error);
    if (!error) resolved = std::filesystem::weakly_canonical(resolved, error);
    if (error) core::fail_file(error.value(), "cannot find '", path, "': ", error.message());
    return resolved;
  }

  std::unique_ptr<File> open(const std::string& path, Mode mode) override {
    auto file = std::make_unique<PosixFile>(path);
    if (file->open(mode == Mode::kRead ? O_RDONLY : O_RDWR)) return file;
    if (errno != ENOENT) fail_for_errno("open", path);
    return nullptr;
  }

  std::unique_ptr<File> create(const std::string& path, const File* replaced,
                               const File* source) override {
    const auto* origin = static_cast<const PosixFile*>(source);
    mode_t mode = replaced != nullptr ? 0600 : 0666;
    if (origin != nullptr) mode &= 0600 | origin->status().st_mode;
    auto file = std::make_unique<PosixFile>(path);
    if (!file->open(O_RDWR | O_CREAT | O_EXCL, mode)) {
      if (errno != EEXIST) fail_for_errno("create", path);
      return nullptr;
    }
    if (replaced != nullptr || source != nullptr)
      file->take_permissions(static_cast<const PosixFile*>(replaced), origin);
    return file;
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

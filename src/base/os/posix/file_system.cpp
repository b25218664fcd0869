#include "base/os/file_system.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/failure.hpp"
#include "base/file_failure.hpp"
#include "base/lasting.hpp"
#include "base/os/posix/locks.hpp"
#include "base/os/posix/permissions.hpp"
#include "base/os/system.hpp"
#include "base/scope_exit.hpp"

namespace truenear::os {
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
#if defined(F_FULLFSYNC)
  // On macOS fsync stops at the drive's cache, but it is all that network shares and FAT offer.
  if (uninterrupted([&] { return fcntl(descriptor, F_FULLFSYNC); }) == 0) return 0;
  if (errno != ENOTSUP && errno != ENOTTY && errno != EINVAL) return -1;
#endif
  return uninterrupted([&] { return fsync(descriptor); });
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
  explicit PosixFile(std::string path) : file_{.path = std::move(path)} {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;

  ~PosixFile() override {
    if (file_.number >= 0) close(file_.number);
  }

  // Returns false, with errno set, if that fails.
  bool open(int flags, mode_t mode = 0) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    file_.number = uninterrupted(
        [&] { return ::open(file_.path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, mode); });
    if (file_.number < 0) return false;
    const struct stat found = status();
    identity_ = {found.st_dev, found.st_ino};
    if (!S_ISREG(found.st_mode)) {
      core::fail(TN_ERROR_FILE, "cannot open ", file_.path, ": it is not a regular file");
    }
    return true;
  }

  [[nodiscard]] uint64_t size() const override { return static_cast<uint64_t>(status().st_size); }

  void read(uint64_t offset, void* destination, size_t bytes) const override {
    transfer("read", pread, static_cast<char*>(destination), offset, bytes);
  }
  void write(uint64_t offset, const void* source, size_t bytes) override {
    transfer("write", pwrite, static_cast<const char*>(source), offset, bytes);
  }

  void truncate(uint64_t size) override {
    if (uninterrupted([&] { return ftruncate(file_.number, static_cast<off_t>(size)); }) != 0) {
      fail_for_errno("truncate", file_.path);
    }
  }

  void sync() override {
    if (sync_to_medium(file_.number) != 0) fail_for_errno("sync", file_.path);
  }

  [[nodiscard]] uint64_t skip_hole(uint64_t offset) const override {
    // From inside data, macOS would go on to the data after the next hole.
    if (kSystem == System::kMacOs) return offset;
    const off_t found = lseek(file_.number, static_cast<off_t>(offset), SEEK_DATA);
    if (found >= 0) return static_cast<uint64_t>(found);
    return errno == ENXIO ? UINT64_MAX : offset;
  }

  [[nodiscard]] std::unique_ptr<Mapping> map(uint64_t offset, size_t bytes) const override {
    return std::make_unique<PosixMapping>(file_.number, file_.path, offset, bytes);
  }

  bool try_lock(const std::string& path) override { return lock_.try_lock(file_.number, path); }
  void unlock() noexcept override { lock_.unlock(); }

  [[nodiscard]] bool is_at(const std::string& path) const override {
    struct stat named {};
    return stat(path.c_str(), &named) == 0 && identity_ == std::pair(named.st_dev, named.st_ino);
  }

  // A snapshot is marked under the name that it was made with, until it is renamed.
  [[nodiscard]] Mark mark(const std::string& path, uint64_t number) const override {
    const Mark made = put_mark(file_.number, path, number);
    return made || path == file_.path ? made : put_mark(file_.number, file_.path, number);
  }
  [[nodiscard]] uint64_t first_mark(uint64_t first, uint64_t end) const override {
    return find_first_mark(file_.number, first, end);
  }

  void take_permissions_of(const PosixFile* replaced, const PosixFile* source) {
    has_lost_group_ = !take_permissions(file_, replaced != nullptr ? &replaced->file_ : nullptr,
                                        source != nullptr ? &source->file_ : nullptr);
  }
  [[nodiscard]] const char* lost_permissions() const override {
    return has_lost_group_ ? "its group cannot use, as this user is not in that group" : nullptr;
  }

  [[nodiscard]] struct stat status() const { return file_.status(); }

 private:
  template <class Call, class Byte>
  void transfer(const char* action, Call call, Byte* memory, uint64_t offset, size_t bytes) const {
    for (size_t done = 0; done < bytes;) {
      const ssize_t count = uninterrupted([&] {
        return call(file_.number, memory + done, std::min(bytes - done, kLongestTransfer),
                    static_cast<off_t>(offset + done));
      });
      if (count < 0) fail_for_errno(action, file_.path);
      if (count == 0) {
        core::fail(TN_ERROR_FILE, "cannot ", action, " ", file_.path, ": it ends at byte ",
                   offset + done);
      }
      done += static_cast<size_t>(count);
    }
  }

  Descriptor file_;
  // Kept, since NFS can say nothing of a file that another machine has replaced.
  std::pair<dev_t, ino_t> identity_;
  WriterLock lock_;
  bool has_lost_group_ = false;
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
      file->take_permissions_of(static_cast<const PosixFile*>(replaced), origin);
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

constinit core::Lasting<PosixFileSystem> native;

}  // namespace

FileSystem& native_file_system() { return native.value; }

}  // namespace truenear::os

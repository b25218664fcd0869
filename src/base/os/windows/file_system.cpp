#include "base/os/file_system.hpp"

#include "base/os/windows/api.hpp"
// It needs the header above.
#include <winioctl.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "base/file_failure.hpp"
#include "base/lasting.hpp"
#include "base/os/windows/locks.hpp"
#include "base/os/windows/names.hpp"
#include "base/os/windows/permissions.hpp"

namespace truenear::os {
namespace {

// A network share refuses much longer ones.
constexpr size_t kLongestTransfer = size_t{16} << 20;
// A view begins at a multiple of this.
constexpr uint64_t kViewAlignment = uint64_t{64} << 10;

LARGE_INTEGER large(uint64_t number) { return {.QuadPart = static_cast<LONGLONG>(number)}; }

class WindowsMapping final : public Mapping {
 public:
  WindowsMapping(HANDLE file, const std::string& path, uint64_t offset, size_t bytes)
      : lead_(offset % kViewAlignment), length_(lead_ + bytes) {
    const OVERLAPPED start = place_at(offset - lead_);
    const OVERLAPPED end = place_at(offset + bytes);
    const Handle section(
        CreateFileMappingW(file, nullptr, PAGE_READONLY, end.OffsetHigh, end.Offset, nullptr));
    if (section)
      start_ = MapViewOfFile(section.get(), FILE_MAP_READ, start.OffsetHigh, start.Offset, length_);
    if (start_ == nullptr && GetLastError() == ERROR_NOT_ENOUGH_MEMORY) throw std::bad_alloc();
    if (start_ == nullptr) fail_for_last_error("map", path);
  }
  ~WindowsMapping() override { UnmapViewOfFile(start_); }
  WindowsMapping(const WindowsMapping&) = delete;
  WindowsMapping& operator=(const WindowsMapping&) = delete;

  [[nodiscard]] const std::byte* data() const override {
    return static_cast<const std::byte*>(start_) + lead_;
  }

  void read_ahead(size_t offset, size_t bytes) const noexcept override {
    WIN32_MEMORY_RANGE_ENTRY range{static_cast<std::byte*>(start_) + lead_ + offset, bytes};
    PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0);
  }

  // Unlocking pages that are not locked takes them out of the working set.
  void let_cool() const noexcept override { VirtualUnlock(start_, length_); }

 private:
  size_t lead_;
  size_t length_;
  void* start_ = nullptr;
};

class WindowsFile final : public File {
 public:
  WindowsFile(Handle handle, std::string path, bool is_writable, bool was_made_private = false)
      : handle_(std::move(handle)),
        path_(std::move(path)),
        is_writable_(is_writable),
        was_made_private_(was_made_private) {
    // Without this, holes take up room. Not every file system has them.
    DWORD ignored = 0;
    if (is_writable)
      DeviceIoControl(get(), FSCTL_SET_SPARSE, nullptr, 0, nullptr, 0, &ignored, nullptr);
  }
  WindowsFile(const WindowsFile&) = delete;
  WindowsFile& operator=(const WindowsFile&) = delete;
  // A mark may keep the handle open.
  ~WindowsFile() override { unlock(); }

  [[nodiscard]] HANDLE get() const { return handle_.get(); }

  [[nodiscard]] uint64_t size() const override {
    LARGE_INTEGER bytes{};
    if (GetFileSizeEx(get(), &bytes) == 0) fail_for_last_error("examine", path_);
    return static_cast<uint64_t>(bytes.QuadPart);
  }

  void read(uint64_t offset, void* destination, size_t bytes) const override {
    transfer("read", ReadFile, static_cast<char*>(destination), offset, bytes);
  }
  void write(uint64_t offset, const void* source, size_t bytes) override {
    transfer("write", WriteFile, static_cast<const char*>(source), offset, bytes);
  }

  void truncate(uint64_t new_size) override {
    if (resize(new_size)) return;
    if (GetLastError() != ERROR_USER_MAPPED_FILE) fail_for_last_error("truncate", path_);
    wipe_from(new_size);
  }

  void sync() override {
    if (FlushFileBuffers(get()) == 0) fail_for_last_error("sync", path_);
  }

  [[nodiscard]] uint64_t skip_hole(uint64_t offset) const override {
    FILE_ALLOCATED_RANGE_BUFFER rest{large(offset), large(INT64_MAX - offset)};
    FILE_ALLOCATED_RANGE_BUFFER first{};
    DWORD bytes = 0;
    if (DeviceIoControl(get(), FSCTL_QUERY_ALLOCATED_RANGES, &rest, sizeof(rest), &first,
                        sizeof(first), &bytes, nullptr) == 0 &&
        GetLastError() != ERROR_MORE_DATA) {
      return offset;
    }
    return bytes == 0 ? UINT64_MAX
                      : std::max(offset, static_cast<uint64_t>(first.FileOffset.QuadPart));
  }

  [[nodiscard]] std::unique_ptr<Mapping> map(uint64_t offset, size_t bytes) const override {
    if (const uint64_t end = size(); end < offset + bytes) {
      if (!is_locked_ || !is_writable_) fail_at_end("map", end);
      if (!resize(offset + bytes)) fail_for_last_error("write", path_);
    }
    return std::make_unique<WindowsMapping>(get(), path_, offset, bytes);
  }

  bool try_lock(const std::string& path) override {
    if (is_locked_) return true;
    const std::wstring name = long_path(path);
    is_locked_ = try_lock_for_writer(get(), path);
    if (!is_named(get(), name)) unlock();
    return is_locked_;
  }
  void unlock() noexcept override {
    if (std::exchange(is_locked_, false)) unlock_for_writer(get());
  }

  [[nodiscard]] bool is_at(const std::string& path) const override {
    return is_named(get(), long_path(path));
  }

  [[nodiscard]] Mark mark(const std::string& /*path*/, uint64_t number) const override {
    return put_mark(handle_, number);
  }
  [[nodiscard]] uint64_t first_mark(uint64_t first, uint64_t end) const override {
    return find_first_mark(get(), first, end);
  }

  [[nodiscard]] const char* lost_permissions() const override {
    return was_made_private_ ? "only this user can use, as its source has another access list"
                             : nullptr;
  }

 private:
  [[noreturn]] void fail_at_end(const char* action, uint64_t end) const {
    core::fail(TN_ERROR_FILE, "cannot ", action, " ", path_, ": it ends at byte ", end);
  }

  template <class Call, class Byte>
  void transfer(const char* action, Call call, Byte* memory, uint64_t offset, size_t bytes) const {
    for (size_t done = 0; done < bytes;) {
      OVERLAPPED place = place_at(offset + done);
      DWORD count = 0;
      const auto wanted = static_cast<DWORD>(std::min(bytes - done, kLongestTransfer));
      if (call(get(), memory + done, wanted, &count, &place) == 0 &&
          GetLastError() != ERROR_HANDLE_EOF)
        fail_for_last_error(action, path_);
      if (count == 0) fail_at_end(action, offset + done);
      done += count;
    }
  }

  [[nodiscard]] bool resize(uint64_t new_size) const {
    FILE_END_OF_FILE_INFO end{large(new_size)};
    return SetFileInformationByHandle(get(), FileEndOfFileInfo, &end, sizeof(end)) != 0;
  }

  void wipe_from(uint64_t offset) {
    const uint64_t end = size();
    FILE_ZERO_DATA_INFORMATION range{large(offset), large(end)};
    DWORD ignored = 0;
    if (DeviceIoControl(get(), FSCTL_SET_ZERO_DATA, &range, sizeof(range), nullptr, 0, &ignored,
                        nullptr) != 0) {
      return;
    }
    std::string block;
    for (; (offset = skip_hole(offset)) < end; offset += block.size()) {
      block.resize(std::min<uint64_t>(size_t{1} << 20, end - offset));
      read(offset, block.data(), block.size());
      if (block.find_first_not_of('\0') == std::string::npos) continue;
      std::ranges::fill(block, '\0');
      write(offset, block.data(), block.size());
    }
  }

  std::shared_ptr<void> handle_;
  std::string path_;
  bool is_writable_;
  bool was_made_private_;
  bool is_locked_ = false;
};

HANDLE handle_of(const File* file) {
  return file != nullptr ? static_cast<const WindowsFile*>(file)->get() : nullptr;
}

// With links followed, short names spelled out and the case as it is stored; empty if it is
// missing.
std::wstring final_path(const std::wstring& path) {
  const Handle file = open_handle(path.c_str(), 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (!file) return L"";
  return text_from([&](wchar_t* buffer, DWORD size) {
    return GetFinalPathNameByHandleW(file.get(), buffer, size, 0);
  });
}

class WindowsFileSystem final : public FileSystem {
 public:
  std::string resolve(const std::string& path) override {
    const std::wstring full = long_path(path);
    if (full.empty()) fail_for_last_error("find", "'" + path + "'");
    // A file that is being replaced may have another name by the time that its own is asked for.
    WIN32_FILE_ATTRIBUTE_DATA data{};
    const bool is_link = GetFileAttributesExW(full.c_str(), GetFileExInfoStandard, &data) != 0 &&
                         (data.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0;
    if (const std::wstring target = is_link ? final_path(full) : L""; !target.empty())
      return without_long_prefix(target);
    const size_t name = full.rfind(L'\\') + 1;
    std::wstring folder = final_path(full.substr(0, name));
    if (folder.empty()) return without_long_prefix(full);
    if (!folder.ends_with(L'\\')) folder += L'\\';
    WIN32_FIND_DATAW stored{};
    HANDLE search = full.find_first_of(L"*?<>\"", name) == std::wstring::npos
                        ? FindFirstFileW(full.c_str(), &stored)
                        : INVALID_HANDLE_VALUE;
    if (search == INVALID_HANDLE_VALUE) return without_long_prefix(folder + full.substr(name));
    FindClose(search);
    return without_long_prefix(folder + stored.cFileName);
  }

  std::unique_ptr<File> open(const std::string& path, Mode mode) override {
    const std::wstring name = long_path(path);
    const bool is_writable = mode == Mode::kWrite;
    const DWORD access = is_writable ? GENERIC_READ | GENERIC_WRITE : GENERIC_READ;
    Handle handle = open_handle(name.c_str(), access);
    // A replacement may have ended in between, so a file counts as missing at the second look.
    for (int looks = 0; !handle && is_missing(GetLastError()) && looks < 2;) {
      looks = finish_replacing(name) ? 0 : looks + 1;
      handle = open_handle(name.c_str(), access);
    }
    if (!handle && is_missing(GetLastError())) return nullptr;
    const DWORD error = GetLastError();
    const DWORD attributes = handle ? 0 : GetFileAttributesW(name.c_str());
    if (handle ? GetFileType(handle.get()) != FILE_TYPE_DISK
               : attributes != INVALID_FILE_ATTRIBUTES &&
                     (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
      core::fail(TN_ERROR_FILE, "cannot open ", path, ": it is not a regular file");
    }
    SetLastError(error);
    if (!handle) fail_for_last_error("open", path);
    if (is_writable) clear_up_beside(name);
    return std::make_unique<WindowsFile>(std::move(handle), path, is_writable);
  }

  std::unique_ptr<File> create(const std::string& path, const File* replaced,
                               const File* source) override {
    auto [handle, is_private] =
        create_with_permissions(path, handle_of(replaced), handle_of(source));
    if (handle)
      return std::make_unique<WindowsFile>(std::move(handle), path, true,
                                           is_private && replaced != nullptr);
    if (GetLastError() != ERROR_FILE_EXISTS) fail_for_last_error("create", path);
    return nullptr;
  }

  bool rename(const std::string& from, const std::string& to, bool replace) override {
    return rename_file(from, to, replace);
  }

  void remove(const std::string& path) override { remove_file(path); }

  // Names are in the journal of NTFS, which a flush writes out. Many folders cannot be opened for
  // that, and many file systems refuse it, so this is only an attempt.
  void sync_folder_of(const std::string& path) override {
    FixedPath name(path);
    const Handle file = open_handle(name.c_str(), GENERIC_WRITE);
    name.set_file_name(L"");
    const Handle folder =
        open_handle(name.c_str(), GENERIC_WRITE, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if ((!folder || FlushFileBuffers(folder.get()) == 0) && file) FlushFileBuffers(file.get());
  }
};

constinit core::Lasting<WindowsFileSystem> native;

}  // namespace

FileSystem& native_file_system() { return native.value; }

}  // namespace truenear::os

// Every access to a file goes through here, so that tests can fail any call and cut the
// power. Failures are TN_ERROR_FILE, with the path and the system's words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace truenear::os {

// A read-only view of part of a file, which shows later writes and outlives the File.
class Mapping {
 public:
  virtual ~Mapping() = default;
  // Aligned to 64 bytes if the offset in the file is.
  [[nodiscard]] virtual const std::byte* data() const = 0;
  // A hint that this part is about to be read through; otherwise reads are taken to be scattered.
  virtual void read_ahead(size_t offset, size_t bytes) const noexcept = 0;
  // A hint that what has been read so far need not stay in memory.
  virtual void let_cool() const noexcept {}
};

// Held for as long as a mark is to stay.
using Mark = std::shared_ptr<const void>;

class File {
 public:
  virtual ~File() = default;

  [[nodiscard]] virtual uint64_t size() const = 0;
  // All of the bytes, or a failure.
  virtual void read(uint64_t offset, void* destination, size_t bytes) const = 0;
  // Writing past the end leaves a hole of zeros. After a failure any part may have been written.
  virtual void write(uint64_t offset, const void* source, size_t bytes) = 0;
  // Windows cannot shorten a file that any process has mapped, so there the rest may become zeros.
  virtual void truncate(uint64_t size) = 0;
  // Makes all earlier writes survive a loss of power.
  virtual void sync() = 0;
  // Where bytes may next be other than zero, from `offset` on.
  [[nodiscard]] virtual uint64_t skip_hole(uint64_t offset) const { return offset; }
  // A writer's range may reach past the end, and the file may then grow to hold it. Only what has
  // been written may be read.
  [[nodiscard]] virtual std::unique_ptr<Mapping> map(uint64_t offset, size_t bytes) const = 0;

  // Excludes every other File on the same file, in any process, until this one is unlocked or
  // destroyed, or its process ends. It also fails if the file is no longer at `path`.
  [[nodiscard]] virtual bool try_lock(const std::string& path) = 0;
  virtual void unlock() noexcept = 0;
  // Whether the path names this very file now.
  [[nodiscard]] virtual bool is_at(const std::string& path) const = 0;
  // Puts a mark on a number, which every process can see, and which a forked child holds too. It
  // may be null if the file is no longer at `path`, where no writer can be waiting for it.
  [[nodiscard]] virtual Mark mark(const std::string& path, uint64_t number) const = 0;
  // The lowest marked number from `first` on, or else `end`.
  [[nodiscard]] virtual uint64_t first_mark(uint64_t first, uint64_t end) const = 0;

  // For a file that was made to replace another: who can no longer use it, as words that follow "a
  // file that". It is null if nobody lost access.
  [[nodiscard]] virtual const char* lost_permissions() const { return nullptr; }
};

class FileSystem {
 public:
  enum class Mode { kRead, kWrite };

  virtual ~FileSystem() = default;

  // An absolute path without symbolic links; its last part need not exist.
  [[nodiscard]] virtual std::string resolve(const std::string& path) = 0;
  // Null if the file does not exist.
  [[nodiscard]] virtual std::unique_ptr<File> open(const std::string& path, Mode mode) = 0;
  // Null if it exists. It gets the permissions of the file that it is to replace, but is open to
  // nobody to whom the `source` of its contents is not. Either may be null.
  [[nodiscard]] virtual std::unique_ptr<File> create(const std::string& path, const File* replaced,
                                                     const File* source) = 0;
  // Atomic. Returns false if `to` exists and is not to be replaced.
  [[nodiscard]] virtual bool rename(const std::string& from, const std::string& to,
                                    bool replace) = 0;
  virtual void remove(const std::string& path) = 0;
  // Makes the names in the folder of this file survive a loss of power.
  virtual void sync_folder_of(const std::string& path) = 0;
};

FileSystem& native_file_system();
// The one in use.
FileSystem& file_system();
// For tests; null restores the operating system's.
void set_file_system(FileSystem* other);

}  // namespace truenear::os

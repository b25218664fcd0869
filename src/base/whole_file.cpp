#include "base/whole_file.hpp"

#include <chrono>
#include <optional>
#include <thread>

#include "base/file_failure.hpp"

namespace truenear::core {
namespace {

using os::file_system;
constexpr auto kRead = os::FileSystem::Mode::kRead;

std::string partial_path_of(const std::string& path) { return path + ".partial"; }

}  // namespace

void PartialFile::remove_abandoned(const std::string& path) {
  const std::string partial = partial_path_of(path);
  const std::unique_ptr<os::File> file = file_system().open(partial, kRead);
  if (!file) return;
  // A crash in the middle of renaming can leave it as a second name of the finished file.
  if (file->is_at(path) || (file->try_lock(partial) && file->is_at(partial)))
    file_system().remove(partial);
}

PartialFile::PartialFile(const std::string& path, const os::File* replaced, const os::File* source,
                         Warn warn)
    : path_(path), partial_path_(partial_path_of(path)), warn_(warn) {
  remove_abandoned(path);
  file_ = file_system().create(partial_path_, replaced, source);
  if (!file_ || !file_->try_lock(partial_path_) || !file_->is_at(partial_path_)) {
    fail_file(EWOULDBLOCK, path, " is being written by another writer, as ", partial_path_);
  }
  if (const char* loss = file_->lost_permissions(); loss != nullptr && warn != nullptr) {
    warn(concat(path, " is replaced by a file that ", loss));
  }
}

PartialFile::~PartialFile() {
  try {
    try {
      if (!published_) file_system().remove(partial_path_);
    } catch (const Failure& failure) {
      if (warn_ != nullptr) warn_(concat("an unfinished file is left behind: ", failure.what()));
    }
  } catch (const std::exception&) {
    return;  // out of memory; the next attempt removes the file
  }
}

bool PartialFile::publish(bool replace) {
  published_ = file_system().rename(partial_path_, path_, replace);
  return published_;
}

void write_whole_file(const std::string& path, std::string_view bytes) {
  // Renaming over a symbolic link would replace the link. Opening refuses a device.
  const std::string destination = file_system().resolve(path);
  const std::unique_ptr<os::File> replaced = file_system().open(destination, kRead);
  // Workers that start together all write the same module, and each takes a moment.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  std::optional<PartialFile> partial;
  while (!partial) {
    try {
      partial.emplace(destination, replaced.get(), nullptr, nullptr);
    } catch (const Failure& failure) {
      if (failure.error_number() != EWOULDBLOCK || std::chrono::steady_clock::now() > deadline)
        throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  partial->file()->write(0, bytes.data(), bytes.size());
  partial->file()->sync();
  static_cast<void>(partial->publish(true));
  file_system().sync_folder_of(destination);
}

std::string read_whole_file(const std::string& path) {
  constexpr uint64_t kLargestFile = uint64_t{1} << 30U;
  const std::unique_ptr<os::File> file = file_system().open(path, kRead);
  if (!file) fail_file(ENOENT, "cannot read ", path, ": there is no such file");
  const uint64_t size = file->size();
  if (size > kLargestFile)
    fail(TN_ERROR_FILE, "cannot read ", path, ": it is too large, over 1 GiB");
  std::string bytes(size, '\0');
  file->read(0, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace truenear::core

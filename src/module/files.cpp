#include "module/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/failure.hpp"
#include "base/file_failure.hpp"
#include "base/scope_exit.hpp"

namespace truenear::module {
namespace {

using core::fail_for_errno;

constexpr off_t kLargestFile = off_t{1} << 30U;

// Renaming over a symbolic link would replace the link, and over a device the device.
std::string file_to_replace(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return path;
  if (!S_ISREG(status.st_mode)) {
    core::fail(TN_ERROR_FILE, "cannot write ", path, ": it is not a regular file");
  }
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

}  // namespace

std::string read_file(const std::string& path) {
  // Opening a pipe would otherwise wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) fail_for_errno("read", path);
  const core::ScopeExit close_file([&] { close(file); });
  struct stat status {};
  if (fstat(file, &status) != 0) fail_for_errno("read", path);
  if (!S_ISREG(status.st_mode) || status.st_size > kLargestFile) {
    core::fail(TN_ERROR_FILE, "cannot read ", path, ": it is ",
               S_ISREG(status.st_mode) ? "too large to be a module" : "not a regular file");
  }
  std::string bytes(static_cast<size_t>(status.st_size), '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(file, &bytes[done], bytes.size() - done);
    if (count < 0 && errno != EINTR) fail_for_errno("read", path);
    if (count == 0) bytes.resize(done);
    if (count > 0) done += static_cast<size_t>(count);
  }
  return bytes;
}

void write_file_atomically(const std::string& path, std::string_view bytes) {
  static std::atomic<uint64_t> serial{0};
  const std::string destination = file_to_replace(path);
  const std::string folder = destination.substr(0, destination.rfind('/') + 1);
  std::string temporary;
  int file = -1;
  // Unlike mkstemp, this leaves the permissions to the umask.
  while (file < 0) {
    temporary = core::concat(folder, ".truenear-", getpid(), "-", serial++, ".tmp");
    file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno != EEXIST) fail_for_errno("write", path);
  }
  bool renamed = false;
  const core::ScopeExit clean_up([&] {
    close(file);
    if (!renamed) unlink(temporary.c_str());
  });
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_for_errno("write", path);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
  renamed = fsync(file) == 0 && std::rename(temporary.c_str(), destination.c_str()) == 0;
  if (!renamed) fail_for_errno("write", path);
  // Makes the new name last. Not every file system can, and the file is whole either way.
  const int listing = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (listing >= 0) {
    fsync(listing);
    close(listing);
  }
}

}  // namespace truenear::module

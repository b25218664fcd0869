#ifndef TRUENEAR_TESTS_SUPPORT_BUILDER_THREAD_HPP
#define TRUENEAR_TESTS_SUPPORT_BUILDER_THREAD_HPP

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <truenear/truenear.hpp>

// The thread that builds layouts in the background, as a host process sees it.
namespace truenear::test {

// The deadline only turns a hang into a failure.
template <typename Condition>
bool eventually(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

// The folders in /proc of the process's threads.
inline std::set<std::string> thread_folders() {
  std::set<std::string> folders;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task"))
    folders.insert(entry.path());
  return folders;
}

// Allocates nothing.
inline bool comes_to_end(const std::string& thread_folder) {
  return eventually([&] { return access(thread_folder.c_str(), F_OK) != 0; });
}

// Searches uneven rows until a thread starts, and returns its folder. The pool must need no more
// threads.
inline std::string start_builder(const Gallery& gallery, const MatrixView& queries) {
  std::thread([] {}).join();  // a sanitizer starts a thread of its own beside the first
  const std::set<std::string> before = thread_folders();
  for (int round = 0; round < 1000; ++round) {
    // On a busy machine it may come and go unseen.
    if (gallery.search(queries, 1).stats().codes_read < 0.5) return "";
    for (const std::string& folder : thread_folders()) {
      if (!before.contains(folder)) return folder;
    }
  }
  throw std::runtime_error("searches started no thread");
}

}  // namespace truenear::test

#endif

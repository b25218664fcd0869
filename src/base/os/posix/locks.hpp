// The writer's lock and the readers' marks. Each has a descriptor of its own, as the system ties
// them to the open file, which mappings and forked children share.
#pragma once

#include <string>

#include "base/os/file_system.hpp"

namespace truenear::os {

// A forked child closes its descriptor at once, so that the lock ends with the writer.
class WriterLock {
 public:
  WriterLock() = default;
  ~WriterLock() { unlock(); }
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;

  // `file` is the descriptor of the file that `path` should name.
  bool try_lock(int file, const std::string& path);
  void unlock() noexcept;

 private:
  void release();
  static void drop_all_after_fork();

  static const bool kForkHandlersInstalled;
  int descriptor_ = -1;
  WriterLock* next_ = nullptr;
};

// As File::mark and File::first_mark.
Mark put_mark(int file, const std::string& path, uint64_t number);
uint64_t find_first_mark(int file, uint64_t first, uint64_t end);

}  // namespace truenear::os

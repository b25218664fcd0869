// The writer's lock and the readers' marks.
#pragma once

#include "base/os/file_system.hpp"
#include "base/os/windows/api.hpp"

namespace truenear::os {

// Returns false if another handle has the lock.
bool try_lock_for_writer(HANDLE file, const std::string& path);
void unlock_for_writer(HANDLE file) noexcept;

// As File::mark and File::first_mark.
Mark put_mark(std::shared_ptr<void> file, uint64_t number);
uint64_t find_first_mark(HANDLE file, uint64_t first, uint64_t end);

}  // namespace truenear::os

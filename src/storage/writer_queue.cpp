#include "storage/writer_queue.hpp"

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/file_failure.hpp"

namespace truenear::storage {
namespace {

// Past the end of any file, and so apart from the readers' marks.
constexpr uint64_t kFirstTicket = uint64_t{1} << 62U;
// A process that is stopped, or a child that was forked from a waiter, never gives up its place.
constexpr auto kLongestDeference = std::chrono::milliseconds(50);

}  // namespace

bool WriterQueue::lock(const NamedFile& file, core::Progress& progress) {
  const uint64_t ticket =
      kFirstTicket +
      static_cast<uint64_t>(std::chrono::nanoseconds(arrival_.time_since_epoch()).count());
  Mark place;
  for (auto last_try = Clock::now();; wait(file.path, progress)) {
    const auto now = Clock::now();
    const bool is_due = now - last_try > kLongestDeference || now - arrival_ >= patience_;
    if (is_due || file->first_mark(kFirstTicket, ticket) == ticket) {
      if (file->try_lock(file.path)) return true;
      last_try = now;
    }
    if (!file->is_at(file.path)) return false;
    if (!place) place = file->mark(file.path, ticket);
  }
}

void WriterQueue::wait(const std::string& path, core::Progress& progress) const {
  const Seconds waited = Clock::now() - arrival_;
  if (waited >= patience_) {
    core::fail_file(EWOULDBLOCK, path, " is still locked by another writer after ",
                    patience_.count(), " seconds; nothing was changed. Raise the timeout, or end ",
                    "that writer's transaction, or close it if it has the mode \"r+\"");
  }
  progress.report(0.0);
  std::this_thread::sleep_for(std::clamp(waited / 16, Seconds(1e-4), Seconds(5e-3)));
}

}  // namespace truenear::storage

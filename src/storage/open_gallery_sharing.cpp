// The part of OpenGallery that lets several writers share a file. Between its changes, such a
// gallery is a reader.
#include <cerrno>

#include "base/log.hpp"
#include "storage/open_gallery.hpp"
#include "storage/snapshot.hpp"

namespace truenear::storage {
namespace {

bool exists(const std::string& path) {
  return file_system().open(path, FileSystem::Mode::kRead) != nullptr;
}

}  // namespace

// Others may be creating it too, and whoever comes second takes the first one's.
void OpenGallery::create_if_missing(const SharedFile& where, const char* model,
                                    core::Progress& progress) {
  const std::string path = file_system().resolve(where.path);
  for (const WriterQueue queue(where.patience); !exists(path); queue.wait(path, progress)) {
    try {
      const OpenGallery made(NewFile{path}, *where.format, model,
                             {core::cpu_placement(), core::ThreadLimit(1), ""}, where.next_id);
      return;
    } catch (const core::Failure& failure) {
      if (exists(path)) return;
      if (failure.error_number() != EWOULDBLOCK) throw;
    }
  }
}

bool OpenGallery::is_behind() const {
  return patience_ && state_.file && !state_.file->is_writable() &&
         !state_.file->is_current_at(path_);
}

void OpenGallery::take_turn(core::Progress& progress, WriterQueue::Seconds patience) {
  if (!patience_ || state_.file->is_writable()) return;
  for (WriterQueue queue(patience);;) {
    // A refresh may replace the file, whose successor must then be locked in its turn.
    const NamedFile file = state_.file->file();
    const bool is_locked = queue.lock(file, progress);
    try {
      refresh(progress);
      if (is_locked && state_.file->file().file == file.file) {
        core::PartialFile::remove_abandoned(path_);
        return state_.file->start_writing(gallery());
      }
    } catch (...) {
      state_.file->stop_writing();
      file->unlock();
      throw;
    }
    file->unlock();
    progress.report(0.0);
  }
}

void OpenGallery::end_turn() noexcept {
  if (patience_ && state_.file && !known_before_) state_.file->stop_writing();
}

// The last to close has nobody in its way, so it finishes what the others could not erase.
void OpenGallery::take_last_turn() noexcept {
  if (!patience_ || !state_.file) return;
  try {
    core::Progress silent;
    if (is_behind()) refresh(silent);
    if (state_.file->has_unerased_rows() || state_.file->has_written())
      take_turn(silent, std::min(*patience_, WriterQueue::Seconds(1)));
  } catch (const std::exception& error) {
    core::log(TN_LOG_INFO, "erasing and storing codes are left to other writers: ", error.what());
  }
}

}  // namespace truenear::storage

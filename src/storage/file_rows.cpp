#include "storage/file_rows.hpp"

#include <algorithm>
#include <utility>

#include "base/crc32c.hpp"
#include "base/pages.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "gallery/segment.hpp"

namespace truenear::storage {
namespace {

constexpr size_t kValuesPerTask = size_t{1} << 18;
constexpr size_t kValuesPerWrite = size_t{1} << 22;

// Calls visit(first, end) for runs of rows, in parallel.
template <class Visit>
void for_each_run(size_t first_row, size_t end_row, size_t dim, const core::ThreadLimit& threads,
                  const Visit& visit) {
  const size_t per_task = core::divide_up(kValuesPerTask, dim);
  const size_t tasks = core::divide_up(end_row - first_row, per_task);
  core::parallel_for(tasks, threads.at_most(tasks), [&](size_t task) {
    const size_t first = first_row + task * per_task;
    visit(first, std::min(end_row, first + per_task));
  });
}

}  // namespace

void checksum_rows(const core::RowView& rows, size_t count, uint32_t* checksums,
                   const core::ThreadLimit& threads) {
  for_each_run(0, count, rows.dim(), threads, [&](size_t first, size_t end) {
    for (size_t row = first; row < end; ++row) {
      checksums[row] = core::crc32c(0, rows.stored(row), rows.row_bytes());
    }
  });
}

FileRows::FileRows(const NamedFile& file, const Header& header, const Place& extent)
    : FileRows(file->map(extent.payload, extent.length), file, header, extent) {}

FileRows::FileRows(std::unique_ptr<Mapping> mapping, NamedFile file, const Header& header,
                   const Place& extent)
    : RowMemory(header.view(mapping->data()), extent.length / header.row_bytes()),
      file_(std::move(file)),
      metric_(header.metric),
      extent_(extent),
      mapping_(std::move(mapping)),
      checksums_(capacity()),
      known_(capacity()),
      erased_(core::divide_up(capacity(), core::kRowsPerWord)) {}

void FileRows::expect(size_t first_row, std::span<const uint32_t> checksums) {
  for (size_t index = 0; index < checksums.size(); ++index) {
    checksums_[first_row + index] = checksums[index];
    known_[first_row + index].store(0, std::memory_order_relaxed);
    erased_[(first_row + index) / core::kRowsPerWord] &= ~core::row_bit(first_row + index);
  }
}

void FileRows::give_up(size_t row) noexcept {
  erased_[row / core::kRowsPerWord] |= core::row_bit(row);
  note(kSound, row);
}

bool FileRows::is_as_written(size_t row) const {
  core::Scratch<char> bytes(rows().row_bytes());
  const uint64_t offset = extent_.payload + row * bytes.size();
  if (file_->size() < offset + bytes.size()) return false;
  file_->read(offset, bytes.data(), bytes.size());
  return core::crc32c(0, bytes.data(), bytes.size()) == checksums_[row];
}

// Holes are left as they are, so this needs no room on the disk.
void FileRows::wipe_room(size_t first_row) {
  constexpr uint64_t kBytesAtOnce = 16 * kBlockBytes;
  if (first_row >= written_rows_) return;
  const size_t row_bytes = rows().row_bytes();
  const uint64_t end = std::min(extent_.payload + written_rows_ * row_bytes, file_->size());
  std::string bytes;
  for (uint64_t at = extent_.payload + first_row * row_bytes; (at = file_->skip_hole(at)) < end;
       at += bytes.size()) {
    bytes.resize(std::min(kBytesAtOnce, end - at));
    file_->read(at, bytes.data(), bytes.size());
    const size_t first = bytes.find_first_not_of('\0');
    if (first != std::string::npos)
      wipe(*file_.file, at + first, bytes.find_last_not_of('\0') + 1 - first);
  }
  written_rows_ = first_row;
}

void FileRows::write(size_t first_row, const core::VectorInput& vectors, size_t first_vector,
                     size_t count, const core::ThreadLimit& threads) {
  const size_t row_bytes = rows().row_bytes();
  const size_t per_write = std::min(count, kValuesPerWrite / rows().dim());
  const core::Pages buffer(per_write * row_bytes);
  for (size_t done = 0; done < count; done += per_write) {
    const size_t some = std::min(per_write, count - done);
    const size_t row = first_row + done;
    vectors.store(first_vector + done, some, buffer.as<std::byte>(), threads);
    checksum_rows({buffer.as<void>(), rows().dim(), rows().dtype()}, some, &checksums_[row],
                  threads);
    written_rows_ = std::max(written_rows_, row + some);
    file_->write(extent_.payload + row * row_bytes, buffer.as<void>(), some * row_bytes);
    for (size_t index = row; index < row + some; ++index)
      known_[index].store(kSound, std::memory_order_relaxed);
  }
}

void FileRows::ask_for(size_t row) const noexcept {
  if (is(kAskedFor, row)) return;
  // Short rows share their page, and so the system call.
  const size_t run = core::divide_up(kBlockBytes / 4, rows().row_bytes());
  const size_t first = row / run * run;
  const size_t end = std::min(first + run, capacity());
  mapping_->read_ahead(first * rows().row_bytes(), (end - first) * rows().row_bytes());
  for (size_t asked = first; asked < end; ++asked) note(kAskedFor, asked);
}

bool FileRows::is_sound(size_t row) const {
  if (is(kSound, row)) return true;
  const core::RowView vector = rows().from(row);
  core::Scratch<float> room;
  const bool sound = core::crc32c(0, vector.stored(), vector.row_bytes()) == checksums_[row] &&
                     core::is_valid_row(vector, metric_, room);
  if (sound) note(kSound, row);
  return sound;
}

void FileRows::require_sound(size_t row) const {
  if (is_sound(row)) return;
  file_.fail_damaged(extent_.payload + row * rows().row_bytes(),
                     "the vector there fails its checksum");
}

bool FileRows::check(size_t first_row, size_t end_row, const core::ThreadLimit& threads) const {
  std::atomic<bool> all_sound{true};
  while (first_row < end_row && is(kSound, first_row)) ++first_row;
  for_each_run(first_row, end_row, rows().dim(), threads, [&](size_t first, size_t end) {
    mapping_->read_ahead(first * rows().row_bytes(), (end - first) * rows().row_bytes());
    for (size_t row = first; row < end; ++row) {
      if (!is_sound(row)) all_sound = false;
    }
  });
  return all_sound;
}

void FileRows::require_sound(size_t first_row, size_t end_row,
                             const core::ThreadLimit& threads) const {
  if (check(first_row, end_row, threads)) return;
  for (size_t row = first_row; row < end_row; ++row) require_sound(row);
}

}  // namespace truenear::storage

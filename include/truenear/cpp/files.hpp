// Galleries that live in a file. Each change is durable before its call returns. A file has one
// writer at a time, and any number of readers. Damage is a FileError that says where, from
// whichever call first meets it.
#ifndef TRUENEAR_CPP_FILES_HPP
#define TRUENEAR_CPP_FILES_HPP

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "call.hpp"
#include "gallery.hpp"
#include "native_options.hpp"

TRUENEAR_NAMESPACE_BEGIN

enum class OpenMode : tn_open_mode { read = TN_OPEN_READ, write = TN_OPEN_WRITE };

struct FileReport {
  std::size_t rows = 0;             // that are sound
  std::vector<std::string> damage;  // each says where
  std::vector<std::string> notes;
};

namespace detail {

template <typename Inspect>
FileReport report_of(const WriteOptions& options, const Inspect& inspect) {
  std::unique_ptr<tn_file_report, void (*)(tn_file_report*)> report(
      nullptr, TRUENEAR_CALL(tn_file_report_free));
  call_with_options(options.progress, [&](const tn_write_options* native) {
    tn_file_report* made = nullptr;
    const tn_status status = inspect(native, &made);
    report.reset(made);
    return status;
  });
  return {report->rows,
          {report->damage, report->damage + report->damage_count},
          {report->notes, report->notes + report->note_count}};
}

}  // namespace detail

// Makes a file, which must not exist yet, and opens it for writing.
[[nodiscard]] inline Gallery create(const std::filesystem::path& path, std::size_t dim,
                                    Metric metric = Metric::cosine,
                                    const GalleryOptions& options = {}) {
  return Gallery(
      detail::make_gallery(options, [&](const tn_gallery_options* native, tn_gallery** gallery) {
        return TRUENEAR_CALL(tn_gallery_create)(detail::native_path(path).c_str(), dim,
                                                static_cast<tn_metric>(metric), native, gallery);
      }));
}

// If the options and the file both name a model, it must be the same. A reader stays on the state
// that it opened until Gallery::refresh.
[[nodiscard]] inline Gallery open(const std::filesystem::path& path, OpenMode mode = OpenMode::read,
                                  const GalleryOptions& options = {}) {
  return Gallery(
      detail::make_gallery(options, [&](const tn_gallery_options* native, tn_gallery** gallery) {
        return TRUENEAR_CALL(tn_gallery_open)(detail::native_path(path).c_str(),
                                              static_cast<tn_open_mode>(mode), native, gallery);
      }));
}

// Opens a file as one of several writers, and makes it if it is missing. With a `dim` of 0 it must
// exist, and is taken as it is. Each call sees every earlier commit. Each change or transaction
// locks the file, and throws LockedError if its turn does not come in time.
[[nodiscard]] inline Gallery share(const std::filesystem::path& path, std::size_t dim = 0,
                                   Metric metric = Metric::cosine,
                                   std::chrono::duration<double> timeout = std::chrono::seconds(30),
                                   const GalleryOptions& options = {}) {
  return Gallery(
      detail::make_gallery(options, [&](const tn_gallery_options* native, tn_gallery** gallery) {
        return TRUENEAR_CALL(tn_gallery_share)(detail::native_path(path).c_str(), dim,
                                               static_cast<tn_metric>(metric), timeout.count(),
                                               native, gallery);
      }));
}

// Checks every checksum in the file, and the codes against their rows. Throws FileError if there is
// any damage.
inline FileReport verify(const std::filesystem::path& path, const WriteOptions& options = {}) {
  return detail::report_of(options, [&](const tn_write_options* native, tn_file_report** report) {
    return TRUENEAR_CALL(tn_verify)(detail::native_path(path).c_str(), native, report);
  });
}

// Copies the rows that are sound to a file that must not exist yet, and reports the damage.
inline FileReport salvage(const std::filesystem::path& path,
                          const std::filesystem::path& destination,
                          const WriteOptions& options = {}) {
  return detail::report_of(options, [&](const tn_write_options* native, tn_file_report** report) {
    return TRUENEAR_CALL(tn_salvage)(detail::native_path(path).c_str(),
                                     detail::native_path(destination).c_str(), native, report);
  });
}

TRUENEAR_NAMESPACE_END

#endif

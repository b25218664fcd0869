// Galleries in files, and transactions.
#include <cmath>
#include <memory>
#include <vector>

#include "api/boundary.hpp"
#include "api/settings.hpp"
#include "storage/inspection.hpp"

using namespace truenear::core;
using truenear::storage::Findings;
using truenear::storage::OpenGallery;

namespace {

std::string path_from(const char* path) {
  if (required(path, "path") == '\0') fail_input("the path is empty");
  return path;
}

std::string describe(const RowFormat& format) {
  return concat("rows of ", format.dim, " ", tn_dtype_name(format.dtype), " values under ",
                tn_metric_name(format.metric));
}

// A tn_file_report together with the memory that it points to.
class FileReport : public tn_file_report {
 public:
  explicit FileReport(Findings findings) : tn_file_report{}, findings_(std::move(findings)) {
    for (const auto* texts : {&findings_.damage, &findings_.notes}) {
      for (const std::string& text : *texts) pointers_.push_back(text.c_str());
    }
    rows = findings_.rows;
    damage_count = findings_.damage.size();
    damage = pointers_.data();
    note_count = findings_.notes.size();
    notes = pointers_.data() + damage_count;
  }

 private:
  Findings findings_;
  std::vector<const char*> pointers_;
};

template <class Inspect>
tn_status report_on(const tn_write_options* options, tn_file_report** report,
                    const Inspect& inspect) {
  return api_call([&] {
    Progress progress(read_options(options).progress);
    Findings findings = inspect(progress);
    if (report != nullptr) *report = new FileReport(std::move(findings));
  });
}

template <class End>
tn_status end_transaction(tn_gallery* gallery, const End& end) {
  return api_call([&] {
    if (!required(gallery, "gallery").lock().is_kept_by_this_thread()) {
      fail_input("this thread has no transaction open on the gallery");
    }
    Turn turn = write_turn(gallery, {});
    turn.let_go_afterwards();
    end(*gallery);
  });
}

}  // namespace

tn_status tn_gallery_create(const char* path, size_t dim, tn_metric metric,
                            const tn_gallery_options* options, tn_gallery** gallery) {
  return api_call([&] {
    tn_gallery*& output = required(gallery, "gallery");
    const tn_gallery_options known = read_options(options);
    const RowFormat format = format_from(dim, metric, known.dtype);
    output = new tn_gallery(OpenGallery::NewFile{path_from(path)}, format, known.model,
                            settings_from(known, dim), first_id_from(known));
  });
}

tn_status tn_gallery_open(const char* path, tn_open_mode mode, const tn_gallery_options* options,
                          tn_gallery** gallery) {
  return api_call([&] {
    tn_gallery*& output = required(gallery, "gallery");
    if (mode != TN_OPEN_READ && mode != TN_OPEN_WRITE) fail_input("there is no mode number ", mode);
    const tn_gallery_options known = read_options(options);
    Progress progress(known.progress);
    output = new tn_gallery(OpenGallery::ExistingFile{path_from(path), mode == TN_OPEN_WRITE},
                            known.model, settings_from(known, std::nullopt), progress);
  });
}

tn_status tn_gallery_share(const char* path, size_t dim, tn_metric metric, double timeout,
                           const tn_gallery_options* options, tn_gallery** gallery) {
  return api_call([&] {
    tn_gallery*& output = required(gallery, "gallery");
    if (std::isnan(timeout) || timeout < 0)
      fail_input("the timeout is ", timeout, "; it must be 0 seconds or more");
    const tn_gallery_options known = read_options(options);
    const truenear::storage::WriterQueue::Seconds patience(timeout);
    const auto format =
        dim != 0 ? std::optional(format_from(dim, metric, known.dtype)) : std::nullopt;
    Settings settings = settings_from(known, dim != 0 ? std::optional(dim) : std::nullopt);
    Progress progress(known.progress);
    if (format) {
      OpenGallery::create_if_missing({path_from(path), &*format, first_id_from(known), patience},
                                     known.model, progress);
    }
    auto opened =
        std::make_unique<tn_gallery>(OpenGallery::ExistingFile{path_from(path), true, patience},
                                     known.model, std::move(settings), progress);
    const RowFormat& found = opened->gallery().rows().format();
    if (format && *format != found)
      fail_input(path, " holds ", describe(found), ", not ", describe(*format));
    output = opened.release();
  });
}

tn_status tn_gallery_save(const tn_gallery* gallery, const char* path,
                          const tn_write_options* options) {
  bool is_own_file = false;
  const tn_status status = api_call([&] {
    Turn turn = read_turn(gallery, read_options(options).progress);
    is_own_file = gallery->writes_to(path_from(path));
    if (!is_own_file) gallery->save(path, turn.progress());
  });
  // Compacting changes nothing that a const gallery promises.
  return is_own_file ? tn_gallery_compact(const_cast<tn_gallery*>(gallery), options) : status;
}

tn_status tn_gallery_compact(tn_gallery* gallery, const tn_write_options* options) {
  return api_call([&] {
    Turn turn = write_turn(gallery, read_options(options).progress);
    gallery->compact(turn.progress());
  });
}

tn_status tn_gallery_optimize(tn_gallery* gallery, const tn_write_options* options) {
  return api_call([&] {
    const tn_progress hook = read_options(options).progress;
    {
      Turn turn = read_turn(gallery, hook);
      turn.scan({.kind = ScanCall::Kind::kLayOut, .query_count = 0},
                [&] { turn.gallery().layout_builder().build_all(turn.progress()); });
      if (gallery->path().empty() || !gallery->is_writable()) return;
    }
    Turn turn = write_turn(gallery, hook);
    gallery->store_codes(turn.progress());
  });
}

tn_status tn_gallery_refresh(tn_gallery* gallery, const tn_write_options* options) {
  return api_call([&] {
    Turn turn = write_turn(gallery, read_options(options).progress);
    gallery->refresh(turn.progress());
  });
}

tn_status tn_gallery_close(tn_gallery* gallery) {
  return api_call([&] {
    Progress silent;
    FairLock::Hold hold(required(gallery, "gallery").lock(), FairLock::Access::kWrite, silent);
    hold.let_go_afterwards();
    gallery->close();
  });
}

tn_status tn_gallery_begin(tn_gallery* gallery, const tn_write_options* options) {
  return api_call([&] {
    Turn turn = write_turn(gallery, read_options(options).progress);
    gallery->begin(turn.progress());
    turn.keep_afterwards();
  });
}

tn_status tn_gallery_adopt_transaction(tn_gallery* gallery) {
  return api_call([&] {
    if (!required(gallery, "gallery").lock().adopt())
      fail_input("the gallery has no transaction open");
  });
}

tn_status tn_gallery_commit(tn_gallery* gallery) {
  return end_transaction(gallery, [](OpenGallery& open) { open.commit(); });
}

tn_status tn_gallery_rollback(tn_gallery* gallery) {
  return end_transaction(gallery, [](OpenGallery& open) { open.roll_back(); });
}

tn_status tn_verify(const char* path, const tn_write_options* options, tn_file_report** report) {
  return report_on(options, report, [&](Progress& progress) {
    return truenear::storage::verify(path_from(path), progress);
  });
}

tn_status tn_salvage(const char* path, const char* destination, const tn_write_options* options,
                     tn_file_report** report) {
  return report_on(options, report, [&](Progress& progress) {
    return truenear::storage::salvage(path_from(path), path_from(destination), progress);
  });
}

void tn_file_report_free(tn_file_report* report) { delete static_cast<FileReport*>(report); }

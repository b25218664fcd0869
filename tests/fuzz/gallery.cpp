// Takes any bytes for a gallery file. Besides not crashing, the library must agree with itself: a
// file that verifies can be used and changed, and what is salvaged verifies.
#include <truenear/truenear.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "fuzzer.hpp"
#include "memory_file_system.hpp"

namespace truenear::fuzz {
namespace {

constexpr const char* kPath = "/input.tn";
constexpr const char* kSalvagedPath = "/salvaged.tn";

using Gallery = std::unique_ptr<tn_gallery, decltype(&tn_gallery_free)>;
using Rows = std::unique_ptr<tn_rows, decltype(&tn_rows_free)>;

std::optional<size_t> rows_reported(tn_status status, tn_file_report* report) {
  check(status == TN_OK || status == TN_ERROR_FILE, "damage is a file error", tn_last_error());
  if (status != TN_OK) return std::nullopt;
  const size_t rows = report->rows;
  tn_file_report_free(report);
  return rows;
}

std::optional<size_t> verified_rows(const char* path) {
  tn_file_report* report = nullptr;
  const tn_status status = tn_verify(path, nullptr, &report);
  return rows_reported(status, report);
}

void salvage(std::optional<size_t> verified) {
  tn_file_report* report = nullptr;
  const tn_status status = tn_salvage(kPath, kSalvagedPath, nullptr, &report);
  const std::optional<size_t> rows = rows_reported(status, report);
  check(!verified || rows == verified, "salvaging a sound file keeps every row");
  check(verified_rows(kSalvagedPath) == rows, "what is salvaged verifies", tn_last_error());
}

tn_gallery_info describe(const Gallery& gallery) {
  tn_gallery_info info{.struct_size = sizeof(info)};
  check(tn_gallery_describe(gallery.get(), &info) == TN_OK, "an open gallery can be described");
  return info;
}

class Exercise {
 public:
  explicit Exercise(std::optional<size_t> verified) : verified_(verified) {}

  void run() const {
    const Gallery reader = open(TN_OPEN_READ);
    if (!reader) return;
    check(!verified_ || describe(reader).size == verified_, "verify counts the rows that open");
    search(reader);
    const Rows rows = all_rows(reader);
    Gallery writer = open(TN_OPEN_WRITE);
    if (!writer) return;
    change(writer, rows.get());
    const size_t size = describe(writer).size;
    writer.reset();
    check(!verified_ || verified_rows(kPath) == size, "a sound file stays so", tn_last_error());
    if (!passes(tn_gallery_refresh(reader.get(), nullptr))) return;
    check(describe(reader).size == size, "a reader catches up with the writer");
    search(reader);
    open(TN_OPEN_WRITE).reset();  // which erases what the reader held
    check(!verified_ || verified_rows(kPath) == size, "erasing harms no row", tn_last_error());
    search(reader);
  }

 private:
  bool passes(tn_status status) const {
    check(status == TN_OK || (status == TN_ERROR_FILE && !verified_),
          "a call fails only for damage that verify finds", tn_last_error());
    return status == TN_OK;
  }

  [[nodiscard]] Gallery open(tn_open_mode mode) const {
    const tn_gallery_options options{.struct_size = sizeof(options), .backend = "cpu"};
    tn_gallery* gallery = nullptr;
    passes(tn_gallery_open(kPath, mode, &options, &gallery));
    return {gallery, tn_gallery_free};
  }

  [[nodiscard]] Rows all_rows(const Gallery& gallery) const {
    constexpr uint32_t kFields = TN_GET_VECTORS | TN_GET_IDS | TN_GET_LABELS | TN_GET_METADATA;
    filter(gallery);
    tn_rows* rows = nullptr;
    passes(tn_gallery_get(gallery.get(), nullptr, kFields, &rows));
    return {rows, tn_rows_free};
  }

  // Asking whether a column exists indexes all its values.
  void filter(const Gallery& gallery) const {
    tn_value* columns = nullptr;
    if (!passes(tn_gallery_columns(gallery.get(), &columns))) return;
    const tn_value exists = tn_integer_of(TN_VALUE_BOOL, "$exists", 1);
    for (size_t index = 0; index < std::min<size_t>(columns->count, 16); ++index) {
      const tn_value condition = tn_object(columns->as.items[index].name, &exists, 1);
      const tn_value where = tn_object(nullptr, &condition, 1);
      tn_rows* rows = nullptr;
      if (condition.name[0] != '$') passes(tn_gallery_find(gallery.get(), &where, 0, &rows));
      tn_rows_free(rows);
    }
    tn_value_free(columns);
  }

  void search(const Gallery& gallery) const {
    const std::vector<float> ones(describe(gallery).dim, 1.0F);
    const tn_matrix query = tn_dense(ones.data(), 1, ones.size());
    tn_result* result = nullptr;
    const tn_status status = tn_gallery_search(gallery.get(), &query, 3, nullptr, &result);
    // Forged codes can make the scan lose rows, but verify finds them.
    if ((status == TN_ERROR_BACKEND && !verified_) || !passes(status)) return;
    check(result->offsets[1] == result->columns, "a search fills its columns");
    tn_result_free(result);
  }

  void change(const Gallery& gallery, const tn_rows* rows) const {
    const tn_gallery_info info = describe(gallery);
    const std::vector<float> ones(info.dim, 1.0F);
    const tn_matrix vector = tn_dense(ones.data(), 1, ones.size());
    if (info.id_kind == TN_KEYS_STRING) {
      const char* const name = "added";
      const tn_keys id{.kind = TN_KEYS_STRING, .count = 1, .strings = &name};
      passes(tn_gallery_upsert(gallery.get(), &vector, &id, nullptr, nullptr));
    } else if (info.next_id <= INT64_MAX) {
      passes(tn_gallery_add(gallery.get(), &vector, nullptr, nullptr, nullptr, nullptr));
    }
    if (rows == nullptr || rows->count == 0) return;
    tn_keys first_id = rows->ids;
    first_id.count = 1;
    passes(tn_gallery_remove(gallery.get(), &first_id, nullptr));
  }

  std::optional<size_t> verified_;
};

}  // namespace
}  // namespace truenear::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  setenv("TRUENEAR_THREADS", "1", 1);
  return tn_set_log_level(TN_LOG_OFF);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace truenear::fuzz;
  MemoryFileSystem files;
  files.put(kPath, {reinterpret_cast<const char*>(data), size});
  const std::optional<size_t> verified = verified_rows(kPath);
  salvage(verified);
  Exercise(verified).run();
  return 0;
}

#include "registry/backend.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "base/last_error.hpp"
#include "base/log.hpp"
#include "base/shared_library.hpp"
#include "registry/host.hpp"
#include "registry/self_check.hpp"

namespace truenear::core {
namespace {

constexpr size_t kRequiredTableBytes = offsetof(tn_backend, work_shape);

bool has_required_functions(const tn_backend& table) {
  return table.probe != nullptr && table.session_new != nullptr && table.session_free != nullptr &&
         table.segment_new != nullptr && table.segment_append != nullptr &&
         table.segment_free != nullptr && table.scanner_new != nullptr && table.scan != nullptr &&
         table.scanner_free != nullptr && table.kernel_name != nullptr && table.multiply != nullptr;
}

// Gathers what a probe reports, through callbacks that must not throw.
struct Findings {
  std::vector<Device> devices;
  std::string remedy;
  bool complete = true;

  static void add_device(void* context, const tn_device* given) {
    auto& findings = *static_cast<Findings*>(context);
    findings.record([&] {
      tn_device known{};
      std::memcpy(&known, given, std::min(given->struct_size, sizeof(known)));
      findings.devices.push_back({.index = findings.devices.size(),
                                  .description = known.description ? known.description : "",
                                  .memory_bytes = known.memory_bytes,
                                  .values_per_second = known.values_per_second,
                                  .overhead_seconds = known.overhead_seconds});
    });
  }

  static void set_remedy(void* context, const char* text) {
    auto& findings = *static_cast<Findings*>(context);
    findings.record([&] { findings.remedy = text != nullptr ? text : ""; });
  }

  template <class Body>
  void record(const Body& body) {
    complete = to_status(set_last_error, body) == TN_OK && complete;
  }
};

}  // namespace

Backend::Backend(const tn_backend& built_in) : name_(built_in.name), table_(built_in) {}

Backend::Backend(std::string name, std::string path)
    : name_(std::move(name)), path_(std::move(path)) {
  try {
    open();
  } catch (const Failure& failure) {
    table_ = {};
    remedy_ = concat("remove ", path_, ", or replace it with a plug-in built for truenear ",
                     tn_version());
    skip(failure.what());
  }
}

void Backend::open() {
  decltype(&tn_plugin_entry) entry = nullptr;
  SharedLibrary(path_).require("tn_plugin_entry", entry);
  const tn_backend* table = entry(TN_PLUGIN_ABI);
  if (table == nullptr) fail(TN_ERROR_BACKEND, "it does not serve plug-in ABI ", TN_PLUGIN_ABI);
  if (table->abi != TN_PLUGIN_ABI) {
    fail(TN_ERROR_BACKEND, "it has plug-in ABI ", table->abi, ", and this library needs ",
         TN_PLUGIN_ABI, "; build it again with this release's plugin.h");
  }
  if (table->struct_size < kRequiredTableBytes) {
    fail(TN_ERROR_BACKEND, "its table has ", table->struct_size, " bytes, and at least ",
         kRequiredTableBytes, " are needed");
  }
  std::memcpy(&table_, table, std::min(table->struct_size, sizeof(table_)));
  if (!has_required_functions(table_)) {
    fail(TN_ERROR_BACKEND, "a required function of its table is null");
  }
  if (table_.name == nullptr || table_.name != name_) {
    fail(TN_ERROR_BACKEND, "its table has the name '", table_.name ? table_.name : "",
         "', but its file is named for '", name_, "'");
  }
}

void Backend::skip(const std::string& reason) {
  failure_ = reason;
  probed_ = true;
  log(TN_LOG_INFO, "back end '", name_, "' is skipped: ", reason);
}

void Backend::probe() {
  Findings findings;
  const tn_probe request{.struct_size = sizeof(tn_probe),
                         .host = &host(),
                         .context = &findings,
                         .add_device = Findings::add_device,
                         .set_remedy = Findings::set_remedy};
  set_last_error("its probe failed without a message");
  const tn_status status = table_.probe(&request);
  if (!findings.complete || status == TN_ERROR_MEMORY) throw std::bad_alloc();
  remedy_ = std::move(findings.remedy);
  if (status != TN_OK || findings.devices.empty()) {
    skip(status != TN_OK ? last_error() : "it found no device");
    return;
  }
  for (Device& device : findings.devices) {
    device.table = &table_;
    device.name = concat(name_, ":", device.index);
    device.checked = path_.empty();
  }
  devices_ = std::move(findings.devices);
  probed_ = true;
}

bool Backend::serves_auto(tn_dtype dtype) const {
  return failure_.empty() && takes(table_, dtype) &&
         (table_.flags & (TN_BACKEND_ONLY_WHEN_NAMED | TN_BACKEND_ORACLE)) == 0 &&
         (probed_ || table_.may_have_device == nullptr || table_.may_have_device() != 0);
}

std::vector<Device>& Backend::devices() {
  if (!probed_) probe();
  return devices_;
}

bool Backend::passes_check(Device& device, WithoutRoom without_room) const {
  if (device.checked) return device.failure.empty();
  std::string fault;
  try {
    self_check(table_, device.index, without_room);
    device.checked = true;
  } catch (const WrongAnswer& wrong) {
    fault = concat("it failed its self-check: ", wrong.what());
    device.checked = true;
  } catch (const Failure& failure) {
    if (failure.status() == TN_ERROR_MEMORY) throw;
    fault = concat("its self-check could not be run: ", failure.what());
  }
  const bool is_news = !fault.empty() && fault != device.failure;
  device.failure = std::move(fault);
  if (is_news) log(TN_LOG_WARN, "device '", device.name, "' is skipped: ", device.failure);
  return device.failure.empty();
}

Device* Backend::first_usable_device() {
  for (Device& device : devices()) {
    if (passes_check(device)) return &device;
  }
  return nullptr;
}

std::string Backend::reason() const {
  return devices_.empty() ? failure_ : devices_.front().failure;
}

std::string Backend::remedy() const {
  if (!remedy_.empty()) return remedy_;
  return devices_.empty() ? "check the device and its driver, or use the back end 'cpu'"
                          : "update the plug-in and its driver, or use the back end 'cpu'";
}

}  // namespace truenear::core

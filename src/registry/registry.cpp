#include "registry/registry.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <list>

#include "base/failure.hpp"
#include "base/last_error.hpp"
#include "base/log.hpp"
#include "base/os/libraries.hpp"
#include "base/os/process.hpp"
#include "base/process_mutex.hpp"
#include "cpu/backend.hpp"
#include "reference/backend.hpp"
#include "registry/plugin_files.hpp"

namespace truenear::core {
namespace {

std::array<const tn_backend*, 2> built_in_tables() {
  return {&cpu::backend(), &reference::backend()};
}

ProcessMutex registry_mutex;
// Never destroyed: galleries point into it, and may outlive static destructors.
constinit std::list<Backend>* known_backends = nullptr;

// Holds the registry. It is re-entrant, because the log callback runs under it.
class Registry {
 public:
  Registry() {
    if (depth++ == 0) registry_mutex.lock();
  }
  ~Registry() {
    if (--depth == 0) registry_mutex.unlock();
  }
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  Backend& built_in(const tn_backend& table) { return find_or_add(table.name, "", table); }
  Backend& plugin(const std::string& name, const std::string& path) {
    return find_or_add(name, path, name, path);
  }

 private:
  template <class... Arguments>
  Backend& find_or_add(std::string_view name, std::string_view path,
                       const Arguments&... arguments) {
    if (known_backends == nullptr) known_backends = new std::list<Backend>;
    for (Backend& backend : *known_backends) {
      if (backend.name() == name && backend.path() == path) return backend;
    }
    return known_backends->emplace_back(arguments...);
  }

  static inline thread_local int depth = 0;
};

// A plug-in cannot take the name of a built-in back end.
std::map<std::string, std::string> plugin_files() {
  std::map<std::string, std::string> files = find_plugin_files();
  files.erase("auto");
  for (const tn_backend* table : built_in_tables()) files.erase(table->name);
  return files;
}

Backend& backend_named(Registry& registry, const std::string& name) {
  std::string choices = "auto";
  for (const tn_backend* table : built_in_tables()) {
    if (name == table->name) return registry.built_in(*table);
    choices.append(", ").append(table->name);
  }
  for (const auto& [plugin_name, path] : plugin_files()) {
    if (name == plugin_name) return registry.plugin(name, path);
    choices.append(", ").append(plugin_name);
  }
  fail(TN_ERROR_BACKEND, "there is no back end '", name, "'; choose from: ", choices);
}

std::string unavailability(std::string_view name, const std::string& reason,
                           const Backend& backend) {
  return concat("back end '", name, "' is unavailable: ", reason, ". Remedy: ", backend.remedy());
}

[[noreturn]] void fail_unavailable(std::string_view name, const std::string& reason,
                                   const Backend& backend) {
  fail(TN_ERROR_BACKEND, unavailability(name, reason, backend));
}

Device& numbered_device(Backend& backend, std::string_view name, std::string_view number) {
  std::vector<Device>& devices = backend.devices();
  if (devices.empty()) fail_unavailable(name, backend.reason(), backend);
  size_t index = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), index);
  if (error != std::errc() || end != number.data() + number.size() || index >= devices.size()) {
    fail(TN_ERROR_BACKEND, "there is no device '", name, "'; the back end has ", devices.size(),
         devices.size() == 1 ? " device, " : " devices, up to ", devices.back().name);
  }
  return devices[index];
}

struct Offer {
  double seconds;
  Backend* backend;
  Device* device;
  const char* name;
};

// Fastest first.
std::vector<Offer> offers_under(tn_dtype dtype, size_t values, double seconds_to_beat) {
  std::vector<Offer> offers;
  Registry registry;
  for (const auto& [name, path] : plugin_files()) {
    Backend& backend = registry.plugin(name, path);
    if (!backend.serves_auto(dtype)) continue;
    for (Device& device : backend.devices()) {
      if (!(device.values_per_second > 0)) continue;
      const double seconds =
          device.overhead_seconds + static_cast<double>(values) / device.values_per_second;
      const std::string& shown = backend.devices().size() == 1 ? backend.name() : device.name;
      if (seconds < seconds_to_beat) offers.push_back({seconds, &backend, &device, shown.c_str()});
    }
  }
  std::ranges::stable_sort(offers, {}, &Offer::seconds);
  return offers;
}

// A lack of memory, on the host or a device, must not fail the search that is looking for speed.
template <class Step>
bool succeeds(const Step& step) {
  if (to_status(set_last_error, step) == TN_OK) return true;
  log(TN_LOG_INFO, "a device is passed over: ", last_error());
  return false;
}

}  // namespace

Placement cpu_placement() { return {&cpu::backend(), 0, cpu::backend().name}; }

std::optional<Placement> find_placement(std::string_view name) {
  const std::string preferred = os::environment_variable("TRUENEAR_BACKEND");
  if (name.empty() || name == "auto") name = preferred;
  if (name.empty() || name == "auto") return std::nullopt;
  for (const tn_backend* table : built_in_tables()) {
    if (name == table->name) return Placement{table, 0, table->name};
  }
  Registry registry;
  const size_t colon = name.find(':');
  Backend& backend = backend_named(registry, std::string(name.substr(0, colon)));
  if (colon != std::string_view::npos) {
    Device& device = numbered_device(backend, name, name.substr(colon + 1));
    if (!backend.passes_check(device)) fail_unavailable(name, device.failure, backend);
    return Placement{device.table, device.index, device.name.c_str()};
  }
  const Device* device = backend.first_usable_device();
  if (device == nullptr) fail_unavailable(name, backend.reason(), backend);
  return Placement{device->table, device->index, backend.name().c_str()};
}

Placement unchecked_placement(std::string_view name) {
  Registry registry;
  const size_t colon = name.find(':');
  const bool numbered = colon != std::string_view::npos;
  Backend& backend = backend_named(registry, std::string(name.substr(0, colon)));
  const Device& device = numbered_device(backend, name, numbered ? name.substr(colon + 1) : "0");
  return {device.table, device.index, (numbered ? device.name : backend.name()).c_str()};
}

std::string why_no_device(const std::string& name) {
  const std::map<std::string, std::string> files = plugin_files();
  const auto file = files.find(name);
  if (file == files.end()) {
    return concat("the plug-in libtruenear-", name, os::kPluginSuffix,
                  " is missing. Remedy: put it beside the library or on TRUENEAR_PLUGIN_PATH");
  }
  Registry registry;
  Backend& backend = registry.plugin(name, file->second);
  if (!backend.devices().empty()) return "";
  return unavailability(name, backend.reason(), backend);
}

size_t next_turn() {
  static std::atomic<size_t> turns{0};
  // Workers' ids often rise in even steps, which must not bring them all to one device.
  const uint64_t scattered = static_cast<uint64_t>(os::process_id()) * 0x9E3779B97F4A7C15U;
  return static_cast<size_t>(scattered >> 40U) + turns++;
}

bool offer_fastest_devices(tn_dtype dtype, size_t values, double seconds_to_beat, size_t turn,
                           const std::function<bool(const Placement&)>& take) {
  std::vector<Offer> offers;
  if (!succeeds([&] { offers = offers_under(dtype, values, seconds_to_beat); })) return false;
  for (auto first = offers.begin(); first != offers.end();) {
    const auto end = std::ranges::upper_bound(offers, first->seconds, {}, &Offer::seconds);
    std::rotate(first, first + static_cast<ptrdiff_t>(turn % static_cast<size_t>(end - first)),
                end);
    first = end;
  }
  return std::ranges::any_of(offers, [&](const Offer& offer) {
    bool is_sound = false;
    const auto check = [&] {
      const Registry registry;
      is_sound = offer.backend->passes_check(*offer.device, WithoutRoom::kFail);
    };
    return succeeds(check) && is_sound &&
           take({offer.device->table, offer.device->index, offer.name});
  });
}

void for_each_backend(const std::function<void(Backend&)>& visit) {
  Registry registry;
  for (const tn_backend* table : built_in_tables()) visit(registry.built_in(*table));
  for (const auto& [name, path] : plugin_files()) visit(registry.plugin(name, path));
}

}  // namespace truenear::core

// Listing back ends.
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "api/boundary.hpp"
#include "registry/registry.hpp"

using namespace truenear::core;

namespace {

// A tn_backend_list together with the memory that it points to.
class BackendList : public tn_backend_list {
 public:
  BackendList() : tn_backend_list{} {
    for_each_backend([this](Backend& backend) { add(backend); });
    count = pointers_.size();
    backends = pointers_.data();
  }

 private:
  // Null for an empty text.
  const char* keep(const std::string& text) {
    return text.empty() ? nullptr : texts_.emplace_back(text).c_str();
  }

  void add(Backend& backend) {
    std::vector<const tn_device_info*>& devices = device_pointers_.emplace_back();
    bool available = false;
    for (Device& device : backend.devices()) {
      const bool usable = backend.passes_check(device);
      available = available || usable;
      devices.push_back(&devices_.emplace_back(
          tn_device_info{.name = keep(device.name),
                         .description = texts_.emplace_back(device.description).c_str(),
                         .memory_bytes = device.memory_bytes,
                         .reason = usable ? nullptr : keep(device.failure)}));
    }
    pointers_.push_back(&backends_.emplace_back(
        tn_backend_info{.name = keep(backend.name()),
                        .path = keep(backend.path()),
                        .available = available ? 1 : 0,
                        .reason = available ? nullptr : keep(backend.reason()),
                        .remedy = available ? nullptr : keep(backend.remedy()),
                        .device_count = devices.size(),
                        .devices = devices.data()}));
  }

  // Deques, whose elements stay where they are.
  std::deque<std::string> texts_;
  std::deque<tn_device_info> devices_;
  std::deque<std::vector<const tn_device_info*>> device_pointers_;
  std::deque<tn_backend_info> backends_;
  std::vector<const tn_backend_info*> pointers_;
};

}  // namespace

tn_status tn_backends(tn_backend_list** list) {
  return api_call([&] {
    tn_backend_list*& output = required(list, "list");
    output = new BackendList();
  });
}

void tn_backend_list_free(tn_backend_list* list) { delete static_cast<BackendList*>(list); }

#pragma once

#include <map>
#include <memory>
#include <utility>

#include "drivers/simulator/machine.hpp"

namespace truenear::simulator {

// The live objects of one kind, each of which has a `device`, by their opaque handles.
template <class Object>
class Handles {
 public:
  void* add(Object object) {
    auto owned = std::make_unique<Object>(std::move(object));
    void* handle = owned.get();
    objects_.emplace(handle, std::move(owned));
    ++control().live_resources;
    return handle;
  }

  Object& at(void* handle) const {
    require(objects_.contains(handle), "the handle must be live");
    Object& object = *objects_.at(handle);
    require_owner(object.device);
    return object;
  }

  void remove(void* handle) {
    at(handle);
    objects_.erase(handle);
    --control().live_resources;
  }

  [[nodiscard]] const auto& all() const { return objects_; }

 private:
  std::map<void*, std::unique_ptr<Object>> objects_;
};

}  // namespace truenear::simulator

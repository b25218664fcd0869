// No vendor's driver survives a fork, so a child makes no call to it, not even to free something.
#pragma once

#include <memory>

#include "gpu/driver.hpp"

namespace truenear::gpu {

// Called just before the driver is first opened.
void note_driver_opened();
bool is_forked_child();
void require_same_process();

struct FreeUnlessForked {
  FreeUnlessForked() = default;
  // Lets an Owned take over a std::unique_ptr.
  template <class T>
  FreeUnlessForked(std::default_delete<T> /*deleter*/) {}

  void operator()(const Resource* resource) const {
    if (!is_forked_child()) delete resource;
  }
};

template <class T>
using Owned = std::unique_ptr<T, FreeUnlessForked>;

}  // namespace truenear::gpu

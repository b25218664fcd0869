// The back ends of this process: the built-in ones, and plug-ins, each opened when first needed.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "registry/backend.hpp"

namespace truenear::core {

// A device that works. What it points to lives as long as the process.
struct Placement {
  const tn_backend* table;
  size_t device;
  const char* name;
};

Placement cpu_placement();

// The device for "NAME" or "NAME:N", or an error that says why not. An empty name or "auto" stands
// for TRUENEAR_BACKEND, and gives nothing if that is not set to a name either.
std::optional<Placement> find_placement(std::string_view name);

// Like find_placement for a plug-in, but without the self-check, which would try the plug-in's own
// kernels where a gallery brings others.
Placement unchecked_placement(std::string_view name);

// Why the plug-in has no device, with the remedy; empty if it has one.
std::string why_no_device(const std::string& name);

// Counts up, from a start that differs between processes.
size_t next_turn();

// For "auto": starts the drivers, and offers `take` each sound device that is estimated to search
// this many values in less than `seconds_to_beat`, fastest first, until it returns true. `turn`
// says which of equal devices comes first. A device is opened only when its offer is next.
bool offer_fastest_devices(tn_dtype dtype, size_t values, double seconds_to_beat, size_t turn,
                           const std::function<bool(const Placement&)>& take);

// Opens every plug-in, and shows each back end to `visit` under the registry's lock.
void for_each_backend(const std::function<void(Backend&)>& visit);

}  // namespace truenear::core

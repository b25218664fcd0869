#pragma once

#include <truenear/plugin.h>

#include <string_view>

namespace truenear::core {

// The back end of that name. An empty name or "auto" means TRUENEAR_BACKEND, or else the fastest.
const tn_backend& find_backend(std::string_view name);

}  // namespace truenear::core

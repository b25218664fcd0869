#pragma once

#include <truenear/plugin.h>

namespace truenear::bits {

// What `cpu` is for rows of bits. It scans them where they lie, and keeps nothing.
const tn_backend& backend();

}  // namespace truenear::bits

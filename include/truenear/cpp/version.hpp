#ifndef TRUENEAR_CPP_VERSION_HPP
#define TRUENEAR_CPP_VERSION_HPP

#include <string_view>

#include "call.hpp"

namespace truenear {

// The release of the library in use, such as "0.1.0".
inline std::string_view version() { return TRUENEAR_CALL(tn_version)(); }

}  // namespace truenear

#endif

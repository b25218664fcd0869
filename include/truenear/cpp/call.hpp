#ifndef TRUENEAR_CPP_CALL_HPP
#define TRUENEAR_CPP_CALL_HPP

#include "../truenear.h"
#include "mode.hpp"

// Every call into the library is written TRUENEAR_CALL(tn_name)(arguments), so that this one macro
// decides how its functions are found. Under TRUENEAR_RUNTIME_LOAD it may throw LibraryError.
#if defined(TRUENEAR_RUNTIME_LOAD)
#include "loader.hpp"
#define TRUENEAR_CALL(name) (::truenear::loader::entry_point<decltype(name), #name>(#name))
#else
#define TRUENEAR_CALL(name) name
#endif

#endif

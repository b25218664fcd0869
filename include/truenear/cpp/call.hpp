#ifndef TRUENEAR_CPP_CALL_HPP
#define TRUENEAR_CPP_CALL_HPP

#include "../truenear.h"

// Every call into the library is written TRUENEAR_CALL(tn_name)(arguments), so that this one line
// decides how its functions are found.
#ifndef TRUENEAR_CALL
#define TRUENEAR_CALL(name) name
#endif

#endif

// Turns failures into the exceptions of truenear._errors.
#pragma once

#include <truenear/truenear.h>

namespace truenear::python {

[[noreturn]] void raise_error(tn_status status, const char* message, int error_number);

// Raises this thread's last error unless the status is TN_OK.
void check(tn_status status);

// Makes the binding's own failed allocations raise what the library's do.
void translate_allocation_failures();

}  // namespace truenear::python

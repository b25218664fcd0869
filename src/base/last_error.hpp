// The message of each thread's last failure.
#pragma once

#include <truenear/truenear.h>

namespace truenear::core {

// Needs no memory, so that it can report the lack of it. Very long messages are cut.
void set_last_error(const char* message) noexcept;
const char* last_error() noexcept;
// Setting a message makes it 0.
int& last_error_number() noexcept;

// Turns the status of a C call, with the message it left, back into an exception.
void throw_if_failed(tn_status status);

}  // namespace truenear::core

#pragma once

namespace truenear::os {

// Whether the program is set-uid or the like, and so has rights that whoever started it lacks.
bool is_privileged();

}  // namespace truenear::os

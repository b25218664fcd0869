#pragma once

#include <string>

namespace truenear::core {

// Of ASCII letters only, whatever the host program's locale.
inline std::string in_lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

}  // namespace truenear::core

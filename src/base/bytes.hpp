#pragma once

#include <string>
#include <type_traits>

namespace truenear::core {

// As the value lies in memory.
template <class Value>
void append_bytes(std::string& bytes, const Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

}  // namespace truenear::core

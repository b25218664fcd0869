#include "base/last_error.hpp"

#include <array>
#include <cstring>

#include "base/failure.hpp"

namespace truenear::core {
namespace {

thread_local std::array<char, 2048> last_message{};
thread_local int last_number = 0;

bool continues_a_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

}  // namespace

void set_last_error(const char* message) noexcept {
  if (message == nullptr) message = "";
  size_t length = std::strlen(message);
  if (length >= last_message.size()) {
    length = last_message.size() - 1;
    while (length > 0 && continues_a_character(message[length])) --length;
  }
  std::memmove(last_message.data(), message, length);
  last_message[length] = '\0';
  last_number = 0;
}

const char* last_error() noexcept { return last_message.data(); }

int& last_error_number() noexcept { return last_number; }

void throw_if_failed(tn_status status) {
  if (status != TN_OK) throw Failure(status, last_error());
}

}  // namespace truenear::core

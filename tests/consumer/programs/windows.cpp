// <windows.h> comes last: the front end must stand without it, and agree with its declarations.
#include <truenear/truenear.hpp>

#if defined(min) || defined(near)
#error "the front end leaks the macros of <windows.h>"
#endif

#include <windows.h>

int main() {
  if (!truenear::available()) return 1;
  return truenear::search({{1, 0}, {0, 1}}, {{0, 2}}, 1)[0][0].id.integer() == 1 ? 0 : 1;
}

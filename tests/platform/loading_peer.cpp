// Opens the library at run time, and prints what a search on the back end that is named finds.
#include <cstdio>
#include <truenear/truenear.hpp>

#if defined(_WIN32)
#if defined(min) || defined(near)
#error "the front end leaks the macros of <windows.h>"
#endif
// It comes last: the front end must stand without it, and agree with its declarations.
#include <windows.h>
#endif

int main(int /*count*/, char** arguments) {
  if (!truenear::available()) return 3;
  truenear::Gallery gallery(2, truenear::Metric::cosine, {.backend = arguments[1]});
  gallery.add({{1, 0}, {0, 1}});
  const auto row = static_cast<int>(gallery.search({{0, 2}}, 1)[0][0].id.integer());
  std::printf("row %d on %s\n", row, gallery.backend().c_str());
}

/* A library of a chosen ABI that lacks nearly every function. Its version is the path of its own
 * file, which tells a test which copy was opened. */
#include <dlfcn.h>
#include <truenear/truenear.h>

#ifdef FAKE_MAJOR
uint32_t tn_abi_version(void) { return (FAKE_MAJOR) << 16 | (FAKE_MINOR); }
#endif

const char* tn_version(void) {
  static const char here = 0;
  Dl_info info;
  return dladdr(&here, &info) != 0 ? info.dli_fname : "unknown";
}

#ifndef TRUENEAR_CPP_MODE_HPP
#define TRUENEAR_CPP_MODE_HPP

// Linkers keep one copy of an inline function for a whole process. That would send one module's
// calls through another's loader, so every header of the front end puts its contents between
// TRUENEAR_NAMESPACE_BEGIN and TRUENEAR_NAMESPACE_END: each mode then has its own symbols, and
// under run-time loading each module binds to its own copies, those of std::vector<Gallery>
// included.

#if defined(_WIN32)  // a DLL shares nothing unless told to
#define TRUENEAR_VISIBILITY(kind)
#define TRUENEAR_HIDDEN_BEGIN
#define TRUENEAR_HIDDEN_END
#else
#define TRUENEAR_VISIBILITY(kind) __attribute__((visibility(kind)))
#define TRUENEAR_HIDDEN_BEGIN _Pragma("GCC visibility push(hidden)")
#define TRUENEAR_HIDDEN_END _Pragma("GCC visibility pop")
#endif

#if !defined(TRUENEAR_RUNTIME_LOAD)
#define TRUENEAR_MODE linked
#elif defined(__ELF__) && !defined(__clang__)
// Were the types hidden, GCC would warn about every class of the user's that holds one, and hide
// every function that takes one. Protected symbols bind within their module just the same.
#define TRUENEAR_MODE runtime_load TRUENEAR_VISIBILITY("protected")
#else
#define TRUENEAR_MODE runtime_load TRUENEAR_VISIBILITY("hidden")
#endif

#define TRUENEAR_NAMESPACE_BEGIN \
  namespace truenear {           \
  inline namespace TRUENEAR_MODE {
#define TRUENEAR_NAMESPACE_END \
  }                            \
  }

#endif

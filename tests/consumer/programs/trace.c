/* Linked with --wrap, so that the loader's every call of dlopen and dlsym shows on stdout. */
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void* __real_dlopen(const char* file, int flags);
void* __real_dlsym(void* handle, const char* name);

void* __wrap_dlopen(const char* file, int flags) {
  printf("trace: dlopen %s\n", file);
  return __real_dlopen(file, flags);
}

void* __wrap_dlsym(void* handle, const char* name) {
  printf("trace: dlsym %s\n", name);
  return __real_dlsym(handle, name);
}
/* NOLINTEND(bugprone-reserved-identifier) */

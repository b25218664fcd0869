/* bcryptprimitives.dll, which Windows has and Wine 8 lacks. Extensions that are written in Rust,
 * such as the one behind the command line's parser, take random bytes from it. */
#include <windows.h>
/* It needs the header above. */
#include <bcrypt.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
  return BCRYPT_SUCCESS(
      BCryptGenRandom(NULL, bytes, (ULONG)count, BCRYPT_USE_SYSTEM_PREFERRED_RNG));
}

#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

// libFuzzer's own mutations. Returns the new size.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace truenear::fuzz {

// libFuzzer keeps the input of a run that aborts.
inline void check(bool holds, const char* claim, const char* detail = "") {
  if (holds) return;
  std::fprintf(stderr, "It is not true that %s. %s\n", claim, detail);
  std::abort();
}

}  // namespace truenear::fuzz

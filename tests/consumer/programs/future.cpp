// A program built against the next minor version of the ABI, for which today's library is too old.
#include <truenear/truenear.h>

constexpr unsigned kNextMinor = TN_ABI_MINOR + 1;
#undef TN_ABI_MINOR
#define TN_ABI_MINOR kNextMinor

#include <cstdio>
#include <truenear/cpp/version.hpp>

int main() { std::puts(truenear::available() ? "available" : "unavailable"); }

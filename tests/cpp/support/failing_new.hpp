#ifndef TRUENEAR_TESTS_SUPPORT_FAILING_NEW_HPP
#define TRUENEAR_TESTS_SUPPORT_FAILING_NEW_HPP

#include <cstdint>

// The program that links failing_new.cpp has an operator new that can be made to fail.
namespace truenear::test {

// Lets this many allocations through, on any thread, and fails all later ones. The blocks that this
// thread keeps for searches are freed first, as they would hide allocations.
void fail_allocations_after(std::int64_t count);
// Fails them all, and leaves those blocks.
void fail_allocations_beyond_scratch();
// Ends the failures, and tells whether there was one.
bool allow_allocations();

}  // namespace truenear::test

#endif

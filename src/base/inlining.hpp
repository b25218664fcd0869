// Forced inlining, by which shared code takes on the instruction set of its caller.
//
// With address or undefined-behaviour checks, or emulated instructions, GCC needs many minutes for
// a kernel that is one function. Such builds leave inlining to the compiler, so marked code must be
// right without it.
#pragma once

#if defined(TRUENEAR_CHECKS_ACCESSES) || defined(TRUENEAR_EMULATES_INSTRUCTIONS)
#define TRUENEAR_INLINE inline
#define TRUENEAR_INLINED
#define TRUENEAR_FLATTEN
#else
#define TRUENEAR_INLINE [[gnu::always_inline]] inline
// The same for a lambda, after its parameters.
#define TRUENEAR_INLINED __attribute__((always_inline))
// Inlines all that a function calls.
#define TRUENEAR_FLATTEN [[gnu::flatten]]
#endif

// The inner loops of peaks.py, which compiles this file for the machine at hand.

#include <stddef.h>
#include <stdint.h>

typedef uint64_t Line __attribute__((vector_size(64), aligned(8)));

// Reads `streams` equal parts side by side: one stream leaves a core's prefetchers partly idle.
uint64_t read_streams(const Line* lines, size_t lines_per_stream, size_t streams) {
  uint64_t sum = 0;
  for (size_t line = 0; line < lines_per_stream; ++line) {
    for (size_t stream = 0; stream < streams; ++stream) {
      sum += lines[stream * lines_per_stream + line][0];  // Memory moves whole lines.
    }
  }
  return sum;
}

#if defined(__AVX2__)
#include <immintrin.h>
#define REGISTER "x"
#endif

#if defined(__AVX512VNNI__)
#define INSTRUCTION "512-bit vpdpbusd"
#define MULTIPLY_ADD(sum, a) _mm512_dpbusd_epi32(sum, a, a)
typedef __m512i Vector;
#elif defined(__AVXVNNI__)
#define INSTRUCTION "256-bit vpdpbusd"
#define MULTIPLY_ADD(sum, a) _mm256_dpbusd_avx_epi32(sum, a, a)
typedef __m256i Vector;
#elif defined(__AVX2__)
#define INSTRUCTION "vpmaddubsw and vpaddw"
#define MULTIPLY_ADD(sum, a) _mm256_add_epi16(sum, _mm256_maddubs_epi16(a, a))
typedef __m256i Vector;
#elif defined(__ARM_FEATURE_DOTPROD)
#include <arm_neon.h>
#define REGISTER "w"
#define INSTRUCTION "sdot"
#define MULTIPLY_ADD(sum, a) vdotq_s32(sum, (int8x16_t)(a), (int8x16_t)(a))
typedef int32x4_t Vector;
#endif

#ifdef INSTRUCTION
const char* instruction(void) { return INSTRUCTION; }

// The empty asm hides the operand from the compiler, which would otherwise multiply only once.
#define STEP(sum)             \
  sum = MULTIPLY_ADD(sum, a); \
  __asm__ volatile("" : "+" REGISTER(a), "+" REGISTER(sum));

// Multiplies bytes in registers, into enough sums to hide the latency. Returns how many it did.
uint64_t multiply_bytes(uint64_t rounds) {
  Vector a = {1}, s0 = a, s1 = a, s2 = a, s3 = a, s4 = a, s5 = a, s6 = a, s7 = a, s8 = a, s9 = a;
  for (uint64_t round = 0; round < rounds; ++round) {
    STEP(s0) STEP(s1) STEP(s2) STEP(s3) STEP(s4) STEP(s5) STEP(s6) STEP(s7) STEP(s8) STEP(s9)
  }
  return rounds * 10 * sizeof(Vector);
}
#endif

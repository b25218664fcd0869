// The inner loop of bandwidth.py, which compiles this file for the machine at hand.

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

// Runs the CUDA kernels' own source on the host. A kernel that breaks one of the device's rules
// (alignment, a divergent warp instruction, a bank conflict) ends the process with the cause.
#pragma once

namespace truenear::emulator {

bool has_kernel(const char* name);

// `arguments` points at each argument, as for cuLaunchKernel; buffers are host memory. Returns when
// the kernel has finished. Any number of threads may launch at once.
void launch(const char* name, unsigned groups, unsigned threads, void** arguments);

}  // namespace truenear::emulator

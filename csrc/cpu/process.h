// Settings of the whole process that a training step on the CPU depends on.
#pragma once

#if defined(__SSE__)
#include <pmmintrin.h>
#endif

namespace mmkgc::cpu {

// Makes this thread read and write denormals as zero, or not. Returns whether it did before.
// Inputs are flushed as well as results, so that a denormal compares as what it computes as.
inline bool flush_denormals([[maybe_unused]] bool on) {
#if defined(__SSE__)
  constexpr unsigned kBits = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
  const unsigned before = _mm_getcsr();
  _mm_setcsr(on ? before | kBits : before & ~kBits);
  return before & kBits;
#else
  return false;  // Arm takes denormals at full speed
#endif
}

// The same for all the threads that torch computes on, which torch.set_flush_denormal misses.
bool flush_denormals_on_all_threads(bool on, int threads);

// Has malloc keep large freed blocks for reuse, or go back to returning them to the system.
void retain_freed_memory(bool on);

// Whether MKL, which torch multiplies with, leaves half of this CPU's registers unused.
bool is_amd_with_avx512();

}  // namespace mmkgc::cpu

#include "process.h"

#include <cstdlib>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace mmkgc::cpu {

bool flush_denormals_on_all_threads(bool on, [[maybe_unused]] int threads) {
  const bool before = flush_denormals(on);
#pragma omp parallel num_threads(threads)
  flush_denormals(on);
  return before;
}

void retain_freed_memory([[maybe_unused]] bool on) {
#if defined(__GLIBC__)
  // Any mallopt stops glibc from raising its thresholds by itself, so "off" is where they end up.
  constexpr int kLargestThreshold = 32 << 20, kDefaultMappings = 1 << 16;
  mallopt(M_MMAP_THRESHOLD, kLargestThreshold);
  mallopt(M_MMAP_MAX, on ? 0 : kDefaultMappings);
  mallopt(M_TRIM_THRESHOLD, on ? -1 : 2 * kLargestThreshold);
  if (!on) malloc_trim(0);
#endif
}

bool is_amd_with_avx512() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

}  // namespace mmkgc::cpu

// Compiled once per instruction set, with MMKGC_WIDTH set to the floats in its register.
#include "launch.h"

#include <memory>

#if defined(_OPENMP)
#include <omp.h>
#endif

#include "../kernels/all.h"
#include "process.h"
#include "simd.h"

namespace mmkgc::cpu {
namespace {

// Below this much work a second thread costs more to wake than it saves.
constexpr Size kCostPerThread = 1 << 16;

struct alignas(64) CacheLine {
  static constexpr Size kFloats = 16;
  float floats[kFloats];
};

int thread_number() {
#if defined(_OPENMP)
  return omp_get_thread_num();
#else
  return 0;
#endif
}

}  // namespace

template <int Width, class Kernel>
void launch(const Kernel& kernel, int threads) {
  const bool is_parallel = threads > 1 && kernel.rows > 1 &&
                           kernel.rows * kernel.row_cost() >= 2 * kCostPerThread;
  const Size lines = kernel.scratch_floats() / CacheLine::kFloats + 1;
  // Allocated out here, where running out of memory can still raise.
  const std::unique_ptr<CacheLine[]> memory(new CacheLine[lines * (is_parallel ? threads : 1)]);

#pragma omp parallel num_threads(threads) if (is_parallel)
  {
    const bool was_flushing = flush_denormals(true);  // high powers of small numbers underflow
    const Kernel local = kernel;  // lets the compiler see that stores do not change it
    const Scratch<Simd<Width>> scratch(memory[lines * thread_number()].floats);
#pragma omp for schedule(static)
    for (Size row = 0; row < local.rows; ++row) local.run(row, scratch);
    flush_denormals(was_flushing);
  }
}

#define INSTANTIATE(Kernel, ...) template void launch<MMKGC_WIDTH>(const Kernel&, int);
MMKGC_KERNELS(INSTANTIATE)

}  // namespace mmkgc::cpu

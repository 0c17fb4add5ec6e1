#include <algorithm>
#include <stdexcept>
#include <string>

#include "../kernels/all.h"
#include "launch.h"
#include "threads.cuh"

namespace mmkgc::cuda {
namespace {

// A long row gets a whole block. Short ones get a warp each, in small blocks, which spread a few
// hundred rows over every multiprocessor.
template <class Kernel>
constexpr int kBlockThreads = Kernel::kLongRows ? 512 : 2 * kWarpSize;
template <class Kernel>
using Group = Threads<Kernel::kLongRows ? kBlockThreads<Kernel> : kWarpSize>;
template <class Kernel>
constexpr Size kGroupsPerBlock = kBlockThreads<Kernel> / Group<Kernel>::width;

constexpr Size kBlocksPerProcessor = 16;
constexpr Size kMaxScratchFloats = Size{1} << 26;

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA error: ") + cudaGetErrorString(status));
  }
}

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads<Kernel>)
    run_rows(const Kernel kernel, float* memory, Size floats_per_group) {
  const Size group = Size{blockIdx.x} * kGroupsPerBlock<Kernel> + threadIdx.x / Group<Kernel>::width;
  const Scratch<Group<Kernel>> scratch(memory + group * floats_per_group);
  for (Size row = group; row < kernel.rows; row += Size{gridDim.x} * kGroupsPerBlock<Kernel>) {
    kernel.run(row, scratch);
  }
}

}  // namespace

bool serves(int device) {
  cudaFuncAttributes attributes;
  const bool found = cudaSetDevice(device) == cudaSuccess &&
                     cudaFuncGetAttributes(&attributes, run_rows<ExchangeForward>) == cudaSuccess;
  cudaGetLastError();  // a failed probe must not be blamed on a later launch
  return found;
}

template <class Kernel>
void launch(const Kernel& kernel, int device, std::uintptr_t stream, const Allocate& allocate) {
  if (kernel.rows == 0) return;
  int processors = 0;
  check(cudaSetDevice(device));
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device));

  Size floats_per_group = kernel.scratch_floats();
  const Size floats_per_block = floats_per_group * kGroupsPerBlock<Kernel>;
  const Size blocks = std::min({(kernel.rows + kGroupsPerBlock<Kernel> - 1) / kGroupsPerBlock<Kernel>,
                                processors * kBlocksPerProcessor,
                                kMaxScratchFloats / (floats_per_block + 1) + 1});
  float* memory =
      floats_per_block ? reinterpret_cast<float*>(allocate(blocks * floats_per_block)) : nullptr;

  void* arguments[] = {const_cast<Kernel*>(&kernel), &memory, &floats_per_group};
  check(cudaLaunchKernel(run_rows<Kernel>, dim3(static_cast<unsigned>(blocks)), dim3(kBlockThreads<Kernel>),
                         arguments, 0, reinterpret_cast<cudaStream_t>(stream)));
}

#define INSTANTIATE(Kernel, ...) \
  template void launch(const Kernel&, int, std::uintptr_t, const Allocate&);
MMKGC_KERNELS(INSTANTIATE)

}  // namespace mmkgc::cuda

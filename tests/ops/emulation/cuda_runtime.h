// Stands in for CUDA's header, so that a host compiler can run csrc/cuda as it is.
//
// Each thread of a warp is a fiber, and a shuffle hands control to the next one. Alternate warps
// run their lanes in opposite orders, so a lane that relies on another's write goes wrong. A shuffle
// that some lane never reaches fails the launch. This says nothing about speed.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#define __global__
#define __launch_bounds__(threads)

struct dim3 {
  unsigned x;
  dim3(unsigned size = 1) : x(size) {}
};
inline dim3 threadIdx, blockIdx, gridDim;

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration, cudaErrorDivergentShuffle };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
struct cudaFuncAttributes {};
using cudaStream_t = struct Stream*;

inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorDivergentShuffle ? "divergent shuffle" : "invalid configuration";
}
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
template <class Function>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, Function*) {
  return cudaSuccess;
}
// One processor, so that modest batches already outnumber the warps of a grid.
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  *value = 1;
  return cudaSuccess;
}

namespace emulation {

constexpr unsigned kLanes = 32;
constexpr std::size_t kStackBytes = 1 << 17;

inline ucontext_t scheduler, fibers[kLanes];
inline std::vector<char> stacks(kLanes * kStackBytes);
inline std::function<void()> thread_body;
inline float offered[2][kLanes];  // by the parity of the round, so a fast lane overwrites nothing
inline unsigned round, finished;

inline bool run_warp(unsigned first_thread, bool backwards) {
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    getcontext(&fibers[lane]);
    fibers[lane].uc_stack.ss_sp = &stacks[lane * kStackBytes];
    fibers[lane].uc_stack.ss_size = kStackBytes;
    fibers[lane].uc_link = &scheduler;
    makecontext(&fibers[lane], [] { thread_body(), ++finished; }, 0);
  }
  for (finished = 0; finished == 0; ++round) {
    for (unsigned step = 0; step < kLanes; ++step) {
      const unsigned lane = backwards ? kLanes - 1 - step : step;
      threadIdx.x = first_thread + lane;
      swapcontext(&scheduler, &fibers[lane]);
    }
  }
  return finished == kLanes;
}

template <class... Parameters, std::size_t... Index>
void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<Index...>) {
  kernel(*static_cast<Parameters*>(arguments[Index])...);
}

}  // namespace emulation

inline float __shfl_xor_sync(unsigned, float value, int distance) {
  const unsigned lane = threadIdx.x % emulation::kLanes;
  float* slots = emulation::offered[emulation::round % 2];
  slots[lane] = value;
  swapcontext(&emulation::fibers[lane], &emulation::scheduler);
  return slots[lane ^ distance];
}

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             std::size_t, cudaStream_t) {
  if (grid.x == 0 || block.x > 1024) return cudaErrorInvalidConfiguration;
  emulation::thread_body = [&] {
    emulation::call(kernel, arguments, std::index_sequence_for<Parameters...>());
  };
  gridDim = grid;
  bool backwards = false;
  for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
    for (unsigned first = 0; first < block.x; first += emulation::kLanes) {
      if (!emulation::run_warp(first, backwards)) return cudaErrorDivergentShuffle;
      backwards = !backwards;
    }
  }
  return cudaSuccess;
}

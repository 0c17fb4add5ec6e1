// Stands in for CUDA's header, so that a host compiler can run csrc/cuda as it is.
//
// Each thread of a block is a fiber, and a shuffle or a barrier hands control to the next one. Each
// warp runs ahead as far as its next barrier, and alternate blocks run their warps and lanes in
// opposite orders, so a missing barrier gives a wrong result. A shuffle or a barrier that some thread
// never reaches fails the launch. This says nothing about speed.
#pragma once

#include <ucontext.h>

#include <cmath>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#define __global__
#define __shared__ static
#define __launch_bounds__(threads)

struct dim3 {
  unsigned x;
  dim3(unsigned size = 1) : x(size) {}
};
inline dim3 threadIdx, blockIdx, gridDim;

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration, cudaErrorDivergence };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
struct cudaFuncAttributes {};
using cudaStream_t = struct Stream*;

inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorDivergence ? "divergent shuffle or barrier" : "invalid configuration";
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

constexpr unsigned kLanes = 32, kMaxThreads = 1024;
constexpr std::size_t kStackBytes = 1 << 16;

enum class Stop { kShuffle, kBarrier, kEnd, kDiverged };

inline ucontext_t scheduler, fibers[kMaxThreads];
inline std::vector<char> stacks(kMaxThreads * kStackBytes);
inline std::function<void()> thread_body;
inline double offered[2][kLanes];  // by the parity of the round, so a fast lane overwrites nothing
inline unsigned round;
inline Stop last_stop;

inline void pause(Stop reason) {
  last_stop = reason;
  swapcontext(&fibers[threadIdx.x], &scheduler);
}

// Advances `count` threads or warps in turn, and returns where they all stopped.
template <class Advance>
Stop in_step(unsigned count, bool backwards, Advance advance) {
  const Stop first = advance(backwards ? count - 1 : 0);
  for (unsigned step = 1; step < count; ++step) {
    if (advance(backwards ? count - 1 - step : step) != first) return Stop::kDiverged;
  }
  return first;
}

inline Stop run_warp_to_barrier(unsigned warp, bool backwards) {
  for (;;) {
    const Stop stop = in_step(kLanes, backwards, [&](unsigned lane) {
      threadIdx.x = warp * kLanes + lane;
      swapcontext(&scheduler, &fibers[threadIdx.x]);
      return last_stop;
    });
    ++round;
    if (stop != Stop::kShuffle) return stop;
  }
}

inline bool run_block(unsigned threads, bool backwards) {
  for (unsigned thread = 0; thread < threads; ++thread) {
    getcontext(&fibers[thread]);
    fibers[thread].uc_stack.ss_sp = &stacks[thread * kStackBytes];
    fibers[thread].uc_stack.ss_size = kStackBytes;
    makecontext(&fibers[thread], [] { thread_body(), pause(Stop::kEnd); }, 0);
  }
  for (;;) {
    const Stop stop = in_step(threads / kLanes, backwards,
                              [&](unsigned warp) { return run_warp_to_barrier(warp, backwards); });
    if (stop != Stop::kBarrier) return stop == Stop::kEnd;
  }
}

template <class... Parameters, std::size_t... Index>
void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<Index...>) {
  kernel(*static_cast<Parameters*>(arguments[Index])...);
}

}  // namespace emulation

template <class Number>
Number __shfl_xor_sync(unsigned, Number value, int distance) {
  const unsigned lane = threadIdx.x % emulation::kLanes;
  double* slots = emulation::offered[emulation::round % 2];
  slots[lane] = value;
  emulation::pause(emulation::Stop::kShuffle);
  return static_cast<Number>(slots[lane ^ distance]);
}

inline float rsqrtf(float x) { return 1 / std::sqrt(x); }

inline void __syncthreads() { emulation::pause(emulation::Stop::kBarrier); }

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             std::size_t, cudaStream_t) {
  if (grid.x == 0 || block.x > emulation::kMaxThreads) return cudaErrorInvalidConfiguration;
  emulation::thread_body = [&] {
    emulation::call(kernel, arguments, std::index_sequence_for<Parameters...>());
  };
  gridDim = grid;
  for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
    if (!emulation::run_block(block.x, blockIdx.x % 2)) return cudaErrorDivergence;
  }
  return cudaSuccess;
}

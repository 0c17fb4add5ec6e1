// Kernels are written once, against a group of lanes `L` that works on one row in lockstep:
// a SIMD register on the CPU (cpu/simd.h), a warp or a block on the GPU (cuda/threads.cuh).
//
//   L::Float                 one float per lane, with arithmetic, comparisons and `?:`
//   L::width                 the number of lanes
//   L::splat(x)              x in every lane
//   L::load(p), store(p, x)  lane i moves p[i]
//   L::load(p, count, fill), store(p, count, x)   the same for the first `count` lanes only
//   L::gather(p, stride, count)   lane i loads p[i * stride], or zero from `count` on
//   L::store_scalar(p, x)    one lane writes x
//   L::sum, min, max(x)      reduce over the lanes; every lane gets the same float
//   L::abs(x), rsqrt(x)      rsqrt takes positive, normal floats
//   L::flip_sign(x, y)       x, negated where y has its sign bit set
//   L::exp2(x)               2^x for x <= 0; zero where that is not a normal float
//   L::for_each(n, f)        calls f(i) once for each i < n, on any lane, after all earlier stores
//   L::sum_each(n, f)        the sum of those f(i), for every lane
//
// Plain floats hold the same value in every lane, so branching on them never diverges.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define LANE_FN __device__ __forceinline__
#define SHARED_FN __host__ __device__ inline
#define UNROLL _Pragma("unroll")
#else
#define LANE_FN inline __attribute__((always_inline))
#define SHARED_FN inline
#define UNROLL _Pragma("GCC unroll 16")
#endif

namespace mmkgc {

using Size = std::int64_t;

constexpr float kLog2E = 1.4426950408889634f;
constexpr Size kMaxLanes = 32;  // of the groups that use scratch

SHARED_FN Size round_up(Size size, Size multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

// Both return `b` if either is NaN.
template <class T>
LANE_FN T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
LANE_FN T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
LANE_FN T magnitude(T x) {
  return greater(-x, x);
}

// Narrows without overflowing, so that zero times the result is still zero.
LANE_FN float saturate(double x) {
  return static_cast<float>(lesser<double>(FLT_MAX, greater<double>(-FLT_MAX, x)));
}

template <class L>
LANE_FN typename L::Float sigmoid(typename L::Float x) {
  const auto decay = L::exp2(-kLog2E * magnitude(x));
  return (x >= 0.f ? L::splat(1.f) : decay) / (1.f + decay);
}

}  // namespace mmkgc

// The GPU's group of lanes (see maths/lanes.h): a warp or a whole block, a thread per lane.
#pragma once

#include <cuda_runtime.h>

#include "../maths/lanes.h"

namespace mmkgc::cuda {

constexpr int kWarpSize = 32;

template <int Width>
struct Threads {
  using Float = float;
  static constexpr Size width = Width;

  LANE_FN static float splat(float x) { return x; }
  LANE_FN static float load(const float* source) { return source[lane()]; }
  LANE_FN static void store(float* target, float x) { target[lane()] = x; }

  LANE_FN static float load(const float* source, Size count, float fill) {
    return lane() < count ? source[lane()] : fill;
  }

  LANE_FN static void store(float* target, Size count, float x) {
    if (lane() < count) target[lane()] = x;
  }

  LANE_FN static float gather(const float* source, Size stride, Size count) {
    return lane() < count ? source[lane() * stride] : 0.f;
  }

  LANE_FN static void store_scalar(float* target, float x) { store(target, 1, x); }

  template <class Number>
  LANE_FN static Number sum(Number x) {
    return reduce(x, [](Number a, Number b) { return a + b; });
  }
  LANE_FN static float min(float x) {
    return reduce(x, [](float a, float b) { return fminf(a, b); });
  }
  LANE_FN static float max(float x) {
    return reduce(x, [](float a, float b) { return fmaxf(a, b); });
  }

  template <class Visit>
  LANE_FN static void for_each(Size count, Visit visit) {
    static_assert(Width > kWarpSize, "only a whole block may use a barrier");
    __syncthreads();
    for (Size i = lane(); i < count; i += Width) visit(i);
  }

  template <class Term>
  LANE_FN static double sum_each(Size count, Term term) {
    double total = 0;
    for (Size i = lane(); i < count; i += Width) total += term(i);
    return sum(total);
  }

  LANE_FN static float abs(float x) { return fabsf(x); }
  LANE_FN static float flip_sign(float x, float y) { return x * copysignf(1.f, y); }
  LANE_FN static float rsqrt(float x) { return rsqrtf(x); }
  LANE_FN static float exp2(float x) { return x < -125.f ? 0.f : exp2f(x); }

 private:
  LANE_FN static int lane() { return threadIdx.x % Width; }

  // A butterfly of commutative steps leaves the same bits in every lane.
  template <class Number, class Combine>
  LANE_FN static Number reduce(Number x, Combine combine) {
    UNROLL for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      x = combine(x, __shfl_xor_sync(0xffffffffu, x, distance));
    }
    if constexpr (Width > kWarpSize) {
      __shared__ Number of_warp[Width / kWarpSize];
      __syncthreads();  // the last reduction may still be being read
      if (lane() % kWarpSize == 0) of_warp[lane() / kWarpSize] = x;
      __syncthreads();
      x = of_warp[0];
      UNROLL for (int warp = 1; warp < Width / kWarpSize; ++warp) x = combine(x, of_warp[warp]);
    }
    return x;
  }
};

}  // namespace mmkgc::cuda

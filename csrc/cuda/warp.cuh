// The GPU's group of lanes (see maths/lanes.h): one warp, each thread holding one lane.
#pragma once

#include <cuda_runtime.h>

#include "../maths/lanes.h"

namespace mmkgc::cuda {

struct Warp {
  using Float = float;
  static constexpr Size width = 32;

  LANE_FN static float splat(float x) { return x; }
  LANE_FN static float load(const float* source) { return source[lane()]; }
  LANE_FN static void store(float* target, float x) { target[lane()] = x; }

  LANE_FN static float load(const float* source, Size count, float fill) {
    return lane() < count ? source[lane()] : fill;
  }

  LANE_FN static void store(float* target, Size count, float x) {
    if (lane() < count) target[lane()] = x;
  }

  LANE_FN static void store_scalar(float* target, float x) { store(target, 1, x); }

  LANE_FN static float sum(float x) {
    return reduce(x, [](float a, float b) { return a + b; });
  }
  LANE_FN static float min(float x) {
    return reduce(x, [](float a, float b) { return fminf(a, b); });
  }
  LANE_FN static float max(float x) {
    return reduce(x, [](float a, float b) { return fmaxf(a, b); });
  }

  LANE_FN static float exp2(float x) { return x < -125.f ? 0.f : exp2f(x); }

 private:
  LANE_FN static int lane() { return threadIdx.x % width; }

  // A butterfly of commutative steps leaves the same bits in every lane.
  template <class Combine>
  LANE_FN static float reduce(float x, Combine combine) {
    UNROLL for (int distance = width / 2; distance > 0; distance /= 2) {
      x = combine(x, __shfl_xor_sync(0xffffffffu, x, distance));
    }
    return x;
  }
};

}  // namespace mmkgc::cuda

// A row's working arrays. Each is padded to whole groups of lanes, so inner loops have no tail,
// and a lane reads back only what it wrote itself, so a warp needs no barrier.
#pragma once

#include "lanes.h"

namespace mmkgc {

template <class L>
class Scratch {
 public:
  LANE_FN explicit Scratch(float* memory) : next_(memory) {}

  LANE_FN float* take(Size size) {
    float* array = next_;
    next_ += round_up(size, L::width);
    return array;
  }

  LANE_FN float* zeros(Size size) {
    float* array = take(size);
    for (Size i = 0; i < size; i += L::width) L::store(array + i, L::splat(0.f));
    return array;
  }

  LANE_FN float* copy(const float* source, Size size, float padding) {
    float* array = take(size);
    for (Size i = 0; i < size; i += L::width) {
      L::store(array + i, L::load(source + i, size - i, padding));
    }
    return array;
  }

 private:
  float* next_;
};

template <class L>
LANE_FN void copy_out(const float* array, Size size, float* target) {
  for (Size i = 0; i < size; i += L::width) L::store(target + i, size - i, L::load(array + i));
}

}  // namespace mmkgc

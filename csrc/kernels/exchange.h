// See mmkgc_dgl/ops/exchange.py.
#pragma once

#include "../maths/scratch.h"

namespace mmkgc {

struct ExchangeInputs {
  static constexpr bool kLongRows = false;

  Size rows, d;
  const float *x, *y;  // [rows, d]
  float threshold;

  // layer_norm(vector)[i] < threshold  exactly where  vector[i] - rough_mean < margin.
  struct Cut {
    float rough_mean, margin;
  };

  template <class L>
  LANE_FN Cut cut(const float* vector) const {
    constexpr float kLayerNormEpsilon = 1e-5f;
    const float count = static_cast<float>(d);
    auto sum = L::splat(0.f), offsets = sum, squares = sum;
    for (Size i = 0; i < d; i += L::width) sum += L::load(vector + i, d - i, 0.f);
    const float rough_mean = L::sum(sum) / count;
    for (Size i = 0; i < d; i += L::width) {
      const auto offset = L::load(vector + i, d - i, rough_mean) - rough_mean;
      offsets += offset;
      squares += offset * offset;
    }
    // What rounding left out of the mean matters when the mean dwarfs the spread.
    const float drift = L::sum(offsets) / count;
    const float variance = greater(0.f, L::sum(squares) / count - drift * drift);
    return {rough_mean, drift + threshold * sqrtf(variance + kLayerNormEpsilon)};
  }

  // Calls visit(offset, lanes left, x is weak, y is weak) along the row.
  template <class L, class Visit>
  LANE_FN void for_each_group(Size row, Visit visit) const {
    const Cut x_cut = cut<L>(x + row * d), y_cut = cut<L>(y + row * d);
    for (Size i = 0; i < d; i += L::width) {
      const Size at = row * d + i, left = d - i;
      visit(at, left, L::load(x + at, left, 0.f) - x_cut.rough_mean < x_cut.margin,
            L::load(y + at, left, 0.f) - y_cut.rough_mean < y_cut.margin);
    }
  }

  Size scratch_floats() const { return 0; }
  Size row_cost() const { return 8 * d; }
};

struct ExchangeForward : ExchangeInputs {
  float *new_x, *new_y;

  template <class L>
  LANE_FN void run(Size row, Scratch<L>) const {
    for_each_group<L>(row, [&](Size at, Size left, auto x_weak, auto y_weak) {
      const auto old_x = L::load(x + at, left, 0.f), old_y = L::load(y + at, left, 0.f);
      L::store(new_x + at, left, x_weak ? old_y : old_x);
      L::store(new_y + at, left, y_weak ? old_x : old_y);
    });
  }
};

struct ExchangeBackward : ExchangeInputs {
  const float *grad_new_x, *grad_new_y;
  float *grad_x, *grad_y;

  template <class L>
  LANE_FN void run(Size row, Scratch<L>) const {
    const auto zero = L::splat(0.f);
    for_each_group<L>(row, [&](Size at, Size left, auto x_weak, auto y_weak) {
      const auto from_x = L::load(grad_new_x + at, left, 0.f);
      const auto from_y = L::load(grad_new_y + at, left, 0.f);
      L::store(grad_x + at, left, (x_weak ? zero : from_x) + (y_weak ? from_y : zero));
      L::store(grad_y + at, left, (y_weak ? zero : from_y) + (x_weak ? from_x : zero));
    });
  }
};

}  // namespace mmkgc

// See mmkgc_dgl/ops/triple_attention.py. A row is one head of one example.
//
// Its four gates are staged side by side as  [x intra | y co | x co | y intra].  The first half is
// then all the queries on x's values and the second half all those on y's, so the two attentions
// of a side share one expansion of their keys.
#pragma once

#include "../maths/attention.h"

namespace mmkgc {

struct TripleAttentionInputs {
  static constexpr bool kLongRows = false;

  Size rows, heads, d;
  const float* values[2];  // [batch, d] for x and y
  const float* logits[2];  // [batch, heads, 2, d]: co, then intra
  const float* scales;     // [heads]

  // Where a side's gate stands among the four.
  LANE_FN static Size slot(int side, int gate) { return gate == 0 ? 2 - side : 3 * side; }

  template <class L>
  LANE_FN const float* stage_gates(Size row, Scratch<L>& scratch) const {
    const Size stride = round_up(d, L::width);
    float* gates = scratch.take(4 * stride);
    UNROLL for (int side = 0; side < 2; ++side) {
      for (int gate = 0; gate < 2; ++gate) {
        const float* source = logits[side] + (2 * row + gate) * d;
        float* target = gates + slot(side, gate) * stride;
        for (Size i = 0; i < d; i += L::width) {
          L::store(target + i, sigmoid<L>(L::load(source + i, d - i, NAN)));
        }
      }
    }
    return gates;
  }

  template <class L>
  LANE_FN AttentionRow stage_side(Size row, int side, const float* gates,
                                  Scratch<L>& scratch) const {
    const Size stride = round_up(d, L::width);
    return {scratch.copy(values[side] + row / heads * d, d, 0.f),
            gates + slot(side, 0) * stride,
            gates + 2 * side * stride,
            d,
            2 * d,
            2 * stride,
            scales[row % heads]};
  }

  Size row_cost() const { return 128 * d; }
};

struct TripleAttentionForward : TripleAttentionInputs {
  float* out[2];  // [batch, heads, d]

  Size scratch_floats() const {
    const Size stride = round_up(d, kMaxLanes);
    return 7 * stride + attention_forward_scratch(stride);
  }

  template <class L>
  LANE_FN void run(Size row, Scratch<L> shared) const {
    const Size stride = round_up(d, L::width);
    const float* gates = stage_gates(row, shared);
    float* both = shared.take(2 * stride);
    for (int side = 0; side < 2; ++side) {
      Scratch<L> scratch = shared;
      const AttentionRow staged = stage_side(row, side, gates, scratch);
      Attention<L>(staged, scratch).forward(both);
      for (Size i = 0; i < d; i += L::width) {
        L::store(out[side] + row * d + i, d - i, L::load(both + i) + L::load(both + stride + i));
      }
    }
  }
};

struct TripleAttentionBackward : TripleAttentionInputs {
  const float* grad_out[2];  // [batch, heads, d]
  float* grad_values[2];     // [batch, heads, d]
  float* grad_logits[2];     // [batch, heads, 2, d]
  float* grad_scales;        // [batch, heads]

  Size scratch_floats() const {
    const Size stride = round_up(d, kMaxLanes);
    return 12 * stride + attention_backward_scratch(stride, 2 * stride);
  }

  template <class L>
  LANE_FN void run(Size row, Scratch<L> shared) const {
    const Size stride = round_up(d, L::width);
    const float* gates = stage_gates(row, shared);
    float* grad_gates = shared.zeros(4 * stride);
    float grad_scale = 0.f;
    for (int side = 0; side < 2; ++side) {
      Scratch<L> scratch = shared;
      const AttentionRow staged = stage_side(row, side, gates, scratch);
      // The two attentions are summed, so each half of the queries gets the same gradient.
      const float* incoming = scratch.copy(grad_out[side] + row * d, d, 0.f);
      scratch.copy(grad_out[side] + row * d, d, 0.f);
      const AttentionGradients grads{scratch.zeros(d), grad_gates + slot(side, 0) * stride,
                                     grad_gates + 2 * side * stride};
      grad_scale += Attention<L>(staged, scratch).backward(incoming, grads);
      copy_out<L>(grads.values, d, grad_values[side] + row * d);
    }
    L::store_scalar(grad_scales + row, grad_scale);

    UNROLL for (int side = 0; side < 2; ++side) {
      for (int gate = 0; gate < 2; ++gate) {
        const Size from = slot(side, gate) * stride;
        float* target = grad_logits[side] + (2 * row + gate) * d;
        for (Size i = 0; i < d; i += L::width) {
          const auto open = L::load(gates + from + i);
          L::store(target + i, d - i, L::load(grad_gates + from + i) * open * (1.f - open));
        }
      }
    }
  }
};

}  // namespace mmkgc

// See mmkgc_dgl/ops/outer_attention.py.
#pragma once

#include "../maths/attention.h"

namespace mmkgc {

struct OuterAttentionInputs {
  static constexpr bool kLongRows = false;

  Size rows, n, m;
  const float *values, *keys;  // [rows, n]
  const float* queries;        // [rows, m]
  const float* scale;          // []

  template <class L>
  LANE_FN AttentionRow stage(Size row, Scratch<L>& scratch) const {
    return {scratch.copy(values + row * n, n, 0.f), scratch.copy(keys + row * n, n, NAN),
            scratch.copy(queries + row * m, m, NAN), n, m, m, *scale};
  }

  Size row_cost() const { return 4096 + 16 * (n + m); }  // a piece has a fixed cost
};

struct OuterAttentionForward : OuterAttentionInputs {
  float* out;  // [rows, m]

  Size scratch_floats() const {
    const Size keys = round_up(n, kMaxLanes), queries = round_up(m, kMaxLanes);
    return 2 * keys + 2 * queries + attention_forward_scratch(keys);
  }

  template <class L>
  LANE_FN void run(Size row, Scratch<L> scratch) const {
    const AttentionRow staged = stage(row, scratch);
    float* result = scratch.take(m);
    Attention<L>(staged, scratch).forward(result);
    copy_out<L>(result, m, out + row * m);
  }
};

struct OuterAttentionBackward : OuterAttentionInputs {
  const float* grad_out;           // [rows, m]
  float *grad_values, *grad_keys;  // [rows, n]
  float* grad_queries;             // [rows, m]
  float* grad_scale;               // [rows]

  Size scratch_floats() const {
    const Size keys = round_up(n, kMaxLanes), queries = round_up(m, kMaxLanes);
    return 4 * keys + 3 * queries + attention_backward_scratch(keys, queries);
  }

  template <class L>
  LANE_FN void run(Size row, Scratch<L> scratch) const {
    const AttentionRow staged = stage(row, scratch);
    const float* incoming = scratch.copy(grad_out + row * m, m, 0.f);
    const AttentionGradients grads{scratch.zeros(n), scratch.zeros(n), scratch.zeros(m)};
    L::store_scalar(grad_scale + row, Attention<L>(staged, scratch).backward(incoming, grads));
    copy_out<L>(grads.values, n, grad_values + row * n);
    copy_out<L>(grads.keys, n, grad_keys + row * n);
    copy_out<L>(grads.queries, m, grad_queries + row * m);
  }
};

}  // namespace mmkgc

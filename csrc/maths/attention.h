// One row of  out[j] = sum_i values[i] softmax_i(scale * keys[i] * queries[j]),  in linear time.
#pragma once

#include "pieces.h"
#include "scratch.h"
#include "series.h"

namespace mmkgc {

// Scratch arrays. Values are padded with zero; keys and queries with NaN.
struct AttentionRow {
  const float *values, *keys, *queries;
  Size key_count, query_count;
  Size query_size;  // query_count and the padding among the queries
  float scale;
};

// The backward pass adds to these scratch arrays.
struct AttentionGradients {
  float *values, *keys, *queries;
};

template <class L>
class Attention {
  using Float = typename L::Float;

 public:
  LANE_FN Attention(const AttentionRow& row, Scratch<L> scratch)
      : row_(row),
        keys_(finite_extent<L>(row.keys, row.key_count, row.key_count)),
        queries_(finite_extent<L>(row.queries, row.query_size, row.query_count)),
        weights_(scratch.take(row.key_count)),
        x_(scratch.take(row.key_count)),
        key_power_(scratch.take(row.key_count)),
        centred_values_(scratch.take(row.key_count)),
        spare_(scratch) {}

  LANE_FN void forward(float* out) {
    for (Size j = 0; j < row_.query_size; j += L::width) L::store(out + j, L::splat(NAN));
    expand_pieces(Need::kValues, [&](Interval piece, const Frame& frame) {
      for (Size j = 0; j < row_.query_size; j += L::width) {
        const Float query = L::load(row_.queries + j);
        const auto sums = evaluate<L>(series_, (query - frame.centre) * frame.z_unit);
        const Float mean = value_centre_ + sums.of[1] / sums.of[0];
        L::store(out + j, within(piece, query, mean, L::load(out + j)));
      }
    });
  }

  // Returns the gradient of the scale.
  LANE_FN float backward(const float* grad_out, const AttentionGradients& grads) {
    double grad_scale = 0;
    expand_pieces(Need::kSlopes, [&](Interval piece, const Frame& frame) {
      grad_scale += backward_piece(piece, frame, grad_out, grads);
    });
    if (has_softmax() && queries_.all_finite) return static_cast<float>(grad_scale);
    propagate_nan(grads);
    return NAN;
  }

 private:
  enum class Need { kValues, kSlopes };

  static constexpr float kTolerance = FLT_EPSILON / 2;
  // The backward series runs over z * kBalance and x / kBalance, lest z^p / p! underflow.
  static constexpr float kBalance = 8.f;

  LANE_FN static Float within(Interval piece, Float query, Float inside, Float outside) {
    return query >= piece.low ? (query <= piece.high ? inside : outside) : outside;
  }

  LANE_FN bool has_softmax() const { return keys_.all_finite && magnitude(row_.scale) <= FLT_MAX; }

  template <class Visit>
  LANE_FN void expand_pieces(Need need, Visit visit) {
    if (!has_softmax()) return;
    const double sharpness = magnitude<double>(row_.scale) * (double{keys_.high} - keys_.low);
    for_each_piece<L>(row_.queries, row_.query_size, queries_, sharpness, [&](Interval piece) {
      const Frame frame(piece, keys_, row_.scale);
      expand(need, frame);
      visit(piece, frame);
    });
  }

  // Fills series_ with the softmax's denominator and numerator as polynomials in z. Keys and
  // values are centred on their weighted means, which is what keeps the terms from cancelling.
  LANE_FN void expand(Need need, const Frame& frame) {
    const Size n = row_.key_count;
    const Float zero = L::splat(0.f);
    Float weight_sum = zero, gap_sum = zero, value_sum = zero;
    for (Size i = 0; i < n; i += L::width) {
      // Halved, because the difference of two finite keys can overflow.
      const Float half_gap = 0.5f * L::load(row_.keys + i) - 0.5f * frame.best_key;
      const Float raw_gap = half_gap * (2.f * frame.gap_unit);
      const Float raw_weight = L::exp2(raw_gap * frame.slope * kLog2E);
      const Float weight = raw_weight > 0.f ? raw_weight : zero;
      const Float gap = raw_weight > 0.f ? raw_gap : zero;
      L::store(weights_ + i, weight);
      L::store(x_ + i, gap);
      weight_sum += weight;
      gap_sum += weight * gap;
      value_sum += weight * L::load(row_.values + i);
    }
    const float total = L::sum(weight_sum);
    const float mean_gap = L::sum(gap_sum) / total;
    value_centre_ = L::sum(value_sum) / total;

    Float residual = zero;
    for (Size i = 0; i < n; i += L::width) {
      const Float weight = L::load(weights_ + i);
      const Float value = L::load(row_.values + i) - value_centre_;
      L::store(x_ + i, (L::load(x_ + i) - mean_gap) * frame.reach);
      L::store(centred_values_ + i, value);
      L::store(key_power_ + i, weight);
      residual += weight * value;
    }

    series_.degree = 0;
    series_.coefficients[0][0] = total;
    series_.coefficients[0][1] = L::sum(residual);
    do {
      extend<L>(series_, key_power_, x_, {centred_values_}, n);
    } while (series_.degree < kMaxDegree && !has_converged(need, frame));
  }

  // The last term has an even power, so its parts cannot cancel and hide an error. Values are
  // judged against the first term. Slopes are as small as the keys' variance, which is the third.
  LANE_FN bool has_converged(Need need, const Frame& frame) const {
    const auto& terms = series_.coefficients;
    const float size = need == Need::kValues ? terms[0][0] : lesser(terms[0][0], 8 * terms[2][0]);
    return static_cast<float>(series_.degree) >= frame.min_degree &&
           terms[series_.degree][0] <= kTolerance * size;
  }

  // The gradients of values and keys are sums over the queries: the same series, with the roles
  // of x and z swapped.
  LANE_FN double backward_piece(Interval piece, const Frame& frame, const float* grad_out,
                                const AttentionGradients& grads) {
    const Size m = row_.query_size;
    Scratch<L> scratch = spare_;
    float *z = scratch.take(m), *power = scratch.take(m);
    float *by_query = scratch.take(m), *by_query_and_out = scratch.take(m);

    Series<4> with_slopes;
    append_derivatives(series_, with_slopes);
    const float query_size = lesser(greater(greater(-piece.low, piece.high), 1e-37f), 1e37f);
    const float query_unit = 1.f / query_size;
    // z_unit in two factors, because it can overflow where the gradient does not.
    const float per_reach = 1.f / frame.reach, sharpness = saturate(row_.scale * frame.key_span);

    const Float zero = L::splat(0.f);
    Float totals[3] = {}, scale_sum = zero;
    for (Size j = 0; j < m; j += L::width) {
      const Float query = L::load(row_.queries + j);
      const Float offset = within(piece, query, (query - frame.centre) * frame.z_unit, zero);
      const Float relative = within(piece, query, query * query_unit, zero);
      const auto sums = evaluate<L>(with_slopes, offset);
      const Float inverse = 1.f / sums.of[0];
      const Float out = sums.of[1] * inverse;
      const Float weight = within(piece, query, L::load(grad_out + j) * inverse, zero);
      const Float grad_z = weight * (sums.of[3] - out * sums.of[2]);
      L::store(grads.queries + j, L::load(grads.queries + j) + grad_z * per_reach * sharpness);
      scale_sum += grad_z * relative;

      L::store(z + j, offset * kBalance);
      L::store(power + j, weight);
      L::store(by_query + j, relative);
      L::store(by_query_and_out + j, relative * out);
      totals[0] += weight;
      totals[1] += weight * relative;
      totals[2] += weight * (relative * out);
    }

    Series<3> over_queries;
    UNROLL for (int f = 0; f < 3; ++f) over_queries.coefficients[0][f] = L::sum(totals[f]);
    while (over_queries.degree < series_.degree) {
      extend<L>(over_queries, power, z, {by_query, by_query_and_out}, m);
    }

    const float key_unit = saturate(double{row_.scale} * query_size);
    for (Size i = 0; i < row_.key_count; i += L::width) {
      const Float weight = L::load(weights_ + i);
      const auto sums = evaluate<L>(over_queries, L::load(x_ + i) * (1.f / kBalance));
      const Float grad_key = weight * (L::load(centred_values_ + i) * sums.of[1] - sums.of[2]);
      L::store(grads.values + i, L::load(grads.values + i) + weight * sums.of[0]);
      L::store(grads.keys + i, L::load(grads.keys + i) + grad_key * key_unit);
    }
    return L::sum(scale_sum) * frame.key_span / frame.reach * query_size;
  }

  LANE_FN void propagate_nan(const AttentionGradients& grads) const {
    for (Size i = 0; i < row_.key_count; i += L::width) {
      L::store(grads.values + i, L::splat(NAN));
      L::store(grads.keys + i, L::splat(NAN));
    }
    const float zero_or_nan = has_softmax() ? 0.f : NAN;
    for (Size j = 0; j < row_.query_size; j += L::width) {
      const Float taint = L::load(row_.queries + j) * zero_or_nan;
      L::store(grads.queries + j, L::load(grads.queries + j) + taint);
    }
  }

  const AttentionRow row_;
  const Extent keys_, queries_;
  float *const weights_, *const x_, *const key_power_, *const centred_values_;
  const Scratch<L> spare_;
  Series<2> series_;
  float value_centre_;
};

// The floats that Attention takes from its scratch, given padded sizes.
SHARED_FN Size attention_forward_scratch(Size keys) { return 4 * keys; }
SHARED_FN Size attention_backward_scratch(Size keys, Size queries) { return 4 * (keys + queries); }

}  // namespace mmkgc

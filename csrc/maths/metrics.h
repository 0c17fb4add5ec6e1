// The distances of mmkgc_dgl/ops/distances.py, a coordinate at a time. A vector has one part, or two
// of equal width, and `q` and `c` hold one coordinate of each part of a query and of a candidate.
//
//   term(q, c)                        what the coordinate adds to the distance
//   pull(q, c, grad, grad_q, grad_c)  adds `grad` times that term's slopes
#pragma once

#include "lanes.h"

namespace mmkgc {

// `x` times the sign of `sign`, which is zero at zero as in torch.
template <class L, class Float>
LANE_FN Float times_sign(Float x, Float sign) {
  return sign == 0.f ? L::splat(0.f) : L::flip_sign(x, sign);
}

struct Manhattan {
  static constexpr int kQueryParts = 1, kCandidateParts = 1;

  template <class L, class Float>
  LANE_FN static Float term(const Float* q, const Float* c) {
    return L::abs(q[0] - c[0]);
  }

  template <class L, class Float>
  LANE_FN static void pull(const Float* q, const Float* c, Float grad, Float* grad_q, Float* grad_c) {
    const Float slope = times_sign<L>(grad, q[0] - c[0]);
    grad_q[0] += slope;
    grad_c[0] -= slope;
  }
};

struct SquaredEuclidean {
  static constexpr int kQueryParts = 1, kCandidateParts = 1;

  template <class L, class Float>
  LANE_FN static Float term(const Float* q, const Float* c) {
    return (q[0] - c[0]) * (q[0] - c[0]);
  }

  template <class L, class Float>
  LANE_FN static void pull(const Float* q, const Float* c, Float grad, Float* grad_q, Float* grad_c) {
    const Float gap = q[0] - c[0], twice = grad + grad;
    grad_q[0] += twice * gap;
    grad_c[0] -= twice * gap;
  }
};

// The parts are real and imaginary.
struct Modulus {
  static constexpr int kQueryParts = 2, kCandidateParts = 2;

  template <class Float>
  LANE_FN static Float square(Float real, Float imaginary) {
    return real * real + (imaginary * imaginary + FLT_MIN);  // zero has no inverse root
  }

  template <class L, class Float>
  LANE_FN static Float term(const Float* q, const Float* c) {
    const Float squared = square(q[0] - c[0], q[1] - c[1]);
    return squared * L::rsqrt(squared);
  }

  template <class L, class Float>
  LANE_FN static void pull(const Float* q, const Float* c, Float grad, Float* grad_q, Float* grad_c) {
    const Float gaps[] = {q[0] - c[0], q[1] - c[1]};
    const Float share = grad * L::rsqrt(square(gaps[0], gaps[1]));
    UNROLL for (int part = 0; part < 2; ++part) {
      grad_q[part] += share * gaps[part];
      grad_c[part] -= share * gaps[part];
    }
  }
};

// The query's second part weights the candidate.
struct WeightedManhattan {
  static constexpr int kQueryParts = 2, kCandidateParts = 1;

  template <class L, class Float>
  LANE_FN static Float term(const Float* q, const Float* c) {
    return L::abs(q[0] - q[1] * c[0]);
  }

  template <class L, class Float>
  LANE_FN static void pull(const Float* q, const Float* c, Float grad, Float* grad_q, Float* grad_c) {
    const Float slope = times_sign<L>(grad, q[0] - q[1] * c[0]);
    grad_q[0] += slope;
    grad_q[1] -= slope * c[0];
    grad_c[0] -= slope * q[1];
  }
};

// Numbered as Python's `Similarity` lists them.
enum Similarity : Size { kDot, kManhattan, kEuclidean, kModulus, kWeighted };

template <class Visit>
LANE_FN auto with_metric(Size similarity, Visit visit) {
  if (similarity == kManhattan) return visit(Manhattan{});
  if (similarity == kEuclidean) return visit(SquaredEuclidean{});
  if (similarity == kModulus) return visit(Modulus{});
  return visit(WeightedManhattan{});
}

}  // namespace mmkgc

// Cuts a row's queries into pieces, each narrow enough for one well-conditioned series.
// docs/kernel.md derives the constants.
#pragma once

#include "lanes.h"

namespace mmkgc {

// A piece spans this much of |scale| * query * (range of the keys) ...
constexpr double kPieceWidth = 8;
// ... or this ratio of queries, if that is more: a sharper softmax sees fewer of the keys.
constexpr double kPieceRatio = 3;
// Keeps 1 / width a normal float.
constexpr double kWidestPiece = 1e30;
// A key whose logit lies this far below the best one has no weight in float32.
constexpr double kLogitHorizon = 24;

struct Interval {
  float low, high;
};

struct Extent : Interval {
  bool all_finite;
};

// The range of the finite numbers among x[0 .. size). All but `count` of them are NaN padding.
template <class L>
LANE_FN Extent finite_extent(const float* x, Size size, Size count) {
  auto low = L::splat(INFINITY), high = L::splat(-INFINITY), finite = L::splat(0.f);
  for (Size i = 0; i < size; i += L::width) {
    const auto raw = L::load(x + i);
    const auto value = raw * 0.f + raw;  // infinities become NaN, which comparisons pass over
    low = lesser(value, low);
    high = greater(value, high);
    finite += value == value ? L::splat(1.f) : L::splat(0.f);
  }
  // Counts past 2^24 round, so compare each lane's shortfall rather than the total.
  const Size groups = count / L::width;
  const float surplus = L::sum(finite - static_cast<float>(groups));
  return {{L::min(low), L::max(high)}, surplus == static_cast<float>(count % L::width)};
}

// Calls visit(Interval) for each piece, in rising order. Every finite query lies in exactly one.
template <class L, class Visit>
LANE_FN void for_each_piece(const float* queries, Size size, Interval range, double sharpness,
                            Visit visit) {
  const double width = kPieceWidth / sharpness;
  for (float low = range.low; low <= range.high;) {
    const double by_ratio = low > 0.f ? low * kPieceRatio : low / kPieceRatio;
    const double end = lesser(greater(low + width, by_ratio), low + kWidestPiece);
    const float limit = greater(saturate(end), low);

    float high = range.high, next = INFINITY;
    if (limit < range.high) {
      auto inside = L::splat(low), beyond = L::splat(INFINITY);
      for (Size j = 0; j < size; j += L::width) {
        const auto query = L::load(queries + j);
        inside = query <= limit ? greater(query, inside) : inside;
        beyond = query > limit ? lesser(query, beyond) : beyond;
      }
      high = L::max(inside);
      next = L::min(beyond);
    }
    visit(Interval{low, high});
    low = next;
  }
}

// The units in which a piece is expanded. They are worked out in double and keep every array
// near 1, so that no finite key, query or scale overflows. With
//   gap = (key - best_key) * gap_unit,   x = (gap - mean gap) * reach,   z = (query - centre) * z_unit
// the logit is  gap * slope + x * z,  up to a term of the query alone, and |z| <= 1.
struct Frame {
  float centre, z_unit;
  float best_key, gap_unit, slope, reach;
  double key_span;           // 1 / gap_unit
  float min_degree;          // below this the terms of a far key may still be growing

  LANE_FN Frame(Interval piece, Interval keys, double scale) {
    centre = 0.5f * piece.low + 0.5f * piece.high;
    const double half_width =
        magnitude(scale) * greater(double{piece.high} - centre, double{centre} - piece.low);
    const double gentlest = magnitude(scale) * greater(greater(piece.low, -piece.high), 0.f);
    key_span = double{keys.high} - keys.low;
    if (gentlest * key_span > kLogitHorizon) key_span = kLogitHorizon / gentlest;
    min_degree = static_cast<float>(half_width * key_span);

    key_span = lesser(greater(key_span, 1e-37), 1e37);
    best_key = scale * centre >= 0 ? keys.high : keys.low;
    gap_unit = static_cast<float>(1 / key_span);
    slope = saturate(scale * centre * key_span);
    // The floor keeps the first-order term, which the gradient needs even at zero width.
    reach = saturate(greater(half_width * key_span, 1e-3));
    z_unit = saturate(scale * key_span / reach);
  }
};

}  // namespace mmkgc

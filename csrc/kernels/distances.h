// See mmkgc_dgl/ops/distances.py. Like a matrix product, each pass packs some candidates into scratch,
// and then sweeps them with a few queries at a time, whose sums stay in registers.
#pragma once

#include <algorithm>

#include "../maths/metrics.h"
#include "../maths/scratch.h"

namespace mmkgc {

struct DistancesInputs {
  static constexpr bool kLongRows = false;
  static constexpr int kQueriesAtOnce = 4;

  Size forward_rows, backward_rows;
  Size query_count, n, width;        // the width of one part
  Size span;                         // how many queries, or on the way back candidates, a row takes
  const float* queries;              // [query_count, parts, width]
  const float* candidates;           // [n, parts, width]
  Size similarity;
};

// A row is kCandidates candidates against a span of queries. The lanes run along the candidates.
struct DistancesForward : DistancesInputs {
  static constexpr Size kCandidates = 2 * kMaxLanes;

  float* distances;  // [query_count, n]
  Size rows = forward_rows;

  template <class L>
  LANE_FN void run(Size row, Scratch<L> scratch) const {
    const Size spans = (query_count + span - 1) / span;
    const Size first = row / spans * kCandidates, first_query = row % spans * span;
    const Size last = lesser(first + kCandidates, n), last_query = lesser(first_query + span, query_count);
    float* packed = scratch.take(2 * width * 2 * L::width);

    with_metric(similarity, [&](auto metric) {
      const Size d = width * metric.kCandidateParts;
      for (Size j = first; j < last; j += 2 * L::width) {
        for (Size k = 0; k < d; ++k) {
          UNROLL for (int half = 0; half < 2; ++half) {
            const Size at = lesser(j + half * L::width, n - 1);
            L::store(packed + (2 * k + half) * L::width, L::gather(candidates + at * d + k, d, n - at));
          }
        }
        for (Size i = first_query; i < last_query; i += kQueriesAtOnce) {
          sweep<L, decltype(metric)>(packed, i, last_query, j);
        }
      }
    });
  }

  template <class L, class Metric>
  LANE_FN void sweep(const float* packed, Size first_query, Size last_query, Size first) const {
    using Float = typename L::Float;
    constexpr Size kStretch = 32;  // summed by itself, so that rounding does not grow with the width
    const float* query[kQueriesAtOnce];
    UNROLL for (int i = 0; i < kQueriesAtOnce; ++i) {
      query[i] = queries + lesser(first_query + i, last_query - 1) * width * Metric::kQueryParts;
    }

    Float totals[kQueriesAtOnce][2] = {};
    for (Size start = 0; start < width; start += kStretch) {
      Float sums[kQueriesAtOnce][2] = {};
      for (Size k = start; k < lesser(start + kStretch, width); ++k) {
        UNROLL for (int half = 0; half < 2; ++half) {
          Float c[Metric::kCandidateParts], q[Metric::kQueryParts];
          UNROLL for (int part = 0; part < Metric::kCandidateParts; ++part) {
            c[part] = L::load(packed + (2 * (part * width + k) + half) * L::width);
          }
          UNROLL for (int i = 0; i < kQueriesAtOnce; ++i) {
            UNROLL for (int part = 0; part < Metric::kQueryParts; ++part) {
              q[part] = L::splat(query[i][part * width + k]);
            }
            sums[i][half] += Metric::template term<L>(q, c);
          }
        }
      }
      UNROLL for (int i = 0; i < kQueriesAtOnce; ++i) {
        UNROLL for (int half = 0; half < 2; ++half) totals[i][half] += sums[i][half];
      }
    }

    UNROLL for (int i = 0; i < kQueriesAtOnce; ++i) {
      UNROLL for (int half = 0; half < 2; ++half) {
        const Size j = first + half * L::width;
        if (first_query + i < last_query && j < n) {
          L::store(distances + (first_query + i) * n + j, n - j, totals[i][half]);
        }
      }
    }
  }

  Size scratch_floats() const { return 2 * width * kCandidates; }
  Size row_cost() const { return kCandidates * width * (16 + std::min(span, query_count)); }
};

// A row is kColumns columns of a span of candidates, against every query. The lanes run along the
// columns. Each span has its own share of the queries' gradient, so no two rows add to one number.
struct DistancesBackward : DistancesInputs {
  static constexpr Size kColumns = kMaxLanes;

  const float* grad_distances;  // [query_count, n]
  float* grad_queries;          // [spans, query_count, parts, width]
  float* grad_candidates;       // [n, parts, width]
  Size rows = backward_rows;

  template <class L>
  LANE_FN void run(Size row, Scratch<L> scratch) const {
    const Size column_groups = (width + kColumns - 1) / kColumns;
    const Size first = row / column_groups * span, count = lesser(span, n - first);
    const Size first_column = row % column_groups * kColumns;
    float *packed = scratch.take(2 * span * L::width), *sums = scratch.take(2 * span * L::width);

    with_metric(similarity, [&](auto metric) {
      const Size parts = count * metric.kCandidateParts;
      for (Size k = first_column; k < lesser(first_column + kColumns, width); k += L::width) {
        const Size at = first * metric.kCandidateParts * width + k;
        for (Size part = 0; part < parts; ++part) {
          L::store(packed + part * L::width, L::load(candidates + at + part * width, width - k, 0.f));
          L::store(sums + part * L::width, L::splat(0.f));
        }
        Size i = 0;
        for (; i + kQueriesAtOnce <= query_count; i += kQueriesAtOnce) {
          sweep<L, decltype(metric), kQueriesAtOnce>(packed, sums, i, first, count, k);
        }
        for (; i < query_count; ++i) sweep<L, decltype(metric), 1>(packed, sums, i, first, count, k);
        for (Size part = 0; part < parts; ++part) {
          L::store(grad_candidates + at + part * width, width - k, L::load(sums + part * L::width));
        }
      }
    });
  }

  template <class L, class Metric, int Queries>
  LANE_FN void sweep(const float* packed, float* sums, Size first_query, Size first, Size count,
                     Size column) const {
    using Float = typename L::Float;
    constexpr int kQueryParts = Metric::kQueryParts, kParts = Metric::kCandidateParts;
    const Size at = first_query * kQueryParts * width + column, left = width - column;
    Float q[Queries * kQueryParts], grad_q[Queries * kQueryParts] = {};
    UNROLL for (int i = 0; i < Queries * kQueryParts; ++i) {
      q[i] = L::load(queries + at + i * width, left, 0.f);
    }

    const float* grads = grad_distances + first_query * n + first;
    const Size stride = n;
    for (Size j = 0; j < count; ++j) {
      Float c[kParts], grad_c[kParts];
      UNROLL for (int part = 0; part < kParts; ++part) {
        c[part] = L::load(packed + (j * kParts + part) * L::width);
        grad_c[part] = L::load(sums + (j * kParts + part) * L::width);
      }
      UNROLL for (int i = 0; i < Queries; ++i) {
        const Float grad = L::splat(grads[i * stride + j]);
        Metric::template pull<L>(q + i * kQueryParts, c, grad, grad_q + i * kQueryParts, grad_c);
      }
      UNROLL for (int part = 0; part < kParts; ++part) {
        L::store(sums + (j * kParts + part) * L::width, grad_c[part]);
      }
    }

    float* share = grad_queries + first / span * query_count * kQueryParts * width;
    UNROLL for (int i = 0; i < Queries * kQueryParts; ++i) {
      L::store(share + at + i * width, left, grad_q[i]);
    }
  }

  Size scratch_floats() const { return 4 * span * kMaxLanes; }
  Size row_cost() const { return kColumns * query_count * std::min(span, n); }
};

}  // namespace mmkgc

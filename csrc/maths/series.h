// Sums of exponentials as power series:  sum_i w[i] f[i] exp(x[i] z) = sum_p c[p] z^p,
// where c[p] = sum_i w[i] f[i] x[i]^p / p!.
#pragma once

#include "lanes.h"

namespace mmkgc {

constexpr int kDegreeStep = 4;
constexpr int kMaxDegree = 44;

// N polynomials of one degree.
template <int N>
struct Series {
  float coefficients[kMaxDegree + 1][N];
  int degree = 0;
};

template <class L, int N>
struct SeriesValues {
  typename L::Float of[N];
};

// Adds kDegreeStep terms. The first polynomial has f = 1 and the others take f from `factors`.
// `power` holds w x^degree / degree!, before and after.
template <class L, int N>
LANE_FN void extend(Series<N>& series, float* power, const float* x,
                    const float* const (&factors)[N - 1], Size size) {
  float divisors[kDegreeStep];
  float product = 1.f;
  UNROLL for (int q = 0; q < kDegreeStep; ++q) {
    product *= static_cast<float>(series.degree + q + 1);
    divisors[q] = 1.f / product;
  }

  typename L::Float sums[kDegreeStep][N] = {};
  for (Size i = 0; i < size; i += L::width) {
    const auto base = L::load(x + i);
    auto term = L::load(power + i);
    UNROLL for (int q = 0; q < kDegreeStep; ++q) {
      term *= base;
      sums[q][0] += term;
      UNROLL for (int f = 1; f < N; ++f) sums[q][f] += term * L::load(factors[f - 1] + i);
    }
    L::store(power + i, term * divisors[kDegreeStep - 1]);
  }

  UNROLL for (int q = 0; q < kDegreeStep; ++q) {
    float* coefficients = series.coefficients[++series.degree];
    UNROLL for (int f = 0; f < N; ++f) coefficients[f] = L::sum(sums[q][f]) * divisors[q];
  }
}

template <class L, int N>
LANE_FN SeriesValues<L, N> evaluate(const Series<N>& series, typename L::Float z) {
  SeriesValues<L, N> values;
  UNROLL for (int f = 0; f < N; ++f) values.of[f] = L::splat(series.coefficients[series.degree][f]);
  for (int p = series.degree; p > 0; p -= kDegreeStep) {
    UNROLL for (int q = 1; q <= kDegreeStep; ++q) {
      UNROLL for (int f = 0; f < N; ++f) {
        values.of[f] = values.of[f] * z + series.coefficients[p - q][f];
      }
    }
  }
  return values;
}

// The N polynomials, then their N derivatives.
template <int N>
LANE_FN void append_derivatives(const Series<N>& series, Series<2 * N>& both) {
  both.degree = series.degree;
  for (int p = 0; p <= series.degree; ++p) {
    UNROLL for (int f = 0; f < N; ++f) {
      both.coefficients[p][f] = series.coefficients[p][f];
      both.coefficients[p][N + f] =
          p < series.degree ? static_cast<float>(p + 1) * series.coefficients[p + 1][f] : 0.f;
    }
  }
}

}  // namespace mmkgc

// The CPU's group of lanes (see maths/lanes.h): one register of the compiler's vector extension.
#pragma once

#include <cstring>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "../maths/lanes.h"

namespace mmkgc::cpu {

template <int Width>
struct Register {
  typedef float Float __attribute__((vector_size(4 * Width)));
  typedef std::int32_t Int __attribute__((vector_size(4 * Width)));
};

template <int Width>
struct Simd {
  using Float = typename Register<Width>::Float;
  using Int = typename Register<Width>::Int;
  static constexpr Size width = Width;

  LANE_FN static Float splat(float x) { return x - Float{}; }

  LANE_FN static Float load(const float* source) {
    Float x;
    std::memcpy(&x, source, sizeof x);
    return x;
  }

  LANE_FN static void store(float* target, Float x) { std::memcpy(target, &x, sizeof x); }

  LANE_FN static Float load(const float* source, Size count, float fill) {
    if (__builtin_expect(count >= Width, 1)) return load(source);
#if defined(__AVX512F__)
    return _mm512_mask_loadu_ps(splat(fill), (1u << count) - 1, source);
#elif defined(__AVX2__)
    const Int first = first_lanes(count);
    return first ? Float(_mm256_maskload_ps(source, __m256i(first))) : splat(fill);
#else
    Float x = splat(fill);
    for (Size i = 0; i < count; ++i) x[i] = source[i];
    return x;
#endif
  }

  LANE_FN static void store(float* target, Size count, Float x) {
    if (__builtin_expect(count >= Width, 1)) return store(target, x);
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(target, (1u << count) - 1, x);
#else
    for (Size i = 0; i < count; ++i) target[i] = x[i];
#endif
  }

  LANE_FN static Float gather(const float* source, Size stride, Size count) {
    Float x;
    UNROLL for (int i = 0; i < Width; ++i) x[i] = i < count ? source[i * stride] : 0.f;
    return x;
  }

  LANE_FN static void store_scalar(float* target, float x) { *target = x; }

  LANE_FN static float sum(Float x) {
    return reduce<Width>(x, [](auto a, auto b) { return a + b; });
  }
  LANE_FN static float min(Float x) {
    return reduce<Width>(x, [](auto a, auto b) { return lesser(a, b); });
  }
  LANE_FN static float max(Float x) {
    return reduce<Width>(x, [](auto a, auto b) { return greater(a, b); });
  }

  template <class Visit>
  LANE_FN static void for_each(Size count, Visit visit) {
    for (Size i = 0; i < count; ++i) visit(i);
  }

  template <class Term>
  LANE_FN static double sum_each(Size count, Term term) {
    double total = 0;
    for (Size i = 0; i < count; ++i) total += term(i);
    return total;
  }

  LANE_FN static Float abs(Float x) { return Float(Int(x) & INT32_MAX); }
  LANE_FN static Float flip_sign(Float x, Float y) { return Float(Int(x) ^ (Int(y) & INT32_MIN)); }

  LANE_FN static Float rsqrt(Float x) {
#if defined(__AVX512F__)
    const Float rough = _mm512_rsqrt14_ps(x);
    return rough + 0.5f * rough * (1.f - x * rough * rough);  // one step of Newton's method
#else
    UNROLL for (int i = 0; i < Width; ++i) x[i] = std::sqrt(x[i]);
    return 1.f / x;
#endif
  }

  LANE_FN static Float exp2(Float x) {
    constexpr float kRounder = 0x1.8p23f + 127;  // leaves round(x) + 127 in the low bits
    constexpr float kLn2 = 0.6931471805599453f;
    const Float shifted = x + kRounder;
    const Float rest = (x - (shifted - kRounder)) * kLn2;
    Float series = splat(1.f / 5040);
    series = series * rest + 1.f / 720;
    series = series * rest + 1.f / 120;
    series = series * rest + 1.f / 24;
    series = series * rest + 1.f / 6;
    series = series * rest + 0.5f;
    series = series * rest + 1.f;
    series = series * rest + 1.f;
    return x < -125.f ? Float{} : series * Float(Int(shifted) << 23);
  }

 private:
  LANE_FN static Int first_lanes(Size count) {
    Int lanes;
    UNROLL for (int i = 0; i < Width; ++i) lanes[i] = i;
    return lanes < static_cast<std::int32_t>(count);
  }

  template <int Lanes, class Combine>
  LANE_FN static float reduce(typename Register<Lanes>::Float x, Combine combine) {
    if constexpr (Lanes == 4) {
      x = combine(x, decltype(x){x[2], x[3], x[2], x[3]});
      return combine(x[0], x[1]);
    } else {
      const union {
        decltype(x) whole;
        typename Register<Lanes / 2>::Float halves[2];
      } parts{x};
      return reduce<Lanes / 2>(combine(parts.halves[0], parts.halves[1]), combine);
    }
  }
};

}  // namespace mmkgc::cpu

// See mmkgc_dgl/ops/answer_loss.py. Labels are one number for every candidate plus another for each
// answer, so each pass is a dense sweep and a short walk along the list.
#pragma once

#include "../maths/answer_lists.h"
#include "../maths/scratch.h"

namespace mmkgc {

struct AnswerLossInputs {
  static constexpr bool kLongRows = true;

  Size rows, n, total_answers;
  const float* scores;          // [rows, n]
  const Size *starts, *counts;  // [rows]
  const Size* entities;         // [total_answers]
  Size is_softmax;
  float smoothing;

  struct Labels {
    AnswerList answers;
    float of_all, of_answer;
  };

  LANE_FN Labels labels(Size row) const {
    const AnswerList answers = answer_list(entities, total_answers, starts[row], counts[row]);
    const float sharers = is_softmax ? static_cast<float>(greater(answers.count, Size{1})) : 1.f;
    const float of_all = answers.is_valid ? smoothing / static_cast<float>(n) : NAN;
    return {answers, of_all, (1.f - smoothing) / sharers};
  }

  // Sums term(score) over a row, a stretch at a time, so that rounding does not grow with n.
  template <class L, class Term>
  LANE_FN double sum_row(const float* row, float padding, Term term) const {
    constexpr Size kStretch = 64 * L::width;
    double total = 0;
    for (Size start = 0; start < n; start += kStretch) {
      auto sum = L::splat(0.f);
      const Size end = lesser(start + kStretch, n);
      for (Size i = start; i < end; i += L::width) sum += term(L::load(row + i, n - i, padding));
      total += L::sum(sum);
    }
    return total;
  }

  // The softmax is exp(score - peak) / mass.
  struct Softmax {
    float peak, mass;
  };

  template <class L>
  LANE_FN Softmax softmax(const float* row) const {
    using Float = typename L::Float;
    Float peaks = L::splat(-INFINITY);
    for (Size i = 0; i < n; i += L::width) {
      peaks = greater(L::load(row + i, n - i, -INFINITY), peaks);
    }
    const float peak = L::max(peaks);
    const auto weight = [&](Float score) { return L::exp2((score - peak) * kLog2E); };
    return {peak, static_cast<float>(sum_row<L>(row, -INFINITY, weight))};
  }

  Size scratch_floats() const { return 0; }
  Size row_cost() const { return 16 * n; }
};

// log(1 + exp(x)), by  log(1 + e) = 2 atanh(e / (2 + e)),  which keeps its digits when e is tiny.
template <class L>
LANE_FN typename L::Float softplus(typename L::Float x) {
  const auto decay = L::exp2(-kLog2E * magnitude(x));
  const auto ratio = decay / (2.f + decay), square = ratio * ratio;
  auto series = L::splat(1.f / 13);
  UNROLL for (int odd = 11; odd > 0; odd -= 2) series = series * square + 1.f / odd;
  return greater(L::splat(0.f), x) + 2.f * ratio * series;
}

struct AnswerLossForward : AnswerLossInputs {
  float* losses;  // [rows]

  template <class L>
  LANE_FN void run(Size index, Scratch<L>) const {
    using Float = typename L::Float;
    const float* row = scores + index * n;
    const Labels label = labels(index);
    const double of_answers = L::sum_each(label.answers.count, [&](Size k) {
      const Size entity = label.answers.entities[k];
      return is_index(entity, n) ? row[entity] : NAN;
    });
    const double of_all = smoothing ? sum_row<L>(row, 0.f, [](Float score) { return score; }) : 0;
    const double labelled = label.of_answer * of_answers + label.of_all * of_all;

    double loss;
    if (is_softmax) {
      const Softmax weights = softmax<L>(row);
      const double mass = double{label.of_answer} * label.answers.count + double{label.of_all} * n;
      loss = mass * (weights.peak + log(double{weights.mass})) - labelled;
    } else {
      const auto term = [](Float score) { return softplus<L>(score); };
      loss = (sum_row<L>(row, -INFINITY, term) - labelled) / n;
    }
    L::store_scalar(losses + index, static_cast<float>(loss));
  }
};

struct AnswerLossBackward : AnswerLossInputs {
  const float* grad_losses;  // [rows]
  float* grad_scores;        // [rows, n], which may be `scores` itself

  template <class L>
  LANE_FN void run(Size index, Scratch<L>) const {
    const float* row = scores + index * n;
    float* grad = grad_scores + index * n;
    const Labels label = labels(index);
    const float weight = grad_losses[index] / (is_softmax ? 1.f : static_cast<float>(n));

    const auto sweep = [&](auto predicted) {
      for (Size i = 0; i < n; i += L::width) {
        const auto slope = weight * (predicted(L::load(row + i, n - i, 0.f)) - label.of_all);
        // The matrix products that follow would turn anything smaller into slow denormals.
        L::store(grad + i, n - i, magnitude(slope) < 1e-30f ? L::splat(0.f) : slope);
      }
    };
    if (is_softmax) {
      const Softmax weights = softmax<L>(row);
      const float share = (label.answers.count ? 1.f : smoothing) / weights.mass;
      sweep([&](auto score) { return L::exp2((score - weights.peak) * kLog2E) * share; });
    } else {
      sweep([](auto score) { return sigmoid<L>(score); });
    }
    L::for_each(label.answers.count, [&](Size k) {
      const Size entity = label.answers.entities[k];
      if (is_index(entity, n)) grad[entity] -= weight * label.of_answer;
    });
  }
};

}  // namespace mmkgc

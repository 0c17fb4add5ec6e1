// See mmkgc_dgl/ops/filtered_ranks.py. A row is one target, against one block of candidates.
#pragma once

#include "../maths/answer_lists.h"
#include "../maths/metrics.h"
#include "../maths/scratch.h"

namespace mmkgc {

struct CountRivals {
  static constexpr bool kLongRows = true;

  Size rows, query_count, entity_count, total_answers;
  Size similarity, width;         // the width of one part of a vector
  Size first, block;              // the block is candidates [first, first + block)
  Size bonus_count;               // per query
  const float* products;          // [query_count, block]: dot products or negated distances, and bonuses
  const float* queries;           // [query_count, parts, width]
  const float* candidates;        // [entity_count, parts, width]
  const float* bias;              // [entity_count]
  const float* tolerances;        // [query_count]: the most that a rough score is off by
  const Size *owners, *targets;   // [rows]: each target's query, and its entity
  const Size *starts, *counts;    // [query_count]
  const Size* entities;           // [total_answers]
  const Size* bonus_entities;     // [query_count, bonus_count]
  const float* bonuses;           // [query_count, bonus_count]
  float* true_scores;             // [rows]: written with the first block, read with the others
  float* rivals;                  // [rows]: better candidates, and half of the equal ones

  LANE_FN float exact_score(Size query, Size entity) const {
    const AnswerList favoured{bonus_entities + query * bonus_count, bonus_count, true};
    const Size place = favoured.count_below(entity);
    const bool has_bonus = place < bonus_count && favoured.entities[place] == entity;
    return exact_pair(query, entity) + (has_bonus ? bonuses[query * bonus_count + place] : 0.f);
  }

  // In double and in one fixed order, so that equal vectors get equal scores wherever they stand.
  LANE_FN float exact_pair(Size query, Size entity) const {
    if (similarity == kDot) return exact_dot(query, entity);
    const double sum = with_metric(similarity, [&](auto metric) {
      return exact_sum<decltype(metric)>(query, entity);
    });
    return static_cast<float>(bias[entity] - (similarity == kEuclidean ? sqrt(sum + FLT_MIN) : sum));
  }

  struct OneDouble {
    LANE_FN static double abs(double x) { return fabs(x); }
    LANE_FN static double rsqrt(double x) { return 1 / sqrt(x); }
  };

  template <class Metric>
  LANE_FN double exact_sum(Size query, Size entity) const {
    constexpr int kQueryParts = Metric::kQueryParts, kParts = Metric::kCandidateParts;
    const float *left = queries + query * kQueryParts * width, *right = candidates + entity * kParts * width;
    double total = 0, q[kQueryParts], c[kParts];
    for (Size i = 0; i < width; ++i) {
      UNROLL for (int part = 0; part < kQueryParts; ++part) q[part] = left[part * width + i];
      UNROLL for (int part = 0; part < kParts; ++part) c[part] = right[part * width + i];
      total += Metric::template term<OneDouble>(q, c);
    }
    return total;
  }

  LANE_FN float exact_dot(Size query, Size entity) const {
    constexpr int kChains = 8;
    const float *left = queries + query * width, *right = candidates + entity * width;
    double sums[kChains] = {}, total = bias[entity];
    Size i = 0;
    for (; i + kChains <= width; i += kChains) {
      UNROLL for (int k = 0; k < kChains; ++k) sums[k] += double{left[i + k]} * right[i + k];
    }
    for (; i < width; ++i) total += double{left[i]} * right[i];
    UNROLL for (int k = 0; k < kChains; ++k) total += sums[k];
    return static_cast<float>(total);
  }

  template <class L>
  LANE_FN double count(Size query, Size target, float true_score, const AnswerList& known) const {
    const float *row = products + query * block, *row_bias = bias + first;
    const float high = true_score + tolerances[query], low = true_score - tolerances[query];

    // What candidate j counts for if it is a near-tie, and otherwise nothing. NaN is a near-tie.
    const auto if_near = [&](Size j) {
      const float rough = row[j] + row_bias[j];
      if ((rough > high) != (rough < low) || first + j == target) return 0.f;
      const float score = exact_score(query, first + j);
      return score > true_score ? 1.f : score < true_score ? 0.f : score == true_score ? .5f : NAN;
    };

    // Nearly every stretch has no near-tie, and is settled by two comparisons a candidate.
    constexpr Size kStretch = 32 * L::width;
    const auto zero = L::splat(0.f), one = L::splat(1.f);
    double total = true_score == true_score ? 0 : NAN;
    for (Size start = 0; start < block; start += kStretch) {
      const Size end = lesser(start + kStretch, block);
      auto above = zero, not_below = zero;
      const auto tally = [&](auto rough) {
        above += rough > high ? one : zero;
        not_below += rough < low ? zero : one;
      };
      Size j = start;
      for (; j + L::width <= end; j += L::width) tally(L::load(row + j) + L::load(row_bias + j));
      if (j < end) tally(L::load(row + j, end - j, -INFINITY) + L::load(row_bias + j, end - j, 0.f));

      total += L::sum(above);
      if (L::sum(not_below - above) > 0.f) {
        total += L::sum_each(end - start, [&](Size k) { return if_near(start + k); });
      }
    }

    const Size skipped = known.count_below(first);
    return total - L::sum_each(known.count_below(first + block) - skipped, [&](Size k) {
             const Size j = known.entities[skipped + k] - first;
             return is_index(j, block) ? (row[j] + row_bias[j] > high) + if_near(j) : NAN;
           });
  }

  template <class L>
  LANE_FN void run(Size row, Scratch<L>) const {
    const Size query = owners[row], target = targets[row];
    double total = NAN;
    if (is_index(query, query_count) && is_index(target, entity_count)) {
      const AnswerList known = answer_list(entities, total_answers, starts[query], counts[query]);
      const float true_score = first == 0 ? exact_score(query, target) : true_scores[row];
      if (first == 0) L::store_scalar(true_scores + row, true_score);
      if (known.is_valid) total = count<L>(query, target, true_score, known);
    }
    L::store_scalar(rivals + row, static_cast<float>(total));
  }

  Size scratch_floats() const { return 0; }
  Size row_cost() const { return 4 * (block + width); }
};

}  // namespace mmkgc

// See mmkgc_dgl/ops/tally_votes.py. A row is a run of pairs, which a GPU's threads share out.
#pragma once

#include "../maths/answer_lists.h"
#include "../maths/scratch.h"

namespace mmkgc {

struct TallyVotes {
  static constexpr bool kLongRows = true;

  Size rows, pairs, entity_count, kinds, voter_count, total_answers;
  const std::int32_t* voters;   // [entity_count, kinds, voter_count]
  const float* weights;         // [entity_count, kinds, voter_count]
  const Size* asked;            // [pairs]
  const Size *starts, *counts;  // [pairs]
  const Size* entities;         // [total_answers]
  float* tallies;               // [pairs, kinds, 2]

  // Bisects for several voters at once and without branches, so that their loads overlap.
  LANE_FN void tally(Size first, const AnswerList& list, float& sum, float& most) const {
    constexpr int kAtOnce = 16;
    for (Size start = 0; start < voter_count; start += kAtOnce) {
      Size wanted[kAtOnce], position[kAtOnce] = {};
      UNROLL for (int v = 0; v < kAtOnce; ++v) wanted[v] = voters[first + lesser(start + v, voter_count - 1)];
      for (Size left = list.count; left > 1; left -= left / 2) {
        UNROLL for (int v = 0; v < kAtOnce; ++v) {
          position[v] += (list.entities[position[v] + left / 2] <= wanted[v]) * (left / 2);
        }
      }
      UNROLL for (int v = 0; v < kAtOnce; ++v) {
        if (list.entities[position[v]] == wanted[v] && start + v < voter_count) {
          sum += weights[first + start + v];
          most = greater(most, weights[first + start + v]);
        }
      }
    }
  }

  template <class L>
  LANE_FN void run(Size row, Scratch<L>) const {
    const Size first = pairs * row / rows;
    L::for_each(pairs * (row + 1) / rows - first, [&](Size offset) {
      const Size pair = first + offset;
      const AnswerList list = answer_list(entities, total_answers, starts[pair], counts[pair]);
      const bool is_valid = list.is_valid && is_index(asked[pair], entity_count);
      for (Size kind = 0; kind < kinds; ++kind) {
        float sum = is_valid ? 0.f : NAN, most = sum;
        if (is_valid && list.count) tally((asked[pair] * kinds + kind) * voter_count, list, sum, most);
        tallies[2 * (pair * kinds + kind)] = sum;
        tallies[2 * (pair * kinds + kind) + 1] = most;
      }
    });
  }

  Size scratch_floats() const { return 0; }
  Size row_cost() const { return 8 * (pairs / rows) * kinds * voter_count; }
};

}  // namespace mmkgc

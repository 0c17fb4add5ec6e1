// See mmkgc_dgl/ops/answer_lists.py. Checking indices on the host would stall a GPU, so the kernels
// check them as they go, and answer NaN.
#pragma once

#include "lanes.h"

namespace mmkgc {

struct AnswerList {
  const Size* entities;
  Size count;
  bool is_valid;

  // How many of the sorted entities are below `entity`.
  LANE_FN Size count_below(Size entity) const {
    Size low = 0;
    for (Size high = count; low < high;) {
      const Size middle = (low + high) / 2;
      if (entities[middle] < entity) low = middle + 1;
      else high = middle;
    }
    return low;
  }
};

LANE_FN bool is_index(Size index, Size size) { return 0 <= index && index < size; }

LANE_FN AnswerList answer_list(const Size* entities, Size total, Size start, Size count) {
  const bool is_valid = start >= 0 && count >= 0 && start <= total - count;
  return {entities + (is_valid ? start : 0), is_valid ? count : 0, is_valid};
}

}  // namespace mmkgc

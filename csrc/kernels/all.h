// The list of kernels. A kernel is a struct of its arguments, with
//   rows               the number of independent rows
//   run(row, scratch)  the work of one row, on any group of lanes
//   scratch_floats()   the most that run() takes from its scratch
//   row_cost()         rough arithmetic per row, to tell whether threads would pay
//   kLongRows          whether a row deserves a whole block of a GPU rather than a warp
#pragma once

#include "answer_loss.h"
#include "distances.h"
#include "exchange.h"
#include "filtered_ranks.h"
#include "outer_attention.h"
#include "tally_votes.h"
#include "triple_attention.h"

// X(struct, Python name, number of fields). Python passes the fields in order.
#define MMKGC_KERNELS(X)                                   \
  X(AnswerLossForward, "answer_loss_forward", 10)          \
  X(AnswerLossBackward, "answer_loss_backward", 11)        \
  X(CountRivals, "count_rivals", 23)                       \
  X(DistancesForward, "distances_forward", 10)             \
  X(DistancesBackward, "distances_backward", 12)           \
  X(ExchangeForward, "exchange_forward", 7)                \
  X(ExchangeBackward, "exchange_backward", 9)              \
  X(OuterAttentionForward, "outer_attention_forward", 8)   \
  X(OuterAttentionBackward, "outer_attention_backward", 12) \
  X(TallyVotes, "tally_votes", 13)                         \
  X(TripleAttentionForward, "triple_attention_forward", 10) \
  X(TripleAttentionBackward, "triple_attention_backward", 15)

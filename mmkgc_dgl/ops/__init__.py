"""Fused ops. Each runs a compiled kernel where one serves, or else its plain-torch reference."""

from mmkgc_dgl.ops.answer_lists import AnswerLists
from mmkgc_dgl.ops.answer_loss import answer_loss, answer_loss_reference
from mmkgc_dgl.ops.bonus import Bonus
from mmkgc_dgl.ops.distances import Similarity, distances, distances_reference
from mmkgc_dgl.ops.exchange import exchange, exchange_reference
from mmkgc_dgl.ops.filtered_ranks import filtered_ranks, filtered_ranks_reference
from mmkgc_dgl.ops.outer_attention import outer_attention, outer_attention_reference
from mmkgc_dgl.ops.scores import pair_scores
from mmkgc_dgl.ops.tally_votes import tally_votes, tally_votes_reference
from mmkgc_dgl.ops.top_candidates import top_candidates
from mmkgc_dgl.ops.triple_attention import triple_attention, triple_attention_reference

__all__ = [
    "AnswerLists",
    "Bonus",
    "Similarity",
    "answer_loss",
    "answer_loss_reference",
    "distances",
    "distances_reference",
    "exchange",
    "exchange_reference",
    "filtered_ranks",
    "filtered_ranks_reference",
    "outer_attention",
    "outer_attention_reference",
    "pair_scores",
    "tally_votes",
    "tally_votes_reference",
    "top_candidates",
    "triple_attention",
    "triple_attention_reference",
]

"""Weighs those of an entity's voters that are on a list."""

import torch
from torch import Tensor

from mmkgc_dgl.ops import native
from mmkgc_dgl.ops.answer_lists import AnswerLists
from mmkgc_dgl.ops.checks import check_dtype, check_shapes
from mmkgc_dgl.ops.fused import Launch, register

_PAIRS_PER_ROW = 512


@torch.no_grad()
def tally_votes(voters: Tensor, weights: Tensor, asked: Tensor, lists: AnswerLists) -> Tensor:
    """For pairs of an entity and a list, the weights of the entity's voters that the list has.

    Args:
        voters: [n, kinds, k] int32, each entity's voters of each kind.
        weights: [n, kinds, k] float32, none of them negative.
        asked: [pairs], each pair's entity. An index out of range makes its tallies NaN.
        lists: One per pair.

    Returns:
        [pairs, kinds, 2]: the sum of those weights, and the largest or else zero.
    """
    if not native.serves(weights.device):
        return tally_votes_reference(voters, weights, asked, lists)
    return _op(voters, weights, asked, *lists)


def tally_votes_reference(
    voters: Tensor, weights: Tensor, asked: Tensor, lists: AnswerLists
) -> Tensor:
    """The direct formula, on every voter of every pair."""
    chosen = voters[asked]
    counted = weights[asked] * lists.contain(chosen.flatten(1)).view_as(chosen)
    return torch.stack([counted.sum(dim=2), counted.amax(dim=2)], dim=2)


def _tally(
    launch: Launch, voters: Tensor, weights: Tensor, asked: Tensor, *lists: Tensor
) -> Tensor:
    check_shapes(voters=(voters, "n kinds k"), weights=(weights, "n kinds k"), asked=(asked, "p"))
    AnswerLists(*lists).check(asked.unsqueeze(1))
    for dtype, tensor in ((torch.int32, voters), (torch.float32, weights), (torch.int64, asked)):
        check_dtype(dtype, tensor)
    tallies = weights.new_empty(len(asked), voters.shape[1], 2)
    sizes = (-(-len(asked) // _PAIRS_PER_ROW), len(asked), *voters.shape, len(lists[2]))
    launch("tally_votes", weights.device, *sizes, voters, weights, asked, *lists, tallies)
    return tallies


_op = register(
    "tally_votes",
    "Tensor voters, Tensor weights, Tensor asked, Tensor starts, Tensor counts, Tensor entities",
    outputs=1,
    body=_tally,
)

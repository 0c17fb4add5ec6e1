"""Filtered ranks by counting, a block of candidates at a time."""

import torch
from torch import Tensor

from mmkgc_dgl.ops import native
from mmkgc_dgl.ops.answer_lists import AnswerLists
from mmkgc_dgl.ops.bonus import Bonus
from mmkgc_dgl.ops.checks import check_dtype, check_shapes, common_dtype
from mmkgc_dgl.ops.distances import SIMILARITIES, Similarity, distances, part_width
from mmkgc_dgl.ops.fused import Launch, register
from mmkgc_dgl.ops.linear import linear
from mmkgc_dgl.ops.scores import exact_scores, rounding_bound

# Scores held at once: on a CPU they should stay in the last cache, on a GPU fill the device.
_BLOCK_SCORES = {"cpu": 1 << 22, "cuda": 1 << 27}
_FEWEST_CANDIDATES = 1024


@torch.no_grad()
def filtered_ranks(
    queries: Tensor,
    candidates: Tensor,
    bias: Tensor,
    owners: Tensor,
    targets: Tensor,
    known: AnswerLists,
    similarity: Similarity = "dot",
    bonus: Bonus | None = None,
) -> Tensor:
    """The rank of each target by `pair_scores` and any bonus, known answers aside.

    Ties get their mean rank. A matrix product rounds differently by position, so whatever comes
    close to a target is scored again, as `exact_scores` does. Each query is scored once,
    however many targets it has.

    Args:
        queries: [q, d]
        candidates: [n, d]
        bias: [n]
        owners: [t], each target's query.
        targets: [t], each target's candidate.
        known: A list per query, of the candidates that do not count against a target.
        similarity: `dot`, or one of `distances`.
        bonus: A row per query.

    Returns:
        [t] in float64, from 1; NaN where a score is NaN or an index is out of range.
    """
    _check(queries, candidates, bias, owners, targets, known, similarity)
    if not native.serves(queries.device, common_dtype(queries, candidates, bias)):
        return filtered_ranks_reference(
            queries, candidates, bias, owners, targets, known, similarity, bonus
        )
    vectors = queries.float(), candidates.float(), bias.float()
    return _op(*vectors, owners, targets, *known, *(bonus or Bonus.none(queries)), similarity)


def filtered_ranks_reference(
    queries: Tensor,
    candidates: Tensor,
    bias: Tensor,
    owners: Tensor,
    targets: Tensor,
    known: AnswerLists,
    similarity: Similarity = "dot",
    bonus: Bonus | None = None,
) -> Tensor:
    """The direct formula, on a row of scores per target."""
    scores = exact_scores(queries, candidates, bias, similarity)
    scores = (bonus or Bonus.none(queries)).add_to(scores)[owners]
    is_rival = ~known.mask(len(candidates))[owners].scatter(1, targets.unsqueeze(1), True)
    true_scores = scores.gather(1, targets.unsqueeze(1))
    better = (is_rival & (scores > true_scores)).sum(dim=1)
    equal = (is_rival & (scores == true_scores)).sum(dim=1)
    return (1 + better + equal.double() / 2).masked_fill(scores.isnan().any(dim=1), torch.nan)


def block_size(queries: Tensor) -> int:
    """How many candidates to score at once for these [q, d] queries."""
    scores = _BLOCK_SCORES.get(queries.device.type, _BLOCK_SCORES["cpu"])
    return max(scores // max(len(queries), 1) // 64 * 64, _FEWEST_CANDIDATES)


def _check(
    queries: Tensor,
    candidates: Tensor,
    bias: Tensor,
    owners: Tensor,
    targets: Tensor,
    known: AnswerLists,
    similarity: Similarity,
) -> None:
    if similarity not in SIMILARITIES:
        raise ValueError(f"similarity must be one of {SIMILARITIES}, not {similarity!r}")
    part_width(queries, candidates, similarity)
    check_shapes(
        candidates=(candidates, "n d"),
        bias=(bias, "n"),
        owners=(owners, "t"),
        targets=(targets, "t"),
    )
    check_dtype(torch.int64, owners, targets)
    known.check(queries)


def _count_in_blocks(
    launch: Launch,
    queries: Tensor,
    candidates: Tensor,
    bias: Tensor,
    owners: Tensor,
    targets: Tensor,
    starts: Tensor,
    counts: Tensor,
    entities: Tensor,
    bonus_entities: Tensor,
    bonuses: Tensor,
    similarity: Similarity,
) -> Tensor:
    known, bonus = AnswerLists(starts, counts, entities), Bonus(bonus_entities, bonuses)
    bonus.check(queries)
    _check(queries, candidates, bias, owners, targets, known, similarity)
    check_dtype(torch.float32, queries, candidates, bias)
    ranks = queries.new_ones(targets.shape, dtype=torch.float64)
    if launch is not native.launch:
        return ranks
    candidates = candidates.contiguous()
    outputs = queries.new_empty(2, len(targets)).unbind()  # true scores, and counts
    sizes = (len(targets), len(queries), len(candidates), len(entities))
    measure = (SIMILARITIES.index(similarity), part_width(queries, candidates, similarity))
    tolerances = rounding_bound(queries, candidates, bias, similarity)
    if bonuses.shape[1]:
        tolerances += 4 * torch.finfo(torch.float32).eps * bonuses.abs().amax(dim=1)
    shared = (queries, candidates, bias, tolerances, owners, targets, *known, *bonus, *outputs)
    size = block_size(queries)
    with torch.autocast(queries.device.type, enabled=False):
        for first in range(0, len(candidates), size):
            block = candidates[first : first + size]
            if similarity == "dot":
                rough = linear(queries, block)
            else:
                rough = distances(queries, block, similarity).neg_()
            of_block = (first, len(block), bonuses.shape[1], bonus.add_to(rough, first))
            launch("count_rivals", queries.device, *sizes, *measure, *of_block, *shared)
            ranks += outputs[1]
    return ranks


_op = register(
    "filtered_ranks",
    "Tensor queries, Tensor candidates, Tensor bias, Tensor owners, Tensor targets, "
    "Tensor starts, Tensor counts, Tensor entities, "
    "Tensor bonus_entities, Tensor bonuses, str similarity",
    outputs=1,
    body=_count_in_blocks,
)

"""The best candidates of each query, a block of candidates at a time."""

from functools import partial

import torch
from torch import Tensor

from mmkgc_dgl.ops.answer_lists import AnswerLists
from mmkgc_dgl.ops.bonus import Bonus
from mmkgc_dgl.ops.distances import Similarity
from mmkgc_dgl.ops.filtered_ranks import block_size
from mmkgc_dgl.ops.scores import exact_scores, pair_scores

# Rough scores pick this many more than asked for, so that rounding does not decide the last places.
_SPARE = 6
_QUERIES_AT_ONCE = 256
_GROUP = 32


@torch.no_grad()
def top_candidates(
    queries: Tensor,
    candidates: Tensor,
    bias: Tensor,
    count: int,
    excluded: AnswerLists,
    similarity: Similarity = "dot",
    bonus: Bonus | None = None,
) -> tuple[Tensor, Tensor]:
    """The highest `pair_scores` with any bonus, best first, scored as the ranker scores them.

    Args:
        queries: [q, d]
        candidates: [n, d]
        bias: [n], which may be minus infinity to rule a candidate out.
        count: How many to return, at most.
        excluded: A list per query, of candidates to leave out.
        similarity: `dot`, or one of `distances`.
        bonus: A row per query.

    Returns:
        Scores and candidates, both [q, min(count, n)]. A place that no candidate may fill has the
        score minus infinity.
    """
    found, bonus = [], bonus or Bonus.none(queries)
    for start in range(0, max(len(queries), 1), _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        scoring = queries[rows], candidates, bias, similarity, bonus.select(rows)
        rough = _shortlist(*scoring, count + _SPARE, excluded.select(rows))
        found.append(_rescore(*scoring, *rough))
    scores, chosen = (torch.cat(parts)[:, :count] for parts in zip(*found, strict=True))
    return scores, chosen


def _shortlist(
    queries: Tensor,
    candidates: Tensor,
    bias: Tensor,
    similarity: Similarity,
    bonus: Bonus,
    count: int,
    excluded: AnswerLists,
) -> tuple[Tensor, Tensor]:
    owners, entities = excluded.pairs()
    best = queries.new_empty(len(queries), 0)
    chosen = torch.empty_like(best, dtype=torch.long)
    size = block_size(queries)
    for first in range(0, len(candidates), size):
        block = slice(first, first + size)
        scores = pair_scores(queries, candidates[block], bias[block], similarity)
        bonus.add_to(scores, first)
        inside = (entities >= first) & (entities < first + size)
        scores[owners[inside], entities[inside] - first] = -torch.inf
        places = _promising_places(scores, count)
        best = torch.cat([best, scores.gather(1, places)], dim=1)
        best, kept = best.topk(min(count, best.shape[1]), sorted=False)
        chosen = torch.cat([chosen, places + first], dim=1).gather(1, kept)
    return best, chosen


def _promising_places(scores: Tensor, count: int) -> Tensor:
    """Columns among which each row's `count` highest lie: those of its `count` best groups.

    Taking the maximum of a group is vectorised, and many times faster than `topk` over it.
    """
    groups = scores.shape[1] // _GROUP
    columns = torch.arange(scores.shape[1], device=scores.device).expand(len(scores), -1)
    if groups <= count:
        return columns
    grouped = groups * _GROUP
    peaks = scores[:, :grouped].unflatten(1, (_GROUP, groups)).amax(dim=1)
    winners = peaks.topk(count, sorted=False).indices
    members = winners.unsqueeze(1) + columns[:, :grouped:groups].unsqueeze(2)
    return torch.cat([members.flatten(1), columns[:, grouped:]], dim=1)


def _rescore(
    queries: Tensor,
    candidates: Tensor,
    bias: Tensor,
    similarity: Similarity,
    bonus: Bonus,
    best: Tensor,
    chosen: Tensor,
) -> tuple[Tensor, Tensor]:
    chosen, order = chosen.sort(dim=1)  # so that the stable sort below lists ties by number
    ruled_out = best.gather(1, order) == -torch.inf
    rescore = torch.vmap(partial(exact_scores, similarity=similarity))
    scores = rescore(queries.unsqueeze(1), candidates[chosen], bias[chosen]).squeeze(1)
    scores += bonus.of(chosen)
    scores, order = scores.masked_fill(ruled_out, -torch.inf).sort(descending=True, stable=True)
    return scores, chosen.gather(1, order)

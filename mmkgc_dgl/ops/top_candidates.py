"""The best candidates of each query, a block of candidates at a time."""

import torch
from torch import Tensor

from mmkgc_dgl.ops.answer_lists import AnswerLists
from mmkgc_dgl.ops.filtered_ranks import block_size, exact_scores
from mmkgc_dgl.ops.linear import linear

# Rough scores pick this many more than asked for, so that rounding does not decide the last places.
_SPARE = 16


@torch.no_grad()
def top_candidates(
    queries: Tensor, candidates: Tensor, bias: Tensor, count: int, excluded: AnswerLists
) -> tuple[Tensor, Tensor]:
    """The highest of `queries @ candidates.T + bias`, best first, scored as the ranker scores them.

    Args:
        queries: [q, d]
        candidates: [n, d]
        bias: [n], which may be minus infinity to rule a candidate out.
        count: How many to return, at most.
        excluded: A list per query, of candidates to leave out.

    Returns:
        Scores and candidates, both [q, min(count, n)]. A place that no candidate may fill has the
        score minus infinity.
    """
    owners, entities = excluded.pairs()
    best = queries.new_empty(len(queries), 0)
    chosen = torch.empty_like(best, dtype=torch.long)
    size = block_size(queries)
    for first in range(0, len(candidates), size):
        block = slice(first, first + size)
        scores = linear(queries, candidates[block]).add_(bias[block])
        inside = (entities >= first) & (entities < first + size)
        scores[owners[inside], entities[inside] - first] = -torch.inf
        scores, places = scores.topk(min(count + _SPARE, scores.shape[1]), sorted=False)
        best, chosen = torch.cat([best, scores], dim=1), torch.cat([chosen, places + first], dim=1)
        best, kept = best.topk(min(count + _SPARE, best.shape[1]), sorted=False)
        chosen = chosen.gather(1, kept)

    chosen, order = chosen.sort(dim=1)  # so that the stable sort below lists ties by number
    ruled_out = best.gather(1, order) == -torch.inf
    rescore = torch.vmap(exact_scores)
    scores = rescore(queries.unsqueeze(1), candidates[chosen], bias[chosen]).squeeze(1)
    scores, order = scores.masked_fill(ruled_out, -torch.inf).sort(descending=True, stable=True)
    return scores[:, :count], chosen.gather(1, order[:, :count])

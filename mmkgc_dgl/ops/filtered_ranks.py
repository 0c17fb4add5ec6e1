"""Filtered ranks by counting, a block of candidates at a time."""

from typing import Any

import torch
from torch import Tensor

from mmkgc_dgl.ops import native
from mmkgc_dgl.ops.answer_lists import AnswerLists
from mmkgc_dgl.ops.checks import check_dtype, check_shapes, common_dtype
from mmkgc_dgl.ops.fused import Launch, register
from mmkgc_dgl.ops.linear import linear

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
) -> Tensor:
    """The rank of each target by `queries @ candidates.T + bias`, known answers aside.

    Ties get their mean rank. A matrix product rounds differently by position, so whatever comes
    close to a target is scored again, as `exact_scores` does. Each query is multiplied once,
    however many targets it has.

    Args:
        queries: [q, d]
        candidates: [n, d]
        bias: [n]
        owners: [t], each target's query.
        targets: [t], each target's candidate.
        known: A list per query, of the candidates that do not count against a target.

    Returns:
        [t] in float64, from 1; NaN where a score is NaN or an index is out of range.
    """
    _check(queries, candidates, bias, owners, targets, known)
    if not native.serves(queries.device, common_dtype(queries, candidates, bias)):
        return filtered_ranks_reference(queries, candidates, bias, owners, targets, known)
    return _op(queries.float(), candidates.float(), bias.float(), owners, targets, *known)


def exact_scores(queries: Tensor, candidates: Tensor, bias: Tensor) -> Tensor:
    """[q, n] scores, summed in float64 and then rounded, so that equal vectors tie."""
    return torch.addmm(bias.double(), queries.double(), candidates.double().T).to(queries.dtype)


def filtered_ranks_reference(
    queries: Tensor,
    candidates: Tensor,
    bias: Tensor,
    owners: Tensor,
    targets: Tensor,
    known: AnswerLists,
) -> Tensor:
    """The direct formula, on a row of scores per target."""
    scores = exact_scores(queries, candidates, bias)[owners]
    is_rival = ~known.mask(len(candidates))[owners].scatter(1, targets.unsqueeze(1), True)
    true_scores = scores.gather(1, targets.unsqueeze(1))
    better = (is_rival & (scores > true_scores)).sum(dim=1)
    equal = (is_rival & (scores == true_scores)).sum(dim=1)
    return (1 + better + equal.double() / 2).masked_fill(scores.isnan().any(dim=1), torch.nan)


def rounding_bound(queries: Tensor, candidates: Tensor, bias: Tensor) -> Tensor:
    """[q]: how far a float32 score may be from the exact one, with a wide margin."""
    longest = torch.linalg.vector_norm(candidates, dim=1).max()
    largest_score = torch.linalg.vector_norm(queries, dim=1) * longest + bias.abs().max()
    summing = (4 + queries.shape[1] ** 0.5) * torch.finfo(torch.float32).eps
    # The user may have let torch round the operands of every product.
    library: Any = torch.backends.cuda if queries.is_cuda else torch.backends.mkldnn
    operands = {"tf32": 2**-9, "bf16": 2**-7}.get(library.matmul.fp32_precision, 0)
    return (summing + operands) * largest_score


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
) -> None:
    check_shapes(
        queries=(queries, "q d"),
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
    *known: Tensor,
) -> Tensor:
    _check(queries, candidates, bias, owners, targets, AnswerLists(*known))
    check_dtype(torch.float32, queries, candidates, bias)
    ranks = queries.new_ones(targets.shape, dtype=torch.float64)
    if launch is not native.launch:
        return ranks
    candidates = candidates.contiguous()
    outputs = queries.new_empty(2, len(targets)).unbind()  # true scores, and counts
    sizes = (len(targets), *queries.shape, len(candidates), len(known[2]))
    shared = (queries, candidates, bias, rounding_bound(queries, candidates, bias), owners, targets)
    size = block_size(queries)
    with torch.autocast(queries.device.type, enabled=False):
        for first in range(0, len(candidates), size):
            products = linear(queries, candidates[first : first + size])
            block = (first, products.shape[1], products)
            launch("count_rivals", queries.device, *sizes, *block, *shared, *known, *outputs)
            ranks += outputs[1]
    return ranks


_op = register(
    "filtered_ranks",
    "Tensor queries, Tensor candidates, Tensor bias, Tensor owners, Tensor targets, "
    "Tensor starts, Tensor counts, Tensor entities",
    outputs=1,
    body=_count_in_blocks,
)

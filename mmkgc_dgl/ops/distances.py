"""The distance of every query to every candidate, with no queries x candidates x width array."""

from functools import partial
from typing import Literal, get_args

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mmkgc_dgl.ops.checks import check_shapes, common_dtype
from mmkgc_dgl.ops.fused import FusedOp, Layout

Distance = Literal["manhattan", "euclidean", "modulus", "weighted"]
Similarity = Literal["dot", Distance]
SIMILARITIES: tuple[Similarity, ...] = get_args(Similarity)

# How many parts of equal width a query and a candidate have, where that is not one each.
_PARTS = {"modulus": (2, 2), "weighted": (2, 1)}
# The kernels' kCandidates and kColumns.
_CANDIDATES_PER_ROW, _COLUMNS_PER_ROW = 64, 32
_MOST_GAPS = 1 << 25  # that the reference holds at once


def distances(queries: Tensor, candidates: Tensor, distance: Distance) -> Tensor:
    """[q, d] and [n, d] to [q, n].

    Args:
        queries: [q, d], or for `weighted` [q, 2 * d].
        candidates: [n, d]
        distance: `manhattan` or `euclidean`. `modulus` sums the moduli of complex differences,
            with the real parts in the first half of each vector. `weighted` is the Manhattan
            distance from a query's first half to the candidate times the query's second half.
    """
    if distance not in get_args(Distance):
        raise ValueError(f"distance must be one of {get_args(Distance)}, not {distance!r}")
    number = SIMILARITIES.index(distance)
    layout, dtype = _layout(queries, candidates, number), common_dtype(queries, candidates)
    # Half precision has no room for the squares, so their root is taken first.
    sums = _op(layout, torch.promote_types(dtype, torch.float32), queries, candidates, number)[0]
    return _finish(sums, distance).to(dtype)


def distances_reference(queries: Tensor, candidates: Tensor, distance: Distance) -> Tensor:
    """The direct formula, for as many queries at a time as memory allows."""
    return _finish(_sum_terms(queries, candidates, SIMILARITIES.index(distance)), distance)


def part_width(queries: Tensor, candidates: Tensor, similarity: Similarity) -> int:
    """The width of one part of these 2-d vectors. Raises unless they suit `similarity`."""
    sizes = check_shapes(queries=(queries, "q e"), candidates=(candidates, "n d"))
    query_parts, parts = _PARTS.get(similarity, (1, 1))
    width = sizes["d"] // parts
    if (sizes["e"], sizes["d"]) != (query_parts * width, parts * width):
        raise ValueError(
            f"{similarity} takes queries of {query_parts} and candidates of {parts} equal parts, "
            f"got the widths {sizes['e']} and {sizes['d']}"
        )
    return width


def _sum_terms(queries: Tensor, candidates: Tensor, number: int) -> Tensor:
    size = max(_MOST_GAPS // max(candidates.numel(), 1), 1)
    if len(queries) > size:
        part = partial(checkpoint, _sum_terms, use_reentrant=False, preserve_rng_state=False)
        return torch.cat([part(rows, candidates, number) for rows in queries.split(size)])
    distance, queries = SIMILARITIES[number], queries.unsqueeze(1)
    if distance == "weighted":
        queries, weights = queries.tensor_split(2, dim=2)
        candidates = weights * candidates
    gaps = queries - candidates
    if distance == "modulus":
        real, imaginary = gaps.tensor_split(2, dim=2)
        return _root(real.square() + imaginary.square()).sum(dim=2)
    return (gaps.square() if distance == "euclidean" else gaps.abs()).sum(dim=2)


def _finish(sums: Tensor, distance: Distance) -> Tensor:
    return _root(sums) if distance == "euclidean" else sums


def _root(squares: Tensor) -> Tensor:
    """The slope at zero would be infinite."""
    return (squares + torch.finfo(torch.float32).tiny).sqrt()


def _layout(queries: Tensor, candidates: Tensor, number: int) -> Layout:
    if not 0 < number < len(SIMILARITIES):
        raise ValueError(f"{number} is not the number of a distance")
    width = part_width(queries, candidates, SIMILARITIES[number])
    count, n = queries.shape[0], candidates.shape[0]
    # A CPU wants long sweeps. A GPU wants many, though each adds a copy of the queries' gradient.
    span = 512 if queries.is_cpu else max(32, n // 512)
    rows = _blocks(n, _CANDIDATES_PER_ROW) * _blocks(count, span)
    rows_back = _blocks(n, span) * _blocks(width, _COLUMNS_PER_ROW)
    grads = [(_blocks(n, span), *queries.shape), tuple(candidates.shape)]
    return (rows, rows_back, count, n, width, span), (count, n), grads


def _blocks(size: int, block: int) -> int:
    return (size + block - 1) // block


_op = FusedOp(
    "distances",
    "Tensor queries, Tensor candidates, int similarity",
    differentiable=2,
    outputs=1,
    layout=_layout,
    reference=_sum_terms,
    reduce=lambda queries, candidates: (queries.sum(dim=0), candidates),
)

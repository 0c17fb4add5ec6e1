"""Scores of queries against candidates: a bias, plus their dot product or less their distance."""

import torch
from torch import Tensor

from mmkgc_dgl.ops.distances import Similarity, distances, distances_reference
from mmkgc_dgl.ops.linear import linear


def pair_scores(
    queries: Tensor, candidates: Tensor, bias: Tensor, similarity: Similarity
) -> Tensor:
    """[q, d], [n, d] and [n] to [q, n]."""
    if similarity == "dot":
        return linear(queries, candidates, bias)
    return bias - distances(queries, candidates, similarity)


def exact_scores(
    queries: Tensor, candidates: Tensor, bias: Tensor, similarity: Similarity
) -> Tensor:
    """`pair_scores`, summed in float64 and then rounded, so that equal vectors tie."""
    left, right = queries.double(), candidates.double()
    terms = left @ right.T if similarity == "dot" else -distances_reference(left, right, similarity)
    return (bias + terms).to(queries.dtype)


def rounding_bound(
    queries: Tensor, candidates: Tensor, bias: Tensor, similarity: Similarity
) -> Tensor:
    """[q]: how far a float32 score may be from the exact one, with a wide margin."""
    error = (4 + queries.shape[1] ** 0.5) * torch.finfo(torch.float32).eps
    order = 2 if similarity in ("dot", "euclidean") else 1
    lengths = torch.linalg.vector_norm(queries, order, dim=1)
    longest = torch.linalg.vector_norm(candidates, order, dim=1).max()
    if similarity == "dot":
        # The user may have let torch round the operands of every product.
        matmul = torch.backends.cuda.matmul if queries.is_cuda else torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
        error += {"tf32": 2**-9, "bf16": 2**-7}.get(matmul.fp32_precision, 0)
        return error * (lengths * longest + bias.abs().max())
    if similarity == "weighted":
        points, weights = queries.abs().tensor_split(2, dim=1)
        lengths, longest = points.sum(dim=1), longest * weights.amax(dim=1)
    return error * (lengths + longest + bias.abs().max())

"""Softmax attention whose affinity matrix is an outer product, in linear time."""

import torch
from torch import Tensor

from mmkgc_dgl.ops.checks import check_shapes, common_dtype
from mmkgc_dgl.ops.fused import FusedOp, Layout


def outer_attention(values: Tensor, keys: Tensor, queries: Tensor, scale: Tensor | float) -> Tensor:
    """`out[b, j] = sum_i values[b, i] * softmax_i(scale * keys[b, i] * queries[b, j])`.

    The n x m affinities are never formed. A key or scale that is not finite makes its whole row
    NaN, and such a query its own output.

    Args:
        values: [batch, n]
        keys: [batch, n]
        queries: [batch, m]
        scale: The inverse temperature, of either sign: a 0-d tensor or a number.

    Returns:
        [batch, m]
    """
    if isinstance(scale, int | float):
        check_shapes(values=(values, "batch n"))
        working = torch.promote_types(values.dtype, torch.float32)
        scale = torch.full((), scale, dtype=working, device=values.device)
    layout = _layout(values, keys, queries, scale)
    dtype = common_dtype(values, keys, queries)
    common_dtype(scale)
    if scale.is_cpu and not values.is_cpu:  # as in torch's own ops, a CPU scalar goes with anything
        scale = scale.to(values.device)
    if scale.device != values.device:
        raise ValueError(f"scale is on {scale.device}, but values are on {values.device}")
    return _op(layout, dtype, values, keys, queries, scale)[0]


def outer_attention_reference(
    values: Tensor, keys: Tensor, queries: Tensor, scale: Tensor
) -> Tensor:
    """The direct formula. `scale` may also be [batch, 1]."""
    affinity = (scale * queries).unsqueeze(2) * keys.unsqueeze(1)
    return (affinity.softmax(dim=2) @ values.unsqueeze(2)).squeeze(2)


def _layout(values: Tensor, keys: Tensor, queries: Tensor, scale: Tensor) -> Layout:
    batch, n, m = check_shapes(
        values=(values, "batch n"),
        keys=(keys, "batch n"),
        queries=(queries, "batch m"),
        scale=(scale, ""),
    ).values()
    return (batch, n, m), (batch, m), [(batch, n), (batch, n), (batch, m), (batch,)]


_op = FusedOp(
    "outer_attention",
    "Tensor values, Tensor keys, Tensor queries, Tensor scale",
    differentiable=4,
    outputs=1,
    layout=_layout,
    reference=outer_attention_reference,
    reduce=lambda values, keys, queries, scale: (values, keys, queries, scale.sum()),
)

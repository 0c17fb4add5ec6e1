"""Swaps the weak features of two vectors."""

import torch
from torch import Tensor
from torch.nn import functional

from mmkgc_dgl.ops.checks import check_shapes, common_dtype
from mmkgc_dgl.ops.fused import FusedOp, Layout


def exchange(x: Tensor, y: Tensor, threshold: float) -> tuple[Tensor, Tensor]:
    """CamE's Eq. 10 and 11: where a vector's layer norm is below `threshold`, take the other's.

    Both masks come from the vectors before any exchange, and pass no gradient.

    Args:
        x: [batch, d]
        y: [batch, d]
        threshold: In standard deviations from a row's mean.

    Returns:
        Two [batch, d].
    """
    layout = _layout(x, y, threshold)
    new_x, new_y = _op(layout, common_dtype(x, y), x, y, float(threshold))
    return new_x, new_y


def exchange_reference(x: Tensor, y: Tensor, threshold: float) -> tuple[Tensor, Tensor]:
    """The direct formula."""
    x_weak = functional.layer_norm(x, x.shape[1:]) < threshold
    y_weak = functional.layer_norm(y, y.shape[1:]) < threshold
    return torch.where(x_weak, y, x), torch.where(y_weak, x, y)


def _layout(x: Tensor, y: Tensor, threshold: float) -> Layout:
    shape = tuple(check_shapes(x=(x, "batch d"), y=(y, "batch d")).values())
    return shape, shape, [shape, shape]


_op = FusedOp(
    "exchange",
    "Tensor x, Tensor y, float threshold",
    differentiable=2,
    outputs=2,
    layout=_layout,
    reference=exchange_reference,
)

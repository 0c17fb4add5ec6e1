"""Matrix products by the faster of torch's two CPU libraries."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mmkgc_dgl.ops import native
from mmkgc_dgl.ops.fused import is_plain_eager

# On AMD's CPUs MKL stops at AVX2, and oneDNN is twice as fast once a product repays its set-up.
_cpu = native.cpu_settings()
_PREFERS_ONEDNN = bool(_cpu and _cpu.is_amd_with_avx512() and torch.backends.mkldnn.is_available())
_FEWEST_MULTIPLICATIONS, _FEWEST_ROWS = 1 << 24, 16
_SLICE = 4096


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`: [rows, k], [n, k] and optionally [n], to [rows, n]."""
    if _suits_onednn(x, weight):
        return _OneDNNLinear.apply(x, weight, bias)
    return functional.linear(x, weight, bias)


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    return (
        _PREFERS_ONEDNN
        and x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and is_plain_eager([x, weight])
        and x.dim() == 2
        and len(x) >= _FEWEST_ROWS
        and len(x) * weight.numel() >= _FEWEST_MULTIPLICATIONS
        and not torch.is_autocast_enabled("cpu")
    )


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # oneDNN takes a dense or a transposed matrix; with any other strides it falls back to a loop.
    weight = weight if weight.T.is_contiguous() else weight.contiguous()
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def _weight_gradient(grad: Tensor, x: Tensor) -> Tensor:
    """`grad.T @ x`. oneDNN copies `grad` to transpose it, so a wide one goes in slices."""
    if x.numel() + grad.shape[1] * x.shape[1] < grad.numel():  # the other way round copies less
        return _onednn(x.T, grad.T).T.contiguous()
    if grad.shape[1] <= _SLICE:
        return _onednn(grad.T, x.T)
    result = x.new_empty(grad.shape[1], x.shape[1])
    for columns, rows in zip(grad.split(_SLICE, dim=1), result.split(_SLICE), strict=True):
        rows.copy_(_onednn(columns.T, x.T))
    return result


class _OneDNNLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _onednn(x, weight, None if bias is None else bias.contiguous())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        needs_x, needs_weight, needs_bias = ctx.needs_input_grad
        if torch.is_grad_enabled():  # a second derivative is wanted, and oneDNN's op has none
            return grad @ weight, grad.T @ x, grad.sum(dim=0) if needs_bias else None
        grad_weight = _weight_gradient(grad, x) if needs_weight else None
        grad_x = _onednn(grad, weight.T) if needs_x else None
        return grad_x, grad_weight, grad.sum(dim=0) if needs_bias else None

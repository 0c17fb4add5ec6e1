"""An entity table that one step uses both whole, as the candidates, and by rows."""

from typing import Any

import torch
from torch import Tensor

_Pending = list[tuple[Tensor, Tensor]]


class SharedTable:
    """Adds the rows' gradients into the candidates' own. Autograd would build a second table.

    Attributes:
        whole: [entities, width]. Its gradient is changed in place, so it may go into products and
            lookups, whose gradients are fresh, but not into a sum, whose gradient is shared.
    """

    def __init__(self, table: Tensor) -> None:
        self._pending: _Pending = []
        self.whole: Tensor = _Collect.apply(table, self._pending)

    def rows(self, index: Tensor) -> Tensor:
        """[batch] to [batch, width]."""
        return _Lookup.apply(self.whole, index, self._pending)


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, index: Tensor, pending: _Pending) -> Tensor:
        ctx.index, ctx.pending = index, pending
        return table.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, None, None]:
        ctx.pending.append((ctx.index, grad))
        return None, None, None


class _Collect(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, pending: _Pending) -> Tensor:
        ctx.pending = pending
        return table.view_as(table)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        grad = grad.contiguous()
        while ctx.pending:
            grad.index_add_(0, *ctx.pending.pop())
        return grad, None

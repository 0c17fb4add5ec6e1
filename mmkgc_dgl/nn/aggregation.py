"""Sums over edges: by DGL where it serves the device, or else by torch.sparse."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

# Pairs held at once: on a CPU they should stay in the cache, on a GPU fill the device.
_PAIRS_AT_ONCE = {"cpu": 1 << 14, "cuda": 1 << 19}


class RelationalSum:
    """`out[target] = sum of x[source] * factors[kind]` over fixed edges.

    The sources of each distinct (target, kind) are summed first and multiplied once, a block of
    pairs at a time. The backward pass does the same per (source, kind). So no array holds a
    vector for every edge, or for every pair.

    Args:
        sources: [edges], on the CPU.
        kinds: [edges]
        targets: [edges]
        shape: The numbers of targets and of sources.
        device: Where the vectors will be.
    """

    def __init__(
        self,
        sources: Tensor,
        kinds: Tensor,
        targets: Tensor,
        shape: tuple[int, int],
        device: torch.device,
    ) -> None:
        self.shape, self._device = shape, device
        self._edges = sources, kinds, targets
        self.by_target = _Pairs(targets, kinds, sources, shape[1], device)

    @cached_property
    def by_source(self) -> "_Pairs":
        """Only a backward pass needs these."""
        return _Pairs(*self._edges, self.shape[0], self._device)

    def __call__(self, x: Tensor, factors: Tensor) -> Tensor:
        """[sources, width] and [kinds, width] to [targets, width], real or complex."""
        dtype = torch.promote_types(x.dtype, torch.float32)
        return _Sum.apply(x.to(dtype), factors.to(dtype), self)


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, factors: Tensor, edges: RelationalSum) -> Tensor:
        ctx.save_for_backward(x, factors)
        ctx.edges = edges
        out = x.new_zeros(edges.shape[0], x.shape[1])
        for targets, kinds, sums in edges.by_target.sums(x):
            out.index_add_(0, targets, sums.mul_(factors.index_select(0, kinds)))
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, factors = (tensor.conj().resolve_conj() for tensor in ctx.saved_tensors)
        grad_x, grad_factors = torch.zeros_like(x), torch.zeros_like(factors)
        for sources, kinds, sums in ctx.edges.by_source.sums(grad):
            if ctx.needs_input_grad[1]:
                grad_factors.index_add_(0, kinds, x.index_select(0, sources).mul_(sums))
            grad_x.index_add_(0, sources, sums.mul_(factors.index_select(0, kinds)))
        return grad_x, grad_factors, None


class _Pairs:
    """Edges grouped by distinct (node, kind), in blocks."""

    def __init__(
        self, nodes: Tensor, kinds: Tensor, neighbours: Tensor, count: int, device: torch.device
    ) -> None:
        keys, order = (nodes << 24 | kinds).sort(stable=True)
        pairs, sizes = keys.unique_consecutive(return_counts=True)
        step, self._blocks = _PAIRS_AT_ONCE.get(device.type, _PAIRS_AT_ONCE["cpu"]), []
        starts = torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])
        for first in range(0, len(pairs), step):
            block, ends = pairs[first : first + step].to(device), starts[first : first + step + 1]
            members = neighbours[order[ends[0] : ends[-1]]]
            total = _NeighbourSum(ends - ends[0], members, count, device)
            self._blocks.append((block >> 24, block % (1 << 24), total))

    def sums(self, x: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Per block: each pair's node, its kind, and the sum of its neighbours' rows of `x`."""
        x = x.resolve_conj().contiguous()
        for nodes, kinds, total in self._blocks:
            yield nodes, kinds, total(x.view(x.real.dtype)).view(x.dtype)


class _NeighbourSum:
    """`out[i] = x[neighbours[starts[i] : starts[i + 1]]].sum(0)`, for an `x` of `count` rows."""

    def __init__(
        self, starts: Tensor, neighbours: Tensor, count: int, device: torch.device
    ) -> None:
        from mmkgc_dgl.dgl_import import dgl, dgl_serves

        self._graph, rows = None, len(starts) - 1
        if dgl_serves(device):
            edges = {("node", "in", "pair"): ("csc", (starts, neighbours, starts[:0]))}
            self._graph = dgl.heterograph(edges, {"node": count, "pair": rows}).to(device)
        else:
            ends = torch.stack([torch.repeat_interleave(starts.diff()), neighbours])
            ones = torch.ones(len(neighbours))
            matrix = torch.sparse_coo_tensor(ends, ones, (rows, count), check_invariants=True)
            with warnings.catch_warnings(action="ignore"):  # torch calls CSR a beta
                self._matrix = matrix.to_sparse_csr().to(device)

    def __call__(self, x: Tensor) -> Tensor:
        from mmkgc_dgl.dgl_import import dgl

        with torch.autocast(x.device.type, enabled=False):
            if self._graph is None:
                return self._matrix.to(x.dtype) @ x
            return dgl.ops.copy_u_sum(self._graph, x)

"""Weighted sums over edges: by DGL where it serves the device, or else by torch.sparse."""

import functools
import warnings
from typing import Any

import torch
from torch import Tensor


@functools.cache
def dgl_serves(device: torch.device) -> bool:
    """Whether the installed DGL can hold a graph on `device`. PyPI's builds are CPU-only."""
    from mmkgc_dgl.dgl_import import dgl

    try:
        dgl.graph(([0], [0])).to(device)
    except dgl.DGLError:
        return False
    return True


class EdgeSum:
    """`out[target] = sum of weight * x[source]` over fixed edges, with no edges x width array.

    Args:
        sources: [edges]
        targets: [edges]
        weights: [edges], on the device to work on.
        shape: The numbers of targets and of sources.
    """

    def __init__(
        self, sources: Tensor, targets: Tensor, weights: Tensor, shape: tuple[int, int]
    ) -> None:
        from mmkgc_dgl.dgl_import import dgl

        self._graph, self._weights = None, weights.unsqueeze(1)
        if dgl_serves(weights.device):
            sizes = {"target": shape[0], "source": shape[1]}
            graph = dgl.heterograph({("source", "to", "target"): (sources, targets)}, sizes)
            # The edge-list kernels add in an order that changes from run to run.
            self._graph = graph.formats(["csr", "csc"]).to(weights.device)
        else:
            edges = torch.stack([targets, sources]).to(weights.device)
            matrix = torch.sparse_coo_tensor(edges, weights, shape, check_invariants=True)
            with warnings.catch_warnings(action="ignore"):  # torch calls CSR a beta
                self._matrices = matrix.to_sparse_csr(), matrix.T.to_sparse_csr()

    def __call__(self, x: Tensor) -> Tensor:
        """[sources, width] to [targets, width], in float32."""
        from mmkgc_dgl.dgl_import import dgl

        with torch.autocast(x.device.type, enabled=False):
            if self._graph is not None:
                return dgl.ops.u_mul_e_sum(self._graph, x.float(), self._weights)
            return _SparseProduct.apply(x.float(), *self._matrices)


class _SparseProduct(torch.autograd.Function):
    """Takes the transpose ready made; torch's own rule would sort the edges at every step."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor, transpose: Tensor) -> Tensor:
        ctx.transpose = transpose
        return matrix @ x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transpose @ grad, None, None

"""GraphSAGE (Hamilton et al., NeurIPS 2017) with the mean aggregator."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from mmkgc_dgl.nn.linear import Linear
from mmkgc_dgl.nn.neighbourhoods import Graphs, Nodes, per_layer


class GraphSAGE(nn.Module):
    """Each layer maps a node's vector, and the mean over its incoming edges of every type.

    Args:
        inputs: The width of the given vectors.
        width: Of every layer's output.
        layers: Rounds of message passing, with a ReLU between them.
        dropout: After each ReLU.
    """

    def __init__(self, inputs: int, width: int, layers: int = 1, dropout: float = 0.1) -> None:
        super().__init__()
        widths = [inputs] + [width] * (layers - 1)
        self.layers = nn.ModuleList(Linear(2 * size, width, bias=True) for size in widths)
        self.between = nn.Sequential(nn.ReLU(), nn.Dropout(dropout))

    def forward(self, graphs: Graphs, nodes: Nodes) -> Any:
        """The nodes' new vectors. The arguments are as for `CompGCN`."""
        first = graphs[0] if isinstance(graphs, Sequence) else graphs
        routes, device = dict.fromkeys(first.etypes, (0, 0)), next(self.parameters()).device
        steps = per_layer(graphs, len(self.layers), routes, 1, device)
        x = steps[0].join(nodes)
        for depth, (layer, edges) in enumerate(zip(self.layers, steps, strict=True)):
            x = self.between(x) if depth else x
            received = edges.mean(x, x.new_ones(1, x.shape[1])).squeeze(1)
            x = layer(torch.cat([edges.own(x), received.to(x.dtype)], dim=1))
        return steps[-1].split(x, nodes)

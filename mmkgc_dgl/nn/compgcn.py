"""CompGCN (Vashishth et al., ICLR 2020), in memory that does not grow as edges x width."""

from collections.abc import Sequence
from typing import Any, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl.config import Composition
from mmkgc_dgl.nn.linear import Linear
from mmkgc_dgl.nn.neighbourhoods import Graphs, Neighbourhoods, Nodes, per_layer

REVERSE = "rev_"  # as `dgl.AddReverse` names them


class CompGCN(nn.Module):
    """Updates node and relation vectors together.

    Messages follow the edges. Those of a type `rev_NAME` count as inverse edges, which have weights
    of their own; `dgl.AddReverse(sym_new_etype=True)` adds them. A node takes the mean of each
    direction's messages, so a sample of its neighbours estimates the same result as all of them.

    Args:
        width: Of nodes and relations.
        relations: The edge types' names, such as `graph.etypes`. Each distinct one gets a vector.
        layers: Rounds of message passing.
        composition: `subtract`, `multiply`, or `correlate` for circular correlation.
        dropout: Of each layer's messages.
    """

    def __init__(
        self,
        width: int,
        relations: Sequence[str],
        layers: int = 1,
        composition: Composition = "multiply",
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        if composition not in get_args(Composition):
            raise ValueError(f"composition must be one of {get_args(Composition)}")
        if isinstance(relations, str) or not all(isinstance(name, str) for name in relations):
            raise TypeError("relations must be the names of edge types, such as graph.etypes")
        self.names = list(dict.fromkeys(relations))
        self.relations = nn.Parameter(nn.init.xavier_normal_(torch.empty(len(self.names), width)))
        self.layers = nn.ModuleList(_Layer(width, composition, dropout) for _ in range(layers))
        self._routes = {
            name: (row, int(name.startswith(REVERSE))) for row, name in enumerate(self.names)
        }

    def forward(self, graphs: Graphs, nodes: Nodes) -> tuple[Any, Tensor]:
        """The new vectors of the nodes, in the form given, and [names, width] of the relations.

        Args:
            graphs: A graph, or a block per layer. It may stay on the CPU whatever the device.
            nodes: [nodes, width] by node type, or all of them joined in the order of `ntypes`.
        """
        first = graphs[0] if isinstance(graphs, Sequence) else graphs
        if first.is_homogeneous and ("etype" in first.edata or "_TYPE" in first.edata):
            raise ValueError("the edges' types are in a field; give the graph as a heterograph")
        steps = per_layer(graphs, len(self.layers), self._routes, 2, self.relations.device)
        x, relations = steps[0].join(nodes), self.relations
        for layer, neighbourhoods in zip(self.layers, steps, strict=True):
            x, relations = layer(neighbourhoods, x, relations)
        return steps[-1].split(x, nodes), relations


class _Layer(nn.Module):
    def __init__(self, width: int, composition: Composition, dropout: float) -> None:
        super().__init__()
        self.composition = composition
        self.self_relation = nn.Parameter(nn.init.xavier_normal_(torch.empty(1, width)))
        self.by_direction = Linear(2 * width, width)
        self.by_self = Linear(width, width)
        self.next_relation = Linear(width, width)
        self.dropout = nn.Dropout(dropout)
        self.norm = _BatchNorm(width)

    def forward(self, edges: Neighbourhoods, x: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        received, own = (part.to(x.dtype) for part in self._compose(edges, x, relations))
        mixed = self.dropout(self.by_direction(received.flatten(1))) + self.by_self(own)
        return self.norm(mixed).tanh(), self.next_relation(relations)

    def _compose(
        self, edges: Neighbourhoods, x: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The mean message of each direction, and each node's to itself."""
        if self.composition == "multiply":
            return edges.mean(x, relations), edges.own(x) * self.self_relation
        if self.composition == "subtract":
            of_nodes = edges.mean(x, torch.ones_like(relations))
            of_relations = edges.mean(torch.ones_like(x), relations)
            return of_nodes - of_relations, edges.own(x) - self.self_relation
        waves = _spectrum(x).conj()  # correlation is a product of spectra
        received = edges.mean(waves, _spectrum(relations))
        own = edges.own(waves) * _spectrum(self.self_relation)
        return torch.fft.irfft(received, x.shape[1]), torch.fft.irfft(own, x.shape[1])


def _spectrum(x: Tensor) -> Tensor:
    return torch.fft.rfft(x.to(torch.promote_types(x.dtype, torch.float32)))


class _BatchNorm(nn.BatchNorm1d):
    """A loader's last batch may hold one node, which has no spread of its own."""

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > 1:
            return super().forward(x)
        return functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)

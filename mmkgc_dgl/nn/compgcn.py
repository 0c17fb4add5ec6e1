"""CompGCN (Vashishth et al., ICLR 2020), in memory that does not grow as edges x width."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, get_args

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import Composition
from mmkgc_dgl.nn.aggregation import EdgeSum
from mmkgc_dgl.nn.linear import Linear

if TYPE_CHECKING:
    import dgl


class RelationalEdges:
    """A heterograph's edges and their inverses, grouped into distinct (node, relation) pairs.

    Every composition is linear or affine in the neighbour. So a pair's neighbours are summed first,
    and composed with its relation once. Nodes are numbered type by type, in the order of `ntypes`.

    Args:
        graph: On the CPU.
        relations: The edge types' names in the order of the relation table, whose second half
            holds the inverses. One name may join several pairs of node types.
        device: Where the node vectors will be.
    """

    def __init__(
        self, graph: "dgl.DGLGraph", relations: Sequence[str], device: torch.device | str = "cpu"
    ) -> None:
        from mmkgc_dgl.dgl_import import dgl

        flat = dgl.to_homogeneous(graph)
        heads, tails = (ends.long() for ends in flat.edges())
        numbers = {name: number for number, name in enumerate(relations)}
        forward = torch.tensor([numbers[name] for name in graph.etypes])[flat.edata[dgl.ETYPE]]
        nodes, kinds = flat.num_nodes(), 2 * len(relations)

        sources, targets = torch.cat([heads, tails]), torch.cat([tails, heads])
        degrees = heads.bincount()[heads] * tails.bincount()[tails]
        weights = degrees.float().rsqrt().repeat(2)
        keys = targets * kinds + torch.cat([forward, forward + len(relations)])
        pairs, pair_of_edge = keys.unique(return_inverse=True)
        slots = 2 * (pairs // kinds) + (pairs % kinds >= len(relations))

        count = len(pairs)
        self.relation_of_pair = (pairs % kinds).to(device)
        self.weight_of_pair = pair_of_edge.bincount(weights).unsqueeze(1).to(device)
        self.sum_neighbours = EdgeSum(sources, pair_of_edge, weights.to(device), (count, nodes))
        ones = torch.ones(count, device=device)
        self.sum_by_direction = EdgeSum(torch.arange(count), slots, ones, (2 * nodes, count))


class CompGCN(nn.Module):
    """Updates node and relation vectors together.

    Args:
        width: Of both.
        layers: Rounds of message passing.
        composition: `subtract`, `multiply`, or `correlate` for circular correlation.
        dropout: Of each layer's messages.
    """

    def __init__(
        self,
        width: int,
        layers: int = 1,
        composition: Composition = "multiply",
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        if composition not in get_args(Composition):
            raise ValueError(f"composition must be one of {get_args(Composition)}")
        self.layers = nn.ModuleList(_Layer(width, composition, dropout) for _ in range(layers))

    def forward(
        self, edges: RelationalEdges, nodes: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[nodes, width] and [2 * relations, width] to the same."""
        for layer in self.layers:
            nodes, relations = layer(edges, nodes, relations)
        return nodes, relations


class _Layer(nn.Module):
    def __init__(self, width: int, composition: Composition, dropout: float) -> None:
        super().__init__()
        self.composition = composition
        self.self_relation = nn.Parameter(nn.init.xavier_normal_(torch.empty(1, width)))
        self.by_direction = Linear(2 * width, width)
        self.by_self = Linear(width, width)
        self.next_relation = Linear(width, width)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.BatchNorm1d(width)

    def forward(
        self, edges: RelationalEdges, nodes: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor]:
        of_pairs = relations.index_select(0, edges.relation_of_pair)
        messages = self._compose(edges.sum_neighbours(nodes), of_pairs, edges.weight_of_pair)
        received = self.by_direction(edges.sum_by_direction(messages).view(len(nodes), -1))
        own = self.by_self(self._compose(nodes, self.self_relation, 1.0))
        return self.norm(self.dropout(received) + own).tanh(), self.next_relation(relations)

    def _compose(self, neighbours: Tensor, relations: Tensor, weight: Tensor | float) -> Tensor:
        """`neighbours` is a weighted sum, whose weights add up to `weight`."""
        if self.composition == "subtract":
            return neighbours - weight * relations
        if self.composition == "multiply":
            return neighbours * relations
        spectrum = torch.fft.rfft(neighbours.float()).conj() * torch.fft.rfft(relations.float())
        return torch.fft.irfft(spectrum, n=neighbours.shape[1])

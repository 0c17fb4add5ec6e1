"""A heterograph or a sampled block, as the graph layers see it: one numbering over all types."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from mmkgc_dgl.nn.aggregation import RelationalSum

if TYPE_CHECKING:
    import dgl

Graphs: TypeAlias = "dgl.DGLGraph | Sequence[dgl.DGLGraph]"
Nodes: TypeAlias = Tensor | Mapping[str, Tensor]
# DGL's structures cannot be hashed, so this holds them by identity, and weakly.
_indexed = WeakIdKeyDictionary()


class Neighbourhoods:
    """Each target node's incoming edges, in one or more groups.

    Args:
        graph: A graph, or a block.
        routes: For each edge type's name, its row of the factors and its group.
        groups: How many groups there are.
        device: Where the vectors will be.
    """

    def __init__(
        self,
        graph: "dgl.DGLGraph",
        routes: Mapping[str, tuple[int, int]],
        groups: int,
        device: torch.device,
    ) -> None:
        from mmkgc_dgl.dgl_import import with_edge_lists

        graph = with_edge_lists(graph)
        if graph.is_block:
            self._sources = {name: graph.num_src_nodes(name) for name in graph.srctypes}
            self._targets = {name: graph.num_dst_nodes(name) for name in graph.dsttypes}
        else:
            self._sources = self._targets = {name: graph.num_nodes(name) for name in graph.ntypes}
        if any(size > self._sources.get(name, 0) for name, size in self._targets.items()):
            raise ValueError("a block's targets must be among its sources, as a sampler's are")
        first_source, first_target = _starts(self._sources), _starts(self._targets)

        edges = [torch.empty(3, 0, dtype=torch.long)]
        for etype in filter(graph.num_edges, graph.canonical_etypes):
            source_type, name, target_type = etype
            if name not in routes:
                raise ValueError(f"the graph has edges of the unknown type {name!r}")
            kind, group = routes[name]
            begins, ends = (x.long().cpu() for x in graph.edges(etype=etype))
            slots = groups * (ends + first_target[target_type]) + group
            begins = begins + first_source[source_type]
            edges.append(torch.stack([begins, torch.full_like(ends, kind), slots]))
        sources, kinds, slots = torch.cat(edges, dim=1)

        self._groups = groups
        shape = groups * sum(self._targets.values()), sum(self._sources.values())
        self._sum = RelationalSum(sources, kinds, slots, shape, device)
        self._counts = slots.bincount(minlength=shape[0]).clamp(min=1).unsqueeze(1).to(device)

    def mean(self, x: Tensor, factors: Tensor) -> Tensor:
        """[targets, groups, width]: each group's mean of `x[source] * factors[edge's row]`."""
        return (self._sum(x, factors) / self._counts).unflatten(0, (-1, self._groups))

    def own(self, x: Tensor) -> Tensor:
        """The targets' rows of the sources' `x`. In a block they come first within each type."""
        if self._targets == self._sources:
            return x
        by_type = dict(zip(self._sources, x.split(list(self._sources.values())), strict=True))
        return torch.cat([by_type.get(name, x)[:size] for name, size in self._targets.items()])

    def join(self, nodes: Nodes) -> Tensor:
        """The sources' vectors as one [sources, width]."""
        if not isinstance(nodes, Tensor):
            sizes = {name: size for name, size in self._sources.items() if size}
            if sizes != (given := {name: len(x) for name, x in nodes.items() if len(x)}):
                raise ValueError(f"expected vectors for the nodes {sizes}, got {given}")
            return torch.cat([nodes[name] for name in sizes])
        if len(nodes) != (count := sum(self._sources.values())):
            raise ValueError(f"expected vectors for {count} nodes, got {len(nodes)}")
        return nodes

    def split(self, x: Tensor, like: Nodes) -> Any:
        """The targets' [targets, width], by node type if `like` is."""
        if isinstance(like, Tensor):
            return x
        return dict(zip(self._targets, x.split(list(self._targets.values())), strict=True))


def per_layer(
    graphs: Graphs,
    layers: int,
    routes: Mapping[str, tuple[int, int]],
    groups: int,
    device: torch.device,
) -> list[Neighbourhoods]:
    """For one graph, or a block per layer. A graph is indexed once, for as long as it lives."""
    if not isinstance(graphs, Sequence):
        graphs = [graphs] * (1 if graphs.is_block else layers)
    if len(graphs) != layers:
        raise ValueError(f"expected a graph, or a block for each of {layers} layers")
    found = []
    for graph in graphs:
        known = _indexed.setdefault(graph._graph, {})  # an edit gives the graph a new structure
        key = (*graph.canonical_etypes, *routes.items(), groups, device)
        if key not in known:
            with torch.inference_mode(False):  # training may use it later
                known[key] = Neighbourhoods(graph, routes, groups, device)
        found.append(known[key])
    return found


def _starts(sizes: Mapping[str, int]) -> dict[str, int]:
    return dict(zip(sizes, torch.tensor([0, *sizes.values()]).cumsum(0).tolist(), strict=False))

"""Reads a user's own DGL graph: its edge types, its masks, its nodes and their features."""

import re
from collections.abc import Collection, Mapping, Sequence, Set

import pandas as pd
import torch
from torch import Tensor

from mmkgc_dgl.data.heterographs import MASKS, EdgeType
from mmkgc_dgl.data.schema import join_attributes
from mmkgc_dgl.data.tables import Table
from mmkgc_dgl.data.vocabulary import LEARNED_FIELD, Vocabulary
from mmkgc_dgl.dgl_import import dgl, with_edge_lists
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.notices import log

# In DGL's own datasets, the first spelling leaves out the reversed edges that they add.
_SPELLINGS = {
    "train_mask": ("train_edge_mask", "train_mask"),
    "valid_mask": ("valid_edge_mask", "valid_mask", "val_mask"),
    "test_mask": ("test_edge_mask", "test_mask"),
}


def as_heterograph(graph: "dgl.DGLGraph", relations: Sequence[str] | None) -> "dgl.DGLGraph":
    """A copy on the CPU. A homogeneous graph gets an edge type for each value of its `etype`."""
    if not isinstance(graph, dgl.DGLGraph) or graph.is_block:
        raise InputError(f"expected a whole DGL graph, got a {type(graph).__name__}")
    if not graph.num_edges():
        raise InputError("the graph has no edges")
    for name in graph.ntypes:
        if not name or name != name.strip():
            raise InputError(f"the node type {name!r} is empty or has spaces around it; rename it")
    graph = with_edge_lists(graph.cpu())
    fields = [name for name in ("etype", dgl.ETYPE) if graph.is_homogeneous and name in graph.edata]
    if not fields:
        if relations is not None:
            raise InputError("relations names the values of an etype field, which this graph lacks")
        return graph
    if dgl.NTYPE in graph.ndata and graph.ndata[dgl.NTYPE].any():
        log.warning(
            "all nodes get one type; to keep theirs, give dgl.to_heterogeneous of the graph"
        )

    kinds = graph.edata[fields[0]].flatten()
    if kinds.is_floating_point() or len(kinds) != graph.num_edges() or kinds.min() < 0:
        raise InputError(f"the edges' {fields[0]} must be one whole number from 0 for each")
    numbers, sizes = (x.tolist() for x in kinds.unique(return_counts=True))
    etypes = [("entity", name, "entity") for name in _relation_names(numbers, relations)]
    edges = dict(zip(etypes, kinds.argsort(stable=True).split(sizes), strict=True))
    ends = {etype: graph.find_edges(ids.to(graph.idtype)) for etype, ids in edges.items()}
    typed = dgl.heterograph(ends, {"entity": graph.num_nodes()})
    typed.ndata.update(graph.ndata)
    for etype, ids in edges.items():
        typed.edges[etype].data.update({name: x[ids] for name, x in graph.edata.items()})
        typed.edges[etype].data[dgl.EID] = ids
    return typed


def _relation_names(numbers: list[int], relations: Sequence[str] | None) -> list[str]:
    """Values beyond the list keep their number, as do the reversed edges of DGL's datasets."""
    if isinstance(relations, Mapping | Set | str):
        raise InputError("relations is a list of names, in the order of the values of etype")
    given = {} if relations is None else dict(enumerate(relations))
    names = [str(given.get(number, number)) for number in numbers]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two values of etype would both be the relation {twice[0]!r}")
    return names


def settle_masks(graph: "dgl.DGLGraph") -> bool:
    """Give every edge type the three masks, and say whether the user had any.

    An edge type without masks goes to train, unless most of it, or its name, mirrors one with
    masks. Then the mirrors of held-out edges stay out, because they would give those away.
    """
    given = {etype: _masks_of(graph, etype) for etype in graph.canonical_etypes}
    masked = {etype: masks for etype, masks in given.items() if masks is not None}
    settled = []
    for etype, masks in given.items():
        if masks is None:
            masks = torch.zeros(3, graph.num_edges(etype), dtype=torch.bool)
            masks[0] = ~_mirrors_of_held_out(graph, etype, masked)
        graph.edges[etype].data.update(dict(zip(MASKS.values(), masks, strict=True)))
        settled.append(masks)
    in_part = torch.cat(settled, dim=1)
    for mask, has_edges in zip(MASKS.values(), in_part.any(dim=1), strict=True):
        if masked and not has_edges:
            raise InputError(
                f"no edge has a {mask}; give all three masks, or none to have it split"
            )
    if left_out := int((~in_part.any(dim=0)).sum()):
        log.warning(f"left out {left_out:,} edges that are in no mask, or mirror a held-out edge")
    return bool(masked)


def _masks_of(graph: "dgl.DGLGraph", etype: EdgeType) -> Tensor | None:
    """A bool [3, edges], if the edge type has any mask."""
    data, count = graph.edges[etype].data, graph.num_edges(etype)
    names = [next(filter(data.__contains__, options), None) for options in _SPELLINGS.values()]
    if not any(names):
        return None
    masks = torch.zeros(3, count, dtype=torch.bool)
    for row, name in enumerate(names):
        if name is not None:
            if data[name].numel() != count:
                raise InputError(f"{etype}: {name} must hold one value for each edge")
            masks[row] = data[name].flatten().bool()
    if (twice := masks.sum(dim=0) > 1).any():
        raise InputError(f"{etype}: edge {int(twice.nonzero()[0])} is in more than one mask")
    return masks


def _mirrors_of_held_out(
    graph: "dgl.DGLGraph", etype: EdgeType, masked: Mapping[EdgeType, Tensor]
) -> Tensor:
    heads, tails = (ends.long() for ends in graph.edges(etype=etype))
    keys, found = tails << 32 | heads, torch.zeros(len(heads), dtype=torch.bool)
    for other, masks in masked.items():
        if (other[2], other[0]) == (etype[0], etype[2]):
            begins, ends = (x.long() for x in graph.edges(etype=other))
            originals = begins << 32 | ends
            is_named = etype[1] == f"rev_{other[1]}" or other[1] == f"rev_{etype[1]}"
            if is_named or 2 * torch.isin(keys, originals).sum() > len(keys):
                found |= torch.isin(keys, originals[masks[1:].any(dim=0)])
    return found


def vocabulary_of(graph: "dgl.DGLGraph", nodes: Mapping[str, pd.DataFrame] | None) -> Vocabulary:
    """Node 7 of the type `drug` is the entity `drug::7`. Nodes keep their order."""
    if not isinstance(nodes, Mapping | None):
        raise InputError("nodes maps each node type to a frame with a row per node")
    frames = {name: pd.DataFrame(index=range(graph.num_nodes(name))) for name in graph.ntypes}
    for name, frame in (nodes or {}).items():
        if name not in frames:
            raise InputError(f"the graph has no node type {name!r}; it has {', '.join(frames)}")
        if len(frame) != len(frames[name]):
            raise InputError(f"{name} has {len(frames[name]):,} nodes, but {len(frame):,} rows")
        frame = pd.DataFrame(frame).rename(columns=lambda column: str(column).strip().lower())
        frames[name] = frame.reset_index(drop=True).astype(object)
    table = pd.concat(
        frame.assign(id=[f"{name}::{node}" for node in frame.index], type=name)
        for name, frame in frames.items()
        if len(frame)
    )
    entities = join_attributes(pd.Index(table["id"]), Table.from_frame(table, "nodes"))

    used = {
        etype[1]
        for etype in graph.canonical_etypes
        if any(graph.edges[etype].data[mask].any() for mask in MASKS.values())
    }
    return Vocabulary(entities, sorted(used))


def node_vectors(
    graph: "dgl.DGLGraph", fields: Collection[str] | None
) -> dict[str, dict[str, Tensor]]:
    """For each modality, the [nodes, width] of each node type that has it."""
    data = {name: graph.nodes[name].data for name in graph.ntypes if graph.num_nodes(name)}
    present = list(dict.fromkeys(field for of_type in data.values() for field in of_type))
    if fields is None:
        # Anything else is more likely a label or a mask. Learned vectors have seen another split.
        fields = [
            field
            for field in present
            if not field.startswith(LEARNED_FIELD)
            and all(_is_vectors(of_type[field]) for of_type in data.values() if field in of_type)
        ]
        if ignored := [field for field in present if field not in fields]:
            log.info(f"ignoring the node fields {', '.join(ignored)}; features= chooses others")

    found: dict[str, dict[str, Tensor]] = {}
    for field in [fields] if isinstance(fields, str) else fields:
        if field not in present:
            raise InputError(f"no node has the field {field!r}; they have {', '.join(present)}")
        name = re.sub(r"^(?=\d)|^(?=structure$)|\W", "_", field.lower())
        if name in found:
            raise InputError(f"two node fields would both be the modality {name!r}; rename one")
        found[name] = {
            node_type: of_type[field].detach().reshape(len(of_type[field]), -1)
            for node_type, of_type in data.items()
            if field in of_type
        }
    return found


def _is_vectors(values: Tensor) -> bool:
    return values.is_floating_point() and values.dim() > 1 and values.numel() > 0
